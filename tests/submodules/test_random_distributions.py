"""Every distribution of tp.random against scipy.stats, at ordinary and extreme parameters.

The seeds are fixed, so no test is flaky. Each sample must fit, and must not once 3% of it is
spoilt. All the rows of a distribution are drawn in one call, since shaders take most of the time.
"""

import itertools
import math
import zlib
from fractions import Fraction
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import special, stats
from support import lacks_arithmetic

import tensorpy as tp
from tensorpy.random import _factorials, default_rng

COUNT = 30_000
# There are about a thousand comparisons.
UNLIKELY = 1e-5
broad, thorough = pytest.mark.broad, pytest.mark.thorough


def with_cdf(cdf):
    return SimpleNamespace(cdf=cdf)


def von_mises(mu, kappa):
    """SciPy's function goes on rising past pi, by 1 for each turn."""
    cdf = stats.vonmises(kappa, mu).cdf
    return with_cdf(lambda x: cdf(x) - cdf(-math.pi))


def noncentral_chisquare(df, nonc):
    is_normal = nonc > 1e9
    return (
        stats.norm(df + nonc, math.sqrt(2 * df + 4 * nonc)) if is_normal else stats.ncx2(df, nonc)
    )


def wald(mean, scale):
    def cdf(x):
        root = np.sqrt(scale / np.maximum(x, 0))
        below, above = root * (x / mean - 1), root * (x / mean + 1)
        return special.ndtr(below) + np.exp(-(below**2) / 2) * special.erfcx(above / 2**0.5) / 2

    # SciPy's own cancels where the distribution is narrow.
    return with_cdf(cdf) if scale > 1e6 * mean else stats.invgauss(mean / scale, scale=scale)


def triangular(left, mode, right):
    return stats.triang((mode - left) / (right - left), left, right - left)


PLACES = [(0, 1), (-3, 1e-3), (1e6, 1e20)]
SHAPES = [1e-3, 0.05, 0.5, 1, 1.5, 7, 1e3, 1e6, 2.0**40]
# A name, the reference for a row of parameters, and the rows.
FLOATS = {
    "beta": (
        stats.beta,
        [
            (2, 5),
            (0.5, 0.5),
            (1, 1),
            (1e-3, 2e-3),
            (1e-30, 3e-30),
            (1e-2, 1e9),
            (1e7, 3e7),
            (9, 0.1),
        ],
    ),
    "chisquare": (stats.chi2, [0.01, 1, 2, 9, 1e9]),
    "f": (stats.f, [(5, 2), (1, 1), (0.02, 0.03), (1e7, 1e8), (0.1, 1e6)]),
    "gamma": (lambda a, scale: stats.gamma(a, scale=scale), [(2, 3), (0.3, 1e-9), (1e4, 1e20)]),
    "gumbel": (stats.gumbel_r, PLACES),
    "laplace": (stats.laplace, PLACES),
    "logistic": (stats.logistic, PLACES),
    "lognormal": (lambda m, s: stats.lognorm(s, 0, math.exp(m)), [(1, 0.5), (0, 1e-3), (-9, 40)]),
    "noncentral_chisquare": (
        noncentral_chisquare,
        [(3, 2), (0.5, 1), (0.01, 0.1), (1, 1e-9), (2, 0), (0.5, 1e4), (1e4, 9), (3, 2.0**40)],
    ),
    "noncentral_f": (stats.ncf, [(3, 20, 3), (0.5, 0.7, 1), (0.05, 9, 0.1), (100, 1e4, 1e3)]),
    "pareto": (stats.lomax, [3, 0.01, 1, 1e12]),
    "power": (stats.powerlaw, [5, 0.01, 1, 1e4]),
    "rayleigh": (lambda scale: stats.rayleigh(0, scale), [3, 1e-20, 1e30]),
    "standard_cauchy": (stats.cauchy, [()]),
    "standard_exponential": (stats.expon, [()]),
    "standard_gamma": (stats.gamma, SHAPES),
    "standard_t": (stats.t, [4, 0.03, 0.5, 1, 2, 1e15]),
    "triangular": (triangular, [(-3, 0, 8), (0, 0, 1), (0, 1, 1), (-1e30, 1, 1e29)]),
    "vonmises": (
        von_mises,
        [(1, 4), (0, 0), (0, 1e-9), (3, 0.3), (-20, 1), (3.14, 900), (0, 1e9), (0, 1e30)],
    ),
    "wald": (wald, [(3, 2), (1, 1e-9), (1e9, 1), (1, 1e8), (1e-20, 1e-19)]),
    "weibull": (stats.weibull_min, [5, 0.02, 1, 1e4]),
}


def or_normal(distribution, mean, variance):
    """Past 2**53 floats skip integers, and well before that the skew is too small to see."""
    if variance < 1e10:
        return distribution
    whole = math.floor(mean)
    return with_cdf(
        lambda k: special.ndtr((k - whole + (0.5 - float(mean - whole))) / variance**0.5)
    )


def binomial(n, p):
    if p > 0.5:
        failures = binomial(n, 1 - p)
        return with_cdf(lambda k: 1 - failures.cdf(n - 1 - k))
    mean = n * Fraction(p)
    return or_normal(stats.poisson(n * p) if p < 1e-9 else stats.binom(n, p), mean, n * p * (1 - p))


def negative_binomial(n, p):
    return or_normal(stats.nbinom(n, p), n * (1 - p) / p, n * (1 - p) / p**2 if n > 1e9 else 0)


def tabulated(ratio, first, last):
    """From the ratio of each chance to the one before, where SciPy would sum for each value."""
    logs = np.r_[0, np.cumsum(np.log(ratio(np.arange(first + 1, last + 1.0))))]
    sums = np.r_[0, np.cumsum(special.softmax(logs))]
    return with_cdf(lambda k: sums[np.clip(k - first + 1, 0, sums.size - 1)])


def hypergeometric(good, bad, n):
    exact = stats.hypergeom(good + bad, good, n)
    if good + bad < 1000:
        return with_cdf(lambda k: exact.cdf(np.arange(-1, n + 1))[k + 1])
    (first, last), mean = exact.support(), n * good // (good + bad)
    first, last = max(first, mean - 10**5), min(last, mean + 10**5)
    return tabulated(lambda k: (good - k + 1) * (n - k + 1) / (k * (bad - n + k)), first, last)


def with_integral(chance, integral):
    """Sums the first chances, and integrates the rest."""
    sums = np.r_[0, np.cumsum(chance(np.arange(1.0, 1001)))]

    def total(k):
        return sums[np.minimum(k, 1000)] + integral(np.maximum(k, 1000) + 0.5) - integral(1000.5)

    return with_cdf(lambda k: total(k) / total(2**63 - 1))


def logseries(p):
    return with_integral(stats.logser(p).pmf, lambda x: special.exp1(-x * np.log(p)) / np.log1p(-p))


def zipf(a):
    return with_integral(lambda k: k**-a, lambda x: np.expm1((1 - a) * np.log(x)) / (1 - a))


COUNTS = {
    "binomial": (
        binomial,
        [
            *[(10, 0.3), (1, 0.5), (1, 0.01), (2, 0.6), (7, 0.5), (100, 0.999), (10**4, 0.2)],
            *[(10**9, 1e-9), (10**9, 0.7), (2**53, 0.3), (2**53, 1e-15), (2**53, 1 - 2**-51)],
            *[(2**63 - 1, 0.5), (2**62 + 1, 1e-19)],
        ],
    ),
    "geometric": (stats.geom, [0.35, 0.99, 0.5, 0.01, 1e-3, 1e-6, 1e-12, 1e-17]),
    "hypergeometric": (
        hypergeometric,
        [
            *[(15, 25, 12), (1, 1, 1), (2, 100, 3), (100, 2, 99), (300, 400, 690)],
            *[(10**9 - 1, 10**9 - 1, 10**9), (10**9 - 1, 5, 10**8), (10**8, 10**9 - 1, 20)],
        ],
    ),
    "logseries": (logseries, [0.6, 0.01, 0.99, 1 - 1e-6, 1 - 1e-15]),
    "negative_binomial": (
        negative_binomial,
        [
            (5, 0.4),
            (0.01, 0.01),
            (1, 1e-12),
            (100, 0.999),
            (2000, 0.3),
            (1e9, 1 - 1e-9),
            (1e17, 0.5),
        ],
    ),
    "poisson": (
        lambda lam: or_normal(stats.poisson(lam), Fraction(lam), lam),
        [4.5, 1e-3, 0.3, 0.99, 1, 2, 10, 77.7, 1e3, 1e5 + 0.5, 1e12 + 0.5, 1e18, 9.2e18],
    ),
    "zipf": (zipf, [2, 1 + 1e-12, 1.01, 1.1, 1.5, 4, 9]),
}


def brackets(sample, distribution):
    """The distribution function at both ends of the numbers that each value stands for."""
    if sample.dtype.kind == "i":
        return distribution.cdf(sample - 1), distribution.cdf(sample)
    info, values = np.finfo(sample.dtype), sample.astype("float64")
    # A device may flush subnormals, and SciPy's own steps underflow or overflow near the ends.
    tiny, huge = max(float(info.tiny) * 1e3, 1e-290), min(float(info.max) / 1e3, 1e290)
    ends = []
    for side in -1, 1:
        end = values / 2 + np.nextafter(sample, side * info.max).astype("float64") / 2
        if sample.dtype == "float64":
            end = np.where(values == 1, np.nextafter(1, 1 + side), end)
        end = np.where(abs(values) < tiny, side * tiny, end)
        far = np.where(values * side > 0, side * np.inf, -side * huge)
        ends.append(distribution.cdf(np.where(abs(values) > huge, far, end)))
    return ends


def chance_of_fit(lower, upper):
    """Spread evenly over their brackets, the values are uniform if the distribution is right."""
    levels = lower + (upper - lower) * np.random.default_rng(0).random(lower.size)
    edges = np.r_[0, 1e-3, np.linspace(0.01, 0.99, 50), 1 - 1e-3, 1]
    counts = np.histogram(np.clip(levels, 0, 1), edges)[0]
    by_bins = stats.chisquare(counts, np.diff(edges) * levels.size).pvalue
    return min(by_bins, stats.kstest(levels, "uniform", method="asymp").pvalue)


def assert_drawn_from(sample, distribution, label=""):
    values, places = np.unique(np.asarray(sample), return_inverse=True)
    with np.errstate(all="ignore"):
        lower, upper = (end[places.ravel()] for end in brackets(values, distribution))
    assert chance_of_fit(lower, upper) > UNLIKELY, label
    if lower.size >= COUNT:
        # The end that is the less likely.
        at = min(lower.argmin(), lower.argmax(), key=lambda i: upper[i] - lower[i])
        if upper[at] - lower[at] < 0.4:
            lower[::33], upper[::33] = lower[at], upper[at]
        else:
            lower[::9], upper[::9] = lower[at], upper[at]
        assert chance_of_fit(lower, upper) < UNLIKELY, label


def assert_low_digits_are_even(sample, label):
    """Floats would give only some of the integers."""
    quartiles = np.sort(sample)[[sample.size // 4, sample.size // 2]]
    large = sample[sample > 10**6]
    if quartiles[1] - quartiles[0] > 10**4 and large.size > 1000:
        assert stats.chisquare(np.bincount(large % 48, minlength=48)).pvalue > UNLIKELY, label


def generator(*names):
    return default_rng(zlib.crc32(repr(names).encode()))


def rows_of(name):
    reference, rows = (FLOATS | COUNTS)[name]
    return reference, [row if isinstance(row, tuple) else (row,) for row in rows]


def check(name, row, sample):
    assert_drawn_from(sample, rows_of(name)[0](*row), f"{name}{row}")
    if name in COUNTS:
        assert_low_digits_are_even(sample, f"{name}{row}")


def check_rows(name, **options):
    rows = rows_of(name)[1]
    columns = [np.array(column)[:, None] for column in zip(*rows, strict=True)]
    samples = getattr(generator(name), name)(*columns, size=(len(rows), COUNT), **options)
    assert samples.dtype == options.get("dtype", "int64")
    for row, sample in zip(rows, samples.dataSync(), strict=True):
        check(name, row, sample)


@pytest.mark.broad_except("laplace")
@pytest.mark.parametrize("name", FLOATS)
def test_floats(name):
    check_rows(name, dtype="float32")


@thorough
@pytest.mark.parametrize("name", FLOATS)
def test_doubles(name):
    with tp.flags(host_fallback="allow" if lacks_arithmetic("float64") else "raise"):
        check_rows(name, dtype="float64")


@pytest.mark.broad_except("poisson")
@pytest.mark.parametrize("name", COUNTS)
def test_counts(name):
    check_rows(name)


@thorough
@pytest.mark.parametrize("name", FLOATS | COUNTS)
def test_scalar_parameters(name):
    for row in rows_of(name)[1]:
        check(name, row, getattr(generator(name, row), name)(*row, size=COUNT).dataSync())


@thorough
@pytest.mark.parametrize("name", FLOATS | COUNTS)
def test_parameters_on_the_device(name):
    row = [np.float32(x).item() if isinstance(x, float) else x for x in rows_of(name)[1][0]]
    tensors = [tp.full(COUNT, x) + tp.arange(COUNT) * 0 for x in row]
    check(name, tuple(row), getattr(generator(name), name)(*tensors, size=COUNT).dataSync())


@pytest.mark.parametrize("name", FLOATS | COUNTS)
def test_forwarded_draws_are_those_of_the_engine(name):
    """The cpu backend makes a few values in NumPy directly, and more by the engine's ops."""
    for row in rows_of(name)[1]:
        with tp.Device(backend="cpu"), pytest.MonkeyPatch.context() as patch:

            def draws(row=row):
                method = getattr(generator(name), name)
                return [method(*row, size=size).tolist() for size in (None, 0, (2, 20), None)]

            forwarded = draws()
            patch.setattr("tensorpy.random._draw.MOST_ON_HOST", -1)
            for ours, engines in zip(forwarded, draws(), strict=True):
                np.testing.assert_allclose(ours, engines, rtol=1e-5, err_msg=str(row))


@pytest.mark.broad_except("gamma")
@pytest.mark.parametrize("name", ["gamma", "vonmises", "binomial", "zipf"])
def test_rejection_gives_the_same_values_in_any_rounds_and_pieces(name, monkeypatch):
    def draw():
        columns = [np.array(column)[:, None] for column in zip(*rows_of(name)[1], strict=True)]
        with tp.Device(backend="cpu"):
            return getattr(generator(name), name)(*columns, (len(columns[0]), 60)).tolist()

    at_once = draw()
    monkeypatch.setattr("tensorpy.random._rejection._MOST_AT_ONCE", 500)
    monkeypatch.setattr("tensorpy.random._rejection._PIECE", 170)
    assert draw() == at_once


def test_the_hat_covers_the_chances_and_rejects_no_more_than_its_rounds_allow():
    """No sample could show a chance of 1e-10, nor a hat that is a little too low."""
    sizes = [1, 2, 3, 4, 5, 6, 8, 11, 15, 22, 40, 90, 400]
    chances = np.r_[1e-10, 1e-3, np.linspace(0.01, 0.5, 30)]
    means = np.r_[1e-10, np.arange(0.05, 30, 0.1), 100, 3000]
    n, p = np.array(list(itertools.product(sizes, chances))).T
    urns = [row for row in itertools.product(sizes, repeat=3) if row[2] <= row[0] + row[1]]
    good, bad, taken = np.array(urns).T
    hats, original = [], _factorials.hat

    def record(tilt, signs, *counts):
        hats.append((tilt, signs, counts, flanks := original(tilt, signs, *counts)))
        return flanks

    with tp.Device(backend="cpu"), pytest.MonkeyPatch.context() as patch:
        patch.setattr(_factorials, "hat", record)
        rng = default_rng(0)
        rng.poisson(means), rng.binomial(n.astype(int), p), rng.hypergeometric(good, bad, taken)
    references = stats.poisson(means), stats.binom(n, p), stats.hypergeom(good + bad, good, taken)
    for (tilt, signs, counts, flanks), reference in zip(hats, references, strict=True):
        offsets, counts = np.arange(-300, 301)[:, None], list(map(np.asarray, counts))
        with np.errstate(all="ignore"):
            logs = _factorials._log_chance(offsets, np.asarray(tilt), signs, counts)
        exact = reference.logpmf(counts[0] + offsets) - reference.logpmf(counts[0])
        np.testing.assert_array_equal(logs == -np.inf, exact == -np.inf)
        np.testing.assert_allclose(logs[exact > -40], exact[exact > -40], rtol=2e-6, atol=2e-6)
        area = -1
        for side, flank in zip((-1, 1), flanks, strict=True):
            start, height, width, drop, tail = map(np.asarray, flank)
            beyond = offsets * side - start
            hat = np.where(beyond < 0, 0, height - beyond // width * drop)
            assert (exact <= hat + 1e-5 * (1 + abs(hat))).all()
            area = area + start + tail
        assert (1 - np.exp(exact).sum(0) / area).max() < _factorials.FAILURE


# Vectors


@pytest.mark.parametrize(
    "dtype", [pytest.param("float32", marks=broad), pytest.param("float64", marks=thorough)]
)
@pytest.mark.parametrize("alpha", [[2, 0.5, 0, 7], [1e-3, 2e-3, 0, 4e-3], [1e-30, 2e-30, 0, 1e-30]])
def test_dirichlet(alpha, dtype):
    with tp.flags(host_fallback="allow" if lacks_arithmetic(dtype) else "raise"):
        sample = generator(alpha).dirichlet(alpha, COUNT, dtype=dtype).dataSync()
    np.testing.assert_allclose(sample.sum(1), 1, rtol=4 * np.finfo(dtype).eps)
    assert not sample[:, 2].any()
    for n in 0, 1, 3:
        # Near 1, a sum's rounding hides more than the value's own.
        share = np.where(sample[:, n] > 0.999, 1, sample[:, n])
        cdf = stats.beta(alpha[n], sum(alpha) - alpha[n]).cdf
        assert_drawn_from(
            share, with_cdf(lambda x, cdf=cdf: cdf(np.where(x < 1, x.clip(0, 0.999), 1)))
        )


def assert_vectors_follow(sample, distribution):
    outcomes, counts = np.unique(sample, axis=0, return_counts=True)
    expected = distribution.pmf(outcomes) * len(sample)
    assert expected.min() > 0
    is_common = expected > 10
    observed, expected = (
        np.r_[x[is_common], len(sample) - x[is_common].sum()] for x in (counts, expected)
    )
    assert stats.chisquare(observed, expected).pvalue > UNLIKELY


@thorough
def test_multinomial():
    pvals = np.array([[0.2, 0, 0.1, 0.4, 0.3], [0.01, 0.5, 0.49, 0, 0]])
    for convert in np.asarray, lambda x: tp.tensor(x, dtype="float32") + 0:
        sample = default_rng(1).multinomial([6, 20], convert(pvals), (COUNT, 2)).dataSync()
        for n, trials in enumerate([6, 20]):
            assert_vectors_follow(sample[:, n], stats.multinomial(trials, pvals[n]))
    pvals = [0.25, 1e-15, 0.75 - 1e-15]
    sample = default_rng(2).multinomial(2**53, pvals, COUNT).dataSync()
    assert (sample.sum(1) == 2**53).all()
    for n in 0, 1:
        assert_drawn_from(sample[:, n], binomial(2**53, pvals[n]))
    many = default_rng(3).multinomial(10**7, np.full(5000, 1 / 5000)).dataSync()
    assert many.sum() == 10**7
    assert UNLIKELY < stats.chisquare(many).pvalue < 1 - UNLIKELY


@thorough
def test_multivariate_hypergeometric():
    colors = [5, 0, 9, 2, 14]
    sample = default_rng(4).multivariate_hypergeometric(colors, 11, COUNT).dataSync()
    assert_vectors_follow(sample, stats.multivariate_hypergeom(colors, 11))
    sample = default_rng(5).multivariate_hypergeometric([7, 10**8, 8 * 10**8], 10**8, COUNT)
    assert_drawn_from(sample[:, 0], hypergeometric(7, 9 * 10**8, 10**8))
    assert_drawn_from(sample[:, 1], hypergeometric(10**8, 8 * 10**8 + 7, 10**8))


@broad
@pytest.mark.parametrize("method", ["svd", "eigh", "cholesky"])
def test_multivariate_normal(method):
    mean, cov = np.array([1, -20, 0]), np.array([[4, -1.5, 0.2], [-1.5, 1, 0], [0.2, 0, 0.1]])
    sample = generator(method).multivariate_normal(mean, cov, COUNT, method=method).dataSync()
    for direction in np.array([[1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 2, 0], [1, 0, -9], [0, 1, 3]]):
        spread = math.sqrt(direction @ cov @ direction)
        assert_drawn_from(sample @ direction, stats.norm(mean @ direction, spread))
