"""Dask's creation backend "tensorpy", and the chunk functions that NumPy's protocols miss."""

import math
from collections.abc import Callable
from typing import Any

import dask.array as da
import numpy as np
from dask.array import dispatch
from dask.array.backends import ArrayBackendEntrypoint, array_creation_dispatch
from dask.array.core import normalize_chunks

from .. import _core, random
from .._core import Tensor
from .._functions import creation
from .._functions.arguments import values_of


class Seeds(np.random.PCG64):
    """Dask spawns one for each chunk, and gives it to `random.default_rng` of its own package."""


class RandomState(random.Generator, random.RandomState):
    """A generator with the older names too, by which `dask.array.random`'s functions call it."""


def _filled(name: str) -> Callable[..., Any]:
    def create(*args: Any, dtype: Any = None, meta: Any = None, **options: Any) -> Any:
        if meta is None:
            meta = _core.zeros((), dtype)
            dtype = meta.dtype
        in_numpy = getattr(array_creation_dispatch.dispatch("numpy"), name)
        return in_numpy(*args, dtype=meta.dtype if dtype is None else dtype, meta=meta, **options)

    create.__name__ = name
    return create


def _arange_chunk(start: Any, step: Any, block_info: Any = None) -> Tensor:
    ((first, end),) = block_info[None]["array-location"]
    # Short of the next value, so that rounding cannot change the count.
    margin = 0 if isinstance(start + step, int | np.integer) else step / 2
    bounds = start + first * step, start + end * step - margin
    return creation.arange(*bounds, step, dtype=block_info[None]["dtype"])


class Backend(ArrayBackendEntrypoint):
    ones, zeros = staticmethod(_filled("ones")), staticmethod(_filled("zeros"))
    empty, full = staticmethod(_filled("empty")), staticmethod(_filled("full"))
    RandomState, default_bit_generator = RandomState, Seeds

    @staticmethod
    def arange(
        start: Any = 0,
        stop: Any = None,
        step: Any = 1,
        *,
        chunks: Any = "auto",
        like: Any = None,
        dtype: Any = None,
    ) -> Any:
        # Dask's own would give its chunks the same keys as those of NumPy.
        if stop is None:
            start, stop = 0, start
        meta = creation.arange(start * 0, stop * 0, step, dtype=dtype)
        length = max(0, math.ceil((stop - start) / step))
        chunks = normalize_chunks(chunks, (length,), dtype=meta.dtype)
        return da.map_blocks(_arange_chunk, start, step, chunks=chunks, dtype=meta.dtype, meta=meta)

    @classmethod
    def to_backend_dispatch(cls) -> Callable[..., Tensor]:
        return _core.asarray

    @staticmethod
    def to_backend(data: Any, **options: Any) -> Any:
        return data if isinstance(data._meta, Tensor) else data.map_blocks(_core.asarray, **options)


def _percentiles(chunk: Tensor, q: Any, method: Any = "linear") -> tuple[Any, int]:
    """Dask merges these few numbers on the host."""
    found = values_of("percentile", np.percentile(chunk, q, method=method)) if len(chunk) else None
    return found, len(chunk)


def register() -> None:
    da.register_chunk_type(Tensor)
    array_creation_dispatch.register_backend("tensorpy", Backend())
    dispatch.percentile_lookup.register(Tensor, _percentiles)
    dispatch.to_numpy_dispatch.register(Tensor, Tensor.numpy)
