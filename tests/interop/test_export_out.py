"""dataToGPU(out=...) into the host's own textures, renderbuffers and buffers."""

import numpy as np
import pytest
from support import (
    DTYPE_OF_EACH_SIZE,
    assert_bits,
    core,
    numbered,
    random_bits,
    texture_bits,
    with_core,
)
from support.gl_host import (
    exported,
    format_named,
    gl,
    make_buffer,
    make_renderbuffer,
    make_texture,
    on_desktop_gl,
    read_buffer,
    texture_parameters,
)

import tensorpy as tp

pytest_plugins = ["support.gl_fixtures"]
pytestmark = [pytest.mark.gpu, pytest.mark.usefixtures("host")]

MAKERS = {
    "texture": make_texture,
    "mutable texture": lambda *arguments, **size: make_texture(*arguments, **size, mutable=True),
    "renderbuffer": make_renderbuffer,
}


@pytest.mark.broad_except("RGBA8")
@pytest.mark.parametrize("kind", MAKERS)
@pytest.mark.parametrize(
    "name",
    [core("RGBA8"), "RGB8", "R8", "RG16", "SRGB8_ALPHA8", "RGBA16F", "R32F", "RG32I", "R8UI"],
)
def test_images_arrive_as_they_are(rng, name, kind):
    form = format_named(name)
    values = texture_bits(rng, (5, 7, form.channels), form.dtype)
    if form.dtype.kind == "f":
        values = rng.standard_normal(values.shape).astype(form.dtype)
    image = MAKERS[kind](name, size=(5, 7))
    result = tp.tensor(values).dataToGPU(layout="image", out=image.data())
    assert_bits(image.read(), values)
    assert (result.texture or result.renderbuffer, result.texShape) == (image.name, (5, 7))
    assert_bits(tp.tensor(result), values)
    assert_bits(result.tensorRef, values)


@pytest.mark.parametrize("kind", MAKERS)
@pytest.mark.parametrize(
    ("layout", "name"), [("dense", "RGBA32F"), ("packed", "RGBA32F"), ("unpacked", "R32F")]
)
def test_other_layouts_match_a_new_export_of_that_size(layout, name, kind):
    x = tp.tensor(numbered(3, 5) + 1)
    image = MAKERS[kind](name, np.full((4, 6, format_named(name).channels), 9))
    result = x.dataToGPU(out=image.data(layout=layout))
    new = x.dataToGPU((4, 6), layout=layout)
    assert_bits(image.read(), exported(new).read())
    assert_bits(tp.tensor(result), numbered(3, 5) + 1)


@pytest.mark.parametrize(
    ("dtype", "name"), [("float64", "RGBA32UI"), ("int64", "RGBA32UI"), ("complex64", "RGBA32F")]
)
def test_wide_values_go_into_a_dense_texture(dtype, name):
    values = numbered(3, 4, dtype=dtype) - 5
    image = make_texture(name, size=(2, 3))
    result = tp.tensor(values).dataToGPU(out=image.data())
    assert image.read().tobytes() == values.tobytes()
    assert_bits(tp.tensor(result), values)


@pytest.mark.parametrize("kind", with_core(MAKERS, "renderbuffer"))
def test_a_corner_leaves_the_rest_alone(rng, kind):
    picture, patch = random_bits(rng, (6, 9, 4), "uint8"), random_bits(rng, (2, 5, 4), "uint8")
    image = MAKERS[kind]("RGBA8", picture)
    tp.tensor(patch).dataToGPU(out=image.data(texShape=(2, 5), layout="image"))
    picture[:2, :5] = patch
    assert_bits(image.read(), picture)


@pytest.mark.parametrize(
    ("given", "channels", "expected"),
    [
        core([1, 2, 3], None, [1, 2, 3, 255]),
        ([1, 2, 3], "BGR", [3, 2, 1, 255]),
        ([1, 2, 3, 4], "ARGB", [2, 3, 4, 1]),
        ([1, 2], "AG", [0, 2, 0, 1]),
        (1, None, [1, 0, 0, 255]),
        (1, "B", [0, 0, 1, 255]),
    ],
)
def test_channels_say_where_values_go(given, channels, expected):
    values = np.full((3, 5, *np.shape(given)), given, "uint8")
    image = make_texture("RGBA8", np.full((3, 5, 4), 99))
    result = tp.tensor(values).dataToGPU(layout="image", out=image.data(channels=channels))
    assert_bits(image.read(), np.full((3, 5, 4), expected, "uint8"))
    assert_bits(tp.tensor(result), values)


@pytest.mark.parametrize(
    ("dtype", "name"),
    [("float32", "RGBA8"), ("float16", "RGBA8"), ("float32", "RGBA16")],
)
def test_floats_are_clamped_and_rounded_into_a_normalised_format(dtype, name):
    values = np.array([[[0, 1, 0.25, 0.75], [-0.5, 7, np.inf, -np.inf], [np.nan, 0.2, 0.6, 1e-6]]])
    values = values.astype(dtype)
    image = make_texture(name, size=(1, 3))
    tp.tensor(values).dataToGPU(layout="image", out=image.data())
    stored = format_named(name).dtype
    expected = np.rint(np.nan_to_num(values.astype(float)).clip(0, 1) * np.iinfo(stored).max)
    assert_bits(image.read(), expected.astype(stored))


@on_desktop_gl
def test_floats_into_a_signed_normalised_format():
    image = make_texture("RGBA8_SNORM", size=(1, 1))
    tp.tensor([[[-3, -0.25, 0.75, 2]]]).dataToGPU(layout="image", out=image.data())
    assert_bits(image.read(), np.int8([[[-127, -32, 95, 127]]]))


@pytest.mark.parametrize("kind", ["texture", "renderbuffer"])
def test_floats_go_into_srgb_as_they_come_out_of_it(rng, kind):
    pixels = np.stack([rng.permutation(256) for _ in "RGBA"], -1).astype("uint8").reshape(16, 16, 4)
    linear = tp.tensor(make_texture("SRGB8_ALPHA8", pixels).data(), dtype="float32")
    image = MAKERS[kind]("SRGB8_ALPHA8", size=(16, 16))
    linear.dataToGPU(layout="image", out=image.data())
    assert_bits(image.read(), pixels)
    linear[..., ::-1].dataToGPU(layout="image", out=image.data(channels="ABGR"))
    assert_bits(image.read(), pixels)
    linear.dataToGPU(layout="dense", out=image.data())
    assert_bits(image.read(), pixels)


@pytest.mark.parametrize(
    ("dtype", "name", "scale"),
    [
        ("float32", "R16F", 1),
        ("float16", "R32F", 1),
        ("uint8", "R32UI", 1),
        ("uint8", "R16I", 1),
        ("bool", "R8UI", 1),
        ("bool", "R32I", 1),
        ("bool", "R8", 255),
    ],
)
def test_values_are_converted_for_a_format_that_holds_them(dtype, name, scale):
    values = numbered(3, 5, 1, dtype=dtype)
    image = make_texture(name, size=(3, 5))
    result = tp.tensor(values).dataToGPU(layout="image", out=image.data())
    assert_bits(image.read(), (values * scale).astype(format_named(name).dtype))
    assert_bits(tp.tensor(result), values)


def test_the_hosts_texture_keeps_its_state_and_outlives_the_result():
    image = make_texture("R32F", size=(3, 5), mutable=True)
    gl.TexParameteri(image.target, gl.TEXTURE_MIN_FILTER, gl.LINEAR)
    result = tp.tensor(numbered(3, 5)).dataToGPU(layout="image", out=image.data())
    result.tensorRef.dispose()
    del result
    tp.synchronize()
    assert_bits(image.read(), numbered(3, 5, 1))
    assert texture_parameters(image.name, gl.TEXTURE_MIN_FILTER) == [gl.LINEAR]


@pytest.mark.parametrize("layout", ["dense", "packed", "image", "buffer"])
def test_an_earlier_export_can_be_filled_again(layout):
    first = tp.tensor(numbered(3, 5, 3)).dataToGPU(layout=layout)
    second = tp.tensor(numbered(3, 5, 3) + 1).dataToGPU(out=first)
    assert (second.texture, second.buffer, second.layout) == (first.texture, first.buffer, layout)
    del first
    assert_bits(tp.tensor(second), numbered(3, 5, 3) + 1)


@pytest.mark.parametrize("dtype", with_core(DTYPE_OF_EACH_SIZE, "uint8"))
@pytest.mark.parametrize("offset", with_core([0, 3, 16], 3))
def test_a_buffer_is_written_only_where_the_values_go(rng, offset, dtype):
    content, values = random_bits(rng, 400, "uint8"), random_bits(rng, (3, 7), dtype)
    buffer = make_buffer(content)
    result = tp.tensor(values).dataToGPU(out=tp.GPUData(buffer=buffer, offset=offset))
    content[offset : offset + values.nbytes] = values.ravel().view("uint8")
    assert_bits(read_buffer(buffer), content)
    assert (result.buffer, result.offset, result.bufSize) == (buffer, offset, values.nbytes)
    assert_bits(tp.tensor(result), values)


def test_views_scalars_and_empty_tensors_go_into_a_buffer():
    buffer = make_buffer(np.full(8, -1, "float32"))
    x = tp.tensor(numbered(2, 3))
    x.T.dataToGPU(out=tp.GPUData(buffer=buffer))
    x[1, 1].dataToGPU(out=tp.GPUData(buffer=buffer, offset=28))
    x[:0].dataToGPU(out=tp.GPUData(buffer=buffer, offset=32))
    assert read_buffer(buffer, "float32").tolist() == [0, 3, 1, 4, 2, 5, -1, 4]
