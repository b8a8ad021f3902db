"""The activations against their definitions in float64, and one_hot."""

import functools

import numpy as np
import pytest
from scipy import special
from support import assert_same, kernel_names, with_core

import tensorpy as tp
from tensorpy import nn


def elu(x, alpha):
    return np.where(x > 0, x, alpha * np.expm1(np.minimum(x, 0)))


def tanh_gelu(x):
    return 0.5 * x * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3)))


SELU_SCALE, SELU_ALPHA = 1.05070098, 1.67326324
INF = np.inf
# name: ours, the definition, its limits at minus and plus infinity
ACTIVATIONS = {
    "relu": (nn.relu, lambda x: np.maximum(x, 0), 0, INF),
    "relu6": (nn.relu6, lambda x: np.clip(x, 0, 6), 0, 6),
    "leaky_relu": (nn.leaky_relu, lambda x: np.maximum(x, 0.2 * x), -INF, INF),
    "elu": (functools.partial(nn.elu, alpha=0.5), lambda x: elu(x, 0.5), -0.5, INF),
    "selu": (nn.selu, lambda x: SELU_SCALE * elu(x, SELU_ALPHA), -SELU_SCALE * SELU_ALPHA, INF),
    "gelu": (nn.gelu, lambda x: x * special.ndtr(x), 0, INF),
    "tanh gelu": (functools.partial(nn.gelu, approximate="tanh"), tanh_gelu, 0, INF),
    "sigmoid": (nn.sigmoid, special.expit, 0, 1),
    "silu": (nn.silu, lambda x: x * special.expit(x), 0, INF),
    "softplus": (nn.softplus, lambda x: np.logaddexp(x, 0), 0, INF),
    "hard_sigmoid": (nn.hard_sigmoid, lambda x: np.clip(x / 6 + 0.5, 0, 1), 0, 1),
    "hard_swish": (nn.hard_swish, lambda x: x * np.clip(x / 6 + 0.5, 0, 1), 0, INF),
    "mish": (nn.mish, lambda x: x * np.tanh(np.logaddexp(x, 0)), 0, INF),
}


@pytest.mark.parametrize("name", with_core(ACTIVATIONS, "gelu"))
def test_values(name):
    function, definition, lowest, highest = ACTIVATIONS[name]
    magnitudes = np.concatenate([np.linspace(0, 12, 500), np.geomspace(1e-20, 1e38, 200)])
    finite = np.concatenate([magnitudes, -magnitudes]).astype("float32")
    result = function(tp.tensor(np.append(finite, np.array([-INF, INF, np.nan], "float32"))))
    assert result.dtype == tp.float32
    expected = np.append(definition(finite.astype("float64")), [lowest, highest, np.nan])
    # In gelu's tail, rounding the argument alone moves the result by x ** 2 ULP.
    np.testing.assert_allclose(result, expected, rtol=1e-5 if "gelu" in name else 1e-6, atol=1e-14)


@pytest.mark.broad
def test_dtypes():
    integers = np.arange(-4, 5, dtype="int32")
    assert_same(nn.relu(integers), np.maximum(integers, 0))
    assert_same(nn.silu(integers), nn.silu(integers.astype("float32")).dataSync())
    halves = np.linspace(-15, 15, 99, dtype="float16")
    assert_same(nn.silu(halves), nn.silu(halves.astype("float32")).dataSync().astype("float16"))
    with pytest.raises(TypeError, match=r"^sigmoid: not defined for complex64"):
        nn.sigmoid([1j])
    with pytest.raises(ValueError, match=r"^gelu: approximate"):
        nn.gelu([1.0], approximate=True)


def test_prelu_takes_a_slope_for_each_channel(rng):
    x, alpha = rng.standard_normal((4, 6), "float32"), rng.random(6, "float32")
    assert_same(nn.prelu(x, alpha), np.where(x < 0, x * alpha, x))
    with pytest.raises(ValueError, match=r"^prelu: x \(4, 6\) and alpha \(4,\)"):
        nn.prelu(x, tp.ones(4))


@pytest.mark.gpu
def test_an_activation_fuses_into_a_product(rng):
    x = tp.tensor(rng.standard_normal((16, 16), "float32"))
    tp.synchronize(x)
    assert len(kernel_names(lambda: nn.gelu(x @ x + x[0]))) == 1


@pytest.mark.parametrize("dtype", ["int64", "uint8"])
def test_one_hot(dtype):
    indices = np.array([[0, 2, 299], [255, -1, 300]]).astype(dtype)
    hot = indices[..., None] == np.arange(300)
    assert_same(nn.one_hot(indices, 300), hot.astype("int64"))
    assert_same(nn.one_hot(indices, 300, 0.75, -1), np.where(hot, 0.75, -1).astype("float32"))


def test_one_hot_refuses_bad_arguments():
    with pytest.raises(TypeError, match=r"^one_hot: indices must be integers"):
        nn.one_hot([0.5], 2)
    with pytest.raises(ValueError, match=r"^one_hot: depth"):
        nn.one_hot([0], -1)
    with pytest.raises(TypeError, match=r"^one_hot: depth takes integers"):
        nn.one_hot([0], 2.0)
    with pytest.raises(ValueError, match=r"^one_hot: \(2, 1073741824\) is over"):
        nn.one_hot([0, 1], 2**30)
