"""The main rows at shapes that are a little off, held to the same targets."""

from collections.abc import Callable, Sequence

from ..harness import Work, time_everywhere
from ..libraries import JAX
from ..results import Measurement, Result, Verdict, faster, within
from .elementwise import _stencil, _transposed_copy
from .networks import _softmax
from .registry import ROWS, scaled, uniform

Shape = tuple[int, ...]
Target = Callable[[Sequence[Measurement]], Verdict]


def _in_software(shape: Shape) -> Shape:
    return (shape[0] // 16, *shape[1:])


def _add(
    name: str, title: str, work: Work, target: Target, shapes: Sequence[Shape], *also: str
) -> None:
    def add_shape(full: Shape) -> None:
        def run() -> Result:
            shape = tuple(map(scaled, full, _in_software(full)))
            times = time_everywhere(work, uniform(*shape), tolerance=2e-5, also=also)
            return Result(f"{title}, {'x'.join(map(str, shape))}", times, [target(times)])

        ROWS[f"nearby_{name}_{full[-1]}"] = run

    for shape in shapes:
        add_shape(shape)


def _within(factor: float) -> Target:
    return lambda times: within(factor, times)


def _faster(factor: float) -> Target:
    return lambda times: faster(factor, times)


_TALL = [(16385, 4097), (22000, 3000)]

_add("rows", "sum over axis 1", lambda xp, x: x.sum(1), _within(1.15), [*_TALL, (6700, 10000)])
_add("columns", "sum over axis 0", lambda xp, x: x.sum(0), _within(1.15), _TALL)
_add("transpose", "transposed copy", _transposed_copy, _faster(1.5), _TALL)
_add("stencil", "five-point stencil by slicing", _stencil, _faster(3), [(8191, 8193)], JAX)
_add("softmax", "softmax", _softmax, _within(1.15), _TALL, JAX)
_add("vector", "x @ x[0]", lambda xp, x: x @ x[0], _within(1.35), [(8191, 8191), (7000, 7000)])
_add(
    "batches",
    "matmul, TF32 off",
    lambda xp, x: x @ x,
    _within(1.35),
    [(256, n, n) for n in (127, 129)],
)
_add("tall", "x.T @ x, TF32 off", lambda xp, x: x.T @ x, _within(1.35), [(10**6, 60), (10**6, 63)])
