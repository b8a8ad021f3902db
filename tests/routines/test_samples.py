"""Statistics, quantiles, histograms, sorts, searches and sets, beside NumPy's.

A case is the text of a call, which runs with `np` as NumPy, as tensorpy.numpy and as tensorpy.
"""

import warnings

import numpy as np
import pytest
from support import assert_same, kernel_names, lacks_arithmetic

import tensorpy as tp
import tensorpy.numpy as tnp

_RNG = np.random.default_rng(0)
ARRAYS = {
    "x": np.float32([[3, -1, 4, 1, 3], [-5, 9, 2, -6, 0.5], [5, 3, -5, 8, 7]]),
    "v": np.float32([2.5, 7, -1, 8.25, 2.5, 0]),
    "w": np.float32([0, 2, 1, 0.5, 4, 0]),
    "gaps": np.float32([[1, np.nan, 4, 2, -3], [np.nan] * 5, [np.nan, 6, np.nan, 5, np.nan]]),
    "many": _RNG.gamma(2, size=500).astype("float32"),
    "i": np.int32([2, 0, 9, 1, 17, 2]),
    "u": np.uint8([200, 3, 250, 7, 0, 3]),
    "z": np.complex64([1 + 2j, -3j, 4, 1 + 1j, 0, 4]),
    "h": np.float16([60000, 30000, 50000, 60000, 0, 4]),
    "t": 1_700_000_000 + np.arange(200),
    "wide": _RNG.integers(0, 2, (2, 150)).astype("float32")[[0, 1, 0, 1, 1]],
    "d": np.float64([0.1, 0.7, 1.9, 2.3, 9.1, 20.7]),
}
ARRAYS["wide"][3, -1], ARRAYS["wide"][4, 70] = -1, 5
METHODS = """
linear lower higher midpoint nearest inverted_cdf averaged_inverted_cdf closest_observation
interpolated_inverted_cdf hazen weibull median_unbiased normal_unbiased
""".split()  # noqa: SIM905
RULES = ["auto", "fd", "doane", "scott", "stone", "rice", "sturges", "sqrt"]

# These run on the device under test in every run.
COMMON = """
np.histogram(v, 4); np.nanmedian(gaps, 1); np.quantile(v, 0.3, method='nearest'); np.lexsort(x)
np.searchsorted(t, [1_700_000_010.5, 1_700_000_020.0])
"""
STATISTICS = """
np.mean(x, 1, where=x > 0); np.mean(i, dtype='int32'); np.mean(h); np.mean(x, 0, None, None, True)
np.var(x, 1, where=x > 0, ddof=1); np.std(x, 0, mean=x.mean(0, keepdims=True)); np.var(z); np.var(t)
np.std(x, 1, None, None, 1, True); np.std(t, where=t % 3 == 0); np.ptp(x, 0, None, True)
np.average(x, 1, v[:5], True); np.average(x, returned=True); np.average(i, weights=u)
np.cov(x, fweights=i[:5]); np.cov(v, w, aweights=w + 1, ddof=0); np.cov(x, dtype='float32')
np.corrcoef(x); np.corrcoef(v, w); np.corrcoef(x, rowvar=False); np.corrcoef(v); np.corrcoef(z, v)
np.ediff1d(x); np.ediff1d(i, [7, 8], i[:2]); np.ediff1d(v[:0], to_begin=3); np.diff(u, append=u)
np.nansum(gaps, 1, initial=2); np.nanprod(gaps, 0, where=x > 0); np.nancumsum(gaps, 1)
np.nancumprod(gaps); np.nanmean(gaps, 0, where=x > 0); np.nanvar(gaps, 1, ddof=2); np.nanstd(gaps)
np.nanmin(gaps, 1); np.nanmax(gaps, 1, initial=3); np.nanmin(gaps, 0, initial=4, where=x > 0)
np.nanargmin(gaps); np.nanargmax(gaps[::2], 1, keepdims=True); np.nanargmax(i); np.nanmax(u)
np.bincount(i, h); np.bincount(i, u, 20)
"""
QUANTILES = """
np.median(x, (0, 1), keepdims=True); np.median(i); np.median(gaps, 1); np.median(z)
np.median(h[:5])
np.nanmedian(gaps); np.nanmedian(gaps, 0); np.nanmedian(gaps[:, :0], 1); np.nanmedian(u)
np.nanquantile(gaps, [0, 0.3, 1], 1)
np.nanpercentile(gaps, w * 20, 0, method='closest_observation')
np.nanquantile(gaps, 0.6, 1, method='weibull', keepdims=True); np.nanpercentile(i, 40)
np.quantile(x, w.reshape(2, 3) / 4, 1); np.quantile(v, [0, 1]); np.quantile(t, 0.77, method='lower')
np.quantile(v, [0, 0.2, 0.4, 1], method='inverted_cdf', weights=w); np.quantile(v, d[:2])
np.percentile(x, [10, 50, 90], 1, method='inverted_cdf', weights=i[:5])
np.nanquantile(gaps, [0.1, 0.5, 1], 1, method='inverted_cdf', weights=abs(x))
np.quantile(gaps, 0.5, 0, method='inverted_cdf', weights=abs(x))
"""
QUANTILES += "\n".join(
    f"np.percentile(v, [0, 5, 10, 25, 30, 50, 75, 95, 100], method={method!r})"
    for method in METHODS
)
HISTOGRAMS = """
np.histogram(many); np.histogram(many, 7, (1, 4), True); np.histogram(v, [-1, 2.5, 2.5, 7])
np.histogram(v, np.sort(w), weights=w); np.histogram(i, 3, weights=u // 2); np.histogram(v[:0], 2)
np.histogram(v, 2, weights=z); np.histogram(gaps, 3, (0, 6)); np.histogram(v[:1], 2)
np.histogram(t, 7); np.histogram(t, [1_700_000_010.5, 1_700_000_020.0])[0]; np.histogram(u, 4)
np.histogram(v, d); np.histogram(v, 3, (v.min(), v.max() + 1)); np.histogram(t, 'fd')[0]
np.histogram(v, [0, 1, np.inf], density=True); np.histogram(many, 'auto', (1, 3))
np.histogram2d(v, w, 3); np.histogram2d(v, w, [0, 2, 4, 9], weights=i)
np.histogram2d(v, w, [2, [0, 1, 4]], [(0, 8), None], True); np.histogramdd(x.T, (2, 3, 1))
np.histogramdd(v, 2); np.histogramdd([i, u], 2, density=True, weights=w)
"""
HISTOGRAMS += "\n".join(f"np.histogram_bin_edges(many, {rule!r})" for rule in RULES)
ORDERS = """
np.sort(x, 0, 'm', None); np.argsort(a=v, stable=True); np.sort_complex(z); np.sort_complex(u)
np.partition(x, [1, -1])[:, 1::3]; np.argpartition(x, 0, 0)[0]; np.partition(x, 7, None)[7]
np.lexsort((v, i)); np.lexsort([x, x > 0], 0); np.lexsort(wide.T); np.lexsort([u])
np.lexsort(x[:, :0])
np.unique(wide, True, True, True, 0); np.unique(wide, return_counts=True, axis=1)
np.union1d(v, w)
np.unique(ar=x[:, :0], axis=0); np.intersect1d(x, v); np.intersect1d(i, v, return_indices=True)
np.setdiff1d(x, v); np.setdiff1d(x[1], [9, 2], True); np.setxor1d(i, u)
np.setxor1d(gaps[0], gaps[2])
np.union1d(gaps, v); np.intersect1d(v, v[:0], return_indices=True); np.isin(i, u, kind='table')
"""
# In float32, all of t would be three numbers.
INTEGERS_AND_FLOATS = """
np.searchsorted(t, 1_700_000_010.5); np.searchsorted(t, [1_700_000_010.0, np.nan, -np.inf], 'right')
np.searchsorted(t, t.astype('float32')); np.searchsorted(t.astype('float32'), t, 'right')
np.searchsorted([1_700_000_010.5, 1_700_000_100], t)
np.searchsorted(t.astype('float32'), 1_700_000_001)
np.searchsorted([1_700_000_100.5, 1_700_000_010.5], t, sorter=[1, 0]); np.searchsorted(d, i)
np.searchsorted(t << 30, 1_700_000_010 * 2.0**30)
np.searchsorted(t + 2**60, 2.0**60 + 1_700_000_000)
np.isin(t, [1_700_000_010.0, 1_700_000_020.5, np.nan]); np.isin(t, t.astype('float32'))
np.isin(t.astype('float32'), t[1:]); np.isin(t, 1_700_000_010.0); np.isin(1_700_000_010.5, t)
np.isin(t.astype('float32'), 1_700_000_001); np.isin(gaps, i); np.isin(u, h); np.isin(gaps, d)
np.digitize(t, [1_700_000_010.5, 1_700_000_020.0]); np.digitize(t, [1_700_000_020.0, 1.7e9], True)
np.digitize(t, t.astype('float32')); np.digitize(t.astype('float32'), t[::-7]); np.digitize(i, d)
"""


def cases(*tables):
    return [
        call for text in tables for line in text.strip().splitlines() for call in line.split("; ")
    ]


def run(call, namespace):
    with warnings.catch_warnings(action="ignore"):
        named = {name: namespace.asarray(array.copy()) for name, array in ARRAYS.items()}
        return eval(call, {"np": namespace}, named)


def parts(result):
    if isinstance(result, list | tuple):
        return [part for item in result for part in parts(item)]
    return [result]


def check(call, namespace):
    """Tensorpy's own rules, and a default of float32, may give singles where NumPy has doubles."""
    is_exact = namespace is tnp and tnp.zeros(0).dtype == np.float64
    for ours, theirs in zip(parts(run(call, namespace)), parts(run(call, np)), strict=True):
        assert isinstance(ours, tp.Tensor)
        assert (ours.shape, ours.dtype.kind) == (theirs.shape, theirs.dtype.kind)
        is_narrowed = theirs.dtype.char in "dD" and 2 * ours.itemsize == theirs.itemsize
        assert ours.dtype == theirs.dtype or (is_narrowed and not is_exact)
        if ours.dtype.kind in "fc":
            # The inputs are float32, and NumPy computes with them as that.
            tolerance = 8 * np.finfo(np.float16 if ours.itemsize == 2 else np.float32).eps
            np.testing.assert_allclose(ours.dataSync(), theirs, tolerance, tolerance / 8)
        else:
            assert_same(ours, theirs)


ALL = cases(COMMON, STATISTICS, QUANTILES, HISTOGRAMS, ORDERS, INTEGERS_AND_FLOATS)


@pytest.mark.parametrize("namespace", [tnp, tp], ids=["numpy", "tensorpy"])
@pytest.mark.parametrize("call", ALL)
def test_each_call_is_composed_rightly(call, namespace):
    with tp.Device(backend="cpu"):
        check(call, namespace)


@pytest.mark.broad
@pytest.mark.parametrize("call", ALL)
def test_a_default_of_float32_gives_no_doubles(call):
    has_doubles = "d" in compile(call, call, "eval").co_names
    with tp.Device(backend="cpu"), tp.flags(default_float="float32"):
        check(call, tnp)
        assert has_doubles or not any(part.dtype.char in "dD" for part in parts(run(call, tnp)))


def marked(mark, *tables):
    return [pytest.param(call, marks=mark) for call in cases(*tables)]


@pytest.mark.gpu
@pytest.mark.parametrize(
    "call",
    cases(COMMON)
    + marked(pytest.mark.broad, HISTOGRAMS, ORDERS)
    + marked([pytest.mark.broad, pytest.mark.core], INTEGERS_AND_FLOATS)
    + marked(pytest.mark.thorough, STATISTICS, QUANTILES),
)
def test_on_the_device(call):
    check(call, tp)


@pytest.mark.gpu
@pytest.mark.thorough
@pytest.mark.parametrize("call", ALL)
def test_on_the_device_in_doubles(call):
    if lacks_arithmetic("float64"):
        pytest.skip("needs doubles")
    check(call, tnp)


@pytest.mark.gpu
@pytest.mark.broad
def test_a_few_long_rows_take_no_sort_for_each_column():
    x = tp.zeros((3, 100_000))
    x[1, -1] = -1
    assert len(kernel_names(lambda: tp.unique(x, axis=0))) < 200
    assert tp.unique(x, axis=0)[:, -1].tolist() == [-1, 0]


def test_floats_meet_an_integer_of_any_size():
    x = tp.tensor([0.5, 2.0**70], device=tp.Device(backend="cpu"))
    assert tp.searchsorted(x, 2**70).item() == 1
    assert tp.isin(x, 2**70).tolist() == [False, True]


def test_uint64_meets_signed_integers_exactly():
    signed, unsigned = np.int64([2**62 + 1, -1, 5]), np.uint64([2**62, 2**64 - 1, 5])
    with tp.Device(backend="cpu"):
        for pair in (signed, unsigned), (unsigned, signed):
            assert tnp.isin(*map(tnp.asarray, pair)).tolist() == [False, False, True]


@pytest.mark.parametrize(
    "call",
    cases("""
np.mean(v[:0]); np.nanmean(gaps, 1); np.nanvar(gaps, 1); np.var(v, ddof=6); np.nanmax(gaps, 1)
np.nanmedian(gaps, 1); np.nanquantile(gaps, 0.5, 1); np.histogram(v > 0)
"""),
)
def test_only_numpys_rules_warn(call):
    with tp.Device(backend="cpu"):
        named = {name: tp.tensor(array) for name, array in ARRAYS.items()}
        with warnings.catch_warnings(action="error"):
            eval(call, {"np": tp}, named)
        with pytest.warns(RuntimeWarning) as caught:
            eval(call, {"np": tnp}, named)
    assert [warning.filename for warning in caught] == ["<string>"]


@pytest.mark.parametrize(
    "call",
    cases("""
np.average(v, weights=v * 0); np.average(x, weights=v); np.cov(x, fweights=v[:5])
np.ediff1d(i, 0.5)
np.cov(x, aweights=v[:5]); np.cov(x, ddof=0.5); np.nanargmin(gaps, 1); np.nanmean(v, dtype='int32')
np.quantile(v, 0.5, method='cubic'); np.quantile(v, 0.5, weights=w); np.nanpercentile(v, 101)
np.quantile(v, 0.5, method='inverted_cdf', weights=v); np.bincount(i, z); np.median(x, 2)
np.quantile(v, 0.5, method='inverted_cdf', weights=w * 0); np.histogram(gaps); np.histogram(v, 0)
np.histogram(v, 2.5); np.histogram(v, v); np.histogram(v, x); np.histogram(v, 'mad')
np.histogram(v, 'fd', weights=w); np.histogram(v, range=(2, 1)); np.histogram(v, weights=x)
np.histogram(v, 1000, (1e6, 1e6 + 1)); np.histogramdd(x, [2, 2]); np.histogram2d(v, many)
np.sort(v, order='a'); np.sort(v, kind='stable', stable=True); np.partition(v, 6); np.lexsort([])
np.partition(v, 1.5); np.argpartition(v, 1, kind='x'); np.lexsort([v, many])
np.isin(v, w, kind='x')
np.isin(v, w, kind='table')
"""),
)
def test_refusals_are_numpys_and_name_the_function(call):
    with pytest.raises(Exception) as theirs:
        run(call, np)
    with tp.Device(backend="cpu"), pytest.raises(theirs.type, match=call[3 : call.index("(")]):
        run(call, tnp)
