"""Arithmetic does not depend on a driver's name, and is right where its own operators are not used.

Mesa lets a variable rename its renderer. `make test-drivers` changes its arithmetic too.
"""

import re
from contextlib import closing

import numpy as np
import pytest
from support import assert_same, output_of, run_python
from support.faults import IMPORT_PATH

import tensorpy as tp

pytestmark = [pytest.mark.gpu, pytest.mark.mesa]

ON_DESKTOP_GL = {"TENSORPY_LEVEL": "gl", "TENSORPY_MIN_LIMITS": None}
NO_HARDWARE_FOR_DOUBLES = {"force_gl_renderer": "Apple M1 (G13G B1)", **ON_DESKTOP_GL}


def test_a_layer_over_an_nvidia_card_is_not_taken_to_fuse_fma():
    code = """
        x = np.linspace(1, 6000, 4000, dtype="float32")
        exact = np.sin(x.astype(float))
        error = abs(tp.sin(tp.tensor(x)).dataSync() - exact) / np.spacing(abs(exact).astype("f4"))
        print(error.max())
    """
    renderer = "D3D12 (NVIDIA GeForce RTX 3060)"
    assert float(output_of(code, force_gl_renderer=renderer, **ON_DESKTOP_GL)) < 4


TRUNCATING_CASTS = {
    "uniform ivec4 params": """
float truncated(uint x) { int lost = max(findMSB(x) - 23, 0); return float(x >> lost << lost); }
float truncated(int x) { return x < 0 ? -truncated(uint(-x)) : truncated(uint(x)); }
float truncated(bool x) { return float(x); }
float truncated(float x) { return x; }
#define float(x) truncated(x)
uniform ivec4 params"""
}


def test_integers_round_to_nearest_where_a_cast_truncates(device, faults, rng):
    """As on Mali Midgard."""
    words = rng.integers(-(2**63), 2**63, 4000) >> rng.integers(0, 40, 4000)
    with closing(tp.Device(level="es31")) as opened, opened:
        faults.rewrite_shaders(TRUNCATING_CASTS)
        bare = tp.elementwise("float(x)", dtype="int32", out_dtype="float32")
        assert bare(tp.tensor(np.full(9, 2**25 - 1, "int32"))).dataSync()[0] == 2**25 - 2
        for dtype in ("int32", "uint32", "int64", "uint64"):
            given = words.astype(dtype)
            assert_same(tp.tensor(given).astype("float32"), given.astype("float32"))


# llvmpipe's threads keep the rounding mode of the thread that started them.
ROUND_TO_ZERO = """
        import ctypes, platform
        set_rounding = ctypes.CDLL("libm.so.6").fesetround
        set_rounding({"x86_64": 0xC00, "aarch64": 0xC00000}[platform.machine()])
        tp.devices()
        set_rounding(0)
"""
ON_LLVMPIPE = {"TENSORPY_DEVICE": "llvmpipe", "GALLIUM_DRIVER": "llvmpipe", "LP_NUM_THREADS": "2"}


@pytest.mark.broad
@pytest.mark.parametrize("level", ["gl", "es31", "es30"])
def test_floats_fall_back_where_sums_truncate(level):
    code = """
        from tensorpy._self_test import wrong_results
        x = np.linspace(1, 6000, 4000, dtype="float32")
        try:
            tp.sin(tp.tensor(x))
        except NotImplementedError as error:
            print("cannot round float32 to nearest" in str(error))
        whole = x.astype("int64") ** 5
        print(np.array_equal((tp.tensor(whole) // 1_000_003).dataSync(), whole // 1_000_003))
        print(wrong_results(tp.default_device()))
    """
    settings = {
        "TENSORPY_LEVEL": level,
        "TENSORPY_BACKEND": None,
        "MESA_LOADER_DRIVER_OVERRIDE": None,
    }
    printed = output_of(ROUND_TO_ZERO + code, **settings, **ON_LLVMPIPE)
    assert printed.split() == ["True", "True", "[]"]


ON_ZINK = {
    "TENSORPY_DEVICE": None,
    "GALLIUM_DRIVER": "zink",
    "MESA_LOADER_DRIVER_OVERRIDE": "zink",
    "LIBGL_ALWAYS_SOFTWARE": "1",
}
# Each row: settings; rewrites that give a driver's fault no remedy; checks that must then fail.
UNREMEDIED = {
    "zink inlines a barrier that is a uniform": (
        # On desktop GL, later versions fuse fma, and `precise` then takes the barrier's place.
        ON_ZINK | {"TENSORPY_LEVEL": "es31"},
        {
            "#define hidden_zero gl_WorkGroupID.z": "#define hidden_zero u_zero",
            "flat in uint hidden_zero;": "#define hidden_zero u_zero",
        },
        {"exp in a sum", "sin in a sum", "softmax"},
    ),
    "D3D12 splits an fma that is taken for fused": (
        {"force_gl_renderer": "D3D12 (NVIDIA GeForce RTX 3060)"},
        {
            "#define HAS_FUSED_FMA 0": "#define HAS_FUSED_FMA 1",
            "precise float result = fma(a, b, c)": "precise float result = a * b + c",
        },
        {"sin"},
    ),
    "AMD and Intel divide by a reciprocal, and AMD's root is coarse": (
        {},
        {
            "opaque_f64(a / opaque_f64(b))": "opaque_f64(a * opaque_f64(1.0lf / b))",
            "opaque_f64(sqrt(x))": "opaque_f64(double(sqrt(float(x))))",
            "#define HAS_FUSED_FMA_F64 1": "#define HAS_FUSED_FMA_F64 0",
        },
        {"float64 division", "float64 sqrt"},
    ),
    "emulated doubles spoil the last bit of products": (
        {},
        {"opaque_f64(a * b);": "opaque_bits_f64(unpackDouble2x32(a * b) & uvec2(~1u, ~0u));"},
        {"float64 products"},
    ),
    "Midgard truncates in casts": (
        {"TENSORPY_LEVEL": "es31"},
        TRUNCATING_CASTS | {"add_f32(float(x & ~0xff), float(x & 0xff))": "float(x)"},
        {"casts"},
    ),
}


@pytest.mark.broad
@pytest.mark.parametrize(("settings", "rewrites", "checks"), UNREMEDIED.values(), ids=UNREMEDIED)
def test_the_self_test_catches_each_known_fault(settings, rewrites, checks, faults_library):
    code = f"""
        {IMPORT_PATH}
        from support.faults import Faults
        from tensorpy.__main__ import main
        with Faults({faults_library!r}) as faults:
            faults.rewrite_shaders({rewrites!r})
            sys.exit(main())
    """
    plain = dict.fromkeys([*ON_ZINK, "TENSORPY_BACKEND", "_TENSORPY_GENERIC_TUNING"])
    finished = run_python(code, **plain | ON_DESKTOP_GL | settings)
    assert finished.returncode == 1
    failed = re.findall("FAILED: (.*?) differed from NumPy", " ".join(finished.stdout.split()))
    assert checks <= set(", ".join(failed).split(", ")), finished.stdout + finished.stderr


def test_real_doubles_pass_the_probe():
    # Otherwise every other test would accept their fallback.
    code = 'print("float64" in tp.__array_namespace_info__().dtypes())'
    assert output_of(code, **ON_DESKTOP_GL).split() == ["True"]


def test_emulated_doubles_are_absent_unless_the_flag_asks():
    code = """
        x = tp.tensor(np.arange(9.0))
        info = tp.__array_namespace_info__()
        try:
            x + x
        except NotImplementedError as error:
            print("float64" in info.dtypes(), "emulated_doubles" in str(error))
        with tp.flags(emulated_doubles=True):
            print("float64" in info.dtypes(), float((x + x)[8]))
    """
    assert output_of(code, **NO_HARDWARE_FOR_DOUBLES).split() == ["False", "True", "True", "16.0"]


@pytest.mark.broad
def test_doubles_in_integers_have_every_bit_right():
    code = """
        rng = np.random.default_rng(0)
        edges = [0.0, -0.0, np.inf, -np.inf, np.nan, 1, -1, 13, 1e308, 5e-324, 2 - 2**-52]
        parts = [
            rng.integers(0, 2**64, (2, 50_000), dtype="uint64").view(float),
            rng.integers(0, 2**54, (2, 10_000), dtype="uint64").view(float),
            rng.normal(size=(2, 50_000)),
            # Short significands make exact results, and ties.
            rng.integers(-(2**27), 2**27, (2, 20_000)) * 2.0 ** rng.integers(0, 30, (2, 20_000)),
            [np.repeat(edges, len(edges)), np.tile(edges, len(edges))],
        ]
        operands = np.concatenate(parts, axis=1)
        for function in (np.add, np.subtract, np.multiply, np.divide, np.sqrt):
            given = operands[: function.nin]
            ours = function(*map(tp.tensor, given)).dataSync()
            with np.errstate(all="ignore"):
                right = function(*given)
            is_same = np.where(np.isnan(right), np.isnan(ours), ours.view("u8") == right.view("u8"))
            print(np.count_nonzero(~is_same))
    """
    wrong = output_of(code, TENSORPY_EMULATED_DOUBLES="1", **NO_HARDWARE_FOR_DOUBLES)
    assert wrong.split() == ["0"] * 5
