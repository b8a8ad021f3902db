"""A ufunc's call and its outer product, with NumPy's options."""

import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from .. import _core, _orders
from .._core import Tensor
from .._functions.arguments import axes_of, check_size, is_scalar, size_of, tensors_of
from .._functions.factors import moved_last
from .._functions.manipulation import moveaxis
from .._functions.results import store


class Operation(NamedTuple):
    """What a ufunc computes, in either namespace."""

    # NumPy's, where it has one.
    name: str
    # It takes the inputs alone. None if only the host can compute it.
    function: Callable[..., Any] | None
    # A ufunc of NumPy's with the same inputs, outputs, loops and identity.
    model: Any
    signature: str | None = None


def outputs_of(operation: Operation, out: Any) -> tuple[Any, ...]:
    """An item for each output, which is None where a new tensor is wanted."""
    count: int = operation.model.nout
    if out is None or out is ...:
        return (None,) * count
    if not isinstance(out, tuple) and count > 1:
        raise TypeError(f"{operation.name}: out= takes a tuple, for the {count} outputs")
    outputs = out if isinstance(out, tuple) else (out,)
    if len(outputs) != count:
        raise ValueError(f"{operation.name}: out= needs one item for each of {count} outputs")
    return outputs


def _loop_dtypes(model: np.ufunc, inputs: Any, signature: Any, casting: Any) -> tuple[Any, ...]:
    """The dtypes of the inputs and outputs that NumPy would pick, or else its error."""
    given = [type(x) if type(x) in (int, float, complex) else x.dtype for x in inputs]
    options = {} if signature is None else {"signature": signature}
    # A tensor has one byte order, so these two are one rule. "equiv" crashes NumPy 2.4 here.
    casting = "no" if casting == "equiv" else casting
    return model.resolve_dtypes((*given, *[None] * model.nout), casting=casting, **options)


def _in_loop(
    model: np.ufunc, function: Callable[..., Any], inputs: Any, signature: Any, casting: Any
) -> Any:
    typed = [x if type(x) in (int, float, complex) else _core.asarray(x) for x in inputs]
    dtypes = _loop_dtypes(model, typed, signature, casting)
    # From the arguments again, so that a list of floats is not rounded to float32 on the way.
    result = function(*map(_core.asarray, inputs, dtypes))
    if model.nout > 1:
        return tuple(map(_core.asarray, result, dtypes[model.nin :]))
    return _core.asarray(result, dtypes[-1])


def _over_axes(
    op: str, function: Callable[..., Any], signature: str, options: dict[str, Any]
) -> Callable[..., Any]:
    """The function, with its core axes where `axes=`, `axis=` and `keepdims=` put them."""
    ranks = [len(re.findall(r"\w+", core)) for core in re.findall(r"\((.*?)\)", signature)]
    axes, keepdims = options.pop("axes", None), options.pop("keepdims", False)
    if (keepdims or "axis" in options) and ranks != [1, 1, 0]:
        raise TypeError(f"{op}: axis= and keepdims= do not apply to the signature {signature}")
    if "axis" in options:
        if axes is not None:
            raise TypeError(f"{op}: takes axis= or axes=, not both")
        axes = [options.pop("axis")] * (2 + keepdims)
    if axes is None:
        return (lambda a, b: function(a, b)[..., None]) if keepdims else function
    if not isinstance(axes, list):
        raise TypeError(f"{op}: axes= takes a list, not {type(axes).__name__}")
    if len(axes) == 2 and ranks[-1] == 0:
        axes = [*axes, -1 if keepdims else ()]
    if len(axes) != 3:
        raise ValueError(f"{op}: axes= needs an item for each input and output, not {axes}")

    def core_axes(x: Tensor, given: Any, rank: int) -> tuple[int, ...]:
        core = axes_of(op, given, x.ndim)
        if len(core) != rank:
            raise np.exceptions.AxisError(f"{op}: {given} does not name {rank} core axes")
        return core

    def compute(*inputs: Any) -> Tensor:
        operands = tensors_of(*inputs)
        # An axis that is marked "?" is absent beside a vector.
        absent = [int("?" in signature and x.ndim == 1) for x in operands]
        cores = map(core_axes, operands, axes, np.subtract(ranks[:2], absent))
        result = function(*(moved_last(x, *core) for x, core in zip(operands, cores, strict=True)))
        result = result[..., None] if keepdims else result
        core = core_axes(result, axes[-1], ranks[-1] + keepdims - sum(absent))
        return moveaxis(result, range(-len(core), 0), core)

    return compute


def call(
    operation: Operation,
    function: Callable[..., Any],
    *inputs: Any,
    out: Any = None,
    where: Any = True,
    casting: Any = "same_kind",
    order: Any = "K",
    dtype: Any = None,
    subok: bool = True,
    signature: Any = None,
    **others: Any,
) -> Any:
    op, model = operation.name, operation.model
    if operation.signature:
        function = _over_axes(op, function, operation.signature, others)
        others |= {} if where is True else {"where": where}
    if others:
        raise TypeError(f"{op}() got an unexpected keyword argument {next(iter(others))!r}")
    targets = outputs_of(operation, out)
    is_fortran = _orders.order_of(op, order, "K") == "F"
    if dtype is not None:
        if signature is not None:
            raise TypeError(f"{op}: takes dtype= or signature=, not both")
        signature = (*[None] * model.nin, *[_core.result_type(dtype)] * model.nout)
    if signature is None and casting in ("same_kind", "safe", "unsafe"):
        result = function(*inputs)
    else:
        result = _in_loop(model, function, inputs, signature, casting)
    stored = []
    for value, target in zip(result if model.nout > 1 else [result], targets, strict=True):
        broadcasts = not operation.signature
        each = store(op, value, target, where=where, casting=casting, broadcasts=broadcasts)
        each = _orders.in_fortran_order(each) if is_fortran and target is None else each
        stored.append(_core.as_array(each) if out is ... and _core.follows_numpy() else each)
    return tuple(stored) if model.nout > 1 else stored[0]


def outer(
    operation: Operation, function: Callable[..., Any], a: Any, b: Any, /, **options: Any
) -> Any:
    op = f"{operation.name}.outer"
    inputs: Sequence[Any] = a, b
    # NumPy makes an array of a Python number here, so that it is no longer weak.
    if _core.follows_numpy() or not (is_scalar(a) or is_scalar(b)):
        check_size(op, size_of(op, a) * size_of(op, b))
        a, b = tensors_of(a, b)
        inputs = a[(..., *[None] * b.ndim)], b
    return call(operation, function, *inputs, **options)
