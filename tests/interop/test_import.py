"""tensor(GPUData(...)) from the textures and renderbuffers that a renderer makes."""

import numpy as np
import pytest
from support import assert_bits, assert_same, core, numbered, random_values, with_core
from support.gl_drawing import clear, draw, make_program
from support.gl_host import (
    format_named,
    gl,
    is_es30,
    make_multisampled_texture,
    make_renderbuffer,
    make_texture,
    on_desktop_gl,
    pointer,
    texture_parameters,
)

import tensorpy as tp

pytest_plugins = ["support.gl_fixtures"]
pytestmark = [pytest.mark.gpu, pytest.mark.usefixtures("host")]

SIZE = (7, 11)
KINDS = ["8", "16", "8_SNORM", "16_SNORM", "16F", "32F", "8I", "16I", "32I", "8UI", "16UI", "32UI"]
PLAIN = [channels + kind for kind in KINDS for channels in ("R", "RG", "RGB", "RGBA")]
DEPTHS = {
    "DEPTH_COMPONENT16": 16,
    "DEPTH_COMPONENT24": 24,
    "DEPTH24_STENCIL8": 24,
    "DEPTH_COMPONENT32F": None,
    "DEPTH32F_STENCIL8": None,
}


def make_mutable_texture(name, pixels):
    return make_texture(name, pixels, mutable=True)


def pixels_for(rng, name, size=SIZE):
    form = format_named(name)
    shape = size if form.channels == 1 else (*size, form.channels)
    pixels = random_values(rng, shape, form.dtype)
    # The two lowest signed numbers both stand for -1, and a shader cannot tell them apart.
    return np.maximum(pixels, -np.iinfo(form.dtype).max) if "SNORM" in name else pixels


def assert_near(x, expected, tolerance):
    assert (x.dtype, x.shape) == ("float32", expected.shape)
    np.testing.assert_allclose(x.dataSync(), expected, rtol=0, atol=tolerance)


@pytest.mark.broad_except("RGBA32I")
@pytest.mark.parametrize("name", with_core(PLAIN, "RGB8", "RGBA8", "R32F"))
def test_textures_give_their_stored_numbers(rng, name):
    for make in (make_texture, make_mutable_texture):
        pixels = pixels_for(rng, name)
        assert_bits(tp.tensor(make(name, pixels).data()), pixels)


@pytest.mark.parametrize(
    "name",
    [core("RGBA8"), "RGB8", "R8", "RG16", "RGBA16F", "R32F", "RGBA32F", "R32UI", "RG16I", "R8UI"],
)
def test_renderbuffers_give_their_stored_numbers(rng, name):
    pixels = pixels_for(rng, name)
    assert_bits(tp.tensor(make_renderbuffer(name, pixels).data()), pixels)


@pytest.mark.parametrize("name", ["RGB", "RGBA"])
def test_unsized_formats(rng, name):
    pixels = pixels_for(rng, name)
    assert_bits(tp.tensor(make_mutable_texture(name, pixels).data()), pixels)


@pytest.mark.parametrize("name", ["RED", "RG", "RGB", "RGBA", "DEPTH_COMPONENT", "DEPTH_STENCIL"])
@on_desktop_gl
def test_unsized_renderbuffers(name):
    image = make_renderbuffer(name, size=SIZE, samples=4)
    clear(image, [1, 0, 1, 0])
    channels = [1.0] if "DEPTH" in name else [1.0, 0, 1, 0][: 1 if name == "RED" else len(name)]
    expected = np.tile(np.float32(channels), (*SIZE, 1)).squeeze()
    assert_bits(tp.tensor(image.data(), dtype="float32"), expected)


def test_special_floats_survive():
    for name, dtype in [("R16F", "float16"), ("R32F", "float32")]:
        info = np.finfo(dtype)
        pixels = np.array([[0, -0.0, np.inf, -np.inf, np.nan, info.max, info.tiny]], dtype)
        assert_same(tp.tensor(make_texture(name, pixels).data()), pixels)


@pytest.mark.parametrize("name", ["R8", "R16", "R8_SNORM", "R16_SNORM", "R16F"])
def test_every_value_of_a_narrow_channel(name):
    dtype = format_named(name).dtype
    pixels = np.arange(256**dtype.itemsize).astype(f"u{dtype.itemsize}").view(dtype)
    if "SNORM" in name:
        pixels = np.maximum(pixels, -np.iinfo(dtype).max)
    pixels = pixels.reshape(-1, 256)
    assert_same(tp.tensor(make_texture(name, pixels).data()), pixels)


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("SRGB8", make_texture),
        ("SRGB8_ALPHA8", make_mutable_texture),
        ("SRGB8_ALPHA8", make_renderbuffer),
    ],
)
def test_every_srgb_value(rng, name, make):
    channels = [rng.permutation(256) for _ in range(format_named(name).channels)]
    pixels = np.stack(channels, -1).astype("uint8").reshape(16, 16, -1)
    image = make(name, pixels)
    assert_bits(tp.tensor(image.data()), pixels)
    encoded = pixels / 255
    linear = np.where(encoded <= 0.04045, encoded / 12.92, ((encoded + 0.055) / 1.055) ** 2.4)
    linear[..., 3:] = encoded[..., 3:]
    assert_near(tp.tensor(image.data(), dtype="float32"), linear, 1e-6)


def fields(words, *widths):
    """The bit fields of each word, lowest first."""
    starts = np.cumsum([0, *widths[:-1]])
    return (words[..., None].astype("int64") >> starts) & (2 ** np.array(widths) - 1)


@pytest.mark.parametrize("make", [make_texture, make_renderbuffer])
@pytest.mark.parametrize(
    ("name", "widths", "order"),
    [("RGB10_A2", (10, 10, 10, 2), 1), ("RGB565", (5, 6, 5), -1), ("RGB5_A1", (1, 5, 5, 5), -1)],
)
def test_packed_normalised_formats_give_floats(rng, make, name, widths, order):
    words = pixels_for(rng, name)
    largest = 2 ** np.array(widths) - 1
    x = tp.tensor(make(name, words).data())
    # A driver may keep more bits than were asked for, so only the nearest step is certain.
    assert x.dtype == "float32"
    assert_same(np.rint(x.dataSync()[..., ::order] * largest), fields(words, *widths) * 1.0)


def test_packed_integers(rng):
    words = pixels_for(rng, "RGB10_A2UI")
    expected = fields(words, 10, 10, 10, 2).astype("uint16")
    assert_bits(tp.tensor(make_texture("RGB10_A2UI", words).data()), expected)


@pytest.mark.parametrize("make", [make_texture, make_renderbuffer])
def test_packed_floats(rng, make):
    # These are halves without a sign or the last bits.
    dropped = np.array([4, 4, 5], "uint16")
    short = rng.uniform(0.01, 999, (*SIZE, 3)).astype("float16").view("uint16") >> dropped
    words = (short.astype("uint32") << np.array([0, 11, 22], "uint32")).sum(-1)
    expected = (short << dropped).view("float16").astype("float32")
    assert_bits(tp.tensor(make("R11F_G11F_B10F", words).data()), expected)


def test_a_shared_exponent(rng):
    words = pixels_for(rng, "RGB9_E5")
    parts = fields(words, 9, 9, 9, 5)
    expected = np.ldexp(parts[..., :3], parts[..., 3:] - 24).astype("float32")
    assert_bits(tp.tensor(make_texture("RGB9_E5", words).data()), expected)


@pytest.mark.parametrize("make", [make_texture, make_mutable_texture, make_renderbuffer])
@pytest.mark.parametrize("name", with_core(DEPTHS, "DEPTH24_STENCIL8"))
def test_depth_gives_floats(rng, name, make):
    if bits := DEPTHS[name]:
        words = pixels_for(rng, name)
        expected = (words >> (8 * words.itemsize - bits)) / (2**bits - 1)
        assert_near(tp.tensor(make(name, words).data()), expected, 2**-23)
    else:
        depth = rng.random(SIZE, "float32")
        words = depth.view("uint32") + np.uint64(0x55 << 32) if "STENCIL" in name else depth
        assert_bits(tp.tensor(make(name, words).data()), depth)


@pytest.mark.parametrize("name", ["DEPTH_COMPONENT", "DEPTH_STENCIL"])
def test_unsized_depth_textures(rng, name):
    words = pixels_for(rng, name)
    # The driver chooses the precision, which may be 16 bits.
    assert_near(tp.tensor(make_mutable_texture(name, words).data()), words / 2**32, 2**-15)


def multisampled_images(name, size):
    yield make_renderbuffer(name, size=size, samples=4)
    if not is_es30():
        yield make_multisampled_texture(name, size)


@pytest.mark.broad_except("expected6")
@pytest.mark.parametrize(
    ("name", "inside", "expected"),
    [
        core("RGBA8", [1, 0.2, 0, 0.4], np.uint8([255, 51, 0, 102])),
        ("RGB8", [1, 0.2, 0, 0], np.uint8([255, 51, 0])),
        ("SRGB8_ALPHA8", [1, 0, 1, 0.4], np.uint8([255, 0, 255, 102])),
        ("RGBA16F", [1.5, -2, 300, 4], np.float16([1.5, -2, 300, 4])),
        ("R32F", [2.5, 0, 0, 0], np.float32(2.5)),
        core("DEPTH32F_STENCIL8", 0.375, np.float32(0.375)),
        ("DEPTH24_STENCIL8", 1, np.float32(1)),
        ("DEPTH_COMPONENT16", 1, np.float32(1)),
    ],
)
def test_multisampled_images(name, inside, expected):
    picture = np.zeros((*SIZE, *expected.shape), expected.dtype)
    picture[1:3, 2:9] = expected
    for image in multisampled_images(name, SIZE):
        clear(image, [0] * 4)
        clear(image, inside, box=(2, 1, 7, 2))
        assert_bits(tp.tensor(image.data()), picture)
        assert_bits(tp.tensor(image.data(texShape=(4, 5))), picture[:4, :5])


@on_desktop_gl
def test_multisampled_integers():
    for image in multisampled_images("R32UI", SIZE):
        clear(image, [2**32 - 3, 0, 0, 0])
        x = tp.tensor(image.data())
        assert_bits(x, np.full(SIZE, 2**32 - 3, "uint32"))


def test_samples_are_averaged():
    program = make_program(
        "out vec4 colour; void main() { colour = vec4(1.0); }",
        """void main() {
          gl_Position = vec4(vec2(gl_VertexID == 1, gl_VertexID == 2) * 2.0 - 1.0, 0.0, 1.0);
        }""",
    )
    for image in multisampled_images("R8", (8, 8)):
        clear(image, [0] * 4)
        draw(program, image)
        coverage = tp.tensor(image.data()).dataSync()
        diagonal = np.add(*np.indices((8, 8)))
        assert (coverage[diagonal < 7] == 255).all()
        assert (coverage[diagonal > 7] == 0).all()
        assert np.isin(coverage[diagonal == 7], range(32, 224)).all()


LINEAR = {gl.TEXTURE_MIN_FILTER: gl.LINEAR, gl.TEXTURE_MAG_FILTER: gl.LINEAR}
SAMPLING_STATES = {
    "default": ("RGBA8", {gl.TEXTURE_MIN_FILTER: gl.NEAREST_MIPMAP_LINEAR}),
    "linear integers": ("R16I", LINEAR),
    "linear floats": ("R32F", LINEAR),
    "mirrored": ("RGBA8", {gl.TEXTURE_WRAP_S: gl.MIRRORED_REPEAT, gl.TEXTURE_MIN_LOD: 3}),
    "shadow map": (
        "DEPTH_COMPONENT32F",
        LINEAR | {gl.TEXTURE_COMPARE_MODE: gl.COMPARE_REF_TO_TEXTURE},
    ),
}


@pytest.mark.parametrize("state", with_core(SAMPLING_STATES, "default", "shadow map"))
def test_sampling_state_is_ignored_and_left_alone(rng, state):
    name, parameters = SAMPLING_STATES[state]
    pixels = rng.random(SIZE, "float32") if "32F" in name else pixels_for(rng, name)
    image = make_mutable_texture(name, pixels)
    for parameter, value in parameters.items():
        gl.TexParameteri(gl.TEXTURE_2D, parameter, value)
    watched = [*LINEAR, gl.TEXTURE_COMPARE_MODE, gl.TEXTURE_MAX_LEVEL, *parameters]
    before = texture_parameters(image.name, *watched)
    assert_bits(tp.tensor(image.data()), pixels)
    assert texture_parameters(image.name, *watched) == before


def test_a_mipmapped_texture_gives_its_base_level(rng):
    large, small = pixels_for(rng, "RGBA8", (8, 12)), pixels_for(rng, "RGBA8", (4, 6))
    image = make_texture("RGBA8", large, levels=3)
    gl.TexSubImage2D(image.target, 1, 0, 0, 6, 4, gl.RGBA, gl.UNSIGNED_BYTE, pointer(small))
    assert_bits(tp.tensor(image.data()), large)
    gl.TexParameteri(image.target, gl.TEXTURE_BASE_LEVEL, 1)
    assert_bits(tp.tensor(image._replace(size=(4, 6)).data()), small)


def test_a_texture_that_is_given_a_new_size_and_format(rng):
    image = make_mutable_texture("RGBA8", pixels_for(rng, "RGBA8"))
    tp.tensor(image.data())
    pixels = pixels_for(rng, "R32F", (20, 3))
    gl.TexImage2D(image.target, 0, gl.R32F, 3, 20, 0, gl.RED, gl.FLOAT, pointer(pixels))
    assert_bits(tp.tensor(image._replace(size=(20, 3)).data()), pixels)


@pytest.mark.parametrize("name", ["RGBA8", "RGBA32F"])
@pytest.mark.parametrize("channels", with_core(["A", "GR", "BGR", "RGB", "ABGR"], "BGR"))
def test_channels_are_picked_and_ordered(rng, name, channels):
    pixels = pixels_for(rng, name)
    expected = pixels[..., ["RGBA".index(channel) for channel in channels]].squeeze()
    assert_bits(tp.tensor(make_texture(name, pixels).data(channels=channels)), expected)


@pytest.mark.parametrize("make", [make_texture, make_renderbuffer])
@pytest.mark.parametrize("corner", [(1, 1), (7, 1), (1, 11), (3, 5)], ids=str)
def test_a_smaller_tex_shape_takes_that_corner(rng, make, corner):
    pixels = pixels_for(rng, "RGB8")
    x = tp.tensor(make("RGB8", pixels).data(texShape=corner))
    assert_bits(x, pixels[: corner[0], : corner[1]])


@pytest.mark.parametrize("shape", [(), 5, (2, 3, 4), (4, 6), (-1, 8), -1, (0, 2), [3, 2]], ids=str)
def test_a_shape_takes_the_first_values(shape):
    data = make_texture("RGBA32F", numbered(2, 3, 4)).data()
    count = 24 if -1 in np.ravel(shape) else int(np.prod(shape))
    assert_bits(tp.tensor(data, shape), numbered(count).reshape(shape))


def test_a_packed_texture_of_the_hosts():
    texels = np.float32(
        [
            [[0, 1, 5, 6], [2, 3, 7, 8], [4, -1, 9, -1]],
            [[10, 11, -1, -1], [12, 13, -1, -1], [14, -1, -1, -1]],
        ]
    )
    data = make_texture("RGBA32F", texels).data(layout="packed")
    assert_bits(tp.tensor(data, (3, 5)), numbered(3, 5))
    assert_bits(tp.tensor(data), np.pad(numbered(3, 5), (0, 1), constant_values=-1))


@pytest.mark.parametrize("name", ["RGBA8", "R16", "RG8_SNORM"])
def test_a_float_dtype_gives_what_a_shader_would_sample(rng, name):
    pixels = pixels_for(rng, name)
    x = tp.tensor(make_texture(name, pixels).data(), dtype="float32")
    assert_near(x, pixels / np.iinfo(pixels.dtype).max, 2**-23)


@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        ("RGBA8", "int32"),
        ("RGBA8", "bool"),
        ("R16I", "float32"),
        ("RG16F", "float32"),
        ("R32F", "float16"),
        ("RGBA32I", "int64"),
        ("RGBA32UI", "int64"),
        ("RGBA32F", "complex64"),
    ],
)
def test_other_dtypes_convert(rng, name, dtype):
    pixels = pixels_for(rng, name)
    x = tp.tensor(make_texture(name, pixels).data(layout="image"), dtype=dtype)
    assert_same(x, pixels.astype(dtype))


@pytest.mark.core
def test_an_import_is_a_writable_copy_made_on_the_gpu(rng):
    pixels = pixels_for(rng, "RGBA8", (300, 500))
    image = make_texture("RGBA8", pixels)
    with tp.profile() as profile:
        x = tp.tensor(image.data())
        tp.synchronize(x)
    assert (profile.downloaded_bytes, profile.uploaded_bytes, profile.host_ops) == (0, 0, 0)
    image.write(~pixels)
    assert_bits(x, pixels)
    x[...] = 0
    tp.synchronize(x)
    assert_bits(image.read(), ~pixels)
    assert_bits(np.asarray(image.data()), ~pixels)


@pytest.mark.core
def test_a_texture_may_change_its_size_and_format_between_calls(rng):
    image = make_mutable_texture("RGBA8", pixels_for(rng, "RGBA8"))
    for name, size in [("RGBA8", SIZE), ("RGBA8", (9, 13)), ("R32F", (9, 13)), ("RGBA8", (3, 2))]:
        form, pixels = format_named(name), pixels_for(rng, name, size)
        image = image._replace(format=name, size=size)
        gl.BindTexture(image.target, image.name)
        gl.TexImage2D(image.target, 0, form.internal, *size[::-1], 0, form.layout, form.type, None)
        tp.tensor(pixels).dataToGPU(layout="image", out=image.data())
        assert_bits(image.read().reshape(pixels.shape), pixels)
        gl.BindTexture(image.target, image.name)
        gl.TexImage2D(image.target, 0, form.internal, *size, 0, form.layout, form.type, None)
        image, turned = image._replace(size=size[::-1]), pixels.swapaxes(0, 1).copy()
        image.write(turned)
        assert_bits(tp.tensor(image.data()), turned)


def test_a_wide_dtype_casts_the_channels_of_a_callers_texture():
    pixels = numbered(2, 2, 4, dtype="uint32")
    x = tp.tensor(make_texture("RGBA32UI", pixels).data(), dtype="int64")
    assert_bits(x, pixels.astype("int64"))
