"""The methods and builtins that NumPy's users reach for."""

import numpy as np
import pytest
from support import assert_same, numbered
from support.expressions import check_refused, check_same, check_sharing, rows

import tensorpy as tp

X = numbered(3, 4)[:, [2, 0, 3, 1]] - 5


@pytest.mark.broad_except("x.T.tobytes()", 'x.itemsize, x.astype(dtype="int16").itemsize')
@rows("""
    x.itemsize, x.astype(dtype="int16").itemsize
    x.real, x.imag
    x.T.tobytes()
    x.item(5), x.item(-1), x.item(2, 1), x.T.item((3, 0)), x[0, 0].item(0)
    x.reshape(2, -1, order="F"), x.ravel("F"), x.flatten(order="F"), x.reshape((6, 2), order="C")
    x.copy("F"), x.astype("float32", order="C", casting="no")
    x.sum(0, where=x > 0), x.max(initial=99), x.sum(1, out=x[:, 0]), x
    xp.rint(x / 2), xp.rint(x.astype("int16")) * 20000
    x.dot(x.T), x.trace(), x.trace(1), x.diagonal(-1)
    x[:, ::2].fill(7), x
    x.fill(x[1, 1]), x
    x.cumsum(), x.cumprod(1)
    x.argsort(), x[1].sort(), x
    x.nonzero() + xp.where(x > 0)
    x[:, 0].searchsorted(x, side="right")
    x.take([2, 0], axis=1), x.repeat(2)
    list(reversed(x))
    round(x[0, 0] / 2), round(x[0, 2] / 4)
    round(x[0, 0] / 7, 2)
    f"{x[0, 0] / 7:.3f} {x.sum():+8.1e} {x.argmax():03d}"
""")
def test_as_numpys(row):
    check_same(row, x=X)


@rows("""
    x.T.ravel("F"), x.T.reshape(2, 6, order="F")
    x.ravel("F"), x.T.flatten("F"), x.copy("K")
    np.ravel(x[0, ::2])
    np.real(x)
""")
def test_a_result_is_a_view_just_when_numpys_is(row):
    check_sharing(row, X)


def test_the_builtin_round_takes_any_shape():
    assert_same(round(tp.tensor(X) / 2), np.round(X / 2))
    assert_same(round(tp.tensor(X) / 4, 1), np.round(X / 4, 1))


@pytest.mark.parametrize("part", ["real", "imag"])
def test_a_write_to_a_part_of_a_complex_tensor_is_not_lost(part):
    with pytest.raises(ValueError, match="read-only"):
        getattr(tp.zeros(5, "complex64"), part)[0] = 1


@rows("""
    x.fill([1, 2, 3, 4]) -> ValueError: fill: takes one value
    x.item(12) -> IndexError: index 12
    x.item(0.5) -> TypeError: item: an index takes integers
    x.ravel("Z") -> ValueError: ravel: order must be
    x.copy("Z") -> ValueError: copy: order must be
    x.astype("int8", casting="safe") -> TypeError: astype: cannot cast float32 to int8
    x.sort(None) -> TypeError: sort: axis takes integers
    xp.where(x > 0, x) -> TypeError: where
""")
def test_refusals(row):
    check_refused(row, x=X)
