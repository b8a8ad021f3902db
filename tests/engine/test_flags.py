"""The flags, and what they steer: forwarding, uniform upload and the fallback to NumPy."""

import asyncio
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import (
    assert_same,
    compute,
    lacks_arithmetic,
    numbered,
    output_of,
    profiled,
    run_python,
)

import tensorpy as tp

SMALL_OPS = {
    "elementwise": lambda x: x + x,
    "cast": lambda x: x.astype("int32"),
    "where": lambda x: tp.where(x, x, 0),
    "reduction": lambda x: x.sum(),
    "matmul": lambda x: x @ x,
    "concat": lambda x: tp.concat([x, x]),
    "write": lambda x: x.__setitem__(0, 1) or x,
}


@pytest.mark.gpu
@pytest.mark.parametrize("op", SMALL_OPS)
def test_ops_below_the_threshold_are_forwarded(op):
    with tp.flags(cpu_forward_threshold=128):
        below = profiled(lambda: SMALL_OPS[op](tp.tensor(numbered(127))))
        at = profiled(lambda: SMALL_OPS[op](tp.tensor(numbered(128))))
    assert (below.host_ops, below.kernels) == (1, [])
    assert at.host_ops == 0
    assert at.kernels


@pytest.mark.gpu
@pytest.mark.core
def test_the_suite_forwards_nothing():
    profile = profiled(lambda: tp.tensor(1.0) + 1)
    assert (profile.host_ops, len(profile.kernels)) == (0, 1)


@pytest.mark.gpu
def test_a_small_tensor_on_the_device_is_not_fetched_for_forwarding():
    with tp.flags(cpu_forward_threshold=128):
        small = tp.tensor(numbered(1000))[:5]
        profile = profiled(lambda: small + 1)
    assert (profile.host_ops, profile.downloaded_bytes) == (0, 0)


def test_forwarded_ops_raise_no_numpy_warnings():
    with tp.flags(cpu_forward_threshold=128), np.errstate(all="raise"):
        assert (tp.tensor([1.0]) / 0).tolist() == [np.inf]
        assert (tp.tensor([1]) // 0).tolist() == [0]


@pytest.mark.broad_except("1")
@pytest.mark.gpu
@pytest.mark.core
@pytest.mark.parametrize(
    ("limit", "size", "uploaded"), [(4, 4, 0), (4, 5, 20), (0, 1, 4), (64, 64, 0)]
)
def test_small_host_inputs_travel_as_uniforms(limit, size, uploaded):
    x = tp.tensor(numbered(9, size))
    with tp.flags(uniform_upload_size=limit), tp.profile() as profile:
        assert_same(x + tp.tensor(numbered(size)), numbered(9, size) + numbered(size))
    assert profile.uploaded_bytes == uploaded


def test_more_small_inputs_than_a_kernel_has_uniforms():
    rows = [numbered(64, dtype="int64") * step for step in range(6)]
    with tp.flags(uniform_upload_size=64):
        assert_same(sum(map(tp.tensor, rows)), sum(rows))


@pytest.mark.gpu
def test_flags_bind_when_an_op_is_called():
    x = tp.tensor(numbered(100))
    with tp.flags(uniform_upload_size=0):
        lazy = x + 1
    assert profiled(lambda: lazy).uploaded_bytes == 4


@pytest.mark.gpu
@pytest.mark.core
class TestFallback:
    """No level has trigonometry in complex128."""

    values = np.linspace(0.1, 2j, 20)

    def test_raise_names_the_op_the_cause_and_the_dtype(self):
        with pytest.raises(NotImplementedError, match=r"sin: tensorpy has no .* complex128"):
            tp.sin(tp.tensor(self.values))

    def test_allow_is_silent_and_counted(self, device):
        with tp.flags(host_fallback="allow"), tp.profile() as profile:
            result = tp.sin(tp.tensor(self.values))
        assert_same(result, np.sin(self.values))
        assert (profile.host_ops, result.device) == (1, device)

    def test_warn_is_the_default_and_warns_once_for_each_op(self):
        code = """
            import warnings
            x = tp.tensor(np.ones(200, complex))
            with warnings.catch_warnings(record=True, action="always") as caught:
                tp.sin(x), tp.sin(x), tp.cos(x), tp.sin(x)
            for warning in caught:
                print(warning.category.__name__, warning.message)
        """
        first, second = output_of(code, TENSORPY_HOST_FALLBACK=None).splitlines()
        assert first.startswith("RuntimeWarning sin:")
        assert second.startswith("RuntimeWarning cos:")
        assert "NumPy" in first

    def test_a_warning_made_an_error_stops_the_op(self):
        with (
            tp.flags(host_fallback="warn"),
            warnings.catch_warnings(action="error"),
            pytest.raises(RuntimeWarning, match="runs in NumPy"),
        ):
            tp.sinh(tp.tensor(self.values))


def test_default_float():
    integers = tp.tensor([1, 2, 3, 4, 5])
    with tp.flags(default_float="float64"):
        assert_same(tp.tensor([0.1]), np.array([0.1]))
        assert (tp.zeros(2).dtype, tp.tensor(1j).dtype) == ("float64", "complex128")
        assert tp.tensor(numbered(2)).dtype == "float32"
        quarters = compute(lambda: integers / 4, falls_back=lacks_arithmetic("float64"))
    assert_same(quarters, np.arange(1, 6) / 4)
    assert tp.zeros(2).dtype == "float32"


def default_float():
    return tp.result_type(1.0)


def test_blocks_nest_and_are_undone_by_an_exception():
    with tp.flags(default_float="float64"):
        with tp.flags(uniform_upload_size=0):
            assert default_float() == "float64"
        with pytest.raises(ZeroDivisionError), tp.flags(default_float=tp.float32):
            assert default_float() == "float32"
            raise ZeroDivisionError
        assert default_float() == "float64"
    assert default_float() == "float32"


def test_flags_belong_to_a_thread():
    with ThreadPoolExecutor(1) as pool:
        pool.submit(int).result()
        with tp.flags(default_float="float64"):
            assert pool.submit(default_float).result() == "float32"


def test_flags_belong_to_a_task():
    async def observe(dtype):
        with tp.flags(default_float=dtype):
            await asyncio.sleep(0)
            return default_float()

    async def main():
        return await asyncio.gather(observe("float64"), observe("float32"))

    assert asyncio.run(main()) == ["float64", "float32"]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("cpu_forward_threshold", -1),
        ("cpu_forward_threshold", 1.5),
        ("uniform_upload_size", 65),
        ("default_float", "float16"),
        ("default_float", None),
        ("host_fallback", "never"),
        ("min_limits", "perhaps"),
    ],
)
def test_a_bad_value_is_named(name, value):
    with pytest.raises(ValueError, match=f"{name} must be .*, not {value!r}"):
        tp.flags(**{name: value})


def test_an_unknown_flag_is_named_with_the_known_ones():
    with pytest.raises(TypeError, match=r"no flag 'speed'.*cpu_forward_threshold"):
        tp.flags(speed=11)


@pytest.mark.gpu
def test_environment_variables_set_the_defaults():
    code = """
        with tp.profile() as profile:
            tp.synchronize(tp.tensor(np.ones(9, "f4")) + 1, tp.tensor(np.ones(10, "f4")) + 1)
        print(profile.host_ops, profile.uploaded_bytes, tp.result_type(1.0))
    """
    variables = {
        "TENSORPY_CPU_FORWARD_THRESHOLD": "10",
        "TENSORPY_UNIFORM_UPLOAD_SIZE": "0",
        "TENSORPY_DEFAULT_FLOAT": "float64",
    }
    assert output_of(code, **variables) == "1 44 float64"


@pytest.mark.gpu
def test_forwarding_is_on_by_default():
    code = """
        with tp.profile() as profile:
            tp.ones(127) + 1, tp.ones(128) + 1
        print(profile.host_ops)
    """
    assert output_of(code, TENSORPY_CPU_FORWARD_THRESHOLD=None) == "1"


@pytest.mark.parametrize(
    "variable", ["TENSORPY_HOST_FALLBACK", "TENSORPY_BACKEND", "TENSORPY_LEVEL"]
)
def test_a_bad_environment_variable_is_named(variable):
    finished = run_python("tp.zeros(1)", **{variable: "vulkan"})
    assert finished.returncode == 1
    assert f"ValueError: {variable} must be" in finished.stderr
