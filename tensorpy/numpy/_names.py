"""What each of NumPy's public names is here: ours, NumPy's own, or refused."""

import functools
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np

import tensorpy

from .. import _core
from .._wrapping import under_numpy_rules
from ._array import ndarray
from ._deferring import defer
from ._flat import flatiter
from ._nditer import nditer
from ._scalars import BY_DTYPE, ScalarClass

# These hold no array, or only ask about one's shape and dtype.
OF_NUMPY = {
    *("e", "pi", "euler_gamma", "inf", "nan", "newaxis", "True_", "False_", "little_endian"),
    *("dtype", "dtypes", "finfo", "iinfo", "issubdtype", "promote_types", "result_type"),
    *("can_cast", "mintypecode", "typename", "typecodes", "sctypeDict", "ScalarType"),
    *("generic", "number", "integer", "signedinteger", "unsignedinteger", "inexact", "floating"),
    *("complexfloating", "flexible", "character", "isscalar", "iterable", "ndindex"),
    *("s_", "index_exp", "errstate", "seterr", "geterr", "seterrcall", "geterrcall"),
    *("getbufsize", "setbufsize", "get_printoptions", "set_printoptions", "printoptions"),
    *("base_repr", "binary_repr", "format_float_positional", "format_float_scientific"),
    *("exceptions", "testing", "typing", "info", "show_config", "show_runtime", "get_include"),
    *("__version__", "broadcast_shapes", "datetime_data"),
    # Its coefficients are on the host. Evaluation at an array uses operators, so it is on the GPU.
    "polynomial",
    # For tests of a dtype. An array of one of these is refused.
    *("str_", "bytes_", "object_", "void", "datetime64", "timedelta64"),
    *("longdouble", "clongdouble"),
}
OF_NUMPYS_LIB = ("NumpyVersion", "array_utils", "format", "introspect", "mixins", "npyio")

_REASONS = {
    "a GPU holds no strings; use numpy.{name} on the host": "char strings fromregex",
    "a GPU holds no dates; use numpy.{name} on the host, or count time in int64": (
        "busday_count busday_offset busdaycalendar is_busday datetime_as_string isnat"
    ),
    "a GPU holds no records; keep an array for each field": "rec recarray record",
    "masked arrays are not supported; keep a bool array beside the values, or use NaN": "ma",
    "the matrix class is not supported; use a 2-d array, and @": "matrix asmatrix bmat",
    "a GPU has no long doubles; use float64": "float96 float128 complex192 complex256",
    "a GPU cannot map a file; use numpy.memmap, and asarray() the part that you need": "memmap",
    "it works with host pointers; use numpy.{name} on x.dataSync()": (
        "ctypeslib f2py nested_iters"
    ),
    "it is NumPy's own machinery; import it from numpy": "core test",
}
REFUSED = {name: reason for reason, names in _REASONS.items() for name in names.split()}


def real(val: Any) -> Any:
    """The real parts, as a view."""
    return _as_operand(val).real


def imag(val: Any) -> Any:
    """The imaginary parts, as a view."""
    return _as_operand(val).imag


def _as_operand(value: Any) -> Any:
    is_number = isinstance(value, int | float | complex | np.generic)
    return value if is_number or isinstance(value, ndarray) else _asarray(value)


def isdtype(dtype: Any, kind: Any) -> bool:
    """Whether the dtype is of a kind: a dtype, a name such as "integral", or a tuple of these."""
    named = [dtype, *(kind if isinstance(kind, tuple) else [kind])]
    plain: list[Any] = [np.dtype(each) if isinstance(each, ScalarClass) else each for each in named]
    return np.isdtype(plain[0], tuple(plain[1:]))


_asarray = under_numpy_rules(tensorpy.asarray)
# What tensorpy lacks, or means otherwise.
_DIFFERING = {each.__name__: each for each in (ndarray, flatiter, nditer, real, imag, isdtype)}


def counterpart(member: Any, name: str, module: str) -> Any:
    """The function under NumPy's rules, with the name by which a pickle will find it."""
    if isinstance(member, type) and not hasattr(member, "_under_numpy_rules"):
        return member
    result = under_numpy_rules(member, defer=functools.partial(defer, f"{module}.{name}"))
    if type(result) is _core.Function:
        result.__module__, result.__name__, result.__qualname__ = module, name, name
    return result


def mirror(module: ModuleType, source: ModuleType) -> None:
    """Fills a module with the members of one of tensorpy's, under NumPy's rules."""
    for name in source.__all__:
        member = getattr(source, name)
        if not isinstance(member, ModuleType):
            setattr(module, name, counterpart(member, name, module.__name__))
    vars(module)["__all__"] = list(source.__all__)


def _submodule(name: str, source: ModuleType) -> ModuleType:
    module = sys.modules[name] = ModuleType(name, source.__doc__)
    vars(module)["__path__"] = []
    mirror(module, source)
    for inner in source.__all__:
        if isinstance(member := getattr(source, inner), ModuleType):
            setattr(module, inner, _submodule(f"{name}.{inner}", member))
    return module


def _own_members(package: str) -> dict[str, Any]:
    members: dict[str, Any] = dict(_DIFFERING)
    shared: dict[int, Any] = {}
    # In order, so that a function with two names is called by the same one each time.
    for name in sorted(set(np.__all__) - OF_NUMPY - {"random", *members}):
        theirs = vars(np).get(name)
        if isinstance(theirs, type) and issubclass(theirs, np.generic):
            if np.dtype(theirs) in BY_DTYPE:
                members[name] = BY_DTYPE[np.dtype(theirs)]
        elif isinstance(member := getattr(tensorpy, name, None), ModuleType):
            members[name] = _submodule(f"{package}.{name}", member)
        elif member is not None:
            if id(member) not in shared:
                shared[id(member)] = counterpart(member, name, package)
            members[name] = shared[id(member)]
    return members


def _finder(package: str) -> Callable[[str], Any]:
    def find(name: str) -> Any:
        if name in OF_NUMPY:
            return getattr(np, name)
        if name == "random":
            return __import__(f"{package}.random", fromlist=["_"])
        if name in REFUSED:
            raise AttributeError(f"{package} has no {name}: {REFUSED[name].format(name=name)}")
        raise AttributeError(f"module {package!r} has no attribute {name!r}")

    return find


def install(package: ModuleType) -> None:
    _core.set_numpy_types(ndarray, BY_DTYPE)
    members = _own_members(package.__name__)
    for name in OF_NUMPYS_LIB:
        setattr(members["lib"], name, member := getattr(np.lib, name))
        if isinstance(member, ModuleType):
            sys.modules[f"{package.__name__}.lib.{name}"] = member
    members["lib"].scimath = sys.modules[f"{package.__name__}.lib.scimath"] = members["emath"]
    present = {name: vars(np)[name] for name in OF_NUMPY if name in vars(np)}
    names = sorted({*members, *OF_NUMPY, "random"})
    vars(package).update(present | members)
    vars(package).update(
        __all__=names, __getattr__=_finder(package.__name__), __dir__=lambda: names
    )
