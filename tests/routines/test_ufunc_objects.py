"""Ufuncs as objects: their attributes, options and methods, beside NumPy's."""

import copy
import pickle
import sys

import numpy as np
import pandas
import pytest
import xarray
from support import assert_same, numbered, on_gpu, whole_numbers
from support.expressions import check_refused, evaluate, rows

import tensorpy as tp
import tensorpy.numpy as tnp

NAMES = sorted(name for name in np.__all__ if isinstance(vars(np).get(name), np.ufunc))
NAMES.remove("isnat")
ARRAYS = {
    "x": np.array([[3, -1, 4, 1, 7], [-5, 9, 2, -6, 1], [5, 3, -5, 8, 2]], "float32"),
    "i": np.array([[12, -18, 8, 6, 7], [30, 9, 2, -6, 21], [6, 3, -4, 8, 14]], "int32"),
    "bad": np.array([np.nan, 2, np.nan, 7, -1, np.inf, 3], "float32"),
    "z": np.array([1 + 2j, 1 - 3j, 4, 4 + 1j, -1j], "complex64"),
    "cube": numbered(2, 3, 3) % 7,
    "small": np.array([7, 0, 250, 3], "uint8"),
    "k": np.array([0, 3, 1, 1, 2], "int32"),
}


@pytest.fixture(params=["cpu", pytest.param("device", marks=pytest.mark.broad)])
def either_backend(request):
    """Where the handling of arguments is what is tested, NumPy's backend spares the shaders."""
    with tp.Device(backend="cpu") if request.param == "cpu" else tp.default_device():
        yield


def check(row):
    """The row's result and its arrays afterwards must be NumPy's, with no more than flags read."""
    ours, theirs = ({name: xp.array(a) for name, a in ARRAYS.items()} for xp in (tnp, np))
    with tp.profile() as profile:
        result = evaluate(row, tnp, **ours)
    assert not on_gpu() or (profile.host_ops == 0 and profile.downloaded_bytes <= 16)
    with np.errstate(all="ignore"):
        expected = evaluate(row, np, **theirs)
    pairs = zip(result, expected, strict=True) if type(result) is tuple else [(result, expected)]
    for actual, wanted in pairs:
        assert isinstance(actual, tnp.ndarray) == isinstance(wanted, np.ndarray)
        if wanted is not None:
            np.testing.assert_allclose(actual.dataSync(), wanted, rtol=1e-6, strict=True)
    for name in ARRAYS:
        np.testing.assert_allclose(ours[name].dataSync(), theirs[name], rtol=1e-6)


@pytest.mark.parametrize("name", NAMES)
def test_each_of_numpys_ufuncs_is_one_here(name):
    theirs = getattr(np, name)
    for ours in (getattr(tp, name), getattr(tnp, name)):
        assert isinstance(ours, tnp.ufunc)
        for attribute in ("nin", "nout", "nargs", "identity"):
            assert getattr(ours, attribute) == getattr(theirs, attribute)
        assert (ours.signature is None) == (theirs.signature is None)
        assert 0 < ours.ntypes == len([loop for loop in ours.types if loop in theirs.types])
        assert pickle.loads(pickle.dumps(ours)) is copy.deepcopy(ours) is ours
    assert getattr(tnp, name).__name__ in (theirs.__name__, "deg2rad", "rad2deg")


@pytest.mark.gpu
def test_a_plain_call_runs_no_python():
    x, y, called = tp.ones(9), tnp.ones(9, "float32"), []
    sys.setprofile(lambda frame, event, _: event == "call" and called.append(frame.f_code))
    try:
        tp.add(x, 1), tp.sin(x, out=x), tp.less(x, 2), tp.matmul(x, x)
        tnp.add(y, x), tnp.exp(y, out=y), tnp.greater(y, 0.5)
    finally:
        sys.setprofile(None)
    assert called == []


def test_the_namespace_and_the_operands_choose_the_rules():
    with tp.Device(backend="cpu"):
        plain, array = tp.tensor(ARRAYS["i"]), tnp.array(ARRAYS["i"])
        results = [f.reduce(x) for f in (tp.hypot, np.hypot, tnp.hypot) for x in (plain, array)]
        with tp.flags(default_float="float32"):
            assert tnp.hypot.reduce(array).dtype == tnp.float_power(array, 2).dtype == "float32"
    kinds = [(type(result), result.dtype) for result in results]
    assert kinds == [(tp.Tensor, "float32"), (tnp.ndarray, "float64")] * 2 + [kinds[1]] * 2


@rows(
    """
    xp.add(x, 1, x); xp.add(x, 1, out=(x,), where=x > 2); xp.negative(x[0], out=x)
    xp.add(i, 127, dtype="int8", casting="unsafe"); xp.add(x, x, signature="ee->e")
    xp.add(x, x, casting="equiv"); xp.less(x, 0.5, dtype=bool); xp.sqrt(i, dtype="float32")
    xp.add(x[0, 0], 1, out=...) if np.__version__ >= "2.3" else x; xp.add(x[0, 0], 1)
    xp.divmod(x, 4, x); xp.divmod(i, 4, out=(None, i)); xp.modf(x / 4, x); xp.frexp(x, x, i)
    xp.add.outer(x, x[0]); xp.multiply.outer(k, 2); xp.divmod.outer(k, [2, 3])
    xp.subtract.outer(k[:3], k, out=i); xp.fmax(x, 2, where=x < 0, out=x)
    xp.matmul(cube[0], x, out=x); xp.matmul(x, x, axes=[(1, 0), (0, 1), (1, 0)])
    xp.matmul(x[0], x, axes=[0, (1, 0), 0]); xp.vecdot(x, x, axis=0, keepdims=True)
    xp.vecdot(x, x, keepdims=True); xp.vecdot(x, x.T, axes=[1, 0]); xp.vecdot(z, z)
    xp.matvec(cube, cube[0, :2]); xp.matvec(x, x[0]); xp.vecmat(z[:3], x); xp.vecmat(x.T[:2], cube)
""".replace("; ", "\n")
)
def test_options(row, either_backend):
    if "mat" in row and not hasattr(np, "matvec"):
        pytest.skip("NumPy 2.1 has no matvec to compare with")
    check(row)


@rows(
    """
    xp.add.reduce(x); xp.add.reduce(i, None, "int8"); xp.maximum.reduce(x, 1, out=x[:, 0])
    xp.fmax.reduce(bad); xp.fmin.reduce(x, (0, 1), keepdims=True); xp.gcd.reduce(i)
    xp.gcd.reduce(i[:1]); xp.lcm.reduce(i, 1); xp.hypot.reduce(x, 1, where=x > 0)
    xp.bitwise_and.reduce(i[:0]); xp.bitwise_xor.reduce(i, None); xp.logical_xor.reduce(x > 2, 1)
    xp.logaddexp.reduce(x, 1, initial=3); xp.logaddexp2.reduce(x[:, :0], 1)
    xp.fmax.reduce(x, 1, where=x < 0, initial=-3); xp.fmax.reduce(x[0, 0])
    xp.subtract.reduce(x, 1); xp.subtract.reduce(i, initial=5, where=i > 6); xp.divide.reduce(x)
    xp.equal.reduce(x > 0); xp.remainder.reduce(i, 1, initial=1000); xp.maximum.reduce(z)
    xp.add.accumulate(i, 1); xp.multiply.accumulate(x, out=x); xp.maximum.accumulate(x, 1)
    xp.minimum.accumulate(bad[1:]); xp.minimum.accumulate(i.astype("int8")); xp.fmax.accumulate(bad)
    xp.logical_or.accumulate(x > 4, -1); xp.logical_and.accumulate(i + 4); xp.maximum.accumulate(z)
    xp.bitwise_xor.accumulate(i, 1); xp.subtract.accumulate(x, 1); xp.divide.accumulate(x)
    xp.hypot.accumulate(x[:0]); xp.gcd.accumulate(i, 1)
    xp.add.reduceat(x, k, 1); xp.add.reduceat(i, [0, 2]); xp.maximum.reduceat(bad, [1, 3, 5])
    xp.subtract.reduceat(x, [0, 3], -1); xp.divide.reduceat(x, [1, 0], out=x[:2])
    xp.add.reduceat(x, []); xp.logical_or.reduceat(k > 2, [0, 2])
    xp.add.at(x, (k % 3, k), 2); xp.multiply.at(x[0], k, x[1]); xp.maximum.at(x.T, k, x[:, 0])
    xp.minimum.at(i, (1, k), 3); xp.negative.at(x[0], k); xp.square.at(i, (slice(1, 3), [0, 0]))
    xp.bitwise_or.at(i, i > 8, 64); xp.divide.at(x[2], k, x[0]); xp.add.at(small, k, x[0] / 2)
    xp.fmax.at(bad, k, 5); xp.maximum.at(x, 1, 3); xp.maximum.at(x, [], 1); xp.add.at(z, k, 1j)
    xp.add.at(small, k, -1); xp.bitwise_and.reduce(small, where=small > 0)
""".replace("; ", "\n")
)
def test_methods(row, either_backend):
    check(row)


@pytest.mark.broad_except("add")
@pytest.mark.parametrize("name", ["add", "maximum", "bitwise_xor"])
def test_long_and_uneven_runs(name, rng):
    ours, theirs = getattr(tp, name), getattr(np, name)
    values = whole_numbers(rng, 5003, "int32", 1000)
    starts, places = rng.integers(0, 5003, 40), rng.geometric(0.2, 5003) % 50
    x, totals, expected = tp.tensor(values), tp.zeros(50, "int32"), np.zeros(50, "int32")
    assert_same(
        ours.reduceat(x, starts, dtype="int32"), theirs.reduceat(values, starts, 0, "int32")
    )
    if name != "add":
        assert_same(ours.reduce(x), theirs.reduce(values))
        assert_same(ours.accumulate(x), theirs.accumulate(values))
        ours.at(totals, tp.tensor(places), x)
        theirs.at(expected, places, values)
        assert_same(totals, expected)


@pytest.mark.gpu
def test_a_long_chain_of_steps_follows_host_fallback():
    values = np.linspace(0.99, 1.01, 300, dtype="float32")
    with pytest.raises(NotImplementedError, match=r"divide\.reduce.*host_fallback"):
        tp.divide.reduce(tp.tensor(values))
    with tp.flags(host_fallback="allow"):
        assert_same(tp.divide.accumulate(tp.tensor(values)), np.divide.accumulate(values))


def test_a_result_is_no_view_of_the_input():
    x = tp.tensor(ARRAYS["x"][:1])
    for result in (tp.divide.reduce(x), tp.fmax.reduce(x), tp.divide.accumulate(x), tp.fabs(x)):
        assert not np.shares_memory(result, x)


def test_other_libraries_objects_get_their_turn_in_tensorpy_numpy():
    series = pandas.Series([3.0, 1, 4], list("abc"))
    for call in (lambda xp: xp.log(series), lambda xp: xp.maximum.accumulate(series)):
        pandas.testing.assert_series_equal(call(tnp), call(np))
    assert tnp.maximum.reduce(series) == 4
    with tp.Device(backend="cpu"):
        assert type(tp.log(series)) is tp.Tensor
        assert tnp.add(series, tnp.ones(3))["b"] == 2
        labelled = tnp.negative(xarray.DataArray(tnp.ones(3)))
    assert (isinstance(labelled.data, tnp.ndarray), labelled.data.tolist()) == (True, [-1] * 3)


def test_at_on_an_array_of_numpys_writes_to_it():
    counts = np.zeros(3)
    tnp.add.at(counts, tnp.array([0, 2, 2]), 1)
    assert counts.tolist() == [1, 0, 2]


@rows("""
    xp.add(x) -> TypeError: add() takes from 2 to 3 positional arguments
    xp.add(x, x, x, out=x) -> TypeError: add() got out both
    xp.add(x, x, axis=0) -> TypeError: add() got an unexpected keyword argument 'axis'
    xp.matmul(x, x.T, where=False) -> TypeError: matmul() got an unexpected keyword argument
    xp.matmul(x, x.T, axis=0) -> TypeError: matmul: axis= and keepdims= do not apply
    xp.matmul(x, x.T, axes=[0, (0, 1), (0, 1)]) -> AxisError: matmul: 0 does not name 2 core axes
    xp.matvec(x, x.T) -> ValueError: matvec: matrices of shape (3, 5) do not fit
    xp.add(x, x, out=(x, x)) -> ValueError: add: out= needs one item
    xp.modf(x, out=x) -> TypeError: modf: out= takes a tuple
    xp.add(x, x, dtype="f4", signature="ff->f") -> TypeError: add: takes dtype= or signature=
    xp.add(x, x, order="Z") -> ValueError: add: order must be
    xp.add(x, x.astype("f2"), casting="equiv") -> TypeError: Cannot cast
    xp.sin.reduce(x) -> ValueError: sin.reduce: is only for ufuncs of two inputs
    xp.divmod.accumulate(x) -> ValueError: divmod.accumulate: is only for ufuncs of one output
    xp.matmul.outer(x, x) -> TypeError: matmul.outer: is only for elementwise
    xp.subtract.reduce(x, None) -> ValueError: subtract.reduce: is not reorderable
    xp.fmax.reduce(x[:0]) -> ValueError: fmax.reduce: has no identity
    xp.fmax.reduce(x, where=x > 0) -> ValueError: fmax.reduce: has no identity, so where=
    xp.less.reduce(x) -> TypeError: less.reduce: gives bool for float32
    xp.add.accumulate(x, None) -> ValueError: add.accumulate: takes one axis
    xp.add.accumulate(x[0, 0]) -> TypeError: add.accumulate: needs an array
    xp.add.reduceat(x, [0, 3]) -> IndexError: add.reduceat: an index is outside [0, 3)
    xp.add.reduceat(x, [[0]]) -> ValueError: add.reduceat: indices must have one axis
    xp.add.at(x, [0]) -> ValueError: add.at: needs values
    xp.maximum.at(x, [3], 1) -> IndexError: index
    xp.gcd(x, 2) -> TypeError: gcd: not defined for float32
    xp.ldexp(x, x) -> TypeError: ldexp: the exponent must be an integer
    xp.fmod(x, 1j) -> TypeError: fmod: not defined for complex64
    xp.ufunc(abs) -> TypeError: ufunc: cannot be made directly
""")
def test_refusals(row):
    check_refused(row, x=ARRAYS["x"])


def test_a_python_function_as_a_ufunc_runs_on_the_host():
    x, larger = tnp.array(ARRAYS["k"]), tnp.frompyfunc(max, 2, 1)
    with tp.flags(host_fallback="allow"):
        assert larger(x, 1).tolist() == [1, 3, 1, 1, 2]
        assert larger.accumulate(x, dtype=object).tolist() == [0, 3, 3, 3, 3]


@rows(
    """
    xp.sum(x, 1, where=x > 0, initial=4); xp.prod(i, 0, "int8", keepdims=True); x.sum(0, None, x[0])
    xp.min(x, 1, x[:, 0], initial=0); x.max(where=x < 5, initial=-9); xp.max(x[:0], 0, initial=2)
    xp.any(x > 4, 1, where=i > 8); (x > 0).all(0, where=x < 0); xp.argmax(x, 1, keepdims=True)
    x.argmin(0, k); xp.cumsum(x, 1, out=x); i.cumprod(0, "int8"); xp.sum(a=x[0, 0], axis=0)
    xp.cumulative_sum(k, include_initial=True); xp.clip(x, 0, 3, x, where=x > 0); x.clip(max=2)
    xp.clip(i, -(2**40), 7); xp.clip(i, 0, 9, dtype="float32", casting="unsafe")
    xp.round(x / 7, 2, x); i.round(-1); xp.round(x > 0); xp.nan_to_num(x=bad, nan=5, posinf=9)
    xp.nan_to_num(bad, False, bad[1]); xp.nan_to_num(bad[0]); xp.angle(z=z, deg=True)
    xp.max(z); xp.argmin(z); xp.clip(z, 1, 4); xp.fmin(z, nan); z[:, None] <= z
""".replace("; ", "\n")
)
def test_reductions_and_their_kin_take_numpys_arguments(row, either_backend):
    check(row)
