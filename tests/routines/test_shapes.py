"""Creation, joins, index helpers, writes by mask, padding and strides, in all three namespaces.

A row is an expression in `xp`. Its value, and what it leaves in its arrays, must be NumPy's.
"""

import re
import warnings

import numpy as np
import pytest
from support import assert_same, numbered
from support.expressions import evaluate, rows

import tensorpy as tp
import tensorpy.numpy as tnp

ARRAYS = {
    "x": numbered(3, 4) ** 2 % 11 - 3,
    "c": numbered(2, 3, 4),
    "s": numbered(3, 3),
    "v": np.float32([0, 0, 4, -2, 0, 7, 0]),
    "i": np.int64([2, 0, 1, 2]),
    "m": np.array([True, False, True, True]),
    "b": np.uint8([[1, 130, 255], [0, 77, 16]]),
}

CREATION = """
    xp.zeros((2, 3), "f4", "F"), xp.ones((2, 3, 2), order="F"), xp.full((2, 4), x[0], order="F")
    xp.array(x, order="F"), xp.array(x.T), xp.array(x.T, order="C"), xp.array(v, ndmin=3)
    xp.zeros_like(x.T), xp.ones_like(x, "i4", "F"), xp.full_like(c.transpose(1, 2, 0), 2)
    xp.asfortranarray(x), xp.ascontiguousarray(x.T), xp.copy(x.T), xp.asanyarray(x, order="F")
    xp.require(x, "i4", "F"), xp.require(x.T, requirements=["C", "W"]), xp.asarray_chkfinite(x)
    xp.eye(2, 3, 1, order="F"), xp.identity(3, "i4"), xp.tri(3, 4, -1), xp.diagflat(x[:2, :2], 1)
    xp.reshape(c, (4, 6), order="F"), xp.ravel(x, "F"), xp.ravel(x.T, "K"), xp.ravel(x.T, "A")
    xp.vander(v, 3), xp.vander(i, increasing=True), xp.vander(v[:0], 2)
    xp.arange(stop=4), xp.linspace(x[0], 9, 5, axis=1), xp.linspace(0, 1, 4, False, True)[:1]
    xp.indices((2, 3)), xp.indices(()), xp.indices((2, 3), "i4", sparse=True)
    xp.fromfunction(lambda r, c, k: r * k + c, (2, 3), k=10)
    xp.mgrid[1:4], xp.mgrid[0:2, -1:1:5j], xp.ogrid[:3, 4:0:-2], xp.mgrid[0:1:0.25, 0:2]
    xp.r_[0, 1:4, i], xp.r_[v, 0.5], xp.r_["1,2,0", v, v], xp.r_[0:1:5j], xp.c_[x, x[:, 0]]
"""
ASSEMBLY = """
    xp.block([[x, s], [x[:1], s[:1]]]), xp.block([1, i]), xp.block([[[v]], [[v]]]), xp.block(x)
    xp.vstack([i, i], dtype="f4"), xp.hstack([x, s]), xp.dstack([v, v]), xp.atleast_3d(v)
    xp.concatenate([x, x], None), xp.stack([i, i], 1, dtype="i4", casting="unsafe")
    xp.hsplit(x, 2), xp.vsplit(x, [1, 9]), xp.dsplit(c, [3]), xp.hsplit(i, 2)
    xp.rollaxis(c, 2), xp.rollaxis(c, 0, 3), xp.rollaxis(c, -1, -2)
    xp.resize(v, (3, 5)), xp.resize(x, 5), xp.resize(v[:0], 2), xp.append(x, s, 1)
    xp.trim_zeros(v), xp.trim_zeros(v, "f"), xp.trim_zeros(v, "B"), xp.trim_zeros(v[:2])
    xp.delete(x, 1, 0), xp.delete(x, [0, -1, 3], 1), xp.delete(x, np.s_[::3]), xp.delete(x, [], 0)
    xp.delete(v, i), xp.delete(x, m, 1), xp.delete(v, np.s_[5:2:-1]), xp.delete(x.T, 0, 1)
    xp.insert(x, 1, 9, 0), xp.insert(x, 1, [7, 8, 9], 1), xp.insert(x, [1], [[7], [8], [9]], 1)
    xp.insert(v, i, x[0]), xp.insert(v, [7, -7, 2, 2], [1, 2, 3, 4]), xp.insert(x, np.s_[::2], 5, 1)
    xp.insert(i, 2, [5.5, 6]), xp.insert(v, [], []), xp.insert(x, 12, 1)
    xp.packbits(x > 0), xp.packbits(b, 0), xp.packbits(c > 5, 2, "little")
    xp.unpackbits(b), xp.unpackbits(b, 0, 11), xp.unpackbits(b, 1, -3, "little")
    xp.unpackbits(b[0], count=30), xp.packbits(b[:0], 1)
    xp.apply_along_axis(xp.sum, 1, c), xp.apply_along_axis(xp.diag, 0, x)
    xp.apply_over_axes(xp.sum, c, [0, -1])
"""
POSITIONS = """
    x[xp.ix_([0, 2], i)], xp.ix_(m, [], i)
    xp.unravel_index(i + 7, (3, 4)), xp.unravel_index(i * 9, (2, 3, 4), "F")
    xp.unravel_index(i + 2**40, (2**21, 2**21))
    xp.ravel_multi_index((i, i), (3, 4)), xp.ravel_multi_index((i, 1), (3, 4), order="F")
    xp.ravel_multi_index((i * 3 - 2, i * 3 - 2), (3, 3), ("wrap", "clip"))
    xp.diag_indices(3, 3), xp.diag_indices_from(s), xp.mask_indices(4, xp.triu, 1)
    xp.tril_indices(4), xp.triu_indices(3, 1, 5), xp.tril_indices_from(x, -1)
    xp.triu_indices_from(x.T, -2), xp.tril_indices(3, 9), xp.triu_indices(3, 9)
    xp.take(x, i * 9 - 4, mode="wrap"), xp.take(x, i * 9 - 4, 1, mode="clip"), xp.take(x, 1, 0)
    xp.choose(i, x), xp.choose(i, [x, 1, x[0]]), xp.choose(i - 1, [5, 6], mode="wrap")
    xp.choose(i * 2, x, mode="clip"), xp.select([x > 4, m], [x, -x], 9)
    xp.compress(m, x, 1), xp.compress([0, 1], x, 0), xp.compress(m, x), xp.extract(x > 0, x)
"""
WRITES = """
    xp.put(x, i * 5, [20, 30, 40, 20]), xp.put(s.T, [0, -2, 5], [20, 30])
    xp.put(x, [14, -13], 9, "wrap"), xp.put(v, [-3, 50], [1, 2], "clip"), xp.put(i, [], [])
    xp.putmask(x, x > 0, v[2:]), xp.putmask(s.T, s > 3, -1)
    xp.place(x, x > 0, v[2:5]), xp.place(s.T, s > 3, [1, 2]), xp.place(v, v > 9, [])
    xp.copyto(x, x[0], where=m), xp.copyto(v[1:], v[:-1]), xp.copyto(i, 2.5, "unsafe")
    xp.fill_diagonal(x, [7, 8]), xp.fill_diagonal(c[:, :2, :2], -1), xp.fill_diagonal(s[::-1], 0)
    xp.fill_diagonal(c.reshape(8, 3), 50, wrap=True)
    xp.take(x, i, out=c[0, 0]), xp.choose(i, x, out=c[0, 1]), xp.stack([i, i], out=x[1:])
"""
PADDING = """
    xp.pad(x, (2, 1), "maximum"), xp.pad(x, 1, "minimum", stat_length=(1, 2))
    xp.pad(x, 2, "mean", stat_length=2), xp.pad(i, 1, "mean"), xp.pad(x, 1, "median")
    xp.pad(x, (4, 2), "linear_ramp", end_values=(1, -3)), xp.pad(i, 4, "linear_ramp")
    xp.pad(x, (7, 9), "reflect", reflect_type="odd")
    xp.pad(i[:1], 2, "reflect", reflect_type="odd")
    xp.pad(x, (7, 9), "symmetric", reflect_type="odd"), xp.pad(x.T, 1, "edge")
    xp.pad(x, 2, "empty")[2:-2, 2:-2], xp.pad(x[:0], [(0, 0), (1, 1)], "mean")
    xp.pad(x, 1, lambda line, widths, axis, given: line[:1].fill(given["k"] + axis), k=5)
"""
STRIDES = """
    xp.lib.stride_tricks.as_strided(v, (3, 2), (8, 4)), xp.lib.stride_tricks.as_strided(x, (2, 5))
    xp.lib.stride_tricks.as_strided(v[4:], (3,), (-8,)).fill(1)
    xp.lib.stride_tricks.sliding_window_view(x, (2, 2), (1, 1))
    xp.shares_memory(v[::2], v[1::2]), xp.may_share_memory(v[::2], v[1::2]), xp.shares_memory(x, s)
    xp.shares_memory(x[0], x.T[1]), xp.may_share_memory(x[0], x[1]), xp.isfortran(x.T)
    xp.shares_memory(x, x[np.array(1)]), xp.shares_memory(x, x[i[0]]), xp.shares_memory(x, x[1])
    xp.ascontiguousarray(x) is x, xp.require(x, "f4", "CW") is x, xp.require(x[1:], None, "O").size
    [(index, float(value)) for index, value in xp.ndenumerate(x.T)]
    [(float(p), int(q)) for p, q in xp.broadcast(x, i)], xp.broadcast(c, i, 1).shape
"""
TABLES = CREATION + ASSEMBLY + POSITIONS + WRITES + PADDING + STRIDES
EVERY_ROW = "\n".join(filter(None, TABLES.splitlines()))


def assert_alike(actual, expected, xp):
    if isinstance(expected, list | tuple):
        assert isinstance(actual, list if isinstance(expected, list) else tuple)
        for pair in zip(actual, expected, strict=True):
            assert_alike(*pair, xp)
    elif isinstance(expected, np.ndarray | np.generic):
        assert isinstance(actual, tp.Tensor)
        if xp is tnp:
            assert isinstance(actual, tnp.ndarray) == isinstance(expected, np.ndarray)
        elif (actual.dtype, expected.dtype) == (np.float32, np.float64):
            expected = expected.astype("float32")
        assert_same(actual, expected, zero_signs=False)
    else:
        assert (type(actual), actual) == (type(expected), expected)


def check(row, xp):
    arrays = {name: array.copy() for name, array in ARRAYS.items()}
    tensors = {name: xp.array(array) for name, array in ARRAYS.items()}
    assert_alike(evaluate(row, xp, **tensors), evaluate(row, np, **arrays), xp)
    assert_alike(list(tensors.values()), list(arrays.values()), xp)


@pytest.fixture
def without_shaders():
    with tp.Device(backend="cpu"):
        yield


@pytest.mark.usefixtures("without_shaders")
@pytest.mark.parametrize("xp", [tp, tnp], ids=["tp", "numpy"])
@rows(EVERY_ROW)
def test_arguments_mean_what_they_do_in_numpy(row, xp):
    check(row, xp)


@pytest.mark.gpu
@pytest.mark.broad
@rows(EVERY_ROW)
def test_values_on_the_device(row):
    check(row, tnp)


@pytest.mark.core
@rows("""
    xp.insert(v, i, x[0]), xp.place(x, x > 0, v[2:5]), xp.triu_indices(3, 1, 5), xp.packbits(m)
""")
def test_the_longest_compositions_on_every_device(row):
    check(row, tp)


@pytest.mark.usefixtures("without_shaders")
@rows("\n".join(CREATION.strip().splitlines()[:5]))
def test_an_order_gives_numpys_strides(row):
    results = evaluate(row, tnp, **{name: tnp.array(x) for name, x in ARRAYS.items()})
    assert [x.strides for x in results] == [x.strides for x in evaluate(row, np, **ARRAYS)]


@pytest.mark.usefixtures("without_shaders")
def test_every_triangle():
    for n, m, k in np.ndindex(5, 5, 13):
        row = f"xp.tril_indices({n}, {k - 6}, {m}), xp.triu_indices({n}, {k - 6}, {m})"
        assert_alike(evaluate(row, tp), evaluate(row, np), tp)


@pytest.mark.broad
@rows("""
    xp.logspace(0, 3, 7)
    xp.logspace(x[0], 2, 4, False, 2.0, axis=1)
    xp.logspace(0, 2, 3, base=i + 2)
    xp.geomspace(-1, -1000, 5)
    xp.geomspace(i + 1, 256, 4, False)
    xp.geomspace(1j, 8j, 4)
""")
def test_geometric_ranges(row):
    actual = evaluate(row, tnp, **{name: tnp.array(x) for name, x in ARRAYS.items()})
    expected = evaluate(row, np, **ARRAYS)
    # The error of the exponent grows by the logarithm of the result.
    tolerance = 64 * np.finfo(expected.dtype).eps
    np.testing.assert_allclose(actual.dataSync(), expected, rtol=tolerance, strict=True)


@pytest.mark.usefixtures("without_shaders")
@rows("""
    xp.tri(3), xp.logspace(0, 1, 3), xp.geomspace(1, 4, 3), xp.fromfunction(xp.add, (2, 2))
    xp.mgrid[0:1:3j], xp.mgrid[0:1:0.5, 0:2], xp.ogrid[0:1:3j, 0:2][0]
    xp.r_[0.5, 1:3], xp.r_[0:1:3j]
    xp.block([0.5, 1.0]), xp.select([m], [0.5]), xp.choose(i, [0.5, 1, 2]), xp.zeros(2, order="F")
""")
def test_the_default_float_takes_the_place_of_float64(row):
    with tp.flags(default_float="float32"):
        results = evaluate(row, tnp, **{name: tnp.array(x) for name, x in ARRAYS.items()})
    assert {x.dtype for x in results} == {tp.float32}


@pytest.mark.usefixtures("without_shaders")
@rows("""
    xp.zeros(2, order="K") -> ValueError: zeros: order must be
    xp.asarray(x, order="F", copy=False) -> ValueError: asarray: copy=False needs
    xp.asarray(x, device="gpu") -> ValueError: device must be 'cpu' or
    xp.asarray_chkfinite([1, nan]) -> ValueError: infinite or NaN
    xp.require(x, None, "CF") -> ValueError: cannot give both
    xp.geomspace(0, 1) -> ValueError: may be zero
    xp.r_[1, "0"] -> ValueError: only the first item
    xp.block([[x], x]) -> ValueError: arrays[0][0] and arrays[1] are nested to different depths
    xp.block([(x, x)]) -> TypeError: arrays[0] is a tuple
    xp.vstack(row for row in x) -> TypeError: takes a list or a tuple
    xp.hstack([x, x], dtype="i4") -> TypeError: cannot cast float32 to int32
    xp.dsplit(x, 2) -> ValueError: needs at least 3 axes
    xp.delete(v, 7) -> IndexError: out of bounds
    xp.delete(v, i + 5) -> IndexError: out of bounds
    xp.delete(v, m) -> ValueError: does not fit an axis of 7
    xp.insert(v, i + 6, 0) -> IndexError: out of bounds
    xp.unravel_index(i - 1, (2, 2)) -> ValueError: out of bounds for size 4
    xp.unravel_index(v, (9, 9)) -> TypeError: must be integers
    xp.ravel_multi_index((i, i), (2, 3)) -> ValueError: out of bounds for an axis of 2
    xp.put(x, i + 10, 0) -> IndexError: out of bounds
    xp.put([1], 0, 0) -> TypeError: writes to an array
    xp.putmask(x, m, 0) -> ValueError: a mask of 4 elements
    xp.place(i, m, v) -> TypeError: cannot cast float32 to int64
    xp.place(i, m, []) -> ValueError: there are no values
    xp.copyto(i, x[0]) -> TypeError: cannot cast float32 to int64
    xp.copyto(b, 300) -> OverflowError: 300
    xp.copyto(xp.broadcast_to(i, (2, 4)), 0) -> ValueError: read-only
    xp.fill_diagonal(c, 0) -> ValueError: equal length
    xp.choose(i, [1, 2]) -> ValueError: none of the 2 choices
    xp.select([i], [i]) -> TypeError: must hold bools
    xp.compress(m, s, 0) -> IndexError: out of bounds
    xp.pad(x, 0, "minimum", stat_length=0) -> ValueError: at least 1
    xp.pad(x, 1, "mean", end_values=1) -> ValueError: end_values does not apply
    xp.packbits(x) -> TypeError: takes integers or bools
    xp.unpackbits(b, count=-49) -> ValueError: drops more than the 48 bits
    xp.apply_along_axis(xp.sum, 0, x[:, :0]) -> ValueError: has no line
""")
def test_refusals_are_numpys_and_lose_nothing(row):
    call, kind, message = re.fullmatch(r"(.*) -> (\w+): (.*)", row).groups()
    tensors = {name: tnp.array(array) for name, array in ARRAYS.items()}
    with pytest.raises(eval(kind)):
        evaluate(call, np, **{name: array.copy() for name, array in ARRAYS.items()})
    with pytest.raises(eval(kind), match=re.escape(message)):
        evaluate(call, tnp, **tensors).tolist()
    assert_alike(list(tensors.values()), list(ARRAYS.values()), tnp)


@pytest.mark.parametrize("strides", [(8,), (-4,), (2,)])
def test_strides_may_not_leave_the_base_or_split_an_element(strides):
    with pytest.raises(ValueError, match="strided"):
        tp.lib.stride_tricks.as_strided(tp.ones(4), (4,), strides)


def test_numpys_writers_change_its_own_arrays_with_a_tensors_values():
    target, indices = np.zeros(4), tp.tensor([3, 1])
    np.put(target, indices, [5, 6])
    np.put_along_axis(target, indices - 1, 7, 0)
    assert target.tolist() == [7, 6, 7, 5]


def test_row_stack_is_deprecated_only_as_numpys():
    if hasattr(np, "row_stack"):
        with pytest.warns(DeprecationWarning, match="use vstack"):
            assert tnp.row_stack([[1], [2]]).tolist() == [[1], [2]]
    with warnings.catch_warnings(action="error"):
        assert tp.row_stack([[1], [2]]).tolist() == [[1], [2]]


@pytest.mark.parametrize("xp", [tp, tnp], ids=["tp", "numpy"])
def test_a_missing_value_does_not_become_an_integer(xp):
    pandas = pytest.importorskip("pandas")
    series = pandas.Series([1, None, 3], dtype="Int64")
    for dtype in ("int64", "uint8"):
        with pytest.raises(ValueError, match=f"missing value or NaN cannot become {dtype}"):
            xp.asarray(series, dtype)
    assert_same(xp.asarray(series, "float32"), np.float32([1, np.nan, 3]))
    assert_same(xp.asarray(series.dropna(), "int64"), np.int64([1, 3]))


def test_an_object_may_give_a_tensor_as_its_array():
    class Holder:
        def __init__(self, values):
            self.values = values

        def __array__(self, dtype=None, copy=None):
            return self.values

    assert_same(tnp.asarray(Holder(tnp.asarray(ARRAYS["x"]))), ARRAYS["x"])
    with pytest.raises(ValueError, match="__array__"):
        tnp.asarray(Holder("text"))


@pytest.mark.gpu
def test_flat_is_an_operand_that_stays_on_the_device():
    x = tnp.asarray(numbered(8, 8))
    with tp.profile() as profile:
        result = tnp.asarray(x.T.flat)
    assert profile.downloaded_bytes == 0
    assert_same(result, numbered(8, 8).T.ravel())


@pytest.mark.usefixtures("without_shaders")
def test_float16_weights_are_summed_in_a_wider_float():
    bins, weights = np.zeros(100, "int32"), np.full(100, 1000, "float16")
    assert_same(tp.bincount(bins, weights), np.float32([100000]))
    assert_same(tnp.bincount(bins, weights), np.bincount(bins, weights))
