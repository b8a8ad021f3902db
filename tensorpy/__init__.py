"""NumPy on any GPU, living in OpenGL textures."""

from . import _methods
from ._composed import arange, astype, clip, mean, stack
from ._core import (Device, DeviceError, DeviceInfo, MemoryInfo, Readback, Tensor, abs, add, all, any, argmax, argmin, asarray, bitwise_and, bitwise_invert, bitwise_left_shift, bitwise_or, bitwise_right_shift, bitwise_xor, bool, broadcast_to, ceil, complex128, complex64, concat, conj, cos, default_device, devices, divide, empty_cache, equal, exp, float16, float32, float64, floor, floor_divide, full, greater, greater_equal, imag, int16, int32, int64, int8, isfinite, isinf, isnan, less, less_equal, log, logical_and, logical_not, logical_or, logical_xor, matmul, max, maximum, memory, min, minimum, multiply, negative, not_equal, ones, permute_dims, positive, pow, prod, real, remainder, reshape, result_type, round, set_default_device, sign, sin, sqrt, square, subtract, sum, synchronize, tanh, tensor, trunc, uint16, uint32, uint64, uint8, where, zeros)
from ._flags import flags
from ._profile import Profile, profile

__all__ = ["Device", "DeviceError", "DeviceInfo", "MemoryInfo", "Profile", "Readback", "Tensor", "abs", "add", "all", "any", "arange", "argmax", "argmin", "asarray", "astype", "bitwise_and", "bitwise_invert", "bitwise_left_shift", "bitwise_or", "bitwise_right_shift", "bitwise_xor", "bool", "broadcast_to", "ceil", "clip", "complex128", "complex64", "concat", "conj", "cos", "default_device", "devices", "divide", "empty_cache", "equal", "exp", "flags", "float16", "float32", "float64", "floor", "floor_divide", "full", "greater", "greater_equal", "imag", "int16", "int32", "int64", "int8", "isfinite", "isinf", "isnan", "less", "less_equal", "log", "logical_and", "logical_not", "logical_or", "logical_xor", "matmul", "max", "maximum", "mean", "memory", "min", "minimum", "multiply", "negative", "not_equal", "ones", "permute_dims", "positive", "pow", "prod", "profile", "real", "remainder", "reshape", "result_type", "round", "set_default_device", "sign", "sin", "sqrt", "square", "stack", "subtract", "sum", "synchronize", "tanh", "tensor", "trunc", "uint16", "uint32", "uint64", "uint8", "where", "zeros"]

_methods.install()
