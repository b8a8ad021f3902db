"""Applying a user's Python function to the pieces or the elements of an array."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._core import Tensor, asarray
from .._functions import hosting
from .._functions.arguments import device_of, is_sequence
from .._wrapping import Rules, call_users, wrapped

__all__ = ["frompyfunc", "piecewise", "vectorize"]


def _conditions_of(condlist: Any, x: Tensor) -> list[Tensor]:
    is_one = not is_sequence(condlist) or (
        x.ndim and len(condlist) and not is_sequence(condlist[0])
    )
    return [
        asarray(each, _core.bool, device=x.device) for each in ([condlist] if is_one else condlist)
    ]


def piecewise(
    x: ArrayLike, condlist: ArrayLike, funclist: Sequence[Any], *args: Any, **kw: Any
) -> Tensor:
    """Where a condition holds, its constant, or its function of the elements there. The last wins.

    One further function is for where none holds, in place of 0. The count of each function's
    elements is read from the device.
    """
    x = asarray(x, device=device_of(*hosting.leaves([x if isinstance(x, Tensor) else 0, condlist])))
    conditions = _conditions_of(condlist, x)
    count = len(conditions)
    if len(funclist) not in (count, count + 1):
        raise ValueError(
            f"piecewise: {count} or {count + 1} functions are expected for {count} conditions, "
            f"not {len(funclist)}"
        )
    if len(funclist) > count:
        remaining = _core.ones((), _core.bool, device=x.device)
        for condition in conditions:
            remaining = remaining & ~condition
        conditions.append(remaining)
    result = _core.zeros(x.shape, x.dtype, device=x.device)
    for condition, piece in zip(conditions, funclist, strict=True):
        if not callable(piece):
            result[condition] = piece
        elif (chosen := x[condition]).size:
            result[condition] = call_users(piece, chosen, *args, **kw)
    return result


def _in_default_float(result: Any) -> Any:
    if isinstance(result, tuple):
        return tuple(map(_in_default_float, result))
    if type(result) is np.ndarray and result.dtype.char in "dD":
        return result.astype(_core.result_type(complex if result.dtype.kind == "c" else float))
    return result


def _call_on_host(self: "vectorize", /, *args: Any, **kwargs: Any) -> Any:
    given = list(hosting.leaves((args, kwargs)))
    has_doubles = any(x.dtype.char in "dD" for x in given if isinstance(x, Tensor | np.ndarray))

    def call(*args: Any, **kwargs: Any) -> Any:
        result = call_users(partial(np.vectorize.__call__, self), *args, **kwargs)
        return result if has_doubles or self.otypes is not None else _in_default_float(result)

    device = device_of(*given) or _core.default_device()
    return hosting.fall_back("vectorize", call, args, kwargs, device=device, written=())


class vectorize(np.vectorize):
    """Calls a function for each element, on the host, as `host_fallback` allows."""

    _call: ClassVar[Any] = wrapped(_call_on_host, Rules.OF_OPERANDS, gives_arrays=True)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if not callable(self.pyfunc):
            # It was made with options alone, and now decorates a function.
            return super().__call__(*args, **kwargs)
        return self._call(*args, **kwargs)

    @staticmethod
    def _under_numpy_rules() -> type:
        return _NumpyVectorize


class _NumpyVectorize(vectorize):
    __doc__, __module__, __qualname__ = vectorize.__doc__, "tensorpy.numpy", "vectorize"  # type: ignore[assignment]
    _call = wrapped(_call_on_host, Rules.OF_NUMPY, gives_arrays=True)


_NumpyVectorize.__name__ = "vectorize"


def frompyfunc(func: Callable[..., Any], /, nin: int, nout: int, **kwargs: Any) -> np.ufunc:
    """NumPy's ufunc for a Python function. It reads tensors as `host_fallback` allows.

    Its results are arrays of objects, which stay on the host.
    """
    made: Any = np.frompyfunc(func, nin, nout, **kwargs)
    return made  # type: ignore[no-any-return]
