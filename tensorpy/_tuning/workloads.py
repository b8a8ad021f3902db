"""A workload for each family of kernels, at a size that suits the device."""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _core, nn
from .._core import Device, Tensor
from .._flags import flags

# A workload grows until a run takes about this long, which hides the cost of a launch.
_RUN_SECONDS = 0.01
# Runs that are shorter even at their largest size are queued together, within these bounds.
_MAX_BATCH = 64
_MAX_BATCH_BYTES = 2**29
# 128 MiB of float32 is more than the cache of a large GPU.
_MOST_ELEMENTS = 2**25
# Below this, reductions take their plainest forms whatever the tuning.
_FEWEST_ELEMENTS = 2**19

Shapes = Sequence[tuple[int, ...]]


class WrongValuesError(Exception):
    """A workload's result is not NumPy's."""


class Workload(NamedTuple):
    """`size` is proportional to the work. Inputs are small whole numbers, so sums are exact."""

    compute: Callable[..., Any]  # of tensors or of arrays
    shapes: Callable[[int], Shapes]  # of the inputs, for a size
    min_size: int = _FEWEST_ELEMENTS
    max_size: int = _MOST_ELEMENTS
    tolerance: float = 0  # as a fraction of the largest value


def _rows_of(length: int) -> Callable[[int], Shapes]:
    return lambda size: [(4 * math.ceil(size / length / 4), length)]


def _vector(size: int) -> Shapes:
    return [(size,)]


def _factors(size: int) -> Shapes:
    side = 2 ** int(math.log2(size) / 3)
    # A product with no side over 1,024 has one tile whatever the tuning.
    return [(max(size // side**2, 1152), side), (side, side)]


def _images(size: int) -> Shapes:
    return [(size // (32 * 32 * 64) or 1, min(size // (32 * 64), 32), 32, 64), (3, 3, 64, 64)]


def _convolve(images: Any, filter: Any) -> Any:
    if isinstance(images, Tensor):
        return nn.conv2d(images, filter)
    windows = np.lib.stride_tricks.sliding_window_view(images, (3, 3), (1, 2))
    return np.tensordot(windows, filter, ((4, 5, 3), (0, 1, 2)))


def _softmax(x: Any) -> Any:
    if isinstance(x, Tensor):
        return nn.softmax(x)
    powers = np.exp(x - x.max(axis=-1, keepdims=True))
    return powers / powers.sum(axis=-1, keepdims=True)


WORKLOADS = {
    "elementwise": Workload(lambda x: (x[1:] - x[:-1]) * 3 + 1, _rows_of(2500)),
    "transpose": Workload(lambda x: x.T.copy(), _rows_of(2500)),
    "row sums": Workload(lambda x: x.sum(axis=1), _rows_of(2500)),
    "column sums": Workload(lambda x: x.sum(axis=0), _rows_of(2500)),
    # The number of its passes matters less as it grows.
    "sum": Workload(lambda x: x.sum(), _vector, max_size=2**22),
    "cumsum": Workload(np.cumsum, _vector, 2**17),
    "sort": Workload(np.sort, _vector, 2**14, 2**23),
    "softmax": Workload(_softmax, _rows_of(1000), 2**16, 2**24, tolerance=1e-5),
    "fft": Workload(np.fft.fft, _rows_of(4096), 2**14, 2**23, tolerance=1e-5),
    "matmul": Workload(lambda a, b: a @ b, _factors, 2**22, 2**36),
    "convolution": Workload(_convolve, _images, 2**14, 2**23),
}


def only_on_device() -> AbstractContextManager[Any]:
    """Workloads run in this block, so that no flag in the environment sends them to NumPy."""
    return flags(cpu_forward_threshold=0, host_fallback="raise", default_float="float32")


class Sized:
    """A workload's inputs at one size, and NumPy's result."""

    def __init__(self, name: str, size: int) -> None:
        self.name, self.workload = name, WORKLOADS[name]
        self.shapes = self.workload.shapes(size)
        generator = np.random.default_rng(0)
        self._values = [generator.integers(-4, 5, shape, np.int8) for shape in self.shapes]
        self._expected: NDArray[Any] | None = None
        self.batch = 1

    def arrays(self) -> list[NDArray[np.float32]]:
        return [values.astype(np.float32) for values in self._values]

    def upload(self, device: Device) -> list[Tensor]:
        # Bytes are a quarter as much to send.
        tensors = [_core.tensor(values, device=device).astype("float32") for values in self._values]
        _core.synchronize(*tensors)
        return tensors

    def seconds(self, tensors: Sequence[Tensor]) -> float:
        """Of one run, from a batch."""
        start = time.perf_counter()
        _core.synchronize(*[self.workload.compute(*tensors) for _ in range(self.batch)])
        return (time.perf_counter() - start) / self.batch

    def check(self, tensors: Sequence[Tensor]) -> None:
        if self._expected is None:
            self._expected = np.asarray(self.workload.compute(*self.arrays()))
        # Recycled memory may hold the right answer from an earlier run, and hide a missing store.
        other = 1 - tensors[0]
        _core.synchronize(other)
        _core.synchronize(self.workload.compute(other, *tensors[1:]))
        actual, expected = self.workload.compute(*tensors).dataSync(), self._expected
        if self.workload.tolerance and actual.shape == expected.shape:
            error = np.abs(actual - expected).max()
            is_right = error <= self.workload.tolerance * np.abs(expected).max()
        else:
            is_right = np.array_equal(actual, expected)
        if not is_right:
            raise WrongValuesError(f"{self.name} differed from NumPy")


def size_for(name: str, device: Device) -> Sized:
    """The workload at the size that suits this device."""
    workload = WORKLOADS[name]
    largest = workload.max_size
    # A result may be complex, and a packed copy is padded.
    while 4 * 4 * max(map(math.prod, workload.shapes(largest))) > device.max_bytes:
        largest //= 2
    size = workload.min_size
    while True:
        sized = Sized(name, size)
        tensors = sized.upload(device)
        # The first run compiles.
        seconds = min(sized.seconds(tensors) for _ in range(3))
        factor = min(int(_RUN_SECONDS / seconds), largest // size)
        if factor < 2:
            break
        size <<= factor.bit_length() - 1
    affordable = _MAX_BATCH_BYTES // workload.compute(*tensors).nbytes
    sized.batch = max(1, min(int(_RUN_SECONDS / seconds), affordable, _MAX_BATCH))
    return sized
