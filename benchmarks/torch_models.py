"""The models of examples/ in eager PyTorch.

They run the ops that torchvision's and transformers' modules run, without those modules' overhead.
"""

from collections.abc import Mapping

import torch
from torch import Tensor
from torch.nn import functional

torch.backends.cudnn.benchmark = True
torch.backends.cudnn.allow_tf32 = False


@torch.inference_mode()
def resnet18(weights: Mapping[str, Tensor], images: Tensor) -> Tensor:
    """The logits of NCHW images."""

    def convolve(x: Tensor, conv: str, norm: str, stride: int = 1) -> Tensor:
        filter = weights[f"{conv}.weight"]
        x = functional.conv2d(x, filter, stride=stride, padding=filter.shape[2] // 2)
        parts = "running_mean", "running_var", "weight", "bias"
        return functional.batch_norm(x, *(weights[f"{norm}.{part}"] for part in parts))

    x = functional.max_pool2d(convolve(images, "conv1", "bn1", 2).relu_(), 3, 2, 1)
    for name in (f"layer{stage}.{block}" for stage in range(1, 5) for block in range(2)):
        shrinks = f"{name}.downsample.0.weight" in weights
        inner = convolve(x, f"{name}.conv1", f"{name}.bn1", 2 if shrinks else 1).relu_()
        if shrinks:
            x = convolve(x, f"{name}.downsample.0", f"{name}.downsample.1", 2)
        x = convolve(inner, f"{name}.conv2", f"{name}.bn2").add_(x).relu_()
    return functional.linear(x.mean((2, 3)), weights["fc.weight"], weights["fc.bias"])


@torch.inference_mode()
def bert(
    weights: Mapping[str, Tensor], ids: Tensor, mask: Tensor, depth: int, heads: int
) -> Tensor:
    """A vector for each token."""

    def linear(x: Tensor, name: str) -> Tensor:
        return functional.linear(x, weights[f"{name}.weight"], weights[f"{name}.bias"])

    def norm(x: Tensor, name: str) -> Tensor:
        scale, bias = weights[f"{name}.LayerNorm.weight"], weights[f"{name}.LayerNorm.bias"]
        return functional.layer_norm(x, scale.shape, scale, bias, 1e-12)

    x = functional.embedding(ids, weights["embeddings.word_embeddings.weight"])
    x = x + weights["embeddings.token_type_embeddings.weight"][0]
    x = norm(x + weights["embeddings.position_embeddings.weight"][: ids.shape[1]], "embeddings")
    added = torch.where(mask[:, None, None, :], 0.0, -torch.inf)
    for name in (f"encoder.layer.{i}" for i in range(depth)):
        query, key, value = (
            linear(x, f"{name}.attention.self.{part}").view(*ids.shape, heads, -1).transpose(1, 2)
            for part in ("query", "key", "value")
        )
        attended = functional.scaled_dot_product_attention(query, key, value, added)
        mixed = linear(attended.transpose(1, 2).reshape(x.shape), f"{name}.attention.output.dense")
        x = norm(mixed + x, f"{name}.attention.output")
        wide = functional.gelu(linear(x, f"{name}.intermediate.dense"))
        x = norm(linear(wide, f"{name}.output.dense") + x, f"{name}.output")
    return x
