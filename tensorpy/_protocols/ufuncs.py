"""`__array_ufunc__`: NumPy's ufuncs and their methods, called on tensors."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _core
from .._core import Tensor
from .._functions import arithmetic, hosting, indexing, scans
from .._functions.arguments import is_scalar, tensors_of
from .._functions.inspection import PACKAGE
from .._functions.reductions import reduce_with
from .._functions.results import ABSENT, Unsupported, store

_COMPARISONS = {"equal", "not_equal", "less", "less_equal", "greater", "greater_equal"}
_KINDS_WITHIN = {"i": "biu", "u": "biu", "f": "biuf", "c": "biufc"}
REDUCTIONS: dict[str, Any] = {
    "add": _core.sum,
    "multiply": _core.prod,
    "maximum": _core.max,
    "minimum": _core.min,
    "logical_and": _core.all,
    "logical_or": _core.any,
}
_SCANS = {"add": scans.cumulative_sum, "multiply": scans.cumulative_prod}


def _reciprocal(x: Any) -> Tensor:
    if _core.result_type(x).kind in "biu":
        raise Unsupported("reciprocal: NumPy divides integers as integers")
    return _core.reciprocal(x)


_DIFFERING: dict[str, Callable[..., Any]] = {
    "reciprocal": _reciprocal,
    "rint": arithmetic.rint,
    "fabs": lambda x: _core.copysign(x, 1),
    "divmod": lambda a, b: (_core.floor_divide(a, b), _core.remainder(a, b)),
}


def _find(ufunc: np.ufunc) -> Callable[..., Any] | None:
    """Our function for a ufunc. A name alone is not enough: anyone can make a ufunc."""
    name = ufunc.__name__
    if name in ("erf", "erfc"):
        is_known = getattr(sys.modules.get("scipy.special._ufuncs"), name, None) is ufunc
    else:
        is_known = getattr(np, name, None) is ufunc
    if not is_known:
        return None
    own: Callable[..., Any] | None = _DIFFERING.get(name) or _core.by_numpy_name.get(name)
    return own or getattr(PACKAGE, name, None)


def _is_foreign(value: Any) -> bool:
    """Whether its type has ufuncs of its own. Those of pandas leave unknown arrays to us."""
    handler = getattr(type(value), "__array_ufunc__", np.ndarray.__array_ufunc__)
    is_plain = isinstance(value, Tensor) or handler is np.ndarray.__array_ufunc__
    return not is_plain and not hasattr(value, "__pandas_priority__")


def _in_loop_dtypes(ufunc: np.ufunc, inputs: Any, signature: Any, casting: Any) -> list[Tensor]:
    """Casts the inputs as NumPy would for this signature, or raises its error."""
    weak = (int, float, complex)
    typed = [x if type(x) in weak else _core.asarray(x) for x in inputs]
    given = (*(type(x) if type(x) in weak else x.dtype for x in typed), *[None] * ufunc.nout)
    options = {} if signature is None else {"signature": signature}
    dtypes = ufunc.resolve_dtypes(given, casting=casting, **options)
    # From the arguments again, so that a list of floats is not rounded to float32 on the way.
    return [_core.asarray(x, dtype) for x, dtype in zip(inputs, dtypes, strict=False)]


def _call(
    ufunc: np.ufunc,
    function: Callable[..., Any],
    inputs: Any,
    *,
    out: tuple[Any, ...] = (),
    where: Any = True,
    dtype: Any = None,
    signature: Any = None,
    casting: Any = "same_kind",
    order: Any = None,
    subok: Any = None,
    **axes: Any,
) -> Any:
    op = ufunc.__name__
    if axes and (op, *axes) != ("vecdot", "axis"):
        raise Unsupported(f"{op}: the device does not take {', '.join(axes)}")
    first, *rest = inputs
    if op in _COMPARISONS and type(first) is np.ndarray and first.ndim == 0:
        # A NumPy scalar makes an array of itself to compare, which would no longer be weak.
        inputs = first[()], *rest
    if dtype is not None:
        signature = (*[None] * ufunc.nin, *[np.dtype(dtype)] * ufunc.nout)
    if signature is not None or casting in ("no", "equiv"):
        inputs = _in_loop_dtypes(ufunc, inputs, signature, casting)
    result = function(*inputs, **axes)
    results = result if ufunc.nout > 1 else (result,)
    stored = tuple(
        store(op, result, target, where=where, casting=casting, broadcasts=not ufunc.signature)
        for result, target in zip(results, out or [None] * ufunc.nout, strict=True)
    )
    return stored if ufunc.nout > 1 else stored[0]


def _outer(ufunc: np.ufunc, function: Callable[..., Any], inputs: Any, **options: Any) -> Any:
    if ufunc.signature:
        raise Unsupported(f"{ufunc.__name__}: has no outer product")
    a, b = inputs
    if not (is_scalar(a) or is_scalar(b)):
        a, b = tensors_of(a, b)
        a = a[(..., *[None] * b.ndim)]
    return _call(ufunc, function, (a, b), **options)


def _reduce(
    ufunc: np.ufunc,
    function: Any,
    inputs: Any,
    *,
    out: Any = (None,),
    axis: Any = 0,
    **options: Any,
) -> Any:
    name = ufunc.__name__
    if name not in REDUCTIONS:
        raise Unsupported(f"{name}: the device has no such reduction")
    dtype = None if options.get("dtype") is None else np.dtype(options["dtype"])
    rest = (options.get(each, ABSENT) for each in ("keepdims", "initial", "where"))
    return reduce_with(REDUCTIONS[name], inputs[0], axis, dtype, out[0], *rest)


def _accumulate(
    ufunc: np.ufunc,
    function: Any,
    inputs: Any,
    *,
    out: Any = (None,),
    axis: Any = 0,
    dtype: Any = None,
) -> Any:
    name, x = ufunc.__name__, _core.asarray(inputs[0])
    if name not in _SCANS or x.ndim == 0 or not is_scalar(axis):
        raise Unsupported(f"{name}: the device has no such scan")
    result = _SCANS[name](x, axis=axis, dtype=None if dtype is None else np.dtype(dtype))
    return store(name, result, out[0], casting="unsafe")


def _at(ufunc: np.ufunc, function: Any, inputs: Any) -> None:
    if ufunc not in (np.add, np.subtract):
        raise Unsupported(f"{ufunc.__name__}: the device has no such scatter")
    x, key, values = inputs
    given = _core.asarray(values)
    if given.dtype.kind not in _KINDS_WITHIN.get(x.dtype.kind, ""):
        raise Unsupported(f"{ufunc.__name__}: NumPy casts to {x.dtype} after each step")
    # A Python integer wraps round, as in NumPy's `at`, and a Python float keeps every digit.
    values = _core.asarray(given if x.dtype.kind in "iu" else values, x.dtype)
    indexing.scatter_add(x, key, values if ufunc is np.add else -values)


def _reduceat(ufunc: np.ufunc, function: Any, inputs: Any, **options: Any) -> Any:
    raise Unsupported(f"{ufunc.__name__}: the device has no reduceat")


_METHODS: dict[str, Callable[..., Any]] = {
    "__call__": _call,
    "outer": _outer,
    "reduce": _reduce,
    "accumulate": _accumulate,
    "at": _at,
    "reduceat": _reduceat,
}


def array_ufunc(self: Tensor, ufunc: np.ufunc, method: str, /, *inputs: Any, **options: Any) -> Any:
    # NumPy passes these among the inputs too.
    options = {name: value for name, value in options.items() if name not in ("array", "indices")}
    written = inputs[:1] if method == "at" else options.get("out", ())
    if any(map(_is_foreign, (*inputs, *written, options.get("where")))):
        return NotImplemented
    in_numpy = getattr(ufunc, method)
    if len(written) == 1 and isinstance(written[0], np.ndarray):
        if any(x is written[0] for x in inputs):
            # As in `array += x`: to read the tensor moves less than to send the array both ways.
            return hosting.read(in_numpy, inputs, options)
    elif method == "at" and not isinstance(inputs[0], Tensor):
        return hosting.read(in_numpy, inputs, options)
    op = ufunc.__name__ if method == "__call__" else f"{ufunc.__name__}.{method}"
    function = _find(ufunc)
    with self.device:
        try:
            if function:
                return _METHODS[method](ufunc, function, inputs, **options)
        except TypeError as error:
            # NumPy orders complex numbers, and SciPy has their error function.
            if not isinstance(error, Unsupported) and not any(map(np.iscomplexobj, inputs)):
                raise
    # The `where` of a reduction is about its input.
    where = options.get("where", True) if method in ("__call__", "outer") else method != "at"
    targets = [hosting.Target(x, where) for x in written]
    return hosting.fall_back(op, in_numpy, inputs, options, device=self.device, written=targets)
