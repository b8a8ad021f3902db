"""`__array_function__`: NumPy's functions, called on tensors."""

from collections.abc import Callable, Collection, Sequence
from operator import attrgetter
from typing import Any

import numpy as np

from .._core import Tensor
from .._functions import hosting
from .._functions.inspection import PACKAGE
from .._functions.results import store
from . import layouts
from .conventions import CONVENTIONS
from .signatures import Call

# Their results are text, files or Python values, so to call them is to read the tensor.
_READERS = {
    *("save", "savez", "savez_compressed", "savetxt", "array2string", "array_repr", "array_str"),
    "array_equiv",
}
_COMPARISONS = {"array_equal", "allclose"}
# They write to their first argument, tensor or array, and never need a fallback.
_WRITERS = {"copyto", "put", "putmask", "place", "put_along_axis", "fill_diagonal"}


def _name_of(function: Callable[..., Any]) -> str | None:
    """Such as "sum" or "linalg.norm". Other libraries use the protocol too, and get None."""
    package, _, module = (getattr(function, "__module__", None) or "").partition(".")
    return f"{module}.{function.__name__}".removeprefix(".") if package == "numpy" else None


def _find(name: str) -> Callable[..., Any] | None:
    if name in CONVENTIONS:
        return CONVENTIONS[name]
    module, _, member = name.rpartition(".")
    if module not in ("", "linalg", "fft", "lib.stride_tricks"):
        return None
    namespace = attrgetter(module)(PACKAGE) if module else PACKAGE
    return getattr(namespace, member, None)


def _is_foreign(kind: type[Any]) -> bool:
    is_plain = kind.__array_function__ is np.ndarray.__array_function__
    return not is_plain and not issubclass(kind, Tensor)


def _are_alike(a: Any, b: Any) -> bool:
    """Whether any device can compare them as NumPy would: with no promotion, and no doubles."""
    if not isinstance(a, Tensor) or a.dtype.name in ("float64", "complex128"):
        return False
    if isinstance(b, Tensor):
        return (a.dtype, a.device) == (b.dtype, b.device)
    return a.dtype.kind == "f" and type(b) in (int, float)


def _written(name: str, call: Call) -> list[hosting.Target]:
    in_place = name == "nan_to_num" and not call.given.get("copy", True)
    is_changed = in_place or call.given.get("overwrite_input")
    # The `where` of any other function is about its input.
    where = call.given.get("where", True) if name == "clip" else True
    first = hosting.Target(call.first if is_changed else None, False)
    return [first, hosting.Target(call.given.get("out"), where)]


def _on_device(name: str, in_numpy: Callable[..., Any], call: Call) -> Any:
    """Raises TypeError if the device lacks the function, or anything that the call asks of it."""
    own = _find(name)
    if own is None:
        raise TypeError(f"tensorpy has no {name}")
    result = call.apply(own)
    out = call.given.get("out")
    return result if out is None else store(name, result, out)


def array_function(
    self: Tensor,
    function: Callable[..., Any],
    types: Collection[type[Any]],
    args: Sequence[Any],
    kwargs: dict[str, Any],
    /,
) -> Any:
    name = _name_of(function)
    if name is None or any(map(_is_foreign, types)):
        return NotImplemented
    # Past the dispatch, which would come back here for a tensor in an unusual container.
    in_numpy = getattr(function, "_implementation", function)
    if name in layouts.QUERIES:
        return layouts.query(in_numpy, args, kwargs)
    if name in _WRITERS:
        return getattr(PACKAGE, name)(*args, **kwargs)
    call = Call(function, args, kwargs)
    if name in _READERS or (name in _COMPARISONS and not _are_alike(*call.leading(2))):
        return hosting.read(in_numpy, args, kwargs)
    try:
        with self.device:
            return _on_device(name, in_numpy, call)
    except TypeError:
        # In here, a refusal shows what the device lacked as its context.
        written = _written(name, call)
        op = f"numpy.{name}"
        return hosting.fall_back(op, in_numpy, args, kwargs, device=self.device, written=written)
