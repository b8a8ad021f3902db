"""Polynomials as vectors of coefficients, from the highest power down."""

import operator
import warnings
from collections.abc import Callable, Iterator
from typing import Any, ClassVar, Self, SupportsInt

import numpy as np
from numpy.exceptions import RankWarning
from numpy.typing import ArrayLike, DTypeLike, NDArray

from .. import _core
from .._core import Tensor, asarray, result_type
from .._functions.arguments import array_of, is_sequence, tensors_of
from .._functions.factors import factors_of, summed_in
from .._functions.sorting import sort
from .._wrapping import Rules, wrapped
from ..linalg._lapack import eigvals, lapack
from ..linalg._solvers import inv
from ..linalg._spectra import lstsq
from .convolution import convolve

__all__ = [
    "poly",
    "poly1d",
    "polyadd",
    "polyder",
    "polydiv",
    "polyfit",
    "polyint",
    "polymul",
    "polysub",
    "polyval",
    "roots",
]

# As in NumPy, a remainder begins at its first coefficient that is larger than this.
_NEGLIGIBLE = 1e-8


def _bare(p: Any) -> Any:
    if isinstance(p, poly1d):
        return _core.tensor(p._coefficients)
    return p.coeffs if isinstance(p, np.poly1d) else p


def _vectors_of(op: str, *polynomials: Any) -> list[Tensor]:
    vectors = factors_of(op, *map(_bare, polynomials))
    for x in vectors:
        if x.ndim > 1:
            raise ValueError(f"{op}: coefficients must have one axis, not shape {x.shape}")
    return [_core.reshape(x, -1) for x in vectors]


def _like(given: list[Any], coefficients: Tensor) -> Any:
    """A poly1d, if one was given."""
    for each in given:
        if isinstance(each, poly1d):
            return type(each)(coefficients)
        if isinstance(each, np.poly1d):
            return (_NumpyPoly1d if _core.follows_numpy() else poly1d)(coefficients)
    return coefficients


def _from_first(p: Tensor, is_kept: Callable[[Any], Any]) -> Tensor:
    """From the first coefficient that is kept, whose place is read, or else the last alone."""
    if p.size < 2:
        return p if p.size else _core.zeros(1, p.dtype, device=p.device)
    # Coefficients that are on the host need no wait.
    kept = is_kept(array_of("poly", p))
    kept[-1] = True
    return p[int(kept.argmax()) :]


def _trimmed(p: Tensor) -> Tensor:
    return _from_first(p, lambda values: values != 0)


def _countdown(count: int, like: Tensor) -> Tensor:
    """From count down to 1, in int64 as NumPy has it."""
    return asarray(count - _core.counter(count, like.device), _core.int64)


def polyval(p: ArrayLike, x: ArrayLike) -> Any:
    """The polynomial's values at x, by Horner's rule. A poly1d for x gives their composition."""
    total: Any
    variable: Any
    if isinstance(x, poly1d | np.poly1d):
        coefficients, inner = _vectors_of("polyval", p, x)
        total, variable = 0, _like([x], inner)
    else:
        coefficients, variable = factors_of("polyval", _bare(p), x)
        total = _core.zeros(variable.shape, variable.dtype, device=variable.device)
    if coefficients.ndim == 0:
        raise TypeError("polyval: p must be a sequence of coefficients, not one number")
    for coefficient in coefficients:
        total = variable * total + coefficient
    return total


def _combined(op: str, combine: Callable[[Tensor, Tensor], Tensor], a1: Any, a2: Any) -> Any:
    vectors = _vectors_of(op, a1, a2)
    length = max(map(len, vectors))
    a, b = (
        _core.concat([_core.zeros(length - x.size, x.dtype, device=x.device), x])
        if x.size < length
        else x
        for x in vectors
    )
    return _like([a1, a2], combine(a, b))


def polyadd(a1: ArrayLike, a2: ArrayLike) -> Any:
    """The sum of two polynomials."""
    return _combined("polyadd", operator.add, a1, a2)


def polysub(a1: ArrayLike, a2: ArrayLike) -> Any:
    """The difference of two polynomials."""
    return _combined("polysub", operator.sub, a1, a2)


def polymul(a1: ArrayLike, a2: ArrayLike) -> Any:
    """The product of two polynomials, without their leading zeros, whose counts are read."""
    a, b = map(_trimmed, _vectors_of("polymul", a1, a2))
    return _like([a1, a2], convolve(a, b))


def polydiv(u: ArrayLike, v: ArrayLike) -> tuple[Any, Any]:
    """The quotient and the remainder, whose length is read. Each term of the quotient is a step."""
    dividend, divisor = _vectors_of("polydiv", u, v)
    if dividend.size == 0 or divisor.size == 0:
        raise IndexError("polydiv: a polynomial has no coefficients")
    dtype = result_type(result_type(dividend, 1.0), result_type(divisor, 1.0))
    rest, divisor = _core.tensor(dividend, dtype=dtype), asarray(divisor, dtype)
    count = max(rest.size - divisor.size + 1, 0)
    quotient = _core.zeros(max(count, 1), dtype, device=rest.device)
    for place in range(count):
        quotient[place] = rest[place] / divisor[0]
        rest[place : place + divisor.size] -= quotient[place] * divisor
    # What the steps have cancelled is zero, but for rounding.
    rest[:count] = 0
    rest = _from_first(rest, lambda values: ~(abs(values) <= _NEGLIGIBLE))
    return _like([u, v], quotient), _like([u, v], rest)


def _order_of(op: str, m: SupportsInt) -> int:
    if (order := int(m)) < 0:
        raise ValueError(f"{op}: the order must not be negative, but is {order}")
    return order


def polyder(p: ArrayLike, m: SupportsInt = 1) -> Any:
    """The m-th derivative."""
    (result,) = _vectors_of("polyder", p)
    for _ in range(min(_order_of("polyder", m), result.size)):
        result = result[:-1] * _countdown(result.size - 1, result)
    return _like([p], result)


def polyint(p: ArrayLike, m: SupportsInt = 1, k: ArrayLike | None = None) -> Any:
    """The m-th integral. `k` is the constant of every integration, or those of each in turn."""
    order = _order_of("polyint", m)
    result, constants = _vectors_of("polyint", p, 0.0 if k is None else k)
    if constants.size != 1 and constants.size < order:
        raise ValueError(f"polyint: k must be one number or {order}, not {constants.size}")
    for step in range(order):
        constant = constants[step % constants.size, None]
        result = _core.concat([result / _countdown(result.size, result), constant])
    return _like([p], result)


def poly(seq_of_zeros: ArrayLike) -> Any:
    """The polynomial with these roots, or a square matrix's characteristic one.

    It is real if complex roots are in conjugate pairs, which is read. Each root is a step.
    """
    zeros = asarray(_bare(seq_of_zeros))
    if zeros.ndim == 2 and zeros.shape[0] == zeros.shape[1] != 0:
        zeros = eigvals(zeros)
    if zeros.ndim > 1:
        raise ValueError(f"poly: needs a vector or a square matrix, not the shape {zeros.shape}")
    dtype = zeros.dtype if zeros.dtype.char in "fdFD" else result_type(float)
    zeros = asarray(_core.reshape(zeros, -1), dtype)
    if zeros.size == 0:
        return 1.0
    result = asarray(_core.counter(zeros.size + 1, zeros.device) == 0, dtype)
    for done, zero in enumerate(zeros, 1):
        result[1 : done + 1] -= zero * result[:done]
    if dtype.kind == "c" and _core.all(sort(zeros) == sort(_core.conj(zeros))):
        return _core.real(result)
    return result


def roots(p: ArrayLike) -> Tensor:
    """The roots, which the host finds as `host_fallback` allows."""
    return lapack("roots", np.roots, *_vectors_of("roots", p))[0]


def _check_points(x: Tensor, y: Tensor, weights: Tensor) -> None:
    if x.ndim != 1 or x.size == 0:
        raise TypeError(f"polyfit: x must be a vector that is not empty, not of shape {x.shape}")
    if y.ndim not in (1, 2) or len(y) != x.size:
        raise TypeError(f"polyfit: y must have {x.size} elements or rows, not shape {y.shape}")
    if weights.shape != x.shape:
        raise TypeError(f"polyfit: w must have the shape {x.shape}, not {weights.shape}")


def polyfit(
    x: ArrayLike,
    y: ArrayLike,
    deg: SupportsInt,
    rcond: float | None = None,
    full: bool = False,
    w: ArrayLike | None = None,
    cov: bool | str = False,
) -> Any:
    """The polynomial of this degree that is nearest to the points, by least squares.

    `full` adds what `lstsq` found and `rcond`, and `cov` the covariance of the coefficients.
    """
    terms = _order_of("polyfit", deg) + 1
    x, y, weights = tensors_of(x, y, x if w is None else w)
    _check_points(x, y, weights)
    if rcond is None:
        rcond = x.size * np.finfo(result_type(x, 1.0)).eps
    # NumPy's powers are in the dtype that x has in common with int64.
    x = asarray(x, summed_in(result_type(result_type(x, 1.0), _core.int64)))
    y = asarray(y, result_type(y, x))
    factors = _core.where(_core.counter(terms, x.device) == 0, 1, x[:, None])
    design = _core.scan("polyfit", factors, 1, True)[:, ::-1]
    if w is not None:
        weights = asarray(weights, x.dtype)
        design, y = design * weights[:, None], (y.T * weights).T
    # Columns of equal length make the equations better conditioned.
    lengths = _core.sqrt(_core.sum(_core.square(design), 0))
    design = design / lengths
    scaled, residuals, rank, singular = lstsq(design, y, rcond)
    coefficients = (scaled.T / lengths).T
    if full:
        return coefficients, residuals, rank, singular, rcond
    if int(rank) < terms:
        warnings.warn("polyfit: the fit may be poorly conditioned", RankWarning, stacklevel=2)
    if not cov:
        return coefficients
    covariance = inv(design.T @ design) / (lengths[:, None] * lengths)
    covariance = covariance if y.ndim == 1 else covariance[..., None]
    if cov == "unscaled":
        return coefficients, covariance
    if x.size <= terms:
        raise ValueError(f"polyfit: a scaled covariance needs over {terms} points, not {x.size}")
    return coefficients, covariance * (residuals / (x.size - terms))


def _run(function: Callable[..., Any], /, *args: Any) -> Any:
    return function(*args)


def _coefficients_of(given: Any, are_roots: bool) -> Tensor:
    return _core.tensor(_trimmed(*_vectors_of("poly1d", poly(given) if are_roots else given)))


def _is_number(value: Any) -> bool:
    return not is_sequence(value) and not isinstance(value, poly1d | np.poly1d)


class poly1d:
    """A polynomial, from its coefficients or, with `r`, its roots. They stay on the device.

    To make one reads how many leading zeros to drop.
    """

    __hash__: ClassVar[None] = None  # type: ignore[assignment]
    # Calls a function under the rules of this class.
    _run: ClassVar[Any] = staticmethod(wrapped(_run, Rules.OF_OPERANDS))

    def __init__(self, c_or_r: Any, r: bool = False, variable: str | None = None) -> None:
        is_polynomial = isinstance(c_or_r, poly1d | np.poly1d)
        self._coefficients: Tensor = self._run(_coefficients_of, c_or_r, r and not is_polynomial)
        self._variable: str = variable or (c_or_r.variable if is_polynomial else "x")

    @staticmethod
    def _under_numpy_rules() -> type:
        return _NumpyPoly1d

    @property
    def coeffs(self) -> Tensor:
        """The coefficients, from the highest power down."""
        return self._coefficients

    @coeffs.setter
    def coeffs(self, value: Tensor) -> None:
        # `p.coeffs += 1` ends by setting what it got.
        if value is not self._coefficients:
            raise AttributeError("coeffs: cannot be replaced; write to its elements")

    @property
    def order(self) -> int:
        """The degree."""
        return self._coefficients.size - 1

    @property
    def roots(self) -> Any:
        """The roots, which the host finds."""
        return self._run(roots, self)

    @property
    def variable(self) -> str:
        """The name by which the variable is printed."""
        return self._variable

    c = coef = coefficients = coeffs
    o, r = order, roots

    def deriv(self, m: SupportsInt = 1) -> Any:
        """The m-th derivative."""
        return self._run(polyder, self, m)

    def integ(self, m: SupportsInt = 1, k: ArrayLike = 0) -> Any:
        """The m-th integral, with the constants `k`."""
        return self._run(polyint, self, m, k)

    def __call__(self, val: ArrayLike) -> Any:
        return self._run(polyval, self, val)

    def __array__(self, t: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return self._coefficients.__array__(t, copy)

    def __repr__(self) -> str:
        return repr(np.poly1d(self._coefficients.dataSync()))

    def __str__(self) -> str:
        return str(np.poly1d(self._coefficients.dataSync(), variable=self._variable))

    def __len__(self) -> int:
        return self.order

    def __iter__(self) -> Iterator[Tensor]:
        return iter(self._coefficients)

    def __getitem__(self, power: int) -> Tensor:
        p = self._coefficients
        if 0 <= power <= self.order:
            return p[self.order - power]
        return self._run(lambda: _core.zeros((), p.dtype, device=p.device))  # type: ignore[no-any-return]

    def __setitem__(self, power: int, value: ArrayLike) -> None:
        if power < 0:
            raise ValueError(f"poly1d: there are no negative powers, such as {power}")
        if power > self.order:
            self._coefficients = self._run(polyadd, self.c, np.zeros(power + 1, self.c.dtype))
        self._coefficients[self.order - power] = value

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, poly1d | np.poly1d):
            return NotImplemented
        return self.order == other.order and bool(_core.all(self.c == other.coeffs))

    def __pos__(self) -> Self:
        return self

    def __neg__(self) -> Self:
        return type(self)(-self._coefficients)

    def __add__(self, other: Any) -> Any:
        return self._run(polyadd, self, other)

    __radd__ = __add__

    def __sub__(self, other: Any) -> Any:
        return self._run(polysub, self, other)

    def __rsub__(self, other: Any) -> Any:
        return self._run(polysub, other, self)

    def __mul__(self, other: Any) -> Any:
        if _is_number(other):
            return type(self)(self._coefficients * other)
        return self._run(polymul, self, other)

    __rmul__ = __mul__

    def __truediv__(self, other: Any) -> Any:
        if _is_number(other):
            return type(self)(self._coefficients / other)
        return self._run(polydiv, self, type(self)(other))

    def __rtruediv__(self, other: Any) -> Any:
        if _is_number(other):
            return type(self)(other / self._coefficients)
        return self._run(polydiv, type(self)(other), self)

    def __pow__(self, exponent: int) -> Any:
        if not _is_number(exponent) or int(exponent) != exponent or exponent < 0:
            raise ValueError(f"poly1d: a power must be a natural number, not {exponent!r}")
        result = type(self)(_core.ones(1, _core.int64, device=self.c.device))
        for _ in range(int(exponent)):
            result = result * self
        return result


class _NumpyPoly1d(poly1d):
    __doc__, __module__, __qualname__ = poly1d.__doc__, "tensorpy.numpy", "poly1d"
    _run = staticmethod(wrapped(_run, Rules.OF_NUMPY))

    def __init__(self, c_or_r: Any, r: bool = False, variable: str | None = None) -> None:
        super().__init__(c_or_r, r, variable)
        # Inside another function, calls give plain tensors.
        self._coefficients = _core.as_array(self._coefficients)


_NumpyPoly1d.__name__ = "poly1d"
