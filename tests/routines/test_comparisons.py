"""Integers meet floats with NumPy's result, in both namespaces and on every device."""

import operator

import numpy as np
import pytest
from support import assert_same, edge_values
from support.expressions import evaluate, rows

import tensorpy as tp
import tensorpy.numpy as tnp

COMPARISONS = [operator.lt, operator.le, operator.gt, operator.ge, operator.eq, operator.ne]
TIMES = 1_700_000_000 + np.arange(200)


@pytest.mark.core
def test_times_in_seconds_meet_a_float():
    t = 1_700_000_000 + tp.arange(200)
    assert_same(t > 1_700_000_010.5, TIMES > 1_700_000_010.5)
    assert_same(t == 1_700_000_010.0, TIMES == 1_700_000_010)


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int32", "int64", "uint64"])
def test_every_scalar_on_either_side(dtype):
    values = edge_values(dtype)
    scalars = [0.5, -0.5, 3.0, -0.0, 255.5, 2.0**24 + 1, 2.0**31, 2.0**53, 2.0**63, -(2.0**63)]
    scalars += [2.0**64, 1e30, np.inf, -np.inf, np.nan, np.float32(2**24), np.float16(2.5)]
    scalars += [np.int64(-1), np.uint64(2**63), np.int16(300), [2.0**24 + 1], [2**24 + 1]]
    with tp.Device(backend="cpu"):
        for xp in (tp, tnp):
            x = xp.asarray(values)
            for scalar in scalars[: -1 if dtype == "uint64" else None]:
                for compare in COMPARISONS:
                    assert_same(compare(x, scalar), compare(values, scalar), inputs=(values,))
                    assert_same(compare(scalar, x), compare(scalar, values), inputs=(values,))


@pytest.mark.core
@pytest.mark.broad
@pytest.mark.parametrize(
    ("first", "second"),
    [("int32", "float32"), ("int64", "float64"), ("uint64", "float32"), ("int16", "float16")],
)
def test_tensors_of_integers_and_of_floats(first, second):
    integers = edge_values(first)[:, None]
    with np.errstate(over="ignore"):
        floats = np.concatenate([integers[:, 0].astype(second), edge_values(second)])
    x, y = tp.tensor(integers), tp.tensor(floats)
    assert_same(x < y, integers < floats, inputs=(integers, floats))
    assert_same(y != x, floats != integers, inputs=(integers, floats))


@pytest.mark.core
@pytest.mark.broad
def test_integers_meet_complex_numbers_and_each_other():
    z = (TIMES + TIMES % 2 * 1j).astype("complex64")
    assert_same(tp.tensor(TIMES) == tp.tensor(z), z == TIMES)
    assert_same(tnp.array(TIMES) >= tnp.array(z), z <= TIMES)
    signed, unsigned = edge_values("int64")[:, None], edge_values("uint64")
    assert_same(tnp.array(signed) < tnp.array(unsigned), signed < unsigned)
    assert_same(tnp.array(unsigned) == tnp.array(signed), unsigned == signed)


@pytest.mark.core
@pytest.mark.broad
def test_closeness_of_integers_and_floats():
    floats = np.where(TIMES % 7, TIMES.astype("float32"), np.nan)
    floats[:2] = np.inf, -np.inf
    t = tp.tensor(TIMES)
    assert_same(tp.isclose(t, 1_700_000_010.25, 0, 2), np.isclose(TIMES, 1_700_000_010.25, 0, 2))
    assert_same(tp.isclose(t, tp.tensor(floats), 1e-8), np.isclose(TIMES, floats, 1e-8))


@pytest.mark.parametrize("xp", [tp, tnp])
@rows(
    """
    xp.array_equal(t, t.astype("float32")); xp.array_equal(t[10], 1_700_000_010.0)
    xp.array_equal(t[:2], [1_700_000_000.0, 1_700_000_002.0]); xp.array_equal(a1=t, a2=t[None])
    xp.array_equal([nan, 1], [nan, 1]); xp.array_equal([nan, 1], [nan, 1], equal_nan=True)
    xp.array_equiv(t, t[None]); xp.array_equiv(t, t[:2]); xp.array_equiv(a1=t * 0, a2=0.0)
    xp.allclose(t, t + 0.0 * t[0].item(), 1e-7); xp.allclose(t[:9], 1_700_000_000.0, 0, 7.5)
    xp.allclose([inf, nan], [inf, nan], equal_nan=True); xp.allclose([1, 2], [1, 3], atol=[0, 1])
    1_700_000_010.5 in t; 1_700_000_010.0 in t
""".replace("; ", "\n")
)
def test_answers_for_whole_arrays(xp, row):
    with tp.Device(backend="cpu"):
        assert evaluate(row, xp, t=xp.asarray(TIMES)) is evaluate(row, np, t=TIMES)


def test_no_element_equals_none_or_text():
    x = tnp.zeros((2, 3), "float32")
    assert_same(operator.eq(x, None), np.zeros((2, 3), bool))
    assert_same(operator.ne("auto", x), np.ones((2, 3), bool))
    assert operator.eq(tp.zeros(3), None) is operator.eq(x[0, 0], None) is False


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
@pytest.mark.parametrize("xp", [tp, tnp])
def test_a_star_beside_a_matrix_is_the_matrix_product(xp):
    values = np.array([[1, 2], [3, 4]], "float32")
    matrix = np.matrix(values.T)
    with tp.Device(backend="cpu"):
        x = xp.asarray(values)
        assert_same(matrix * x, matrix * values)
        assert_same(x * matrix, values * matrix)
        assert_same(x[0] * matrix, values[0] * matrix)
        assert_same(x[0, 1] * matrix, values[0, 1] * matrix)
