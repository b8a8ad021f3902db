"""tensorpy's side. A case prepares one sample from the host's arrays, and returns what is timed."""

import asyncio
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

import tensorpy as tp

Array = NDArray[np.float32]
Case = Callable[[Sequence[Array]], Callable[[], Any]]


def _resident(array: Array) -> tp.Tensor:
    """The result of an op, so the host has no copy."""
    return tp.tensor(array) * 1


def _on_resident(work: Callable[..., Any]) -> Case:
    return lambda arrays: partial(work, *map(_resident, arrays))


def _upload_add_read(x: Array, y: Array) -> Array:
    return (tp.tensor(x) + tp.tensor(y)).dataSync()


def ten_ops(xp: Any, x: Any, y: Any) -> Any:
    """TF.js has a packed kernel for each of these."""
    return (xp.exp(-xp.abs(x * y - x)) * y + x) * x - y * y


def _force_ten_ops(x: tp.Tensor, y: tp.Tensor) -> tp.Tensor:
    result = ten_ops(tp, x, y)
    tp.synchronize(result)
    return result


CASES: dict[str, Case] = {
    "upload_add_read": lambda arrays: partial(_upload_add_read, *arrays),
    "read": _on_resident(lambda x: x.dataSync()),
    "awaited_read": _on_resident(lambda x: x.data()),
    "ten_ops": _on_resident(_force_ten_ops),
    "sum_read": _on_resident(lambda x: x.sum().dataSync()),
    "matmul_read": _on_resident(lambda a, b: (a @ b).dataSync()),
    "add_read": _on_resident(lambda x, y: (x + y).dataSync()),
    "add_awaited_read": _on_resident(lambda x, y: (x + y).data()),
    "concat_read": _on_resident(lambda *pieces: tp.concat(pieces).dataSync()),
}

_inputs: list[Array] = []
_latest: Any = None


def start() -> str:
    tp.set_default_device(tp.Device("llvmpipe"))
    with tp.flags(cpu_forward_threshold=0):
        _resident(np.zeros(16, np.float32)).dataSync()
    return tp.default_device().name


def load(arrays: Sequence[Array]) -> None:
    _inputs[:] = arrays


async def _sample(name: str, runs: int) -> float:
    global _latest
    _latest = None
    work = CASES[name](_inputs)
    tp.synchronize()
    began = time.perf_counter()
    for _ in range(runs):
        _latest = work()
        if isinstance(_latest, tp.Readback):
            _latest = await _latest
    return (time.perf_counter() - began) * 1e3 / runs


def sample(name: str, runs: int) -> float:
    with tp.flags(cpu_forward_threshold=0, host_fallback="raise"):
        return asyncio.run(_sample(name, runs))


def result() -> Array:
    return np.asarray(_latest).ravel()
