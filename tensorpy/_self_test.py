"""A few seconds of work whose right answers are known, chosen for the faults that drivers have."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._core import Device, Tensor
from ._flags import flags
from ._interop.gpudata import GPUData
from .nn import softmax


class _Check(NamedTuple):
    name: str
    compute: Callable[..., Any]  # takes tensors, or arrays for the right answer
    operands: list[NDArray[Any]]
    ulps: int = 0


def _softmax(x: Any) -> Any:
    return softmax(x) if isinstance(x, Tensor) else np.exp(x) / np.exp(x).sum(-1, keepdims=True)


def _through_a_texture(x: Any) -> Any:
    if not isinstance(x, Tensor):
        return x
    exported: GPUData = x.dataToGPU(layout="image")
    return _core.tensor(exported, x.shape, x.dtype, device=x.device)


def _checks(has_doubles: bool) -> Iterator[_Check]:
    rng = np.random.default_rng(0)
    a, b = rng.integers(-4, 5, (2, 132, 132)).astype(np.float32)
    x, y = rng.uniform(-8, 8, (2, 25, 32))
    floats = [x.astype(np.float32), y.astype(np.float32)]
    words = rng.integers(-(2**31), 2**31, 800).astype(np.int32)
    yield _Check("round trip", lambda a: a, [a])
    yield _Check("integers", lambda a: a.astype("int64") * 3_000_000_019 >> 3, [a])
    yield _Check("sum", lambda a: a.sum(axis=0), [a])
    yield _Check("matmul", lambda a, b: a @ b, [a, b])
    yield _Check("rounding", lambda x, y: (x * y[::-1] + 1e3) - 1e3, floats)
    yield _Check("division", lambda x, y: x / y, floats)
    yield _Check("casts", lambda words: words.astype("float32"), [words])
    yield _Check("sin", np.sin, [(100 * x).astype(np.float32)], 4)
    # A compiler may treat a function differently inside a reduction's loop.
    yield _Check("exp in a sum", lambda x: np.exp(x).sum(), floats[:1], 8)
    yield _Check("sin in a sum", lambda x: abs(np.sin(x) * np.tanh(x)).sum(), floats[:1], 8)
    yield _Check("softmax", _softmax, floats[:1], 32)
    yield _Check("float16 texture", _through_a_texture, [x.astype(np.float16)])
    if has_doubles:
        dividends, divisors = np.r_[13, 49, 1e308, 1, x.flat], np.r_[13, 49, 1e308, np.nan, y.flat]
        yield _Check("float64 division", lambda x, y: x / y, [dividends, divisors])
        yield _Check("float64 products", lambda x, y: x * y + x, [x, y])
        yield _Check("float64 sqrt", lambda x: np.sqrt(abs(x)), [x], 1)
        yield _Check("float64 exp", np.exp, [x], 4)


def _is_right(check: _Check, device: Device) -> bool:
    ours = check.compute(*(_core.tensor(x, device=device) for x in check.operands)).dataSync()
    right = check.compute(*check.operands)
    if ours.dtype != right.dtype or check.ulps == 0:
        return ours.dtype == right.dtype and np.array_equal(ours, right, equal_nan=True)
    right = check.compute(*(x.astype(np.float64) for x in check.operands))
    return bool(np.all(abs(ours - right) <= check.ulps * np.spacing(abs(right.astype(ours.dtype)))))


def wrong_results(device: Device) -> list[str]:
    """The names of the checks whose results are not NumPy's."""
    fallback: Any = "allow" if _core.arithmetic(device)["misrounds_floats"] else "raise"
    with flags(cpu_forward_threshold=0, host_fallback=fallback, default_float="float32"):
        checks = _checks(_core.has_doubles(device))
        return [check.name for check in checks if not _is_right(check, device)]
