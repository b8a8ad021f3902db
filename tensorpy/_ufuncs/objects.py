"""The class `ufunc`. A plain call of one of the engine's ops runs no Python code."""

import contextlib
import functools
import inspect
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .._core import Function, Tensor, default_device, follows_numpy
from .._functions import hosting
from .._functions.arguments import Integers, device_of
from .._functions.results import ABSENT, Unsupported
from .._wrapping import Rules, call_users, wrap_methods, wrapped
from . import calls, folds
from .calls import Operation, outputs_of

_METHODS: dict[str, Callable[..., Any]] = {
    "__call__": calls.call,
    "outer": calls.outer,
    "reduce": folds.reduce,
    "accumulate": folds.accumulate,
    "reduceat": folds.reduceat,
    "at": folds.at,
}
_DEFAULTS = {"dtype": None, "out": None, "keepdims": False, "where": True}
# NumPy's letters for the dtypes that a tensor can have.
_LETTERS = frozenset("?bBhHiIlLqQefdFD->")


def _check_applies(operation: Operation, method: str) -> None:
    op, model = f"{operation.name}.{method}", operation.model
    if operation.signature:
        error = TypeError if method in ("outer", "at") else RuntimeError
        raise error(f"{op}: is only for elementwise ufuncs")
    if model.nin != 2 and not (method == "at" and model.nin == 1):
        raise ValueError(f"{op}: is only for ufuncs of two inputs")
    if model.nout != 1 and method != "outer":
        raise ValueError(f"{op}: is only for ufuncs of one output")


def apply(operation: Operation, method: str, inputs: Sequence[Any], options: dict[str, Any]) -> Any:
    """A ufunc's method, on the device if that can do it, and otherwise by `host_fallback`."""
    op, model = operation.name, operation.model
    if method != "__call__":
        _check_applies(operation, method)
        op = f"{op}.{method}"
    if method == "at" and not isinstance(inputs[0], Tensor):
        return hosting.read(model.at, inputs, options)
    written = inputs[:1] if method == "at" else outputs_of(operation, options.get("out"))
    device = device_of(*inputs, *written, options.get("where")) or default_device()
    if operation.function:
        with device, contextlib.suppress(Unsupported):
            return _METHODS[method](operation, operation.function, *inputs, **options)
    # The `where` of a reduction is about its input.
    where = options.get("where", True) if method in ("__call__", "outer") else method != "at"
    targets = [hosting.Target(x, where) for x in written]
    in_numpy = getattr(model, method)
    return hosting.fall_back(op, in_numpy, inputs, options, device=device, written=targets)


def has_own_ufuncs(value: Any) -> bool:
    handler = getattr(type(value), "__array_ufunc__", np.ndarray.__array_ufunc__)
    return not isinstance(value, Tensor) and handler is not np.ndarray.__array_ufunc__


def _offer(
    operation: Operation, method: str, inputs: Sequence[Any], options: dict[str, Any]
) -> Any:
    """Under NumPy's rules an object of pandas, xarray or Dask comes first, and keeps its kind."""
    if not (follows_numpy() and any(map(has_own_ufuncs, inputs)) and hasattr(np, operation.name)):
        return apply(operation, method, inputs, options)
    # Those libraries take only some of the options.
    given = {name: x for name, x in options.items() if x is not _DEFAULTS.get(name, ABSENT)}
    return call_users(getattr(getattr(np, operation.name), method), *inputs, **given)


@functools.cache
def _parameters(inputs: int, has_core_axes: bool) -> inspect.Signature:
    names = ["x"] if inputs == 1 else [f"x{number + 1}" for number in range(inputs)]
    options: dict[str, Any] = {"casting": "same_kind", "order": "K", "dtype": None, "subok": True}
    own = {"axes": None, "axis": ABSENT, "keepdims": False} if has_core_axes else {"where": True}
    new = inspect.Parameter
    return inspect.Signature(
        [new(name, new.POSITIONAL_ONLY) for name in names]
        + [new("out", new.POSITIONAL_OR_KEYWORD, default=None)]
        + [
            new(name, new.KEYWORD_ONLY, default=default)
            for name, default in (own | options | {"signature": None}).items()
        ]
    )


def _general_call(operation: Operation) -> Callable[..., Any]:
    op, nin, nout = operation.name, operation.model.nin, operation.model.nout
    function, tensors = None if operation.signature else operation.function, [Tensor] * nin

    def call(*args: Any, **options: Any) -> Any:
        # The plain call, whose work may take less time than the general one's checks.
        if function and not options and list(map(type, args)) == tensors:
            with args[0].device:
                return function(*args)
        if not nin <= len(args) <= nin + nout:
            raise TypeError(
                f"{op}() takes from {nin} to {nin + nout} positional arguments, not {len(args)}"
            )
        if len(args) > nin:
            if "out" in options:
                raise TypeError(f"{op}() got out both by position and by name")
            options["out"] = (*args[nin:], *[None] * (nin + nout - len(args)))
        return _offer(operation, "__call__", args[:nin], options)

    vars(call)["__signature__"] = _parameters(nin, bool(operation.signature))
    return call


class ufunc(Function):
    """A function of each element, with the options and methods of NumPy's ufuncs."""

    __module__ = "tensorpy"
    __name__: str
    _operation: Operation
    _under_numpy_rules: Callable[[], "ufunc"]

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        raise TypeError("ufunc: cannot be made directly; use frompyfunc or elementwise")

    @classmethod
    def _make(
        cls, operation: Operation, name: str, doc: str | None, shortcut: dict[str, Any]
    ) -> Self:
        rules = Rules.OF_OPERANDS if cls is ufunc else Rules.OF_NUMPY
        self = Function.__new__(cls, _general_call(operation), rules, **shortcut)
        vars(self).update(__name__=name, __qualname__=name, __module__=cls.__module__, __doc__=doc)
        self._operation = operation
        # On the instance, since the class is the same in both namespaces.
        self._under_numpy_rules = lambda: _NumpyUfunc._make(
            operation,
            operation.name,
            doc,
            shortcut,
        )
        return self

    if TYPE_CHECKING:

        def __call__(self, *args: ArrayLike | None, **options: Any) -> Tensor: ...

    def __repr__(self) -> str:
        return f"<ufunc {self.__name__!r}>"

    @property
    def nin(self) -> int:
        """The number of inputs."""
        return int(self._operation.model.nin)

    @property
    def nout(self) -> int:
        """The number of outputs."""
        return int(self._operation.model.nout)

    @property
    def nargs(self) -> int:
        """The number of inputs and outputs."""
        return self.nin + self.nout

    @property
    def identity(self) -> Any:
        """What `reduce` gives for no elements, or None."""
        return self._operation.model.identity

    @property
    def signature(self) -> str | None:
        """The core axes of the inputs and outputs, or None if it works on single elements."""
        return self._operation.signature

    @property
    def types(self) -> list[str]:
        """NumPy's loops for the dtypes that a tensor can have, such as "ff->f"."""
        return [loop for loop in self._operation.model.types if _LETTERS.issuperset(loop)]

    @property
    def ntypes(self) -> int:
        """The length of `types`."""
        return len(self.types)

    def resolve_dtypes(self, dtypes: tuple[Any, ...], **options: Any) -> Any:
        """The dtypes that NumPy would compute in and give, for these of the inputs and outputs."""
        return self._operation.model.resolve_dtypes(dtypes, **options)

    def outer(self, a: ArrayLike, b: ArrayLike, /, **options: Any) -> Any:
        """Apply it to each element of `a` with each of `b`. The axes of `a` come first."""
        return _offer(self._operation, "outer", (a, b), options)

    def reduce(
        self,
        array: ArrayLike,
        axis: Integers | None = 0,
        dtype: DTypeLike | None = None,
        out: Any = None,
        keepdims: bool = False,
        initial: ArrayLike | None = ABSENT,
        where: ArrayLike = True,
    ) -> Any:
        """Combine the elements along an axis, from the first to the last."""
        options = {"axis": axis, "dtype": dtype, "out": out, "keepdims": keepdims}
        return _offer(
            self._operation, "reduce", (array,), options | {"initial": initial, "where": where}
        )

    def accumulate(
        self, array: ArrayLike, axis: int = 0, dtype: DTypeLike | None = None, out: Any = None
    ) -> Any:
        """As `reduce`, but keep the result after each element."""
        options = {"axis": axis, "dtype": dtype, "out": out}
        return _offer(self._operation, "accumulate", (array,), options)

    def reduceat(
        self,
        array: ArrayLike,
        indices: ArrayLike,
        axis: int = 0,
        dtype: DTypeLike | None = None,
        out: Any = None,
    ) -> Any:
        """Reduce from each index to the next. Where that is no larger, take the element there."""
        options = {"axis": axis, "dtype": dtype, "out": out}
        return _offer(self._operation, "reduceat", (array, indices), options)

    def at(self, a: ArrayLike, indices: Any, b: ArrayLike | None = None, /) -> None:
        """Apply it in place to `a[indices]`, and again each time that an index repeats."""
        if (b is None) != (self.nin == 1):
            raise ValueError(f"{self.__name__}.at: {'needs' if b is None else 'takes no'} values")
        _offer(self._operation, "at", (a, indices) if b is None else (a, indices, b), {})


class _NumpyUfunc(ufunc):
    """One of tensorpy.numpy's, which follows NumPy's rules whatever its operands are."""

    __module__ = "tensorpy.numpy"

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """So that `series.apply(np.sqrt)` makes one call, and not one for each element."""
        return np.ufunc


for _name in _METHODS.keys() - {"__call__"}:
    setattr(_NumpyUfunc, _name, wrapped(vars(ufunc)[_name], Rules.OF_NUMPY, is_method=True))
wrap_methods(ufunc, list(_METHODS.keys() - {"__call__"}), np.ufunc)


def _operation(function: Callable[..., Any], like: Any, signature: str | None) -> Operation:
    name = function.__name__.lstrip("_")
    model = like or getattr(np, name)
    return Operation(
        name if like else model.__name__, function, model, signature or model.signature
    )


def of_engine(builtin: Callable[..., Any], like: np.ufunc | None = None) -> ufunc:
    """`like` is a ufunc with the same loops, for a name that NumPy lacks."""
    operation = _operation(builtin, like, None)
    count, keywords = operation.model.nin, [] if operation.signature else ["out"]
    shortcut = {"shortcut": (builtin, count, count, frozenset(keywords))}
    return ufunc._make(operation, builtin.__name__, builtin.__doc__, shortcut)


def composed(
    function: Callable[..., Any], like: np.ufunc | None = None, signature: str | None = None
) -> ufunc:
    """The ufunc for a function of the inputs alone."""
    operation = _operation(function, like, signature)
    return ufunc._make(operation, operation.name, function.__doc__, {})
