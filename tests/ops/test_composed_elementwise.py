"""The elementwise functions that are composed from the engine's."""

import numpy as np
import pytest
from support import assert_same, edge_values, every_pair, numbered, random_values
from support.expressions import check_close, check_refused, check_same, evaluate, rows

import tensorpy as tp


@pytest.mark.broad_except("xp.nan_to_num(x)")
@rows("""
    x.clip(-1, 2), xp.clip(x, max=0.5), xp.clip(x, a_min=1, a_max=None)
    xp.round(x), x.round(2), xp.around(x, decimals=-1)
    xp.nan_to_num(x)
    xp.nan_to_num(x, nan=1, posinf=2, neginf=-3)
    xp.nan_to_num(x, copy=False) is x, x
    xp.isclose(x, y)
    ? xp.isclose(x, y, 0.4, 0.1, equal_nan=True), xp.isclose(x, 1)
    xp.allclose(x, x), xp.allclose(x, x, equal_nan=True), xp.allclose(x, y)
    xp.array_equal(x, x), xp.array_equal(x, x, equal_nan=True), xp.array_equal(x[:1], x[0])
""")
def test_float32_edges(row):
    values = edge_values("float32")
    # Rounding scales these down to subnormals.
    x, y = every_pair(values[np.abs(values) != np.finfo("float32").smallest_normal])
    check_same(row, x=x, y=y)


@rows("""
    xp.round(z, 1)
    xp.nan_to_num(z)
    z.real, z.imag, z.conj(), z.conjugate()
""")
@pytest.mark.thorough
def test_complex_edges(row):
    check_same(row, z=edge_values("complex64"))


@pytest.mark.parametrize("dtype", ["float32", pytest.param("float16", marks=pytest.mark.thorough)])
def test_round_to_decimals(dtype, rng):
    check_same("[x.round(n) for n in (1, 2, 3, -1)]", x=random_values(rng, 999, dtype) * 10)


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int64"])
@pytest.mark.thorough
def test_round_of_integers_is_exact(dtype):
    values = np.concatenate([edge_values(dtype), np.arange(-130, 260, 5).astype(dtype)])
    for places in [2, -1, -2, -3, -18, -19, -400]:
        wrapped = [round(value, places) % 2**64 for value in values.tolist()]
        assert_same(tp.round(values, places), np.array(wrapped, "uint64").astype(dtype))


@pytest.mark.broad
def test_isclose_of_integers_neither_wraps_nor_rounds():
    a = np.array([2**40, 2**40, -(2**63), 5, 7])
    b = np.array([2**40 + 1, 2**40 + 2, 2**63 - 1, 5, 6])
    assert tp.isclose(a, b, rtol=0, atol=1).tolist() == [True, False, False, True, True]
    assert not tp.allclose(np.zeros(5, "uint8"), 256)


@rows("""
    xp.deg2rad(z.real)
    xp.degrees(z.real)
    xp.angle(z)
    xp.angle(z.real, deg=True)
""")
@pytest.mark.thorough
def test_angles(row, rng):
    check_close(row, "float32", 4, z=random_values(rng, 99, "complex64"))


@rows("""
    xp.clip(x, 2, 7, out=out)
    x.clip(2, 7, out)
    ? xp.clip(x[0], 1, 3, out=out)
    xp.round(x / 4, out=out)
    ? xp.round(x / 4, 1, out)
    ? xp.deg2rad(x, out=out)
""")
def test_out(row):
    base, expected = tp.zeros((6, 4)), np.zeros((6, 4), "float32")
    out = base[::2]
    assert evaluate(row, tp, x=tp.tensor(numbered(3, 4)), out=out) is out
    evaluate(row, np, x=numbered(3, 4), out=expected[::2])
    assert_same(base, expected)


@rows("""
    xp.clip(x, 0, 1, out=x[0]) -> ValueError: clip: a result of shape (2, 3)
    xp.clip(x, 0, 1, out=x > 0) -> TypeError: clip: cannot cast float32 to bool
    xp.clip(x, 0, 1, out=[0]) -> TypeError: clip: out= takes a tensor
    xp.clip(x, 0, min=1) -> ValueError: clip: a_min and a_max
    xp.round(x, 1.5) -> TypeError: round: decimals takes integers
    xp.round(x > 0, 1) -> TypeError: round: bool
    xp.deg2rad(x * 1j) -> TypeError: deg2rad: not defined for complex64
""")
def test_refusals(row):
    check_refused(row, x=numbered(2, 3))
