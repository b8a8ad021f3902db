"""Convolutions. Inputs are small whole numbers, so every order of summing is exact."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from support import (
    DTYPES,
    assert_same,
    compute,
    core,
    kernel_names,
    lacks_arithmetic,
    profiled,
    random_values,
    routed,
    whole_numbers,
)

import tensorpy as tp


def pair(value):
    return (value, value) if isinstance(value, int) else value


def margins(size, window, stride, padding, dilation):
    """TensorFlow's rule: "same" gives ceil(size / stride) outputs, and any odd pixel goes last."""
    if padding != "same":
        return [pair(side) for side in pair(0 if padding == "valid" else padding)]
    reach = (-(-np.array(size) // stride) - 1) * stride + (np.array(window) - 1) * dilation + 1
    return [(total // 2, total - total // 2) for total in np.maximum(reach - size, 0)]


def convolved(x, filter, stride=1, padding="valid", dilation=1, groups=1):
    stride, dilation, window = pair(stride), pair(dilation), filter.shape[:2]
    padded = np.pad(x, [(0, 0), *margins(x.shape[1:3], window, stride, padding, dilation), (0, 0)])
    extent = tuple((np.array(window) - 1) * dilation + 1)
    windows = sliding_window_view(padded, extent, axis=(1, 2))
    windows = windows[:, :: stride[0], :: stride[1], :, :: dilation[0], :: dilation[1]]
    parts = zip(np.split(windows, groups, 3), np.split(filter, groups, 3), strict=True)
    return np.concat([np.tensordot(a, b, [(4, 5, 3), (0, 1, 2)]) for a, b in parts], axis=3)


def check(rng, images, filter, **options):
    x, weights = whole_numbers(rng, images), whole_numbers(rng, filter)
    result = tp.nn.conv2d(tp.tensor(x), tp.tensor(weights), **options)
    assert_same(result, convolved(x, weights, **options), zero_signs=False)


GEOMETRIES = [
    {},
    {"padding": "same"},
    {"padding": "same", "stride": 2},
    {"padding": "same", "stride": (3, 1), "dilation": (1, 2)},
    {"padding": 2, "stride": (1, 4)},
    {"padding": ((0, 4), (3, 1)), "dilation": 2},
]


@routed
def test_small_images(rng):
    for options in GEOMETRIES:
        check(rng, (2, 6, 5, 2), (3, 2, 2, 3), **options)


# From 2**18 products on, float32 goes by whole texels: channels and outputs that do not fill them
# are padded, and a product with few tiles is split along the taps and channels.
@pytest.mark.broad_except("(3, 3, 256, 64)")
@pytest.mark.parametrize(
    ("images", "filter"),
    [
        ((2, 23, 19, 12), (3, 3, 12, 36)),
        core((1, 45, 41, 3), (7, 5, 3, 18)),
        ((3, 33, 40, 64), (1, 1, 64, 132)),
        ((1, 7, 7, 256), (3, 3, 256, 64)),
        ((1, 70, 60, 1), (5, 4, 1, 16)),
        ((1, 60, 50, 32), (3, 3, 32, 1)),
    ],
    ids=str,
)
def test_large_images(images, filter, rng):
    for options in GEOMETRIES:
        check(rng, images, filter, **options)


@pytest.mark.parametrize(
    ("images", "filter", "groups"),
    [
        ((2, 5, 6, 6), (2, 2, 2, 9), 3),
        ((2, 20, 21, 24), (3, 3, 8, 36), 3),
        ((2, 20, 21, 10), (3, 3, 5, 22), 2),
        ((1, 5, 5, 1024), (3, 3, 512, 32), 2),
    ],
    ids=str,
)
def test_groups(images, filter, groups, rng):
    check(rng, images, filter, groups=groups, padding="same")


@pytest.mark.broad_except("3-1")
@pytest.mark.parametrize(
    ("channels", "multiplier"),
    [core(8, 1), (36, 1), (3, 1), (1, 4), (4, 3), pytest.param(4, 16, marks=pytest.mark.thorough)],
)
def test_depthwise(channels, multiplier, rng):
    x = whole_numbers(rng, (2, 17, 22, channels))
    filter = whole_numbers(rng, (3, 4, channels, multiplier))
    bias = whole_numbers(rng, channels * multiplier)
    for options in GEOMETRIES:
        each = [convolved(x[..., [c]], filter[:, :, [c]], **options) for c in range(channels)]
        result = tp.nn.depthwise_conv2d(tp.tensor(x), filter, bias=bias, **options)
        assert_same(result, np.concat(each, axis=3) + bias, zero_signs=False)


@pytest.mark.broad
@pytest.mark.parametrize(
    ("side", "stride", "dilation"),
    [
        core(3, 1, 1),
        (3, 2, 1),
        (5, 1, 1),
        (5, 2, 1),
        (1, 2, 1),
        (2, 1, 1),
        (3, (2, 1), 1),
        (3, 1, 2),
    ],
    ids=str,
)
def test_a_large_depthwise_convolution(side, stride, dilation, rng):
    x = whole_numbers(rng, (2, 67 * pair(stride)[0], 125 * pair(stride)[1], 20))
    filter, bias = whole_numbers(rng, (side, side, x.shape[3], 1)), whole_numbers(rng, x.shape[3])
    options = {"stride": stride, "padding": "same", "dilation": dilation}
    each = [convolved(x[..., [c]], filter[:, :, [c]], **options) for c in range(x.shape[3])]
    result = tp.nn.depthwise_conv2d(tp.tensor(x), filter, bias=bias, **options)
    assert_same(result, np.concat(each, axis=3) + bias, zero_signs=False)


@pytest.mark.broad
@pytest.mark.parametrize("stride", [1, 2])
def test_a_nan_stays_in_its_windows_of_a_large_depthwise_convolution(stride, rng):
    x = whole_numbers(rng, (8, 150, 101, 12))
    x[rng.random(x.shape) < 0.01] = np.nan
    filter = np.ones((3, 3, 12, 1), np.float32)
    windows = np.lib.stride_tricks.sliding_window_view(x, (3, 3), (1, 2))
    result = tp.nn.depthwise_conv2d(tp.tensor(x), filter, stride=stride)
    assert_same(result, windows[:, ::stride, ::stride].sum((4, 5)), zero_signs=False)


def spread(x, filter, shape, stride, padding):
    """Each input pixel adds the filter, scaled, to the window that it came from."""
    stride, (rows, columns) = pair(stride), filter.shape[:2]
    sides = margins(shape[1:3], (rows, columns), stride, padding, 1)
    canvas = np.pad(np.zeros(shape, x.dtype), [(0, 0), *sides, (0, 0)])
    for row, column in np.ndindex(x.shape[1:3]):
        window = canvas[:, row * stride[0] :, column * stride[1] :][:, :rows, :columns]
        window += np.einsum("ni,hwoi->nhwo", x[:, row, column], filter)
    return canvas[:, sides[0][0] :, sides[1][0] :][:, : shape[1], : shape[2]]


@pytest.mark.parametrize("window", [(3, 2), (1, 1), (4, 5)], ids=str)
@pytest.mark.parametrize("shape", [(2, 9, 8, 3), (1, 30, 33, 16)], ids=str)
def test_transposed(shape, window, rng):
    filter = whole_numbers(rng, (*window, shape[3], shape[3] + 4))
    for stride, padding in [(1, "same"), (2, "same"), ((3, 2), "valid"), (2, ((5, 0), (1, 2)))]:
        x = whole_numbers(rng, convolved(np.zeros(shape), filter, stride, padding).shape)
        result = tp.nn.conv2d_transpose(x, filter, shape, stride=stride, padding=padding)
        assert_same(result, spread(x, filter, shape, stride, padding), zero_signs=False)


def test_transposed_with_a_stride_beyond_the_output(rng):
    x, filter = whole_numbers(rng, (2, 1, 1, 3)), whole_numbers(rng, (2, 3, 2, 3))
    result = tp.nn.conv2d_transpose(x, filter, (2, 4, 5, 2), stride=10**6)
    assert_same(result, spread(x, filter, (2, 4, 5, 2), 10**6, "valid"), zero_signs=False)


def test_one_image_without_a_batch(rng):
    x, filter = whole_numbers(rng, (1, 6, 7, 3)), whole_numbers(rng, (3, 3, 3, 3))
    assert_same(tp.nn.conv2d(x[0], filter), convolved(x, filter)[0], zero_signs=False)
    expected = spread(x, filter, (1, 12, 14, 3), 2, "same")[0]
    result = tp.nn.conv2d_transpose(x[0], filter, (12, 14, 3), stride=2, padding="same")
    assert_same(result, expected, zero_signs=False)


VIEWS = {
    "channels first": lambda x, f: (x.transpose(0, 2, 3, 1), f.transpose(2, 3, 1, 0)[:3, :3]),
    "outputs first": lambda x, f: (x, f[:, :3, :3].copy().transpose(1, 2, 3, 0)),
    "cropped": lambda x, f: (x[:, 1:, 2:-1, 4:], f[:3, :2, 4:]),
    "unaligned": lambda x, f: (x[..., 1:-3], f[:3, :3, 1:-3, 1:]),
    "flipped": lambda x, f: (x[::-1, ::-1, ::-2], f[2::-1, 2::-1]),
    "reversed channels": lambda x, f: (x[..., ::-1], f[:3, :3, ::-1]),
}


@pytest.mark.parametrize("views", VIEWS)
@pytest.mark.thorough
def test_views_as_operands(views, rng):
    for side in (6, 16):
        x, filter = whole_numbers(rng, (2, side, side, side, side))
        result = tp.nn.conv2d(*VIEWS[views](tp.tensor(x), tp.tensor(filter)), padding="same")
        assert_same(result, convolved(*VIEWS[views](x, filter), padding="same"), zero_signs=False)


def test_values_beside_a_window_do_not_leak_in(rng):
    x, filter = np.full((2, 30, 30, 8), np.inf, "float32"), whole_numbers(rng, (3, 3, 8, 16))
    x[0, 1:-1, 1:-1, :3] = whole_numbers(rng, (28, 28, 3))
    x[1, 1:-1, 1:-1] = whole_numbers(rng, (28, 28, 8))
    x[:, 9, 9, 0] = np.nan
    for image, channels in [(0, 3), (1, 8)]:
        part = np.s_[image : image + 1, 1:-1, 1:-1, :channels]
        result = tp.nn.conv2d(tp.tensor(x)[part], filter[:, :, :channels], padding=1)
        expected = convolved(x[part], filter[:, :, :channels], padding=1)
        assert_same(result, expected, zero_signs=False)


# llvmpipe silently ends a loop after 65535 turns.
@pytest.mark.parametrize(("images", "outputs"), [((1, 40, 41, 50), 2), ((1, 42, 42, 180), 8)])
def test_windows_of_very_many_values(images, outputs, rng):
    check(rng, images, (40, 40, images[3], outputs))


@pytest.mark.parametrize(
    "dtype",
    [
        name if name in ("uint8", "float16") else pytest.param(name, marks=pytest.mark.thorough)
        for name in DTYPES
    ],
)
def test_every_dtype(dtype, rng):
    make = random_values if np.dtype(dtype).kind in "iu" else whole_numbers
    x, filter = make(rng, (2, 5, 6, 3), dtype), make(rng, (2, 2, 3, 3), dtype)
    result = compute(
        lambda: tp.nn.conv2d(x, filter, padding="same"), falls_back=lacks_arithmetic(dtype)
    )
    assert_same(result, convolved(x, filter, padding="same"), zero_signs=False)


def test_mixed_dtypes_are_promoted(rng):
    pixels, filter = random_values(rng, (1, 9, 8, 3), "uint8"), whole_numbers(rng, (3, 3, 3, 2))
    assert_same(tp.nn.conv2d(pixels, filter), convolved(pixels, filter), zero_signs=False)


def test_float16_accumulates_in_float32():
    x, filter = np.ones((1, 2, 2, 1025), "float16"), np.ones((2, 2, 1025, 2), "float16")
    assert_same(tp.nn.conv2d(x, filter), np.full((1, 1, 1, 2), 4100, "float16"))


def test_groups_of_a_narrow_integer_type():
    result = tp.nn.conv2d(tp.ones((2, 2, 256)), tp.ones((1, 1, 128, 2)), groups=np.int8(2))
    assert_same(result, np.full((2, 2, 2), 128, "float32"))


def test_nothing_to_convolve():
    assert tp.nn.conv2d(tp.ones((0, 5, 5, 2)), tp.ones((3, 3, 2, 4))).shape == (0, 3, 3, 4)
    assert tp.nn.conv2d(tp.ones((1, 5, 5, 2)), tp.ones((3, 3, 2, 0))).shape == (1, 3, 3, 0)
    no_channels = tp.nn.conv2d(tp.ones((1, 5, 5, 0)), tp.ones((3, 3, 0, 4)), bias=2)
    assert_same(no_channels, np.full((1, 3, 3, 4), 2, "float32"))


def test_arrays_follow_a_tensor_to_its_device(rng):
    x, filter = whole_numbers(rng, (1, 4, 4, 2)), whole_numbers(rng, (3, 3, 2, 2))
    other = tp.Device(backend="cpu")
    assert tp.nn.conv2d(tp.tensor(x, device=other), filter, bias=[1, 2]).device == other
    assert tp.nn.conv2d_transpose(x, tp.tensor(filter, device=other), (1, 6, 6, 2)).device == other


def test_bias_residual_and_activation_fuse_into_the_store(rng):
    arrays = [whole_numbers(rng, shape) for shape in [(4, 40, 40, 8), (3, 3, 8, 8), 8]]
    x, filter, bias = map(tp.tensor, arrays)

    def block():
        return tp.nn.relu(tp.nn.conv2d(x, filter, bias=bias, padding="same") + x)

    expected = np.maximum(convolved(*arrays[:2], padding="same") + arrays[2] + arrays[0], 0)
    assert_same(block(), expected, zero_signs=False)
    if tp.default_device().backend == "texture":
        assert kernel_names(block) == ["conv2d"]


@pytest.mark.gpu
def test_windows_are_never_copied_out(fresh_device, rng):
    x = whole_numbers(rng, (1, 128, 128, 8))
    assert profiled(lambda: tp.nn.conv2d(x, whole_numbers(rng, (5, 5, 8, 8)))).host_ops == 0
    assert tp.memory().peak_bytes < 3 * x.nbytes


@pytest.mark.parametrize(
    ("function", "filter", "options", "message"),
    [
        (
            "conv2d",
            (3, 3, 4, 8),
            {},
            r"channel counts differ: input \(1, 5, 5, 6\), filter \(3, 3,",
        ),
        ("conv2d", (3, 3, 6, 8), {"groups": 2}, "channel counts differ in 2 groups"),
        ("conv2d", (3, 3, 2, 8), {"groups": 3}, "do not divide into 3 groups"),
        ("conv2d", (3, 3, 6, 8), {"groups": 0}, "do not divide into 0 groups"),
        ("conv2d", (6, 3, 6, 8), {}, r"larger than the input: input \(1, 5, 5, 6\), window \(6, 3"),
        ("conv2d", (3, 3, 6, 8), {"stride": 0}, r"stride must be.*input \(1, 5, 5, 6\)"),
        ("conv2d", (3, 6, 8), {}, "the filter must have 4 axes"),
        ("conv2d", (3, 3, 6, 8), {"bias": np.ones(6)}, r"bias of shape \(6,\).*\(1, 3, 3, 8\)"),
        ("conv2d", (3, 3, 6, 8), {"padding": 10**5}, "over the limit"),
        ("depthwise_conv2d", (3, 3, 1, 6), {}, "channel counts differ"),
        ("conv2d_transpose", (3, 3, 2, 6), {"output_shape": (1, 7, 7, 3)}, "channel counts differ"),
        ("conv2d_transpose", (3, 3, 2, 6), {"output_shape": (7, 2)}, r"NHWC: output \(7, 2\)"),
        ("conv2d_transpose", (3, 3, 2, 6), {"output_shape": (1, -1, -1, 2), "padding": 4}, "NHWC"),
        ("conv2d_transpose", (3, 3, 2, 4), {"output_shape": (1, 7, 7, 2)}, r"\(1, 5, 5, 4\)"),
        ("conv2d_transpose", (3, 3, 2, 6), {"output_shape": (1, 8, 7, 2)}, r"\(1, 6, 5, 6\)"),
    ],
)
def test_bad_arguments(function, filter, options, message):
    with pytest.raises(ValueError, match=f"^{function}: .*{message}"):
        getattr(tp.nn, function)(tp.ones((1, 5, 5, 6)), tp.ones(filter), **options)
