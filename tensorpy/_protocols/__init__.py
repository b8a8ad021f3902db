"""The protocols by which other libraries use a tensor."""

from typing import Any

from .ufuncs import array_ufunc

TENSOR_MEMBERS: dict[str, Any] = {"__array_ufunc__": array_ufunc}

__all__: list[str] = []
