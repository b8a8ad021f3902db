"""Train a small convolutional network on scikit-learn's 8x8 digits, and test it on unseen ones."""

import argparse
import math
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from tqdm import trange

import tensorpy as tp
from tensorpy import nn

BATCH = 64
SHAPES = {"first": (3, 3, 1, 16), "second": (3, 3, 16, 32), "head": (4 * 4 * 32, 10)}

Layers = dict[str, tuple[tp.Tensor, tp.Tensor]]


def load() -> list[tp.Tensor]:
    """Images to train on, a quarter that are held out, and the labels of each."""
    digits = load_digits()
    images = (digits.images[..., None] / 16).astype(np.float32)
    parts = train_test_split(images, digits.target, random_state=0, stratify=digits.target)
    return [tp.tensor(part) for part in parts]


def logits_of(layers: Layers, x: tp.Tensor) -> tp.Tensor:
    for filter, bias in layers["first"], layers["second"]:
        x = nn.relu(nn.conv2d(x, filter, bias=bias, padding="same"))
    weights, bias = layers["head"]
    return nn.max_pool(x, 2).reshape(len(x), -1) @ weights + bias


def loss_of(layers: Layers, images: tp.Tensor, labels: tp.Tensor) -> tp.Tensor:
    return nn.cross_entropy(logits_of(layers, images), labels).mean()


def train(images: tp.Tensor, labels: tp.Tensor, epochs: int) -> tuple[Layers, list[float]]:
    """The network, and its mean loss in each epoch."""
    rng = tp.random.default_rng(0)
    layers = {
        name: (rng.normal(0, math.sqrt(2 / math.prod(shape[:-1])), shape), tp.zeros(shape[-1]))
        for name, shape in SHAPES.items()
    }
    optimiser = tp.optim.Adam(layers)

    @tp.jit
    def step(chosen: tp.Tensor) -> tp.Tensor:
        loss, gradients = tp.value_and_grad(loss_of)(layers, images[chosen], labels[chosen])
        optimiser.step(gradients)
        return loss

    losses = []
    for epoch in (progress := trange(epochs, desc="training", unit="epoch")):
        optimiser.lr = 0.01 * (1 - epoch / epochs)
        batches = rng.permutation(len(images))[: len(images) // BATCH * BATCH].reshape(-1, BATCH)
        # One value is read in each epoch, so the GPU seldom waits for the host.
        losses.append(float(tp.stack([step(chosen) for chosen in batches]).mean()))
        progress.set_postfix(loss=f"{losses[-1]:.3f}")
    return layers, losses


def draw(
    losses: list[float], images: NDArray, guesses: NDArray, labels: NDArray, path: Path
) -> None:
    from matplotlib.figure import Figure

    figure = Figure((11, 2.9), layout="constrained")
    left, right = figure.subfigures(1, 2, width_ratios=[1, 2])
    chart = left.subplots()
    chart.semilogy(range(1, len(losses) + 1), losses)
    chart.set(title="Training loss", xlabel="epoch")
    right.suptitle(f"{(guesses == labels).mean():.1%} of held-out digits are right; errors first")
    order = np.argsort(guesses == labels, kind="stable")
    for panel, i in zip(right.subplots(2, 10).flat, order, strict=False):
        panel.imshow(images[i, ..., 0], cmap="gray_r")
        is_right = guesses[i] == labels[i]
        title = f"{guesses[i]}" if is_right else f"{guesses[i]}, not {labels[i]}"
        panel.set_title(title, color="black" if is_right else "red", size=10)
        panel.set(xticks=[], yticks=[])
    figure.savefig(path, dpi=80)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", nargs="?", type=Path, default=Path("train_digits.png"))
    parser.add_argument("--epochs", type=int, default=10)
    arguments = parser.parse_args()
    images, held_out, labels, answers = load()
    layers, losses = train(images, labels, arguments.epochs)
    guesses = logits_of(layers, held_out).argmax(axis=1)
    print(f"{float((guesses == answers).mean()):.1%} of {len(answers)} held-out digits are right")
    draw(losses, *(x.dataSync() for x in (held_out, guesses, answers)), arguments.picture)
    print(f"wrote {arguments.picture}")


if __name__ == "__main__":
    main()
