"""The methods that `Generator` and `RandomState` share, with NumPy's signatures."""

import builtins
from typing import Any, Literal

from numpy.typing import ArrayLike, DTypeLike

from .._core import Device, Tensor
from .._wrapping import as_of_call
from . import _continuous, _discrete, _gamma, _multivariate, _sampling
from ._draw import Size, run, run_counts
from ._stream import Stream

_PICKLE_VERSION = 1


def stream_of(seed: Any, op: str) -> Stream:
    """As in NumPy, a generator that is made from another, or from its stream, shares that."""
    if isinstance(seed, Distributions):
        return seed._stream
    return seed if isinstance(seed, Stream) else Stream(seed, op)


class Distributions:
    _stream: Stream

    def __getstate__(self) -> tuple[int, dict[str, Any], int, int]:
        return _PICKLE_VERSION, *self._stream.__getstate__()

    def __setstate__(self, state: tuple[int, dict[str, Any], int, int]) -> None:
        if state[0] != _PICKLE_VERSION:
            name = type(self).__name__
            raise ValueError(f"{name}: pickle version {state[0]} needs a later tensorpy")
        self._stream = Stream.__new__(Stream)
        self._stream.__setstate__(state[1:])

    # Floats

    @as_of_call
    def random(
        self,
        size: Size = None,
        dtype: DTypeLike | None = None,
        out: Tensor | None = None,
        *,
        device: Device | None = None,
    ) -> Tensor:
        """Floats in [0, 1)."""
        return run(self._stream, _continuous.random, size, dtype, device, out=out)

    @as_of_call
    def standard_normal(
        self,
        size: Size = None,
        dtype: DTypeLike | None = None,
        out: Tensor | None = None,
        *,
        device: Device | None = None,
    ) -> Tensor:
        """Normal floats with mean 0 and standard deviation 1."""
        return run(self._stream, _continuous.standard_normal, size, dtype, device, out=out)

    @as_of_call
    def standard_exponential(
        self,
        size: Size = None,
        dtype: DTypeLike | None = None,
        method: Literal["zig", "inv"] = "zig",
        out: Tensor | None = None,
        *,
        device: Device | None = None,
    ) -> Tensor:
        """Exponential floats with mean 1. Both methods give the same."""
        if method not in ("zig", "inv"):
            raise ValueError(f"standard_exponential: method must be 'zig' or 'inv', not {method!r}")
        return run(self._stream, _continuous.standard_exponential, size, dtype, device, out=out)

    @as_of_call
    def standard_gamma(
        self,
        shape: ArrayLike,
        size: Size = None,
        dtype: DTypeLike | None = None,
        out: Tensor | None = None,
        *,
        device: Device | None = None,
    ) -> Tensor:
        """As `gamma`, with a scale of 1."""
        return run(self._stream, _gamma.standard_gamma, size, dtype, device, shape, out=out)

    @as_of_call
    def normal(
        self,
        loc: ArrayLike = 0.0,
        scale: ArrayLike = 1.0,
        size: Size = None,
        *,
        dtype: DTypeLike | None = None,
        device: Device | None = None,
    ) -> Tensor:
        """Normal floats with mean `loc` and standard deviation `scale`."""
        return run(self._stream, _continuous.normal, size, dtype, device, loc, scale)

    @as_of_call
    def exponential(
        self,
        scale: ArrayLike = 1.0,
        size: Size = None,
        *,
        dtype: DTypeLike | None = None,
        device: Device | None = None,
    ) -> Tensor:
        """Exponential floats with mean `scale`."""
        return run(self._stream, _continuous.exponential, size, dtype, device, scale)

    @as_of_call
    def beta(
        self,
        a: ArrayLike,
        b: ArrayLike,
        size: Size = None,
        *,
        dtype: DTypeLike | None = None,
        device: Device | None = None,
    ) -> Tensor:
        """Floats in [0, 1] with a density in proportion to `x**(a - 1) * (1 - x)**(b - 1)`."""
        return run(self._stream, _gamma.beta, size, dtype, device, a, b)

    @as_of_call
    def chisquare(
        self,
        df: ArrayLike,
        size: Size = None,
        *,
        dtype: DTypeLike | None = None,
        device: Device | None = None,
    ) -> Tensor:
        """Sums of the squares of `df` standard normals; `df` need not be whole."""
        return run(self._stream, _gamma.chisquare, size, dtype, device, df)

    @as_of_call
    def f(
        self,
        dfnum: ArrayLike,
        dfden: ArrayLike,
        size: Size = None,
        *,
        dtype: DTypeLike | None = None,
        device: Device | None = None,
    ) -> Tensor:
        """Ratios of two chi-squares, each over its degrees of freedom."""
        return run(self._stream, _gamma.f, size, dtype, device, dfnum, dfden)

    @as_of_call
    def gamma(
        self,
        shape: ArrayLike,
        scale: ArrayLike = 1.0,
        size: Size = None,
        *,
        dtype: DTypeLike | None = None,
        device: Device | None = None,
    ) -> Tensor:
        """Floats with a density in proportion to `x**(shape - 1) * exp(-x / scale)`."""
        return run(self._stream, _gamma.gamma, size, dtype, device, shape, scale)

    @as_of_call
    def gumbel(
        self,
        loc: ArrayLike = 0.0,
        scale: ArrayLike = 1.0,
        size: Size = None,
        *,
        dtype: DTypeLike | None = None,
        device: Device | None = None,
    ) -> Tensor:
        """Floats from the distribution of maxima, with mode `loc`."""
        return run(self._stream, _continuous.gumbel, size, dtype, device, loc, scale)

    @as_of_call
    def laplace(
        self,
        loc: ArrayLike = 0.0,
        scale: ArrayLike = 1.0,
        size: Size = None,
        *,
        dtype: DTypeLike | None = None,
        device: Device | None = None,
    ) -> Tensor:
        """Floats at an exponential distance, with mean `scale`, on either side of `loc`."""
        return run(self._stream, _continuous.laplace, size, dtype, device, loc, scale)

    @as_of_call
    def logistic(
        self,
        loc: ArrayLike = 0.0,
        scale: ArrayLike = 1.0,
        size: Size = None,
        *,
        dtype: DTypeLike | None = None,
        device: Device | None = None,
    ) -> Tensor:
        """Floats whose distribution function is the sigmoid of `(x - loc) / scale`."""
        return run(self._stream, _continuous.logistic, size, dtype, device, loc, scale)

    @as_of_call
    def lognormal(
        self,
        mean: ArrayLike = 0.0,
        sigma: ArrayLike = 1.0,
        size: Size = None,
        *,
        dtype: DTypeLike | None = None,
        device: Device | None = None,
    ) -> Tensor:
        """Floats whose logarithms are normal, with this mean and standard deviation."""
        return run(self._stream, _continuous.lognormal, size, dtype, device, mean, sigma)

    @as_of_call
    def noncentral_chisquare(
        self,
        df: ArrayLike,
        nonc: ArrayLike,
        size: Size = None,
        *,
        dtype: DTypeLike | None = None,
        device: Device | None = None,
    ) -> Tensor:
        """Sums of the squares of `df` normals, whose means' squares sum to `nonc`."""
        return run(self._stream, _gamma.noncentral_chisquare, size, dtype, device, df, nonc)

    @as_of_call
    def noncentral_f(
        self,
        dfnum: ArrayLike,
        dfden: ArrayLike,
        nonc: ArrayLike,
        size: Size = None,
        *,
        dtype: DTypeLike | None = None,
        device: Device | None = None,
    ) -> Tensor:
        """As `f`, with a noncentral chi-square above."""
        return run(self._stream, _gamma.noncentral_f, size, dtype, device, dfnum, dfden, nonc)

    @as_of_call
    def pareto(
        self,
        a: ArrayLike,
        size: Size = None,
        *,
        dtype: DTypeLike | None = None,
        device: Device | None = None,
    ) -> Tensor:
        """Floats from 0 up, which exceed `x` with the chance `(1 + x)**-a`."""
        return run(self._stream, _continuous.pareto, size, dtype, device, a)

    @as_of_call
    def power(
        self,
        a: ArrayLike,
        size: Size = None,
        *,
        dtype: DTypeLike | None = None,
        device: Device | None = None,
    ) -> Tensor:
        """Floats in [0, 1], which are below `x` with the chance `x**a`."""
        return run(self._stream, _continuous.power, size, dtype, device, a)

    @as_of_call
    def rayleigh(
        self,
        scale: ArrayLike = 1.0,
        size: Size = None,
        *,
        dtype: DTypeLike | None = None,
        device: Device | None = None,
    ) -> Tensor:
        """Lengths of vectors of two normals with standard deviation `scale`."""
        return run(self._stream, _continuous.rayleigh, size, dtype, device, scale)

    @as_of_call
    def standard_cauchy(
        self, size: Size = None, *, dtype: DTypeLike | None = None, device: Device | None = None
    ) -> Tensor:
        """Floats with a density in proportion to `1 / (1 + x**2)`."""
        return run(self._stream, _continuous.standard_cauchy, size, dtype, device)

    @as_of_call
    def standard_t(
        self,
        df: ArrayLike,
        size: Size = None,
        *,
        dtype: DTypeLike | None = None,
        device: Device | None = None,
    ) -> Tensor:
        """Student's t, with `df` degrees of freedom."""
        return run(self._stream, _gamma.standard_t, size, dtype, device, df)

    @as_of_call
    def triangular(
        self,
        left: ArrayLike,
        mode: ArrayLike,
        right: ArrayLike,
        size: Size = None,
        *,
        dtype: DTypeLike | None = None,
        device: Device | None = None,
    ) -> Tensor:
        """Floats whose density rises from `left` to `mode` and falls to `right`."""
        return run(self._stream, _continuous.triangular, size, dtype, device, left, mode, right)

    @as_of_call
    def vonmises(
        self,
        mu: ArrayLike,
        kappa: ArrayLike,
        size: Size = None,
        *,
        dtype: DTypeLike | None = None,
        device: Device | None = None,
    ) -> Tensor:
        """Angles in [-pi, pi] with a density in proportion to `exp(kappa * cos(x - mu))`."""
        return run(self._stream, _continuous.vonmises, size, dtype, device, mu, kappa)

    @as_of_call
    def wald(
        self,
        mean: ArrayLike,
        scale: ArrayLike,
        size: Size = None,
        *,
        dtype: DTypeLike | None = None,
        device: Device | None = None,
    ) -> Tensor:
        """Inverse Gaussian floats, with the variance `mean**3 / scale`."""
        return run(self._stream, _continuous.wald, size, dtype, device, mean, scale)

    @as_of_call
    def weibull(
        self,
        a: ArrayLike,
        size: Size = None,
        *,
        dtype: DTypeLike | None = None,
        device: Device | None = None,
    ) -> Tensor:
        """Floats that exceed `x` with the chance `exp(-x**a)`."""
        return run(self._stream, _continuous.weibull, size, dtype, device, a)

    # Counts

    @as_of_call
    def binomial(
        self, n: ArrayLike, p: ArrayLike, size: Size = None, *, device: Device | None = None
    ) -> Tensor:
        """Successes in `n` trials that each have the chance `p`."""
        return run_counts(self._stream, _discrete.binomial, size, device, n, p)

    @as_of_call
    def geometric(self, p: ArrayLike, size: Size = None, *, device: Device | None = None) -> Tensor:
        """Trials up to and including the first success, when each has the chance `p`."""
        return run_counts(self._stream, _discrete.geometric, size, device, p)

    @as_of_call
    def hypergeometric(
        self,
        ngood: ArrayLike,
        nbad: ArrayLike,
        nsample: ArrayLike,
        size: Size = None,
        *,
        device: Device | None = None,
    ) -> Tensor:
        """Good items among `nsample` that are taken without replacement."""
        return run_counts(
            self._stream, _discrete.hypergeometric, size, device, ngood, nbad, nsample
        )

    @as_of_call
    def logseries(self, p: ArrayLike, size: Size = None, *, device: Device | None = None) -> Tensor:
        """Integers from 1 with chances in proportion to `p**k / k`."""
        return run_counts(self._stream, _discrete.logseries, size, device, p)

    @as_of_call
    def negative_binomial(
        self, n: ArrayLike, p: ArrayLike, size: Size = None, *, device: Device | None = None
    ) -> Tensor:
        """Failures before the `n`th success, when each trial has the chance `p`."""
        return run_counts(self._stream, _discrete.negative_binomial, size, device, n, p)

    @as_of_call
    def poisson(
        self, lam: ArrayLike = 1.0, size: Size = None, *, device: Device | None = None
    ) -> Tensor:
        """Counts of independent events, with mean `lam`."""
        return run_counts(self._stream, _discrete.poisson, size, device, lam)

    @as_of_call
    def zipf(self, a: ArrayLike, size: Size = None, *, device: Device | None = None) -> Tensor:
        """Integers from 1 with chances in proportion to `k**-a`."""
        return run_counts(self._stream, _discrete.zipf, size, device, a)

    # Vectors and bytes

    @as_of_call
    def dirichlet(
        self,
        alpha: ArrayLike,
        size: Size = None,
        *,
        dtype: DTypeLike | None = None,
        device: Device | None = None,
    ) -> Tensor:
        """Vectors that sum to 1, with a density in proportion to `prod(x**(alpha - 1))`."""
        return _multivariate.dirichlet(self._stream, alpha, size, dtype, device)

    @as_of_call
    def multinomial(
        self, n: ArrayLike, pvals: ArrayLike, size: Size = None, *, device: Device | None = None
    ) -> Tensor:
        """How often each category occurs in `n` trials. The last has the chance that is left."""
        return _multivariate.multinomial(self._stream, n, pvals, size, device)

    @as_of_call
    def multivariate_normal(
        self,
        mean: ArrayLike,
        cov: ArrayLike,
        size: Size = None,
        check_valid: Literal["warn", "raise", "ignore"] = "warn",
        tol: float = 1e-8,
        *,
        method: Literal["svd", "eigh", "cholesky"] = "svd",
        dtype: DTypeLike | None = None,
        device: Device | None = None,
    ) -> Tensor:
        """Normal vectors with this mean and covariance, which `method` of `linalg` factors."""
        return _multivariate.multivariate_normal(
            self._stream, mean, cov, size, check_valid, tol, method, dtype, device
        )

    @as_of_call
    def bytes(self, length: int, *, device: Device | None = None) -> builtins.bytes:
        """Random bytes, which are read from the device."""
        return _sampling.random_bytes(self._stream, length, device)
