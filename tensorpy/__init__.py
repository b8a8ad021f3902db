"""NumPy on any GPU, living in OpenGL textures."""

from . import _indexing, _methods, fft, image, lib, linalg, nn, random
from ._core import (
    Device,
    DeviceError,
    DeviceInfo,
    DeviceLostError,
    MemoryInfo,
    Readback,
    Tensor,
    all,
    any,
    argmax,
    argmin,
    asarray,
    bool,
    broadcast_to,
    complex64,
    complex128,
    concat,
    default_device,
    devices,
    empty_cache,
    float16,
    float32,
    float64,
    full,
    int8,
    int16,
    int32,
    int64,
    matmul,
    max,
    memory,
    min,
    ones,
    permute_dims,
    prod,
    reshape,
    result_type,
    set_default_device,
    sum,
    synchronize,
    tensor,
    uint8,
    uint16,
    uint32,
    uint64,
    zeros,
)
from ._custom import elementwise
from ._flags import flags
from ._functions.aliases import *
from ._functions.arithmetic import *
from ._functions.creation import *
from ._functions.dtypes import *
from ._functions.indexing import *
from ._functions.inspection import *
from ._functions.manipulation import *
from ._functions.op_table import *
from ._functions.padding import *
from ._functions.products import *
from ._functions.scans import *
from ._functions.searching import *
from ._functions.sets import *
from ._functions.sorting import *
from ._functions.statistics import *
from ._interop.gpudata import GPUData
from ._profile import Profile, profile
from ._protocols import *

__all__ = [name for name in dir() if not name.startswith("_")]

_methods.install()
_indexing.install()
