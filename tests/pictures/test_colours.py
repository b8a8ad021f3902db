"""Colours, Pillow's resizing and template matching, against the libraries that define them."""

import cv2
import matplotlib
import numpy as np
import pytest
from PIL import Image
from skimage import data
from support import assert_same, kernel_names

import tensorpy as tp
from tensorpy import image

pytestmark = pytest.mark.broad
PHOTO = data.chelsea()[60:120, 130:210]
BYTES = np.random.default_rng(0).integers(0, 256, (60, 80, 3), np.uint8)
# OpenCV takes chroma from one pixel of a block, and tensorpy averages them.
BLOCKS = BYTES[:30, :40].repeat(2, 0).repeat(2, 1)
HSV = cv2.cvtColor(BYTES, cv2.COLOR_RGB2HSV)


def assert_near(result, expected, tolerance):
    assert (result.dtype, result.shape) == (expected.dtype, expected.shape)
    np.testing.assert_allclose(result, expected.astype("float64"), rtol=0, atol=tolerance)


@pytest.mark.parametrize(
    ("given", "source", "target", "code"),
    [
        (BYTES, "rgb", "bgr", "RGB2BGR"),
        (BYTES, "bgr", "gray", "BGR2GRAY"),
        (BYTES[..., 0], "gray", "rgb", "GRAY2RGB"),
        (PHOTO, "rgb", "hsv", "RGB2HSV"),
        (HSV, "hsv", "bgr", "HSV2BGR"),
        (BYTES[..., 0], "nv12", "rgb", "YUV2RGB_NV12"),
        (BYTES[..., 0], "nv12", "gray", "YUV2GRAY_NV12"),
        (BYTES[..., 0], "i420", "bgr", "YUV2BGR_I420"),
        (BYTES[..., :2], "yuyv", "rgb", "YUV2RGB_YUYV"),
        (BLOCKS, "rgb", "i420", "RGB2YUV_I420"),
        (BLOCKS, "rgb", "yuyv", "RGB2YUV_YUYV"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bytes_are_within_a_level_of_opencvs(given, source, target, code):
    expected = cv2.cvtColor(given.copy(), getattr(cv2, f"COLOR_{code}"))
    assert_near(image.convert(given, source, target), expected, 1)
    assert_near(image.convert(np.stack([given * 0, given]), source, target)[1], expected, 1)


@pytest.mark.parametrize("pattern", ["rggb", "bggr", "grbg", "gbrg"])
def test_bayer_patterns(pattern):
    raw = image.convert(BYTES, "rgb", pattern)
    sites = zip(np.ndindex(2, 2), pattern, strict=True)
    assert raw[:2, :2].ravel().tolist() == [BYTES[*at, "rgb".index(name)] for at, name in sites]
    expected = cv2.cvtColor(raw.dataSync(), getattr(cv2, f"COLOR_Bayer{pattern.upper()}2RGB"))
    assert_near(image.convert(raw, pattern, "rgb")[1:-1, 1:-1], expected[1:-1, 1:-1], 1)


def test_float_hsv_is_in_degrees():
    floats = BYTES.astype("float32") / 255
    hsv = image.convert(floats, "rgb", "hsv")
    assert_near(hsv, cv2.cvtColor(floats, cv2.COLOR_RGB2HSV), 5e-3)
    assert_near(image.convert(hsv, "hsv", "rgb"), floats, 1e-5)


def test_linear_light_is_floats_and_comes_back():
    linear = image.convert(np.uint8([[[0, 188, 255]]]), "rgb", "linear")
    assert_near(linear, np.float32([[[0, 0.5029, 1]]]), 1e-4)
    assert_near(image.convert(linear, "linear", "rgb") * 255, np.float32([[[0, 188, 255]]]), 1e-3)


@pytest.mark.parametrize(
    ("standard", "full_range", "yuv"),
    [
        ("bt709", False, [63, 102, 240]),
        ("bt601", False, [81, 90, 240]),
        ("bt601", True, [76, 85, 255]),
    ],
)
def test_red_in_each_standard(standard, full_range, yuv):
    red, options = (
        np.tile(np.uint8([255, 0, 0]), (2, 2, 1)),
        {"standard": standard, "full_range": full_range},
    )
    frame = image.convert(red, "rgb", "nv12", **options)
    assert frame.ravel()[3:].tolist() == yuv
    assert_near(image.convert(frame, "nv12", "rgb", **options), red, 1)


@pytest.mark.gpu
def test_a_camera_frame_becomes_a_batch_in_three_kernels():
    frame = tp.tensor(np.resize(BYTES, (1620, 1920)))
    tp.synchronize(frame)

    def batch():
        small = image.resize(image.convert(frame, "nv12", "rgb"), (224, 224))
        return ((small / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225])[None]

    assert len(kernel_names(batch)) <= 3


@pytest.mark.parametrize("size", [(23, 31), (131, 97), (60, 7)])
@pytest.mark.parametrize("method", ["bilinear", "bicubic", "lanczos"])
def test_filters_match_pillow(method, size):
    plane = PHOTO[..., 0].astype("float32")
    expected = Image.fromarray(plane).resize(size[::-1], Image.Resampling[method.upper()])
    assert_near(
        image.resize(plane, size, method=method, antialias=True), np.asarray(expected), 2e-4
    )


@pytest.mark.parametrize("method", ["bilinear", "area", "bicubic", "lanczos", "blur", "warp"])
def test_a_flat_image_stays_flat(method):
    flat = tp.full((61, 83, 3), 255, "uint8")
    if method == "blur":
        result = image.gaussian_blur(flat, 1.7)
    elif method == "warp":
        result = image.warp(flat, [[0.9, 0.1, 0.3], [0, 1.1, 0]], border="edge")
    else:
        result = image.resize(flat, (17, 131), method=method)
    assert (result.dataSync() == 255).all()


def test_a_shift_by_half_a_pixel_moves_every_column_alike():
    matrix = np.float32([[1, 0, -0.5], [0, 1, 0]])
    assert_same(image.warp(BYTES, matrix, method="nearest_up")[:, :-1], BYTES[:, 1:])
    evens = np.round(np.arange(79) + 0.5).astype(int)
    assert_same(image.warp(BYTES, matrix, method="nearest")[:, :-1], BYTES[:, evens])


@pytest.mark.parametrize("normed", ["", "_normed"])
@pytest.mark.parametrize("method", ["sqdiff", "ccorr", "ccoeff"])
def test_template_scores_match_opencv(method, normed):
    template, method = PHOTO[20:29, 41:53], method + normed
    expected = cv2.matchTemplate(PHOTO, template, getattr(cv2, f"TM_{method.upper()}"))
    scores = image.match_template(PHOTO, template, method=method)
    assert_near(scores, expected, 1e-4 * expected.max())


def test_a_flat_window_matches_nothing():
    scene = np.full((30, 30), 200, "uint8")
    scene[20:25, 20:25] = BYTES[:5, :5, 0]
    scores = image.match_template(scene, BYTES[:5, :5, 0]).dataSync()
    assert not scores[:10].any()
    assert np.unravel_index(scores.argmax(), scores.shape) == (20, 20)


def test_colormap_matches_matplotlib():
    values = np.float32([[0, 2.01, 7.3], [10, np.inf, np.nan]])
    expected = matplotlib.colormaps["viridis"](values / 10, bytes=True)[..., :3]
    assert_same(image.colormap(values), expected)
    table = np.uint8([[1, 2, 3], [4, 5, 6]])
    assert_same(image.colormap(np.uint8([0, 9]), table, vmin=5, vmax=6), table)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: image.convert(BYTES, "rgb", "lab"), "target must be one of"),
        (lambda: image.convert(BYTES[:59, :, 0], "nv12", "rgb"), "with even sides"),
        (lambda: image.convert(BYTES[1:], "rgb", "nv12"), "needs even sides"),
        (lambda: image.convert(BYTES.astype("int32"), "rgb", "gray"), "not int32"),
        (lambda: image.match_template(BYTES[:5], BYTES[:6]), "does not fit"),
        (lambda: image.resize(BYTES, 5, method="nearest", antialias=True), "cannot antialias"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()
