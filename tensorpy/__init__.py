"""NumPy on any GPU, living in OpenGL textures."""

import sys as _sys

from . import (
    _exiting,
    _methods,
    _snapshots,
    fft as fft,
    image as image,
    lib as lib,
    linalg as linalg,
    nn as nn,
    random as random,
)
from ._core import (
    Device as Device,
    DeviceError as DeviceError,
    DeviceInfo as DeviceInfo,
    DeviceLostError as DeviceLostError,
    MemoryInfo as MemoryInfo,
    Readback as Readback,
    Tensor as Tensor,
    all as all,
    any as any,
    argmax as argmax,
    argmin as argmin,
    asarray as asarray,
    bool as bool,
    broadcast_to as broadcast_to,
    complex64 as complex64,
    complex128 as complex128,
    concat as concat,
    default_device as default_device,
    devices as devices,
    empty_cache as empty_cache,
    float16 as float16,
    float32 as float32,
    float64 as float64,
    full as full,
    int8 as int8,
    int16 as int16,
    int32 as int32,
    int64 as int64,
    matmul as matmul,
    max as max,
    memory as memory,
    min as min,
    ones as ones,
    permute_dims as permute_dims,
    prod as prod,
    reshape as reshape,
    result_type as result_type,
    set_default_device as set_default_device,
    sum as sum,
    synchronize as synchronize,
    tensor as tensor,
    uint8 as uint8,
    uint16 as uint16,
    uint32 as uint32,
    uint64 as uint64,
    zeros as zeros,
)
from ._custom import elementwise as elementwise
from ._flags import flags as flags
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
from ._functions.quantiles import *
from ._functions.scans import *
from ._functions.searching import *
from ._functions.sets import *
from ._functions.sorting import *
from ._functions.statistics import *
from ._interop.gpudata import GPUData as GPUData
from ._profile import Profile as Profile, profile as profile
from ._protocols import *

# Hidden from type checkers, which cannot follow it. They take `*` and `name as name` for exports.
globals()["__all__"] = [name for name in dir() if not name.startswith("_")]

_methods.install()
_snapshots.install(_sys.modules[__name__])
_exiting.install()
