"""Softmax, layer norm, batch norm and attention, against their definitions in float64."""

from contextlib import closing

import numpy as np
import pytest
from support import (
    compute,
    core,
    kernel_names,
    lacks_arithmetic,
    random_values,
    read_like,
)

import tensorpy as tp


def assert_close(value, exact, dtype="float32", *, roundings=16, against=None):
    """Within some roundings of each exact value, or of the magnitude `against`."""
    actual = read_like(value, exact.shape, np.dtype(dtype))
    info = np.finfo(dtype)
    error = roundings * float(info.eps)
    floor = float(info.smallest_normal) if against is None else error * against
    np.testing.assert_allclose(actual, exact, rtol=error, atol=floor)


def log_softmax(x, axis=-1):
    with np.errstate(invalid="ignore"):
        shifted = x.astype("float64") - x.max(axis, keepdims=True)
        return shifted - np.log(np.exp(shifted).sum(axis, keepdims=True))


def layer_norm(x, axis=-1, epsilon=1e-5):
    x = x.astype("float64")
    return (x - x.mean(axis, keepdims=True)) / np.sqrt(x.var(axis, keepdims=True) + epsilon)


# Rows that end inside texels, rows that fill a team, and the longest rows for each way.
SHAPES = [(1, 5), (9, 3), (70, 4), (33, 10), (37, 128), (19, 384), (5, 1001)]
LONG_SHAPES = [(7, 1024), (300, 2048), (6, 4097), (5, 5117), (5, 5121), (3, 20480), (2, 70_001)]
ALL_SHAPES = [
    *SHAPES,
    core((2, 3, 77)),
    *(pytest.param(shape, marks=pytest.mark.thorough) for shape in LONG_SHAPES),
]


@pytest.mark.broad_except("(2, 3, 77)")
@pytest.mark.parametrize("shape", ALL_SHAPES, ids=str)
def test_softmax(shape, rng):
    # Each row lies somewhere else, so that a neighbour's statistics would show.
    x = random_values(rng, shape) + 100 * random_values(rng, (*shape[:-1], 1))
    assert_close(tp.nn.softmax(x), np.exp(log_softmax(x)))
    assert_close(tp.nn.log_softmax(x), log_softmax(x), against=1)


@pytest.mark.broad_except("(2, 3, 77)")
@pytest.mark.parametrize("shape", ALL_SHAPES, ids=str)
def test_layer_norm(shape, rng):
    x = (random_values(rng, shape) + 1) * np.exp(random_values(rng, (*shape[:-1], 1)))
    scale, bias = random_values(rng, (2, shape[-1]))
    assert_close(tp.nn.layer_norm(x, scale, bias), layer_norm(x) * scale + bias, against=4)


def test_other_axes(rng):
    x = random_values(rng, (4, 5, 6))
    assert_close(tp.nn.softmax(x, axis=1), np.exp(log_softmax(x, 1)))


@pytest.mark.thorough
def test_several_axes(rng):
    x = random_values(rng, (4, 5, 6))
    assert_close(tp.nn.log_softmax(x, (0, 2)), log_softmax(x, (0, 2)), against=1)
    scale = random_values(rng, (5, 6))
    result = tp.nn.layer_norm(x, scale, axis=(-2, -1), epsilon=0.5)
    assert_close(result, layer_norm(x, (1, 2), 0.5) * scale, against=4)


@pytest.mark.thorough
def test_layer_norm_with_other_parameters(rng):
    x, bias = random_values(rng, (2, 6, 8))
    assert_close(tp.nn.layer_norm(x), layer_norm(x), against=1)
    assert_close(tp.nn.layer_norm(x, 2, bias), layer_norm(x) * 2 + bias, against=4)


@pytest.mark.parametrize("length", [7, 8])
def test_extreme_rows_leave_their_neighbours_alone(length, rng):
    x = random_values(rng, (13, length))
    x[1], x[3, ::2], x[5, 0], x[7, -1] = -np.inf, -np.inf, np.nan, np.inf
    x[9] *= 1e30
    x[11] -= 1e6
    assert_close(tp.nn.softmax(x), np.exp(log_softmax(x)))
    assert_close(tp.nn.log_softmax(x), log_softmax(x), against=1)


def test_layer_norm_far_from_zero(rng):
    steps = rng.permuted(np.tile(np.arange(-8, 8), (5, 1)), axis=1)
    x = (steps + 2**16).astype("float32")
    assert_close(tp.nn.layer_norm(x), layer_norm(steps), against=1)
    assert_close(tp.nn.layer_norm(x * 0 + 3), np.zeros(x.shape))


@pytest.mark.thorough
def test_views_and_lazy_inputs(rng):
    x, y = random_values(rng, (2, 12, 12))
    result = tp.nn.softmax(tp.tensor(x).T[1:] * 2 + tp.tensor(y)[0])
    assert_close(result, np.exp(log_softmax(x.T[1:] * 2 + y[0])))


@pytest.mark.gpu
def test_hardware_takes_one_kernel_with_the_input_fused(rng, monkeypatch):
    monkeypatch.setenv("_TENSORPY_GENERIC_TUNING", "1")
    with closing(tp.Device()) as device:
        x, y = (tp.tensor(values, device=device) for values in random_values(rng, (2, 12, 12)))
        names = kernel_names(lambda: tp.nn.softmax(x * 2 + y))
        assert_close(tp.nn.softmax(x * 2 + y), np.exp(log_softmax(np.asarray(x * 2 + y))))
        assert (names == ["softmax"]) == (device.level != "es30")


@pytest.mark.parametrize(
    ("given", "result"), [("float16", "float16"), ("float64", "float64"), ("uint8", "float32")]
)
@pytest.mark.thorough
def test_dtypes(given, result, rng):
    x = rng.integers(0, 9, (3, 300)).astype(given)
    falls_back = lacks_arithmetic(given)
    weights = compute(lambda: tp.nn.softmax(x), falls_back=falls_back)
    assert_close(weights, np.exp(log_softmax(x)), result)
    # The sum of these squares is too large for float16.
    standard = compute(lambda: tp.nn.layer_norm(x * 25), falls_back=falls_back)
    assert_close(standard, layer_norm(x * 25), result, against=1)


def test_small_inputs_are_forwarded(rng):
    x = random_values(rng, (3, 8))
    with tp.flags(cpu_forward_threshold=128):
        assert kernel_names(lambda: tp.nn.layer_norm(tp.nn.softmax(x))) == []
        assert_close(tp.nn.softmax(x), np.exp(log_softmax(x)))


def test_empty_inputs():
    for function in tp.nn.softmax, tp.nn.log_softmax, tp.nn.layer_norm:
        assert [function(tp.ones(shape)).shape for shape in [(0, 3), (3, 0)]] == [(0, 3), (3, 0)]


def test_batch_norm(rng):
    x = random_values(rng, (2, 3, 4, 5))
    mean, spread, scale, bias = random_values(rng, (4, 5))
    standard = (x.astype("float64") - mean) / np.sqrt(spread**2 + 1e-3)
    result = tp.nn.batch_norm(x, mean, spread**2, scale=scale, bias=bias, epsilon=1e-3)
    assert_close(result, standard * scale + bias, against=4)


def test_batch_norm_of_pixels_by_numbers(rng):
    pixels = random_values(rng, (4, 5, 3), "uint8")
    assert_close(tp.nn.batch_norm(pixels, 128, 16, epsilon=0), (pixels - 128.0) / 4)


@pytest.mark.parametrize("dtype", ["float16", "float64"])
def test_numbers_take_the_precision_of_the_input(dtype, rng):
    x = random_values(rng, (3, 5), dtype)
    result = compute(
        lambda: tp.nn.batch_norm(x, 0.1, 4, epsilon=0), falls_back=lacks_arithmetic(dtype)
    )
    assert_close(result, (x.astype("float64") - 0.1) / 2, dtype, against=1)


@pytest.mark.parametrize("dtype", ["int64", pytest.param("uint8", marks=pytest.mark.broad)])
def test_cross_entropy(dtype, rng):
    logits, labels = random_values(rng, (2, 3, 77)) * 30, rng.integers(0, 77, (2, 3)).astype(dtype)
    logits[0, 0, :40], labels[0, 0] = -np.inf, 76
    expected = -np.take_along_axis(log_softmax(logits), labels[..., None], -1)[..., 0]
    labels[1, 1:], expected[1, 1:] = np.array([77, -1]).astype(dtype), np.nan
    assert_close(tp.nn.cross_entropy(logits, tp.tensor(labels)), expected, against=1)
    assert_close(tp.nn.cross_entropy(logits[:0], labels[:0]), expected[:0])


@pytest.mark.broad
def test_a_label_that_is_no_class_shows_in_the_gradient():
    x, labels = tp.zeros((3, 4)), tp.tensor([-100, 4, 1])
    plain = tp.grad(lambda x: tp.nn.cross_entropy(x, labels).sum())(x)
    np.testing.assert_allclose(
        plain.dataSync(), [[np.nan] * 4] * 2 + [[0.25, -0.75, 0.25, 0.25]], 1e-6
    )
    masked = tp.grad(lambda x: tp.where(labels == 1, tp.nn.cross_entropy(x, labels), 0).sum())(x)
    np.testing.assert_array_equal(masked.dataSync(), np.nan_to_num(plain.dataSync()))


def attention(query, key, value, added=0.0, scale=None):
    scores = query.astype("float64") @ key.mT * (scale or query.shape[-1] ** -0.5) + added
    return np.nan_to_num(np.exp(log_softmax(scores))) @ value


@pytest.mark.broad
@pytest.mark.parametrize(
    "shapes",
    [
        [(5, 6), (7, 6), (7, 3)],
        pytest.param([(2, 3, 40, 32), (2, 1, 52, 32), (2, 1, 52, 24)], marks=pytest.mark.thorough),
    ],
    ids=str,
)
def test_attention(shapes, rng):
    operands = [random_values(rng, shape) for shape in shapes]
    assert_close(tp.nn.attention(*operands), attention(*operands), against=1)
    assert_close(tp.nn.attention(*operands, scale=0.1), attention(*operands, scale=0.1), against=1)


@pytest.mark.thorough
def test_attention_masks(rng):
    operands = [random_values(rng, (2, length, 4)) for length in (5, 7, 7)]
    seen = rng.random((2, 5, 7)) < 0.6
    seen[0, 2] = False
    added = np.where(seen, random_values(rng, (5, 7)), -np.inf)
    for options, bias in [
        ({"mask": seen}, np.where(seen, 0, -np.inf)),
        ({"mask": added}, added),
        ({"mask": added.astype("float64")}, added),
        (
            {"mask": seen[1, :1], "causal": True},
            np.where(seen[1, 0] & (np.tri(5, 7) > 0), 0, -np.inf),
        ),
    ]:
        assert_close(tp.nn.attention(*operands, **options), attention(*operands, bias), against=1)


@pytest.mark.thorough
def test_a_mask_may_have_leading_axes_that_only_the_values_have(rng):
    operands = [random_values(rng, shape) for shape in [(5, 4), (7, 4), (2, 7, 3)]]
    added = random_values(rng, (2, 5, 7))
    assert_close(tp.nn.attention(*operands, mask=added), attention(*operands, added), against=1)


@pytest.mark.broad
def test_a_query_that_sees_no_key_gives_zeros(rng):
    operands = [random_values(rng, (length, 4)) for length in (5, 7, 7)]
    seen = np.tri(5, 7, -1, bool)
    expected = attention(*operands, np.where(seen, 0, -np.inf))
    assert_close(tp.nn.attention(*operands, mask=seen), expected, against=1)


@core
def test_attention_takes_one_kernel_where_softmax_does(rng):
    """With the heads split from one projection and joined again, as a transformer has them."""
    projected, seen = random_values(rng, (2, 21, 3, 5, 8)), rng.random((2, 1, 1, 21)) < 0.8
    x, mask = tp.tensor(projected), tp.tensor(seen)
    tp.synchronize(x, mask)
    with tp.profile() as profile:
        heads = tp.nn.attention(*x.transpose(2, 0, 3, 1, 4), mask=mask)
        joined = heads.transpose(0, 2, 1, 3).reshape(2, 21, 40)
        tp.synchronize(joined)
    expected = attention(*projected.transpose(2, 0, 3, 1, 4), np.where(seen, 0, -np.inf))
    assert_close(joined, expected.transpose(0, 2, 1, 3).reshape(2, 21, 40), against=1)
    if tp._core.can_apply("attend", heads):
        assert [kernel.name for kernel in profile.kernels] == ["attend"]
    # Whichever kernels made it, the result is in C order, and shares nothing with its copies.
    tp.reshape(heads, -1, copy=False)[:] = 7
    assert np.all(heads.dataSync() == 7)
    assert_close(joined + 0, expected.transpose(0, 2, 1, 3).reshape(2, 21, 40), against=1)


@core
@pytest.mark.broad
def test_attention_takes_a_scale_for_each_head(rng):
    x, scale = random_values(rng, (2, 17, 8)), np.float32([0.25, 0.5]).reshape(2, 1, 1)
    expected = attention(x * scale * 8**0.5, x, x, 0)
    assert_close(tp.nn.attention(x, x, x, scale=scale), expected, against=1)


@core
@pytest.mark.broad
@pytest.mark.parametrize(
    "shapes",
    [
        [(37, 12), (300, 12), (300, 20)],
        [(2, 1, 16, 128), (3, 129, 128), (1, 129, 128)],
        [(2, 150, 16), (2, 128, 16), (2, 128, 4)],
    ],
    ids=str,
)
def test_attention_over_several_blocks_of_keys(shapes, rng):
    query, key, value = (random_values(rng, shape) for shape in shapes)
    queries, keys = query.shape[-2], key.shape[-2]
    # Later blocks raise the largest score.
    key *= np.linspace(0.5, 3, keys, dtype="float32")[:, None]
    seen = rng.random((queries, keys)) < 0.6
    seen[2], seen[3, :128] = False, False
    added = np.where(seen, random_values(rng, seen.shape), -np.inf)
    cases = [({}, True), ({"mask": seen}, seen), ({"mask": seen[3]}, seen[3])]
    for offset in 0, -20, 120, 1000:
        before = np.arange(keys) - np.arange(queries)[:, None] <= offset
        cases.append(({"causal": True, "query_offset": offset}, before))
    for options, visible in cases:
        expected = attention(query, key, value, np.where(visible, 0, -np.inf))
        assert_close(tp.nn.attention(query, key, value, **options), expected, against=1)
    transposed = tp.tensor(key.mT.copy()).mT
    result = tp.nn.attention(query, transposed, tp.tensor(value) * 1, mask=added)
    assert_close(result, attention(query, key, value, added), against=1)


@core
@pytest.mark.broad
def test_a_nan_reaches_only_the_queries_that_see_it(rng):
    query, key, value = (random_values(rng, (length, 8)) for length in (20, 140, 140))
    seen = np.ones((20, 140), bool)
    seen[5:, 133] = False
    expected = attention(query, key, value, np.where(seen, 0, -np.inf))
    key[133, 1], expected[:5] = np.nan, np.nan
    assert_close(tp.nn.attention(query, key, value, mask=seen), expected, against=1)


def test_attention_to_no_keys_gives_zeros():
    result = tp.nn.attention(tp.ones((3, 4)), tp.ones((0, 4)), tp.ones((0, 2)))
    assert_close(result, np.zeros((3, 2)))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: tp.nn.softmax(x, 2), ValueError, r"softmax: axis 2 .* shape \(3, 4\)"),
        (lambda x: tp.nn.softmax(x, (1, -1)), ValueError, "softmax: axis must be"),
        (lambda x: tp.nn.log_softmax(x, 0.5), TypeError, "log_softmax: axis must be"),
        (lambda x: tp.nn.softmax(x * 1j), TypeError, "softmax: not defined for complex64"),
        (lambda x: tp.nn.cross_entropy(x, x[:, 0]), TypeError, "cross_entropy: labels must be"),
        (lambda x: tp.nn.cross_entropy(x, [1, 2]), ValueError, r"cross_entropy: .*not \(2,\)"),
        (lambda x: tp.nn.layer_norm(x, x.T), ValueError, r"layer_norm: scale .*\(4, 3\).*\(3, 4\)"),
        (lambda x: tp.nn.layer_norm(x, epsilon=-1), ValueError, "layer_norm: epsilon"),
        (lambda x: tp.nn.batch_norm(x, x[None], 1), ValueError, r"batch_norm: mean .*\(1, 3, 4\)"),
        (lambda x: tp.nn.attention(x, x.T, x), ValueError, r"attention: .*depth: query \(3, 4\)"),
        (lambda x: tp.nn.attention(x, x, x.T), ValueError, "attention: .*differ in length"),
        (lambda x: tp.nn.attention(x[0], x, x), ValueError, "attention: .*two axes"),
        (
            lambda x: tp.nn.attention(x[:, None], x[:2, None], x[:1]),
            ValueError,
            "attention: .*lead",
        ),
        (lambda x: tp.nn.attention(x, x, x, mask=x), ValueError, r"attention: mask .*\(3, 3\)"),
        (lambda x: tp.nn.attention(x, x, x, mask=[1, 1, 0]), TypeError, "attention: mask must be"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=f"^{message}"):
        call(tp.ones((3, 4)))
