"""The stored form of a tensor. Pickles name `tensorpy._pickling.load`, so it must never move."""

import math
import pickle
import zlib
from typing import Any

import numpy as np

from . import _core
from ._core import Tensor

VERSION = 1


def _checksum(dtype: str, shape: tuple[int, ...], payload: Any) -> int:
    header = ",".join([dtype, *map(str, shape)])
    return zlib.crc32(payload, zlib.crc32(header.encode()))


def reduce_ex(self: Tensor, protocol: int, /) -> tuple[Any, ...]:
    values = self.dataSync().astype(self.dtype.newbyteorder("<"), copy=False)
    raw = values.reshape(-1).view(np.uint8).data
    payload = pickle.PickleBuffer(raw) if protocol >= 5 else raw.tobytes()
    dtype = self.dtype.name
    return load, (VERSION, dtype, self.shape, payload, _checksum(dtype, self.shape, raw))


def _values_of_version_1(dtype: str, shape: tuple[int, ...], payload: Any, checksum: int) -> Any:
    raw = np.frombuffer(payload, np.uint8)
    stored = np.dtype(dtype).newbyteorder("<")
    needed = math.prod(map(int, shape)) * stored.itemsize
    if raw.size != needed:
        raise ValueError(f"{dtype} of shape {shape} takes {needed} bytes, and it has {raw.size}")
    if _checksum(dtype, shape, raw) != checksum:
        raise ValueError("its checksum is wrong")
    return raw.view(stored).reshape(shape)


def load(version: int, /, *fields: Any) -> Tensor:
    """Makes a tensor on the default device from what any release has stored."""
    if isinstance(version, int) and version > VERSION:
        raise pickle.UnpicklingError(
            f"this tensor is stored in format {version}, and this tensorpy reads formats up to "
            f"{VERSION}; upgrade tensorpy"
        )
    try:
        if version != 1:
            raise ValueError(f"there is no format {version!r}")
        values = _values_of_version_1(*fields)
    except (TypeError, ValueError) as error:
        raise pickle.UnpicklingError(f"a stored tensor is damaged: {error}") from None
    return _core.tensor(values)
