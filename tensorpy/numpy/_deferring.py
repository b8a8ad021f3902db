"""The calls that NumPy leaves to the arrays of pandas, xarray, Dask and other libraries."""

from operator import attrgetter
from typing import Any

import numpy as np

from .._functions.arguments import holds_tensor
from .._protocols.functions import has_own_functions
from .._ufuncs.objects import has_own_ufuncs

# NumPy calls the first argument's method of this meaning. That of pandas skips missing values.
_METHODS = {
    *(np.sum, np.prod, np.mean, np.std, np.var, np.min, np.max, np.amin, np.amax, np.any, np.all),
    *(np.argmin, np.argmax, np.argsort, np.cumsum, np.cumprod, np.clip, np.round, np.around),
    *(np.transpose, np.squeeze, np.take, np.repeat),
}


def defer(name: str, /, *args: Any, **kwargs: Any) -> Any:
    """What the library of an argument gives for this function of ours, or NotImplemented."""
    if not any(map(has_own_ufuncs, args)):
        return NotImplemented
    try:
        theirs = attrgetter(name.removeprefix("tensorpy.numpy."))(np)
    except AttributeError:
        return NotImplemented
    if theirs in _METHODS and has_own_ufuncs(args[0]):
        return theirs(*args, **kwargs)
    # Dask refuses operands that it does not know, so beside a tensor the device takes the call.
    is_theirs = any(has_own_functions(type(x)) for x in args) and not holds_tensor(args)
    return theirs(*args, **kwargs) if is_theirs and type(theirs) is type(np.sum) else NotImplemented
