"""Grey morphology. The functions have one signature, and differ in what they compose."""

from collections.abc import Callable
from typing import Protocol, TypeAlias

from numpy.typing import ArrayLike

from .._core import Tensor
from ._arguments import Ints, Modes, Output, like, real_only
from ._ranks import extreme_filter

_Step: TypeAlias = Callable[[Tensor], Tensor]


class _Function(Protocol):
    def __call__(
        self,
        input: ArrayLike,
        size: Ints | None = None,
        footprint: ArrayLike | None = None,
        structure: ArrayLike | None = None,
        output: Output = None,
        mode: Modes = "reflect",
        cval: float = 0.0,
        origin: Ints = 0,
        *,
        axes: Ints | None = None,
    ) -> Tensor: ...


def _composed(op: str, doc: str, compose: Callable[[Tensor, _Step, _Step], Tensor]) -> _Function:
    def function(
        input: ArrayLike,
        size: Ints | None = None,
        footprint: ArrayLike | None = None,
        structure: ArrayLike | None = None,
        output: Output = None,
        mode: Modes = "reflect",
        cval: float = 0.0,
        origin: Ints = 0,
        *,
        axes: Ints | None = None,
    ) -> Tensor:
        if size is None and footprint is None and structure is None:
            raise ValueError(f"{op}: needs a size, a footprint or a structure")
        x = real_only(op, input, output)
        to = like(op, output, x)
        settings = size, footprint, structure, to.dtype, mode, cval, origin, axes
        return to.take(
            compose(
                x,
                lambda y: extreme_filter(op, False, y, *settings),
                lambda y: extreme_filter(op, True, y, *settings, reflects=True),
            )
        )

    function.__name__ = function.__qualname__ = op
    function.__doc__ = doc
    return function


def _minus(a: Tensor, b: Tensor) -> Tensor:
    return a ^ b if a.dtype.kind == b.dtype.kind == "b" else a - b


grey_erosion = _composed(
    "grey_erosion",
    "The least of each window, less the structure.",
    lambda x, erode, dilate: erode(x),
)
grey_dilation = _composed(
    "grey_dilation",
    "The greatest of each reflected window, plus the structure.",
    lambda x, erode, dilate: dilate(x),
)
grey_opening = _composed(
    "grey_opening", "The dilation of the erosion.", lambda x, erode, dilate: dilate(erode(x))
)
grey_closing = _composed(
    "grey_closing", "The erosion of the dilation.", lambda x, erode, dilate: erode(dilate(x))
)
morphological_gradient = _composed(
    "morphological_gradient",
    "The dilation less the erosion.",
    lambda x, erode, dilate: _minus(dilate(x), erode(x)),
)
morphological_laplace = _composed(
    "morphological_laplace",
    "The dilation and the erosion, less twice the input.",
    lambda x, erode, dilate: dilate(x) + erode(x) - x - x,
)
white_tophat = _composed(
    "white_tophat",
    "The input less its opening.",
    lambda x, erode, dilate: _minus(x, dilate(erode(x))),
)
black_tophat = _composed(
    "black_tophat",
    "The closing less the input.",
    lambda x, erode, dilate: _minus(erode(dilate(x)), x),
)
