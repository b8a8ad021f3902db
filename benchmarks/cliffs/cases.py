"""Draws a case: an expression, and the dtype, shape and layout of its operands."""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

FLOATS = ("float32", "float32", "float64", "float64", "float16")
INTEGERS = ("int32", "int64", "uint8", "int16")
REALS = FLOATS + INTEGERS
NUMBERS = (*REALS, "complex64", "complex128")
ALL = (*NUMBERS, "bool")
INEXACT = ("float32", "float64", "complex64", "complex128")
SMALLEST_POWER = 14
SHORT_SIDES = (2, 3, 4, 5, 8, 17)
# The longest side of a matrix, for work that grows faster than its elements.
MAX_MATRIX_SIDE = 1500


@dataclass(frozen=True)
class Family:
    """`a` and `b` are operands of one shape. `i` has indices along `axis`, of length `n`."""

    expressions: list[str]
    dtypes: tuple[str, ...]
    ranks: tuple[int, ...] = (1, 2, 3, 4)
    is_square: bool = False


def _each(form: str, names: str) -> list[str]:
    return [form.format(name) for name in names.split()]


def _listed(text: str) -> list[str]:
    return [part.strip() for part in text.split(";")]


UNARY = """sqrt cbrt exp exp2 expm1 log log2 log10 log1p sin cos tan arcsin arccos arctan sinh cosh
    tanh arcsinh arctanh floor ceil rint trunc reciprocal sinc isnan isfinite degrees nan_to_num"""
BINARY = """add subtract multiply divide maximum minimum floor_divide remainder fmod power hypot
    arctan2 logaddexp copysign less equal logical_and isclose"""
REDUCTIONS = "sum mean max min argmax argmin any all std var ptp count_nonzero nansum nanmax"
MOVES = """np.concatenate([a, b], axis); np.stack([a, b], axis); np.stack([a, b], -1);
    np.roll(a, 3, axis); np.flip(a, axis).copy(); np.repeat(a, 2, axis); np.tile(a, 2);
    np.ascontiguousarray(a.T) + b.T; np.pad(a, 1); np.pad(a, 1, 'edge'); np.diff(a, axis=axis);
    np.where(a == b, a, b); np.append(a, b); a.flatten(); np.full_like(a, 1)"""
INDEXING = """np.take(a, i, axis); a[a > b]; np.nonzero(a > b)[0]; np.argwhere(a > b);
    np.flatnonzero(a > b); np.compress(i % 2 == 0, a, axis); assigned(a, a > b, 0);
    assigned(a, np.s_[..., 1:], b[..., :-1]); assigned(a, np.s_[::2], 1);
    assigned(a.swapaxes(0, axis), i, 1); added_at(a.swapaxes(0, axis), i, 1)"""
ORDER = """np.sort(a, axis); np.argsort(a, axis, kind='stable'); np.median(a, axis); np.unique(a);
    np.percentile(a, 30, axis); np.partition(a, n // 2, axis).take(n // 2, axis); np.isin(a, b);
    np.searchsorted(np.sort(b.ravel()[:1000]), a); np.histogram(a, 64, (0, 128))[0]"""
COMPOSED = """a * b + a; np.abs(a - b); np.clip(a, 0, 5); a ** 2; np.sign(a); np.round(a, 2);
    a.astype('float32'); a + b.take([0], axis); (a * b).sum(axis); a - a.mean(axis, keepdims=True);
    np.cumsum(a, axis); np.cumsum(a); np.prod(a, axis); np.average(a, axis, b)"""
SIGNALS = """np.gradient(a, axis=axis); np.linalg.norm(a, axis=axis); np.fft.fft(a, axis=axis);
    np.fft.ifft(a, axis=axis); np.fft.rfft(a.real, axis=axis); np.fft.fftn(a); np.vdot(a, b);
    np.fft.fftshift(a); np.angle(a); np.exp(a); np.einsum('...i,...i->...', a, b)"""
VECTORS = """np.convolve(a, b[:31]); np.correlate(a, b[:5], 'same'); np.dot(a, b);
    np.outer(a[:2000], b[:1001]); np.bincount(i); np.bincount(i % 100, a); np.polyval(b[:6], a);
    np.interp(a, np.linspace(0, 1, 100), b[:100]); np.digitize(a, np.linspace(0, 1, 50))"""
MATRICES = """a @ b; a @ b.mT; a @ b[..., :1]; a[..., :1, :] @ b; np.tril(a);
    np.trace(a, 0, -2, -1); np.einsum('...ij,...kj->...ik', a, b)"""
SOLVERS = """np.linalg.solve(dominant(np, a), b); np.linalg.inv(dominant(np, a));
    np.linalg.slogdet(dominant(np, a))[1]; np.linalg.cholesky(dominant(np, a + a.mT.conj()));
    np.abs(np.linalg.qr(dominant(np, a))[1]); np.linalg.matrix_power(a, 3)"""

FAMILIES = [
    Family(_each("np.{}(a)", UNARY), FLOATS),
    Family(_each("np.{}(a, b)", BINARY), REALS),
    Family(_each("np.{}(a, b)", "bitwise_and bitwise_xor gcd right_shift"), INTEGERS),
    Family(_each("np.{}(a, axis)", REDUCTIONS) + _each("np.{}(a)", REDUCTIONS), REALS),
    Family(_listed(MOVES), ALL),
    Family(_listed(INDEXING), ("float32", "float64", "int32")),
    Family(_listed(ORDER), REALS),
    Family(_listed(COMPOSED), REALS),
    Family(_listed(SIGNALS), INEXACT, (1, 2, 3)),
    Family(_listed(VECTORS), ("float32", "float64"), (1,)),
    Family(_listed(MATRICES), (*INEXACT, "float16", "int32"), (2, 3), is_square=True),
    Family(_listed(SOLVERS), INEXACT, (2, 3), is_square=True),
]

# A layout's name, the shape that is stored for a view's shape, and the view of what is stored.
Shape = tuple[int, ...]
LAYOUTS: dict[str, tuple[Callable[[Shape], Shape], Callable[[Any], Any]]] = {
    "dense": (lambda shape: shape, lambda x: x),
    "transposed": (lambda shape: shape[::-1], lambda x: x.T),
    "stepped": (lambda shape: (*shape[:-1], 2 * shape[-1]), lambda x: x[..., ::2]),
    "offset": (lambda shape: (*shape[:-1], shape[-1] + 1), lambda x: x[..., 1:]),
    "reversed": (lambda shape: shape, lambda x: x[::-1]),
}


def assigned(array: Any, key: Any, value: Any) -> Any:
    array = array.copy()
    array[key] = value
    return array


def dominant(xp: Any, matrices: Any) -> Any:
    """Well conditioned and, if symmetric, positive definite."""
    side = matrices.shape[-1]
    return matrices + 3 * side * xp.eye(side, dtype=matrices.dtype)


@dataclass(frozen=True)
class Case:
    expression: str
    dtype: str
    shape: Shape
    layout: str
    axis: int

    def __str__(self) -> str:
        axis = f", axis={self.axis}" * ("axis" in self.expression)
        return f"{self.expression} of {self.layout} {self.dtype}{list(self.shape)}{axis}"

    def inputs(self) -> list[NDArray[Any]]:
        """What is stored for `a`, `b` and `i`. The values suit every expression's domain."""
        generator = np.random.default_rng(self.shape)
        shape = (2, *LAYOUTS[self.layout][0](self.shape))
        values = generator.random(shape, np.float32) * 0.8 + 0.1
        match np.dtype(self.dtype).kind:
            case "b":
                values = values > 0.5
            case "c":
                values = values + 1j * values[::-1]
            case "i" | "u":
                values = values * 100
        length = self.shape[self.axis]
        return [*values.astype(self.dtype), generator.integers(0, length, length)]

    def bound(self, xp: Any, a: Any, b: Any, i: Any) -> Callable[[], Any]:
        """The work, on one library's copies of the inputs."""

        def added_at(array: Any, key: Any, value: Any) -> Any:
            array = array.copy()
            xp.add.at(array, key, value)
            return array

        view = LAYOUTS[self.layout][1]
        scope = {"np": xp, "a": view(a), "b": view(b), "i": i, "axis": self.axis}
        scope |= {"n": self.shape[self.axis], "assigned": assigned}
        scope |= {"added_at": added_at, "dominant": dominant}
        work: Callable[[], Any] = eval(f"lambda: {self.expression}", scope)
        return work


def _side(chance: random.Random, longest: float) -> int:
    if chance.random() < 0.3:
        return chance.choice(SHORT_SIDES)
    side = max(longest ** chance.uniform(0.3, 0.7), 2)
    return 2 ** round(math.log2(side)) if chance.random() < 0.3 else round(side)


def _shape(chance: random.Random, family: Family, size: float) -> Shape:
    rank = chance.choice(family.ranks)
    if family.is_square:
        side = _side(chance, size**0.5) if rank == 3 else min(round(size**0.5), MAX_MATRIX_SIDE)
        return (max(round(size / side**2), 2), side, side)[-rank:]
    sides: list[int] = []
    for _ in range(rank - 1):
        sides.append(_side(chance, size / math.prod(sides)))
    sides.append(max(round(size / math.prod(sides)), 2))
    chance.shuffle(sides)
    return tuple(sides)


def draw(seed: int, number: int, largest_power: float) -> Case:
    """A case depends on nothing but these, so it can be run alone."""
    chance = random.Random(f"{seed} {number}")
    # Between an equal chance for each family and one for each expression.
    (family,) = chance.choices(FAMILIES, [len(each.expressions) ** 0.5 for each in FAMILIES])
    shape = _shape(chance, family, 2 ** chance.uniform(SMALLEST_POWER, largest_power))
    layout = "dense" if chance.random() < 0.5 else chance.choice(list(LAYOUTS)[1:])
    expression, dtype = chance.choice(family.expressions), chance.choice(family.dtypes)
    return Case(expression, dtype, shape, layout, chance.randrange(len(shape)))
