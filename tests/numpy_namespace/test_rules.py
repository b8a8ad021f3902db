"""NumPy's promotion and default float, beside tensorpy's in one process."""

import operator
import subprocess
import sys
import threading

import numpy
import pytest
from scipy import optimize
from support import DTYPES, assert_same
from support.expressions import rows
from support.programs import check_program

import tensorpy as tp
import tensorpy.numpy as np

pytestmark = pytest.mark.usefixtures("doubles")


@rows("""
    t = 1_700_000_000 + np.arange(200); (t > 1_700_000_010.5).sum(), (t == 1_700_000_010.0).sum()
    a = np.ones(300).sum(); b = a; b += 5; a, b
    np.full(300, 200, np.uint8) * numpy.int64(2)
    np.array([1700000001.5] * 200, "f8").astype(float)
    np.arange(300, dtype="u8") + np.arange(300)
    len({v for v in np.arange(300) % 3})
    np.zeros(3), np.array([0.1]), np.ones(2, float), np.ones(2, complex), np.array(1j), np.eye(2)
    np.arange(4) / 2, np.arange(4).mean(), np.sqrt(np.arange(2)), np.linspace(0, 1, 3)
    np.sqrt(np.ones(2, np.int8)), np.sqrt(np.ones(2, np.int16)), np.sqrt(4), np.add(1, 2.0)
    x = np.ones(2, np.float32); x * 2.5, x * numpy.float64(2), x * [2.0, 3.0], x * np.float64(2)
    x = np.ones(2, np.float32); x * x.sum(), x + np.arange(2), x * np.arange(2).sum()
    x = np.ones(2, np.float32); x += np.ones(2); x
    x = np.ones(2, int); x += 0.5; x -> TypeError
    np.ones(2, np.uint8) + 256 -> OverflowError
    np.ones(2, np.uint8) < 256, np.ones(2, np.uint8) == -1
    np.concatenate([np.ones(1, np.float32), np.arange(2)]), np.where([True], 1, np.float32(2))
    np.ones((1, 2), np.int32) @ np.ones(2, np.float32)
""")
def test_dtypes_are_numpys(row):
    check_program(row)


def test_every_pair_of_dtypes_promotes_as_in_numpy():
    for first in DTYPES:
        for second in DTYPES:
            for op in operator.add, operator.truediv, operator.lt:
                theirs = op(numpy.ones(0, first), numpy.ones(0, second)).dtype
                assert op(np.ones(0, first), np.ones(0, second)).dtype == theirs
                assert op(np.ones(0, first), numpy.dtype(second).type(1)).dtype == theirs


def test_the_namespaces_work_side_by_side():
    plain, array = tp.arange(3), np.arange(3)
    assert (tp.zeros(1).dtype, (plain / 2).dtype, tp.mean(plain).dtype) == (tp.float32,) * 3
    assert type(plain / 2) is type(numpy.mean(plain)) is tp.Tensor
    assert isinstance(tp.float32, numpy.dtype)
    for result in plain / array[::-1], tp.sqrt(array), numpy.sqrt(array), np.sqrt(plain):
        assert (type(result), result.dtype) == (np.ndarray, "float64")


def test_a_thread_in_one_namespace_leaves_the_other_alone():
    seen = []

    def look(x):
        seen.append(tp.zeros(1).dtype)
        thread = threading.Thread(target=lambda: seen.append(tp.zeros(1).dtype))
        thread.start()
        thread.join()
        return x

    assert np.fromiter(map(look, [1]), float).dtype == "float64"
    assert seen == ["float32", "float32"]


def test_asarray_of_a_tensor_is_a_view():
    plain = tp.zeros(3)
    array = np.asarray(plain)
    array[0] = 1
    assert plain.tolist() == [1, 0, 0]
    assert np.asarray(array) is array


def test_an_ndarray_is_a_tensor_and_works_in_nn_and_image():
    x = np.arange(-2, 2, dtype=np.float32).reshape(2, 2)
    assert isinstance(x, tp.Tensor)
    assert_same(x, x.data().result())
    for result in tp.nn.relu(x), tp.image.resize(x, (2, 2)):
        assert (type(result), result.dtype) == (np.ndarray, "float32")


def test_operators_run_no_python_code():
    x, calls = np.ones(4, np.float32), []
    sys.setprofile(lambda frame, event, _: calls.append(frame) if event == "call" else None)
    try:
        x[1:] += (-x[:-1] * 2 + x[0]) @ x[1:]
    finally:
        sys.setprofile(None)
    assert calls == []


@pytest.mark.parametrize(
    "made",
    [
        *("np.zeros(2)", "np.array([0.5])", "np.ones(2, float)", "np.arange(2) / 2"),
        *("np.arange(2).mean()", "np.arange(2) * 0.5", "np.linspace(0, 1, 2)", "np.sqrt(2)"),
        *("np.arange(2) + np.ones(2, np.float32)", "np.arange(2).astype(float)"),
        *("np.random.rand(2)", "np.random.default_rng().normal(size=2)", "np.fft.fftfreq(2)"),
        *("np.loadtxt(['1 2'])", "np.hanning(3)", "np.interp([1], [0, 2], [0, 2])"),
    ],
)
def test_the_default_float_can_be_float32(made):
    with tp.flags(default_float="float32"):
        assert eval(made).dtype == "float32"
    assert eval(made).dtype == "float64"


def test_float64_that_is_asked_for_is_kept():
    with tp.flags(default_float="float32"):
        assert (np.ones(2, np.float64) * 2).dtype == np.asarray(numpy.ones(2)).dtype == "float64"


def test_set_flags_reaches_every_thread():
    program = """if True:
        import concurrent.futures, tensorpy as tp, tensorpy.numpy as np
        pool = concurrent.futures.ThreadPoolExecutor(1)
        made = lambda: print(np.zeros(1).dtype, tp.zeros(1).dtype)
        pool.submit(made).result()
        for name in "float32", "float64":
            tp.set_flags(default_float=name)
            pool.submit(made).result()
    """
    printed = subprocess.run([sys.executable, "-c", program], capture_output=True, check=True)
    assert printed.stdout.split() == b"float64 float32 float32 float32 float64 float64".split()


def test_set_flags_changes_nothing_if_a_value_is_bad():
    with pytest.raises(ValueError, match="host_fallback must be"):
        tp.set_flags(default_float="float64", host_fallback="never")
    assert tp.zeros(1).dtype == "float32"


@pytest.mark.gpu
def test_the_warning_on_a_gpu_without_doubles_names_the_setting():
    with tp.Device(level="es30"), tp.flags(host_fallback="warn"):
        with pytest.warns(RuntimeWarning, match="default_float"):
            assert (np.ones(3) + 1).tolist() == [2, 2, 2]
        with tp.flags(default_float="float32", host_fallback="raise"):
            assert (np.ones(3) / np.arange(1, 4)[0]).tolist() == [1, 1, 1]


def test_scipy_fits_a_curve_to_data_on_the_gpu():
    x = np.linspace(0, 1, 200)
    noise = numpy.resize([1e-6, -1e-6], 200)
    found, _ = optimize.curve_fit(lambda _, a, b: a * x + b, None, 3 * x - 2 + noise, p0=(1, 1))
    numpy.testing.assert_allclose(found, [3, -2], atol=1e-5)
