"""Tensors made from a rule: filled, evenly spaced, diagonal and triangular."""

import numpy as np
import pytest
from support import assert_bits, assert_same, compute, lacks_arithmetic, numbered, with_core
from support.expressions import check_refused, check_same, rows

import tensorpy as tp

X = numbered(3, 4, 5)


@pytest.mark.broad_except("[xp.diag(x[1, 1], k) for k in (0, 2, -1)]")
@rows("""
    xp.zeros_like(x), xp.ones_like(x.T), xp.full_like(x, 2.5)
    xp.ones_like(x, "int8"), xp.zeros_like(x, shape=(2, 7)), xp.full_like(x, x[0, 0])
    xp.full_like(x.astype("int32"), 2.5), xp.zeros_like([1, 2, 3, 4, 5])
    [xp.eye(4, 6, k=k, dtype="f4") for k in (0, 2, -3, 9, -2**40)]
    xp.eye(0, dtype="f4"), xp.identity(5, "f4")
    [xp.tril(x, k) for k in (0, 1, -2, 2**40)]
    ? [xp.triu(x.T, k=k) for k in (0, 1, -2, -2**40)]
    xp.tril(x[0, 0]), xp.triu(x[:, :0])
    [xp.diag(x[1, 1], k) for k in (0, 2, -1)]
    [xp.diag(x[1], k) for k in (0, 2, -1, 7)]
""")
def test_values(row):
    check_same(row, x=X)


@pytest.mark.parametrize("dtype", with_core(["bool", "uint8", "int64", "float64"], "float64"))
def test_eye_needs_no_arithmetic_in_its_dtype(dtype):
    assert_bits(tp.eye(3, 5, dtype=dtype), np.eye(3, 5, dtype=dtype))


def test_empty_tensors_hold_zeros():
    tp.synchronize(tp.ones(1000) + 1)
    assert_bits(tp.empty(1000), np.zeros(1000, "float32"))
    assert_bits(tp.empty_like(X, dtype="int32"), np.zeros(X.shape, "int32"))


SPANS = [(0, 1), (-1, 1), (5, -3), (-np.pi, np.e), (1e6, 1e6 + 1), (1e-30, 1), (1, 1e-30), (2, 2)]
SPANS += [(-3e38, 3e38), (1e-30, 2e-30), (0, 0)]


@pytest.mark.broad_except("True-(2, 2)")
@pytest.mark.parametrize("span", SPANS, ids=str)
@pytest.mark.parametrize("endpoint", [True, False])
def test_linspace_is_numpys_rounded_to_float32(span, endpoint):
    for num in [0, 1, 2, 11, 50, 1001]:
        expected = np.linspace(*span, num, endpoint)
        actual = tp.linspace(*span, num, endpoint).dataSync()
        assert (actual.dtype, actual.shape) == ("float32", (num,))
        # Half a unit in the last place, and the rounding of NumPy's own doubles.
        slack = np.spacing(np.abs(expected).astype("f4")).astype("f8") / 2
        assert (np.abs(actual - expected) <= slack + 2.0**-51 * max(map(abs, span))).all()
        ends = [0, -1] if endpoint else [0]
        assert num == 0 or (actual[ends] == expected[ends].astype("f4")).all()


@pytest.mark.broad_except("xp.linspace(x.min(), x.max(), num=9)")
@rows("""
    * xp.linspace(-1, 1, 101, dtype="f4")
    ? xp.linspace(0, 7, dtype="f2")
    ? xp.linspace(1j, 2 - 3j, 9, dtype="c8"), xp.linspace(0, 1, 9, dtype="c8")
    xp.linspace(x.min(), x.max(), num=9)
    ? xp.linspace(0, inf, 5, dtype="f4"), xp.linspace(nan, 1, 5, dtype="f4")
    * xp.linspace(-7, 9, 13, dtype="i4")
    xp.linspace(x[:1], x[-1:], 5)
    ? xp.linspace(x[:, None], x, 4, False, axis=-1), xp.linspace(x, 3, 1), xp.linspace(x, 3, 0)
    ? xp.linspace(-3, x, 9, dtype="i4"), xp.linspace([0, 1], 2j, 3, dtype="c8")
    ? xp.linspace(0, 1, 5, retstep=True, dtype="f4")[0], xp.linspace(x, 7, 5, retstep=True)[1]
    ? xp.linspace(0, 255, 18, dtype="u1"), xp.linspace(9.5, -2, 6, False, dtype="i8")
""")
def test_linspace(row):
    check_same(row, x=X)


@pytest.mark.thorough
def test_linspace_past_the_whole_numbers_of_float32_or_as_long_as_the_device_allows(device):
    num = min(2**24 + 5, device.max_bytes // 4)
    assert_same(tp.linspace(0, 1, num)[-99:], np.linspace(0, 1, num, dtype="f4")[-99:])


def test_leaving_out_the_endpoint_changes_no_other_value():
    # Several of these lie halfway between two floats.
    assert_bits(tp.linspace(22991016, 0, 240, False), tp.linspace(22991016, 0, 241)[:-1])


def test_linspace_of_integers_is_exact():
    expected = np.array([2**63 + i * (2**63 - 1) // 49 for i in range(50)], "uint64")
    assert_same(tp.linspace(2**63, 2**64 - 1, dtype="uint64"), expected)


def test_linspace_in_float64():
    with tp.flags(default_float="float64"):
        result = compute(lambda: tp.linspace(-0.3, 7, 50), falls_back=lacks_arithmetic("float64"))
    assert_same(result, np.linspace(-0.3, 7, 50))


def test_arange_is_accurate_where_it_crosses_zero():
    expected = (np.arange(200) * 0.01 - 1).astype("float32")
    assert_same(tp.arange(-1, 1, 0.01), expected)
    assert tp.arange(1e-30, 1, 0.1)[0].item() == float(np.float32(1e-30))


@rows("""
    xp.linspace(0, 1, -1) -> ValueError: linspace: num must not be negative
    xp.linspace(0, 1, 5.0) -> TypeError: linspace: num takes integers
    xp.linspace(None, 2) -> TypeError: linspace: takes single numbers
    xp.linspace(0, 2, axis=1) -> AxisError: linspace: axis 1
    xp.linspace(0, 1j, dtype="f4") -> TypeError: linspace: complex bounds
    xp.linspace(0, inf, dtype="i4") -> ValueError: linspace: int32 needs finite bounds
    xp.arange(1j) -> TypeError: arange: takes real numbers
    xp.eye(-1) -> ValueError: eye: shape (-1, -1)
    xp.tril(1.0) -> ValueError: tril: needs at least one axis
    xp.diag(x) -> ValueError: diag: takes a vector or a matrix
""")
def test_refusals(row):
    check_refused(row, x=X)
