"""Gradients and training steps. Each is waited for, so this is latency."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

import tensorpy as tp
from examples import fit_waves
from tensorpy import nn

from .. import libraries, random_weights
from ..harness import check, on_peers, time_work
from ..libraries import GRAPH, PYTORCH, Library
from ..results import Measurement, Result, Verdict, faster, within
from .registry import MEGA, normal, random, row, scaled

TOLERANCE = 1e-3
MLP_WIDTH, MLP_DEPTH = 256, 4
# A training step changes its own result, so the libraries are compared after this many.
CHECKED_STEPS = 3

Step = Callable[[], Any]


def _with_gradients(peer: Library) -> Library:
    @contextmanager
    def mode() -> Iterator[None]:
        with peer.mode(), peer.xp.inference_mode(False):
            yield

    return replace(peer, mode=mode)


def _time(library: Library, step: Step, expected: Any = None) -> Measurement:
    return time_work(library, lambda xp: step(), [[]], 1, expected, TOLERANCE)


def _on_pytorch(
    names: list[str], forms: Callable[[Library], Iterator[Step]], expected: Any = None
) -> list[Measurement]:
    """The quickest form counts."""

    def time_on(peer: Library) -> Measurement:
        times = (_time(_with_gradients(peer), step, expected) for step in forms(peer))
        return min(times, key=lambda each: each.median)

    return on_peers(names, time_on)


def mlp_inputs() -> tuple[list[Any], Any, Any]:
    shapes = [(MLP_WIDTH, MLP_WIDTH), (MLP_WIDTH,)] * MLP_DEPTH
    parameters = [random.standard_normal(s, np.float32) / math.sqrt(MLP_WIDTH) for s in shapes]
    return parameters, normal(256, MLP_WIDTH), random.integers(0, MLP_WIDTH, 256)


def mlp_step(arrays: list[Any], images: Any, classes: Any) -> Step:
    parameters, x, labels = (
        [tp.tensor(each) for each in arrays],
        tp.tensor(images),
        tp.tensor(classes),
    )
    optimiser = tp.optim.Adam(parameters)

    def loss_of(p: list[tp.Tensor]) -> tp.Tensor:
        y = x
        for weight, bias in zip(p[:-2:2], p[1:-2:2], strict=True):
            y = nn.relu(y @ weight + bias)
        return nn.cross_entropy(y @ p[-2] + p[-1], labels).mean()

    def step() -> tp.Tensor:
        loss, gradients = tp.value_and_grad(loss_of)(parameters)
        optimiser.step(gradients)
        return loss

    return step


@row
def train_mlp() -> Result:
    parameters, x, labels = inputs = mlp_inputs()
    ours = tp.jit(mlp_step(*inputs))
    expected = [ours() for _ in range(CHECKED_STEPS)][-1].dataSync()

    def forms(peer: Library) -> Iterator[Step]:
        from ..torch_training import mlp

        given = [peer.upload(each) for each in parameters], peer.upload(x), peer.upload(labels)
        # A capture must be the first to use its parameters, so another copy is checked.
        checked, timed = (mlp(*given, is_captured=peer.name == GRAPH) for _ in range(2))
        with _with_gradients(peer).mode():
            loss = [checked() for _ in range(CHECKED_STEPS)][-1]
        check(peer.name, peer.download(loss), expected, TOLERANCE)
        yield timed

    times = [_time(libraries.ours(), ours), *_on_pytorch([PYTORCH, GRAPH], forms)]
    work = f"MLP training step under jit, {MLP_DEPTH} layers of {MLP_WIDTH}, batch of 256, Adam"
    return Result(work, times, [faster(2, times, [PYTORCH]), within(1.25, times, [GRAPH])])


def resnet_inputs() -> tuple[dict[str, Any], Any, Any]:
    weights = {k: v for k, v in random_weights.resnet18().items() if "running" not in k}
    batch, side = scaled(32, 2), scaled(224, 64)
    return weights, normal(batch, side, side, 3), random.integers(0, 1000, batch)


def resnet_step(arrays: dict[str, Any], pictures: Any, classes: Any) -> Step:
    """Batch norm takes the statistics of the batch, as in training."""
    images, labels = tp.tensor(pictures), tp.tensor(classes)
    weights = {
        name: tp.tensor(x.transpose(2, 3, 1, 0) if x.ndim == 4 else x.T)
        for name, x in arrays.items()
    }

    def loss_of(w: dict[str, tp.Tensor]) -> tp.Tensor:
        def convolution(x: tp.Tensor, conv: str, norm: str, stride: int = 1) -> tp.Tensor:
            filter = w[f"{conv}.weight"]
            x = nn.conv2d(x, filter, stride=stride, padding=len(filter) // 2)
            return nn.layer_norm(x, w[f"{norm}.weight"], w[f"{norm}.bias"], axis=(0, 1, 2))

        x = nn.max_pool(nn.relu(convolution(images, "conv1", "bn1", 2)), 3, stride=2, padding=1)
        for name in (f"layer{stage}.{block}" for stage in range(1, 5) for block in range(2)):
            stride = 2 if f"{name}.downsample.0.weight" in w else 1
            y = nn.relu(convolution(x, f"{name}.conv1", f"{name}.bn1", stride))
            if stride > 1:
                x = convolution(x, f"{name}.downsample.0", f"{name}.downsample.1", stride)
            x = nn.relu(convolution(y, f"{name}.conv2", f"{name}.bn2") + x)
        logits = x.mean(axis=(1, 2)) @ w["fc.weight"] + w["fc.bias"]
        return nn.cross_entropy(logits, labels).mean()

    def step() -> tp.Tensor:
        gradients = tp.grad(loss_of)(weights)
        tp.synchronize(*gradients.values())
        return gradients["fc.weight"]

    return step


@row
def train_resnet() -> Result:
    weights, images, labels = inputs = resnet_inputs()
    # A new device, whose peak is this row's alone.
    with tp.Device() as device:
        ours, peaks = resnet_step(*inputs), []
        expected = ours().dataSync()
        our_peak = tp.memory().peak_bytes
        times = [_time(libraries.ours(), ours)]
    device.close()

    def forms(peer: Library) -> Iterator[Step]:
        from ..torch_training import resnet18

        torch = peer.xp
        for layout in torch.contiguous_format, torch.channels_last:
            before = torch.cuda.memory_allocated()
            uploaded = {name: peer.upload(array) for name, array in weights.items()}
            step = resnet18(uploaded, peer.upload(images), peer.upload(labels), layout)
            del uploaded
            yield step
            # Only now, since cuDNN takes far more while it chooses its kernels.
            torch.cuda.reset_peak_memory_stats()
            with _with_gradients(peer).mode():
                step()
            peaks.append(torch.cuda.max_memory_allocated() - before)

    times += _on_pytorch([PYTORCH], forms, expected)
    work = f"ResNet-18 forward and backward, batch of {len(images)}, float32, TF32 off"
    return Result(
        work, times, [within(1.5, times, [PYTORCH]), _memory_within(1.25, our_peak, peaks)]
    )


def _memory_within(factor: float, ours: int, peaks: list[int]) -> Verdict:
    """The most bytes in use at once, with the weights and the images, and without either's pool."""
    target, found = f"at most {factor:g}x the memory", f"{ours / MEGA:.0f} MiB"
    if not peaks:
        return Verdict(target, f"{found}; needs {PYTORCH}", None)
    return Verdict(target, f"{found} against {min(peaks) / MEGA:.0f}", ours <= factor * min(peaks))


def waves_inputs() -> tuple[Any, Any, Any]:
    side = scaled(512, 64)
    start = np.pad(fit_waves.bump(side - 2, 0.3, 0.55, 0.03).dataSync(), 1)
    return (
        start,
        random.uniform(0.08, 0.1, (side - 2, side - 2)).astype("f4"),
        np.array(0.005, "f4"),
    )


def waves_step(*arrays: Any) -> Step:
    start, *parameters = map(tp.tensor, arrays)
    gradients = tp.grad(lambda *p: tp.square(fit_waves.simulate(start, *p)).sum(), (0, 1))
    return lambda: gradients(*parameters)


@row
def train_waves() -> Result:
    inputs = waves_inputs()
    ours = tp.jit(waves_step(*inputs))

    def forms(peer: Library) -> Iterator[Step]:
        from ..torch_training import waves

        for convolves in False, True:
            yield waves(*map(peer.upload, inputs), convolves=convolves)

    times = [_time(libraries.ours(), ours), *_on_pytorch([PYTORCH], forms, ours()[0].dataSync())]
    side = len(inputs[0])
    work = f"gradient of {fit_waves.STEPS} steps of a wave simulation under jit, {side}x{side}"
    return Result(work, times, [faster(2, times, [PYTORCH])])
