"""The array libraries under test, behind one small interface."""

import functools
import importlib.util
import os
import platform
from collections.abc import Callable
from dataclasses import dataclass, replace
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

import tensorpy as tp

TENSORPY = "tensorpy"
NUMPY = "NumPy"
PYTORCH = "PyTorch"
CUPY = "CuPy"
JAX = "jax.jit"
PINNED = "PyTorch, pinned"
TFJS = "TF.js"
CUDA_PEERS = (PYTORCH, CUPY)


@dataclass(frozen=True)
class Library:
    name: str
    device: str
    on_gpu: bool
    xp: ModuleType
    upload: Callable[[NDArray[Any]], Any]
    download: Callable[[Any], NDArray[Any]]
    synchronize: Callable[[], object]
    # Takes work, and gives the function of the arrays that is timed.
    prepare: Callable[[Callable[..., Any], ModuleType], Callable[..., Any]] = functools.partial


def _tensorpy() -> Library:
    device = tp.default_device()
    return Library(
        name=TENSORPY,
        device=f"{device.name} ({device.backend}, {device.level})",
        on_gpu=not device.software,
        xp=tp,
        upload=tp.tensor,
        download=tp.Tensor.dataSync,
        synchronize=tp.synchronize,
    )


def _numpy() -> Library:
    return Library(
        name=NUMPY,
        device=f"{platform.machine()} CPU, {os.cpu_count()} cores",
        on_gpu=False,
        xp=np,
        upload=np.array,
        download=np.asarray,
        synchronize=lambda: None,
    )


def _pytorch() -> Library | None:
    if importlib.util.find_spec("torch") is None:
        return None
    import torch

    if not torch.cuda.is_available():
        return None
    torch.backends.cuda.matmul.allow_tf32 = False
    return Library(
        name=PYTORCH,
        device=torch.cuda.get_device_name(),
        on_gpu=True,
        xp=torch,
        upload=lambda array: torch.from_numpy(array).cuda(),
        download=lambda tensor: tensor.cpu().numpy(),
        synchronize=torch.cuda.synchronize,
    )


def _cupy() -> Library | None:
    if importlib.util.find_spec("cupy") is None:
        return None
    os.environ["CUPY_TF32"] = "0"
    import cupy

    if not cupy.is_available():
        return None
    return Library(
        name=CUPY,
        device=cupy.cuda.runtime.getDeviceProperties(0)["name"].decode(),
        on_gpu=True,
        xp=cupy,
        upload=cupy.asarray,
        download=cupy.asnumpy,
        synchronize=cupy.cuda.runtime.deviceSynchronize,
    )


@functools.cache
def installed() -> list[Library]:
    """tensorpy, NumPy, and each CUDA peer that is installed and has a GPU."""
    return [library for library in (_tensorpy(), _pytorch(), _cupy(), _numpy()) if library]


@functools.cache
def compilers() -> list[Library]:
    """jax.jit, if it is installed and has a GPU."""
    if importlib.util.find_spec("jax") is None:
        return []
    # It would otherwise take most of the card from the others.
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    import jax

    if jax.default_backend() != "gpu":
        return []
    latest: list[Any] = []

    def prepare(work: Callable[..., Any], xp: ModuleType) -> Callable[..., Any]:
        compiled = jax.jit(functools.partial(work, xp))

        def run(*arrays: Any) -> Any:
            latest[:] = [compiled(*arrays)]
            return latest[0]

        return run

    def synchronize() -> None:
        if latest:
            latest.pop().block_until_ready()

    kind = jax.devices()[0].device_kind
    return [Library(JAX, kind, True, jax.numpy, jax.device_put, np.asarray, synchronize, prepare)]


def with_pinned_download(like: NDArray[np.float32]) -> list[Library]:
    """PyTorch, if it is there, reading into page-locked memory that it reuses."""
    pytorch = next((library for library in installed() if library.name == PYTORCH), None)
    if pytorch is None:
        return []
    pinned = pytorch.xp.empty(like.shape, pin_memory=True)
    return [replace(pytorch, name=PINNED, download=lambda tensor: pinned.copy_(tensor).numpy())]
