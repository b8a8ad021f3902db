"""A producer and a consumer of CUDA arrays, written from DLPack's header with ctypes."""

import ctypes as c

import numpy as np

import tensorpy as tp

TYPE_CODES = {"i": 0, "u": 1, "f": 2, "c": 5, "b": 6}
Deleter = c.CFUNCTYPE(None, c.c_void_p)


class DLTensor(c.Structure):
    _fields_ = (
        ("data", c.c_void_p),
        ("device", c.c_int32 * 2),
        ("ndim", c.c_int32),
        ("code", c.c_uint8),
        ("bits", c.c_uint8),
        ("lanes", c.c_uint16),
        ("shape", c.POINTER(c.c_int64)),
        ("strides", c.POINTER(c.c_int64)),
        ("byte_offset", c.c_uint64),
    )


class Legacy(c.Structure):
    NAME = b"dltensor"
    _fields_ = (("tensor", DLTensor), ("context", c.c_void_p), ("deleter", Deleter))


class Versioned(c.Structure):
    NAME = b"dltensor_versioned"
    _fields_ = (
        ("version", c.c_uint32 * 2),
        ("context", c.c_void_p),
        ("deleter", Deleter),
        ("flags", c.c_uint64),
        ("tensor", DLTensor),
    )


def python_api(name, result, *parameters):
    return c.PYFUNCTYPE(result, *parameters)((name, c.pythonapi))


capsule_new = python_api("PyCapsule_New", c.py_object, c.c_void_p, c.c_char_p, c.c_void_p)
capsule_pointer = python_api("PyCapsule_GetPointer", c.c_void_p, c.py_object, c.c_char_p)
capsule_rename = python_api("PyCapsule_SetName", c.c_int, c.py_object, c.c_char_p)
USED_NAMES = {kind: b"used_" + kind.NAME for kind in (Legacy, Versioned)}


def consume(capsule, kind=Versioned):
    """The structure in a capsule, which the caller must give to `delete`."""
    managed = kind.from_address(capsule_pointer(capsule, kind.NAME))
    capsule_rename(capsule, USED_NAMES[kind])
    return managed


def delete(managed):
    managed.deleter(c.addressof(managed))


def read_memory(address, shape, dtype, ordinal=0):
    """Reads on the legacy default stream, which waits for none of tensorpy's."""
    cuda, context, values = c.CDLL("libcuda.so.1"), c.c_void_p(), np.empty(shape, dtype)
    assert cuda.cuDevicePrimaryCtxRetain(c.byref(context), ordinal) == 0
    assert cuda.cuCtxPushCurrent_v2(context) == 0
    if values.size:
        places = c.c_void_p(values.ctypes.data), c.c_void_p(address)
        assert cuda.cuMemcpyDtoH_v2(*places, c.c_size_t(values.nbytes)) == 0
    cuda.cuCtxPopCurrent_v2(c.byref(context))
    return values


def read_cuda(array):
    interface = array.__cuda_array_interface__
    place = interface["data"][0], interface["shape"], interface["typestr"]
    return read_memory(*place, array.__dlpack_device__()[1])


class Producer:
    """The same view of CUDA memory as `view` is of the C-ordered array `base`."""

    def __init__(self, base, view, *, kind=Versioned, gives_strides=True):
        self.memory, self.kind, self.streams = tp.to_cuda(tp.tensor(base)), kind, []
        self.managed = kind()
        if kind is Versioned:
            self.managed.version[:] = 1, 0
        tensor, size = self.managed.tensor, view.itemsize
        tensor.data = self.memory.__cuda_array_interface__["data"][0]
        tensor.byte_offset = view.ctypes.data - base.ctypes.data if view.size else 0
        tensor.device[:] = self.memory.__dlpack_device__()
        tensor.code, tensor.bits, tensor.lanes = TYPE_CODES[view.dtype.kind], 8 * size, 1
        tensor.ndim, tensor.shape = view.ndim, (c.c_int64 * view.ndim)(*view.shape)
        if gives_strides:
            tensor.strides = (c.c_int64 * view.ndim)(*(stride // size for stride in view.strides))

    def __dlpack_device__(self):
        return tuple(self.managed.tensor.device)

    def __dlpack__(self, *, stream, **options):
        if options and self.kind is Legacy:
            raise TypeError("unexpected keyword argument 'max_version'")
        self.streams.append(stream)
        return capsule_new(c.addressof(self.managed), self.kind.NAME, None)
