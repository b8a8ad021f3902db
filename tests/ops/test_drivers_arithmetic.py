"""Arithmetic does not depend on a driver's name, and is right where its own operators are not used.

Mesa lets a variable rename its renderer. `make test-drivers` changes its arithmetic too.
"""

import pytest
from support import output_of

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
