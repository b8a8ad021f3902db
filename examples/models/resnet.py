"""ResNet-18 and ResNet-34, from weights named as timm and torchvision name them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

import tensorpy as tp
from tensorpy import nn

Weights = Mapping[str, NDArray[Any]]

BATCH_NORM_EPSILON = 1e-5


class Convolution:
    """A convolution, with the batch norm after it folded into its filter and bias."""

    def __init__(self, weights: Weights, conv: str, norm: str, stride: int = 1) -> None:
        variance = weights[f"{norm}.running_var"].astype(np.float64)
        scale = weights[f"{norm}.weight"] / np.sqrt(variance + BATCH_NORM_EPSILON)
        bias = weights[f"{norm}.bias"] - weights[f"{norm}.running_mean"] * scale
        # PyTorch's filters are OIHW.
        filter = weights[f"{conv}.weight"].transpose(2, 3, 1, 0) * scale
        self.filter = tp.tensor(filter, dtype=tp.float32)
        self.bias = tp.tensor(bias, dtype=tp.float32)
        self.stride, self.padding = stride, len(filter) // 2

    def __call__(self, x: tp.Tensor) -> tp.Tensor:
        return nn.conv2d(x, self.filter, bias=self.bias, stride=self.stride, padding=self.padding)


class Block:
    def __init__(self, weights: Weights, name: str) -> None:
        shrinks = f"{name}.downsample.0.weight" in weights
        self.first = Convolution(weights, f"{name}.conv1", f"{name}.bn1", 2 if shrinks else 1)
        self.second = Convolution(weights, f"{name}.conv2", f"{name}.bn2")
        self.shortcut = None
        if shrinks:
            self.shortcut = Convolution(weights, f"{name}.downsample.0", f"{name}.downsample.1", 2)

    def __call__(self, x: tp.Tensor) -> tp.Tensor:
        # The bias, the sum and the relu all run in the store of a convolution.
        return nn.relu(
            self.second(nn.relu(self.first(x))) + (self.shortcut(x) if self.shortcut else x)
        )


class ResNet:
    def __init__(self, weights: Weights) -> None:
        self.stem = Convolution(weights, "conv1", "bn1", stride=2)
        names = [f"layer{stage}.{block}" for stage in range(1, 5) for block in range(6)]
        self.blocks = [Block(weights, name) for name in names if f"{name}.conv1.weight" in weights]
        self.head = tp.tensor(weights["fc.weight"].T, dtype=tp.float32)
        self.head_bias = tp.tensor(weights["fc.bias"], dtype=tp.float32)

    def __call__(self, images: tp.Tensor) -> tp.Tensor:
        """The logits of normalised NHWC images."""
        x = nn.max_pool(nn.relu(self.stem(images)), 3, stride=2, padding=1)
        for block in self.blocks:
            x = block(x)
        return x.mean(axis=(1, 2)) @ self.head + self.head_bias
