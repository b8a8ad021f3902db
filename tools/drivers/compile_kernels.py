"""Runs each family of kernels on a driver that executes nothing. compilers.py starts it.

Its own lines are JSON objects. They go to stderr, each after the compiler's statistics for the
shaders that it is about.
"""

import ctypes
import json
import math
import re
import statistics
import sys
import time
from collections.abc import Callable

import numpy as np

import tensorpy as tp
from tensorpy._functions.searching import true_positions

MIB = 2**20
# The first size of a class wastes the most. These have powers of two, every class from 1 to 4 MiB,
# and some of those with several layers.
TENSOR_BYTES = [
    *(power + step for power in (2 * MIB, 16 * MIB) for step in (-4, 0)),
    MIB,
    *(step * power // 32 + 16 for power in (MIB, 2 * MIB) for step in range(32, 64)),
    *(step * MIB // 2 + 16 for step in (32, 38, 39, 62, 63, 128)),
]
# The median of so many tries leaves out the driver's own pools, which grow now and then. Each try
# makes two tensors, since Adreno's driver puts two buffers of 2 MiB in one allocation.
REPEATS = 3

Shape = tuple[int, ...]
SQUARE, IMAGES = (1024, 1024), (1, 56, 56, 64)
# The first word of a name is its family.
CASES: dict[str, tuple[Callable[..., tp.Tensor], list[Shape]]] = {
    "map arithmetic": (lambda x, y: x * y + 1, [SQUARE, (1024,)]),
    "map functions": (lambda x: tp.tanh(x) + tp.exp(x), [SQUARE]),
    "map functions in a loop": (lambda x: tp.sin(x) * tp.cos(x) + tp.exp(x), [(256, 256)]),
    "map transposed": (lambda x: x.T + 1, [SQUARE]),
    "map to bytes": (lambda x: (x[1:, 1:] * 255).astype("uint8"), [SQUARE]),
    "map windows": (lambda x: tp.nn.max_pool(x, 3, stride=1, padding=1), [(4, 56, 56, 64)]),
    "reduce all": (lambda x: x.sum(), [SQUARE]),
    "reduce short rows": (lambda x: x.max(axis=1), [(2**16, 16)]),
    "reduce columns": (lambda x: x.sum(axis=0), [SQUARE]),
    "reduce functions": (lambda x, y: tp.exp(x - y).sum(axis=1), [SQUARE, (1024, 1)]),
    "reduce columns of functions": (lambda x, y: tp.exp(x - y).sum(axis=0), [SQUARE, (1024,)]),
    "reduce to indices": (lambda x: x.argmax(axis=1), [SQUARE]),
    "reduce columns to indices": (lambda x: x.argmax(axis=0), [SQUARE]),
    "reduce pairs to indices": (
        lambda a, b: ((a[:, None] - b) ** 2).sum(-1).argmin(1),
        [(1024, 3), (1024, 3)],
    ),
    "reduce pairs of functions": (
        lambda p: ((d := p - p[:, None]) / ((d * d).sum(-1, keepdims=True) + 1) ** 1.5).sum(1),
        [(1024, 3)],
    ),
    "matmul large": (lambda x: x @ x, [(2048, 2048)]),
    "matmul small": (lambda x: x @ x, [(256, 256)]),
    "matmul in teams": (lambda x, y: x @ y, [(32, 2048), (2048, 32)]),
    "matmul transposed": (lambda x: x.T @ x.T, [SQUARE]),
    "matmul by transposed": (lambda x: x @ x.T, [SQUARE]),
    "matmul unaligned": (lambda x, y: x @ y, [(301, 1501), (1501, 301)]),
    "matmul layer": (lambda x, b: tp.maximum(x @ x + b, 0), [SQUARE, (1024,)]),
    "matmul long epilogue": (lambda x, b: tp.nn.gelu(x @ x + b) + x, [SQUARE, (1024,)]),
    "matmul vector": (lambda x, v: x @ v, [SQUARE, (1024,)]),
    "matmul complex": (lambda x: x.astype("complex64") @ x, [(2048, 2048)]),
    "matmul integers": (lambda x: x.astype("int32") @ x.astype("int32"), [(256, 256)]),
    "convolution 3x3": (tp.nn.conv2d, [IMAGES, (3, 3, 64, 64)]),
    "convolution layer": (
        lambda x, w, b: tp.maximum(tp.nn.conv2d(x, w) + b, 0),
        [(1, 224, 224, 3), (7, 7, 3, 64), (64,)],
    ),
    "convolution depthwise": (lambda x, w: tp.nn.conv2d(x, w, groups=64), [IMAGES, (3, 3, 1, 64)]),
    "scan rows": (lambda x: tp.cumsum(x), [(2**20,)]),
    "scan columns": (lambda x: tp.cumsum(x, axis=0), [SQUARE]),
    "sort values": (tp.sort, [(2**20,)]),
    "sort indices": (tp.argsort, [(2**20,)]),
    "sort short rows": (tp.sort, [(4096, 256)]),
    "sort by selection": (lambda x: tp.top_k(x, 50).values, [(8, 2**17)]),
    "fourier square": (tp.fft.fft2, [SQUARE]),
    "fourier mixed radix": (tp.fft.rfft, [(256, 1000)]),
    "fourier large primes": (tp.fft.fft, [(256, 17 * 19 * 2)]),
    "fourier small": (tp.fft.fft, [(1024,)]),
    "normalise softmax": (tp.nn.softmax, [SQUARE]),
    "normalise long rows": (tp.nn.softmax, [(256, 2048)]),
    "normalise very long rows": (tp.nn.softmax, [(256, 16384)]),
    "normalise few rows": (tp.nn.softmax, [(64, 256)]),
    "attend": (lambda x, m: tp.nn.attention(x, x, x, mask=m > 0), [(8, 128, 64), (128, 128)]),
    "factorise small": (tp.linalg.det, [(1024, 3, 3)]),
    "factorise panels": (tp.linalg.det, [(512, 512)]),
    "factorise cholesky": (lambda x: tp._core.factorise("cholesky", x), [(1024, 3, 3)]),
    "factorise qr": (lambda x: tp.linalg.qr(x).Q, [(1024, 3, 3)]),
    "factorise eigh": (tp.linalg.eigvalsh, [(1024, 2, 2)]),
    "factorise svd": (lambda x: tp._core.factorise("svd", x), [(1024, 3, 3)]),
    "image sum": (lambda x: tp.ndimage.gaussian_filter(x, 2), [SQUARE]),
    "image median": (lambda x: tp.ndimage.median_filter(x, 3), [(64, 64, 64)]),
    "image morphology": (lambda x: tp.ndimage.binary_erosion(x > 0), [SQUARE]),
    "image distances": (lambda x: tp.ndimage.distance_transform_cdt(x), [SQUARE]),
    "image regions": (lambda x: tp._core.regions(x > 0, np.array([[-1, 0], [0, -1]]), 9), [SQUARE]),
    "image spline": (lambda x, p: tp.ndimage.map_coordinates(x, p), [SQUARE, (2, 256, 256)]),
    "image resize": (lambda x: tp.image.resize(x, 500), [SQUARE]),
    "search sorted": (tp.searchsorted, [(2**16,), (2**16,)]),
    "search few flags": (lambda x: true_positions(x > 0, 1000), [SQUARE]),
    "search many flags": (lambda x: true_positions(x > 0, 2**19), [SQUARE]),
    "concat rows": (lambda x, y: tp.concat([x, y], axis=1), [SQUARE, (1024, 3)]),
}


def scatter(target: tp.Tensor, values: tp.Tensor) -> tp.Tensor:
    target[tp.arange(values.size, dtype="int32") // 2] = values
    return target


CASES["scatter many"] = (scatter, [(2**20,), (2**20,)])
CASES["scatter counts"] = (lambda x: tp.bincount(x.astype("uint8"), None, 256), [(2**20,)])
CASES["scatter sums"] = (lambda x: tp.bincount(x.astype("uint16"), x, 2**16), [(2**20,)])
CASES["scatter few sums"] = (lambda x: tp.bincount(x.astype("uint8"), x, 256), [(2**20,)])


def report(**facts: object) -> None:
    print(json.dumps(facts), file=sys.stderr, flush=True)


def computed(shape: Shape) -> tp.Tensor:
    tensor = tp.arange(math.prod(shape), dtype="int32").astype("float32")
    tp.synchronize(tensor)
    return tensor.reshape(shape)


def main(pattern: str) -> None:
    process = ctypes.CDLL(None)
    process.install()
    allocated = ctypes.c_long.in_dll(process, "allocated_bytes")
    device = tp.default_device()
    report(renderer=device.name, level=device.level, software=device.software)

    # Everything is kept, since a driver would use a freed buffer again without asking for it.
    kept = []
    for size in TENSOR_BYTES:
        taken = []
        for _ in range(REPEATS):
            before = allocated.value
            kept += [computed((size // 4,)) for _ in range(2)]
            taken.append(allocated.value - before)
        report(tensor_bytes=size, ratio=statistics.median(taken) / (2 * size))

    for name, (function, shapes) in CASES.items():
        if not re.search(pattern, name):
            continue
        operands = [computed(shape) for shape in shapes]
        report(preparing=name)
        started = time.process_time()
        tp.synchronize(function(*operands))
        report(case=name, seconds=time.process_time() - started)

    # Short rows are sorted in shared memory, which some drivers allocate for every group.
    if re.search(pattern, "sort memory"):
        values = computed((2**23, 2))
        before = allocated.value
        tp.synchronize(tp.sort(values))
        report(sort_ratio=(allocated.value - before) / values.nbytes)


if __name__ == "__main__":
    main(sys.argv[1])
