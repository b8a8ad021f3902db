"""The reductions that are composed from the engine's, and differences."""

import numpy as np
import pytest
from support import compute, lacks_arithmetic, numbered, random_values
from support.expressions import check_close, check_refused, check_same, rows

import tensorpy as tp

SHAPE = (6, 7, 9)


@pytest.mark.broad_except("xp.cov(x[0])")
@rows("""
    * xp.var(x)
    x.var(1, ddof=1)
    ? xp.std(x, axis=(0, -1), correction=2.5, keepdims=True)
    x.std(axis=0, out=None)
    ? xp.var(x, ())
    xp.var(x[:0], 0)
    ? xp.var(x, 0, ddof=7)
    xp.ptp(x, 1)
    xp.average(x, 1)
    ? xp.average(x, weights=abs(x))
    xp.average(x, 1, [1, 2, 3, 4, 5, 6, 7], keepdims=True)
    ? xp.average(x, (2, 0), abs(x[:, 0]).T)
    xp.cov(x[0])
    ? xp.cov(x[0, 0])
    xp.cov(x[0], rowvar=False, bias=True)
    ? xp.cov(x[0], x[1, 0], ddof=2)
    ? xp.cov(x[0, 0], x[1, 0], rowvar=False)
""")
def test_float32(row, rng):
    check_close(row, "float32", 4, x=random_values(rng, SHAPE) + 1)


@pytest.mark.broad_except("xp.nanstd(x, -1, ddof=1)")
@rows("""
    xp.nansum(x, -1)
    xp.nanmean(x, -1)
    ? xp.nanmean(x, (0, 1), keepdims=True)
    xp.nanmin(x, -1)
    ? xp.nanmax(x, -1, keepdims=True)
    xp.nanmax(x)
    ? xp.nanvar(x, -1)
    xp.nanstd(x, -1, ddof=1)
    ? xp.var(x, 0)
""")
def test_missing_values(row, rng):
    x = np.where(rng.random(SHAPE) < 0.3, np.nan, random_values(rng, SHAPE))
    x[0, 0], x[0, 1, 1:], x[0, 1, 0], x[0, 2, 0], x[0, 3, 0] = np.nan, np.nan, 1, np.inf, -np.inf
    check_close(row, "float32", 4, x=x.astype("float32"))


@pytest.mark.parametrize(
    ("row", "dtype", "result"),
    [
        ("xp.std(x, 1)", "float16", "float16"),
        ("xp.nanmean(x, 1)", "float16", "float16"),
        ("xp.average(x, weights=abs(x))", "float16", "float16"),
        ("xp.var(x, 1)", "complex64", "float32"),
        ("xp.nanstd(x, 1)", "complex64", "float32"),
        ("xp.cov(x[0])", "complex64", "complex64"),
        ("xp.var(x, 1)", "bool", "float32"),
        ("xp.nanstd(x, 1)", "uint8", "float32"),
        ("xp.average(x, weights=x)", "uint8", "float32"),
        ("xp.std(x, 1)", "int64", "float32"),
    ],
)
@pytest.mark.thorough
def test_other_dtypes(row, dtype, result, rng):
    x = random_values(rng, SHAPE, dtype)
    # The squares of these pass the largest float16.
    check_close(
        row, result, 4, x=x * 300 + 500 if dtype == "float16" else x // 4 if dtype == "int64" else x
    )


@pytest.mark.thorough
def test_float64(rng):
    x = random_values(rng, SHAPE, "float64")
    result = compute(lambda: tp.std(x, 1), falls_back=lacks_arithmetic("float64"))
    np.testing.assert_allclose(result.dataSync(), x.std(1), rtol=1e-15, strict=True)


@pytest.mark.thorough
def test_a_large_mean_does_not_swamp_the_variance(rng):
    check_close("xp.var(x)", "float32", 8, x=random_values(rng, 100_000) + 1000)
    check_close("xp.var(x)", "float32", 8, x=rng.integers(0, 100, 1000) + 1_700_000_000_000)


@rows("""
    ? xp.diff(x), xp.diff(x, 2, 0), xp.diff(x, n=0, prepend=1), xp.diff(x, 9)
    xp.diff(x, axis=1, prepend=x[:, :2], append=np.float32(0.5))
    xp.diff(x % 3 == 0)
    ? xp.diff(x.astype("u1")), xp.diff(x.astype("u1"), prepend=0)
""")
def test_diff(row, rng):
    check_same(row, x=rng.permutation(numbered(60)).reshape(3, 4, 5))


@rows("""
    xp.var(x, 2) -> AxisError: var: axis 2
    xp.std(x, ddof=1, correction=1) -> ValueError: std: correction and ddof
    xp.var(x, dtype="int32") -> TypeError: var: dtype must be a float dtype
    x.std(out=x) -> ValueError: std: a result of shape () does not fit
    xp.average(x, 0, [1, 2, 3]) -> ValueError: average: weights of shape (3,)
    xp.cov(x[None]) -> ValueError: cov: takes vectors or matrices
    xp.diff(x, -1) -> ValueError: diff: n must not be negative
    xp.diff(x[0, 0]) -> AxisError: diff: axis -1
""")
def test_refusals(row):
    check_refused(row, x=numbered(2, 3))


def _differing_where_sampled(values):
    period = values.size // 61 // 4 * 4
    return values + 1000 * (np.arange(values.size) % period < period // 16)


def _with_outlier(values):
    values[0] = 1e7
    return values


LONG_DATA = {
    "far from zero": (lambda values: values + 100_000, 4e-7),
    "sorted": (np.sort, 4e-7),
    "outlier": (_with_outlier, 4e-7),
    "differing where sampled": (_differing_where_sampled, 16 * 4e-7),
}


@pytest.mark.gpu
@pytest.mark.broad
@pytest.mark.parametrize("case", LONG_DATA)
def test_a_variance_in_one_pass_is_accurate(case, rng):
    make, tolerance = LONG_DATA[case]
    values = make(rng.standard_normal(2**22 + 3)).astype("float32")
    np.testing.assert_allclose(tp.var(values), values.var(dtype=float), rtol=tolerance)


@pytest.mark.gpu
@pytest.mark.broad
@pytest.mark.parametrize(
    ("shape", "axis", "dtype"),
    [((1030, 4099), 1, "float32"), ((4100, 3, 350), (2, 0), "float32"), ((2**22,), 0, "int32")],
)
def test_a_variance_in_one_pass_along_axes(shape, axis, dtype, rng):
    values = (rng.standard_normal(shape) * 100 + 2**24).astype(dtype)
    result = tp.std(values, axis, ddof=1, keepdims=True)
    assert result.dtype == "float32"
    expected = values.std(axis, float, ddof=1, keepdims=True)
    np.testing.assert_allclose(result, expected, rtol=4e-7)


@pytest.mark.gpu
@pytest.mark.broad
def test_a_variance_in_one_pass_of_special_values():
    values = np.full((1030, 4099), 0.1, "float32")
    values[1, 0], values[2, 9], values[3, 9], values[4, 9] = np.inf, -np.inf, np.nan, 1e30
    np.testing.assert_allclose(
        tp.std(values, 1)[:5], [0, np.nan, np.nan, np.nan, np.inf], rtol=0, atol=1e-11
    )
