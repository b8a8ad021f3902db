"""NumPy's ufuncs and their methods, called on tensors."""

import operator

import numpy as np
import pytest
import scipy.special
from support import assert_same, numbered, on_gpu, routed, whole_numbers

import tensorpy as tp

A = np.array([[3, -1, 4, 1], [-5, 9, 2, -6], [5, 3, -5, 8]], "float32")
B = np.array([2, 7, -1, 8], "float32")
MASK = A > 2
UFUNCS = {value for value in vars(np).values() if isinstance(value, np.ufunc)}
SHARED = sorted(ufunc.__name__ for ufunc in UFUNCS if hasattr(tp, ufunc.__name__))


def on_device(call):
    """The result of a call that must neither download nor use NumPy."""
    with tp.profile() as profile:
        result = call()
    assert isinstance(result, tp.Tensor)
    assert not on_gpu() or (profile.downloaded_bytes, profile.host_ops) == (0, 0)
    return result


def falling_back(call):
    if on_gpu():
        with pytest.raises(NotImplementedError, match="host_fallback is 'raise'"):
            call()
    with tp.flags(host_fallback="allow"):
        return call()


@pytest.mark.parametrize("name", SHARED)
def test_each_ufunc_reaches_the_function_that_means_the_same(name):
    ufunc = getattr(np, name)
    takes_floats = any(loop.startswith("f") for loop in ufunc.types)
    values = (numbered(3, 3) + 1) / 8 if takes_floats else numbered(3, 3, dtype="int32")
    arrays = [values, values.T.astype("int32") if name == "ldexp" else values.T][: ufunc.nin]

    def last_of(*operands):
        return ufunc(*operands)[-1] if ufunc.nout > 1 else ufunc(*operands)

    # Lazy results cost no shader, so the GPU shows the route, and NumPy's backend the meaning.
    on_device(lambda: last_of(*map(tp.tensor, arrays)))
    with np.errstate(all="ignore"), tp.Device(backend="cpu"), tp.flags(default_float="float64"):
        result, expected = last_of(*map(tp.tensor, arrays)), last_of(*arrays)
        np.testing.assert_allclose(result.dataSync(), expected, rtol=1e-6, strict=True)


CALLS = {
    "array first": lambda x: np.subtract(B, x),
    "fabs": np.fabs,
    "quotient": lambda x: np.divmod(x, B)[0],
    "remainder": lambda x: np.divmod(x, B)[1],
    "dtype": lambda x: np.multiply(x, 2, dtype="int16", casting="unsafe"),
    "dtype before the op": lambda x: np.add(x.astype("int8"), 127, dtype="int32"),
    "dtype of a comparison": lambda x: np.less(x, 0.5, dtype=bool),
    "signature": lambda x: np.add(x, x, signature="ee->e"),
    "order": lambda x: np.negative(x, order="F", subok=False),
    "vecdot": lambda x: np.vecdot(x, x, axis=0),
    "outer": lambda x: np.subtract.outer(x, B),
    "reduce": np.add.reduce,
    "reduce by keyword": lambda x: np.add.reduce(array=x),
    "reduce all": lambda x: np.maximum.reduce(x, None),
    "reduce axes": lambda x: np.minimum.reduce(x, (0, 1), keepdims=True),
    "reduce dtype": lambda x: np.add.reduce(x, 1, "int16"),
    "reduce initial": lambda x: np.multiply.reduce(x, 1, initial=2),
    "reduce where": lambda x: np.add.reduce(x, where=MASK),
    "extreme where": lambda x: np.minimum.reduce(x, 1, where=x > 8, initial=100),
    "extreme of nothing": lambda x: np.maximum.reduce(x[:0], initial=-7),
    "reduce a scalar": lambda x: np.add.reduce(x[0, 0]),
    "all": lambda x: np.logical_and.reduce(x > -2, 1),
    "any": lambda x: np.logical_or.reduce(x > 7),
    "accumulate": np.add.accumulate,
    "a scan of maxima": np.maximum.accumulate,
    "axes": lambda x: np.matmul(x, x, axes=[(1, 0), (0, 1), (0, 1)]),
    "the order of complex numbers": lambda x: np.maximum(x * 1j + 1, 1 + 2j),
    "accumulate products": lambda x: np.multiply.accumulate(x, axis=-1),
}


@pytest.mark.broad_except("accumulate products")
@pytest.mark.parametrize("case", CALLS)
def test_arguments_and_methods_on_the_device(case):
    x = tp.tensor(A)
    assert_same(on_device(lambda: CALLS[case](x)), CALLS[case](A))


WRITES = {
    "out": lambda x, out: np.add(x, 1, out=out),
    "positional out": lambda x, out: np.add(x, 1, out),
    "only out": lambda x, out: np.add(A, 1, out=out),
    "broadcast to out": lambda x, out: np.negative(x[0], out=out),
    "where": lambda x, out: np.add(x, 1, out=out, where=x > 2),
    "where as a list": lambda x, out: np.add(x, 1, out=out, where=[1, 0, 0, 1]),
    "where nothing": lambda x, out: np.add(x, 1, out=out, where=False),
    "a cast": lambda x, out: np.greater(x, 0, out=out),
    "in place": lambda x, out: np.subtract(out, x, out=out),
    "operator": lambda x, out: operator.iadd(out, x),
    "second output": lambda x, out: np.divmod(x, 4, out=(None, out))[1],
    "accumulate": lambda x, out: np.add.accumulate(x, 1, out=out),
    "reduce": lambda x, out: np.add.reduce(x[None], out=out),
    "matmul": lambda x, out: np.matmul(x, numbered(4, 4), out=out),
}


@pytest.mark.broad_except("where as a list")
@pytest.mark.parametrize("case", WRITES)
@pytest.mark.parametrize("make", [tp.tensor, np.array])
def test_out_is_written_and_returned(case, make):
    whole, expected = make(numbered(3, 8)), numbered(3, 8)
    out = whole[:, ::2]
    assert WRITES[case](tp.tensor(A), out) is out
    WRITES[case](A, expected[:, ::2])
    assert_same(whole, expected)


@routed
def test_out_and_where_stay_on_the_device():
    x, out = tp.tensor(A), tp.ones((3, 4))
    with tp.profile() as profile:
        np.negative(x, out=out, where=x > 2)
    assert profile.downloaded_bytes == 0
    assert_same(out, np.where(MASK, -A, 1))


def test_where_without_out_shows_zeros():
    assert_same(np.negative(tp.tensor(A), where=MASK, out=None), np.where(MASK, -A, 0))


def test_an_array_of_doubles_accumulates_a_tensor_on_any_device():
    total = np.full((3, 4), 1e-12)
    total += tp.tensor(A)
    assert_same(total, 1e-12 + A.astype("float64"))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: np.add(x, 1, out=tp.ones((3, 4), "int32")), TypeError, "float32 to int32"),
        (lambda x: np.add(x, 1, out=np.ones((3, 4), "int32")), TypeError, "float32 to int32"),
        (lambda x: np.add(x, 1, out=x[0]), ValueError, r"\(3, 4\) does not fit in \(4,\)"),
        (lambda x: np.add(x, 1, out=tp.broadcast_to(x, (3, 4))), ValueError, "read-only"),
        (lambda x: np.add(x, 1, out=[0]), TypeError, "tensor or an array"),
        (lambda x: np.add(x, 1, out=x, where=x), TypeError, "where= takes bools"),
        (lambda x: np.add(x, 1, dtype="int32"), TypeError, "Cannot cast"),
        (lambda x: np.add(x, x.astype("int8"), casting="no"), TypeError, "Cannot cast"),
        (lambda x: np.maximum.reduce(x, where=MASK), ValueError, "needs initial="),
        (lambda x: np.add.reduce(x, 2), np.exceptions.AxisError, "axis 2"),
    ],
)
def test_bad_arguments_change_nothing(call, error, message):
    x = tp.tensor(A)
    with pytest.raises(error, match=message):
        call(x)
    assert_same(x, A)


@pytest.mark.parametrize("ufunc", [np.add, np.subtract])
def test_at_counts_repeated_indices(ufunc, rng):
    expected = whole_numbers(rng, (7, 3), "int32")
    rows, values = rng.integers(-7, 7, 40), whole_numbers(rng, (40, 3), "int32")
    x = tp.tensor(expected)
    with tp.flags(host_fallback="allow" if x.device.level == "es30" else "raise"):
        assert ufunc.at(x, tp.tensor(rows), tp.tensor(values)) is None
        ufunc.at(x, (rows, 1), 5)
    ufunc.at(expected, rows, values)
    ufunc.at(expected, (rows, 1), 5)
    assert_same(x, expected)


def test_at_casts_its_values_as_numpy_does():
    counts, totals = tp.ones(5, "uint8"), tp.zeros(5, "float64")
    with tp.flags(host_fallback="allow"):
        np.add.at(counts, [0, 1, 1], -1)
        np.add.at(totals, [0], 0.1)
    assert (counts.tolist()[:3], totals.tolist()[0]) == ([0, 255, 1], 0.1)


def test_at_on_an_array_reads_the_tensors():
    counts = np.zeros(3)
    np.add.at(counts, tp.tensor([0, 2, 2, 2, 0]), tp.ones(5))
    assert counts.tolist() == [2, 0, 3]


def test_at_on_the_host_writes_back_and_leaves_earlier_reads_alone():
    x = tp.tensor(A)
    before = x.dataSync()
    falling_back(lambda: scipy.special.agm.at(x[1], [1, 2, 2], [9, 0, 0]))
    assert x[1].tolist() == [-5, 9, 0, -6]
    assert_same(before, A)


LACKING = {
    "a long chain of steps": lambda x: np.copysign.accumulate(np.tile(x, (99, 1))),
    "a complex error function": lambda x: scipy.special.erf(x * 0.25j),
    "SciPy's": scipy.special.i0,
}


@pytest.mark.parametrize("case", LACKING)
def test_what_the_device_lacks_follows_host_fallback(case):
    result = falling_back(lambda: LACKING[case](tp.tensor(A)))
    assert isinstance(result, tp.Tensor)
    assert_same(result, LACKING[case](A), zero_signs=False)


def test_a_fallback_writes_back_to_out():
    x, out = tp.tensor(A), tp.ones((3, 4))
    double = np.frompyfunc(lambda value: 2 * value, 1, 1)
    assert falling_back(lambda: double(x, out=out, where=x > 2, casting="unsafe")) is out
    assert_same(out, np.where(MASK, 2 * A, 1))


@pytest.mark.parametrize("name", ["erf", "erfc"])
def test_scipys_error_functions_are_ours(name):
    function = getattr(scipy.special, name)
    result = on_device(lambda: function(tp.tensor(A / 4)))
    np.testing.assert_allclose(result, function(A / 4), rtol=1e-6)


def test_a_name_alone_does_not_make_a_ufunc_ours():
    assert scipy.special.round.__name__ == "round"
    result = falling_back(lambda: scipy.special.round(tp.arange(9)))
    assert_same(result, scipy.special.round(np.arange(9)))


def test_other_array_types_get_their_turn():
    class Other:
        def __array_ufunc__(self, ufunc, method, *inputs, **options):
            return "theirs"

    x = tp.tensor(A)
    assert np.add(x, Other()) == np.add(x, 1, out=Other()) == "theirs"
    assert np.add(x, 1, out=x, where=Other()) == "theirs"
