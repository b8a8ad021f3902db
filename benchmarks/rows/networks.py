"""The models of examples/ with random weights, and softmax."""

import time
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np

import tensorpy as tp
from examples.models.bert import Bert
from examples.models.resnet import ResNet

from .. import libraries, random_weights
from ..harness import check, measure, time_everywhere
from ..libraries import PYTORCH, TENSORPY, Library
from ..results import Measurement, Result, within
from .registry import random, row, scaled

# Uploads a model and its inputs to a library, and gives a function that makes one pass.
Setup = Callable[[Library], Callable[[], Any]]


def _time_passes(library: Library, one_pass: Callable[[], Any]) -> Measurement:
    """Each pass is waited for, so this is latency."""

    def sample_seconds() -> float:
        start = time.perf_counter()
        result = one_pass()
        library.synchronize()
        del result  # only now, since a lazy result is computed only if it is held
        return time.perf_counter() - start

    return measure(library, sample_seconds)


def _compare(work: str, factor: float, ours: Setup, theirs: Setup) -> Result:
    setups = {TENSORPY: ours, PYTORCH: theirs}
    present = [library for library in libraries.installed() if library.name in setups]
    passes = {library: setups[library.name](library) for library in present}
    actual, *expected = (library.download(one_pass()) for library, one_pass in passes.items())
    if not expected:
        with tp.Device(backend="cpu"):
            expected = [ours(present[0])().dataSync()]
    check(TENSORPY, actual, expected[0], tolerance=1e-4)
    times = [_time_passes(library, one_pass) for library, one_pass in passes.items()]
    return Result(f"{work}, float32, TF32 off", times, [within(factor, times, [PYTORCH])])


def _resnet(batch: int, factor: float) -> Result:
    weights = random_weights.resnet18()
    images = random.standard_normal((batch, 224, 224, 3), np.float32)

    def ours(library: Library) -> Callable[[], Any]:
        model, x = ResNet(weights), library.upload(images)
        return lambda: model(x)

    def theirs(library: Library) -> Callable[[], Any]:
        from ..torch_models import resnet18

        uploaded = {name: library.upload(array) for name, array in weights.items()}
        # Channels first is PyTorch's default, and without tensor cores the faster layout.
        x = library.upload(images.transpose(0, 3, 1, 2).copy())
        return lambda: resnet18(uploaded, x)

    return _compare(f"ResNet-18, batch of {batch}", factor, ours, theirs)


def _minilm(texts: int, factor: float) -> Result:
    weights = random_weights.minilm()
    depth, heads = random_weights.MINILM_DEPTH, random_weights.MINILM_HEADS
    ids = random.integers(0, random_weights.MINILM_WORDS, (texts, 128))
    mask = np.arange(128) < random.integers(100, 129, (texts, 1))

    def ours(library: Library) -> Callable[[], Any]:
        model, inputs = Bert(weights, heads), (library.upload(ids), library.upload(mask))
        return lambda: model(*inputs)

    def theirs(library: Library) -> Callable[[], Any]:
        from ..torch_models import bert

        uploaded = {name: library.upload(array) for name, array in weights.items()}
        inputs = library.upload(ids), library.upload(mask)
        return lambda: bert(uploaded, *inputs, depth, heads)

    return _compare(f"MiniLM-L6, {texts} x 128 tokens", factor, ours, theirs)


@row
def resnet_one() -> Result:
    return _resnet(1, 1)


@row
def resnet_batch() -> Result:
    return _resnet(scaled(32, 2), 1.3)


@row
def minilm_one() -> Result:
    return _minilm(1, 1)


@row
def minilm_batch() -> Result:
    return _minilm(scaled(64, 2), 1.3)


def _softmax(xp: ModuleType, x: Any) -> Any:
    if xp is tp:
        return tp.nn.softmax(x)
    if hasattr(xp, "softmax"):
        return xp.softmax(x, -1)
    powers = xp.exp(x - x.max(axis=-1, keepdims=True))
    return powers / powers.sum(axis=-1, keepdims=True)


@row
def softmax() -> Result:
    x = random.standard_normal((scaled(16384, 1024), 4096), np.float32)
    times = time_everywhere(_softmax, x)
    return Result(f"softmax, {len(x)}x4096 float32", times, [within(1.15, times)])
