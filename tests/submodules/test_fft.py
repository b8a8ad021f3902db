"""tensorpy.fft, against NumPy's transforms in the next higher precision."""

import numpy as np
import pytest
from numpy.exceptions import AxisError
from support import (
    assert_same,
    assert_within_ulps,
    compute,
    core,
    kernel_names,
    lacks_arithmetic,
    numbered,
    profiled,
    random_values,
    read_like,
    whole_numbers,
)

import tensorpy as tp

thorough = pytest.mark.thorough
ONE_AXIS = ["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"]
# In epsilons of the dtype, against the root mean square of the result.
RMS_ERROR, WORST_ERROR = 3, 16


def broad(*values):
    return pytest.param(*values, marks=thorough)


def samples_for(rng, name, shape, double=False):
    real = name.startswith(("rfft", "ihfft"))
    dtype = np.dtype("complex128" if double else "complex64")
    return random_values(rng, shape, np.finfo(dtype).dtype if real else dtype)


def check(name, x, tensor=None, **keywords):
    double = x.dtype in ("float64", "complex128")
    precise = x.astype(np.promote_types(x.dtype, np.longdouble if double else np.float64))
    exact = getattr(np.fft, name)(precise, **keywords)
    dtype = np.dtype("complex128" if double else "complex64")
    dtype = dtype if exact.dtype.kind == "c" else np.finfo(dtype).dtype
    result = compute(
        lambda: getattr(tp.fft, name)(x if tensor is None else tensor, **keywords),
        falls_back=lacks_arithmetic(dtype),
    )
    errors = np.abs(read_like(result, exact.shape, dtype) - exact)
    unit = np.finfo(dtype).eps * np.sqrt(np.mean(np.abs(exact) ** 2))
    case = f"{name} of {x.shape} with {keywords}"
    assert np.sqrt(np.mean(errors**2)) <= RMS_ERROR * unit, case
    assert errors.max() <= WORST_ERROR * unit, case


@pytest.mark.parametrize(
    "lengths",
    [
        pytest.param(range(1, 65), id="short"),
        pytest.param([2**n for n in range(7, 14)], id="powers of two"),
        pytest.param([1080, 1920, 2187, 2310, 3750, 4000, 4095, 6006], id="small factors"),
        pytest.param([17 * 64, 31 * 29, 19 * 45], id="middling factors"),
        pytest.param([127, 37 * 64, 2039, 4097, 113 * 127], id="large factors"),
        # The squares in the last one's chirp pass 32 bits.
        broad([2**20, 3**11, 100003]),
    ],
)
def test_any_length(rng, lengths):
    for length in lengths:
        check("fft", samples_for(rng, "fft", (3 if length < 10**4 else 1, length)))


@pytest.mark.broad
@pytest.mark.gpu
def test_a_length_with_a_large_factor_makes_its_tables_once(rng, fresh_device):
    calls = [("fft", 263, {}), ("ifft", 263, {}), ("fft", 269, {}), ("fft", 200, {"n": 263})]
    for is_first in True, False:
        for name, length, keywords in calls:
            with tp.profile() as profile:
                check(name, samples_for(rng, name, (2, length)), **keywords)
            assert ("chirp" in [kernel.name for kernel in profile.kernels]) == is_first


# Odd and even runs before and after the axis.
@pytest.mark.parametrize("name", ONE_AXIS)
@pytest.mark.parametrize(
    "shape",
    [
        (7, 16, 1),
        (301, 15, 1),
        (5, 60, 3),
        (2, 36, 131),
        (1, 8, 1030),
        (3, 47, 5),
    ],
    ids=str,
)
def test_a_middle_axis(rng, name, shape):
    check(name, samples_for(rng, name, shape), axis=1, n=shape[1])


# Hardware takes arrays this large through shared memory, in a shader for each radix.
LARGE = [
    core("fft", (3, 16384, 1)),
    ("ifft", (37, 60, 15)),
    ("rfft", (2200, 15, 1)),
    ("irfft", (5, 2048, 7)),
    core("fft", (401, 47, 1)),
    *(
        broad(name, shape)
        for name in ("fft", "rfft", "irfft")
        for shape in [(9, 4095, 1), (5, 8192, 1), (1, 3**10, 1), (11, 1031, 3), (1000, 34, 1)]
    ),
    *(broad("fft", (40000 // n + 1, n, 1)) for n in (2, 3, 16, 77, 1080, 2310, 3750, 4000, 4096)),
    # Primes that have no butterfly: alone, first of several stages, in pairs, and in later passes.
    pytest.param("fft", (3, 34, 331), marks=[pytest.mark.core, pytest.mark.broad]),
    *(broad("fft", (40000 // n + 1, n, 1)) for n in (17, 127, 17 * 19 * 3, 83 * 43, 113 * 127 * 3)),
    *(broad(name, (2, 23 * 29 * 4, 7)) for name in ("ifft", "rfft", "irfft")),
    broad("fft", (2, 64, 2050)),
    broad("irfft", (3, 20, 3001)),
    *(broad("hfft", (3, n, 12000 // n + 1)) for n in (2, 5, 64, 1000)),
]


@pytest.mark.parametrize(("name", "shape"), LARGE, ids=str)
def test_large_arrays(rng, name, shape):
    check(name, samples_for(rng, name, shape), axis=1, n=shape[1])


@thorough
@pytest.mark.parametrize(
    ("name", "shape", "double"),
    [
        ("fft2", (225, 175), False),
        ("rfft2", (256, 256), False),
        ("irfft2", (256, 129), False),
        ("fft2", (256, 195), True),
        ("fft2", (127, 19 * 17), True),
        ("irfft2", (211, 2049), True),
    ],
)
def test_large_images(rng, name, shape, double):
    check(name, samples_for(rng, name, shape, double))


@pytest.mark.parametrize("name", ONE_AXIS)
def test_cutting_padding_and_scaling(rng, name):
    x = samples_for(rng, name, (3, 21))
    for n in (None, 1, 2, 3, 8, 40, 41, 64):
        for norm in ("backward", "ortho", "forward", None):
            check(name, x, n=n, norm=norm)


@pytest.mark.parametrize("name", ["fftn", "ifftn", "rfftn", "irfftn"])
@pytest.mark.parametrize(
    ("shape", "keywords"),
    [
        ((6, 5, 8), {}),
        ((6, 5, 8), {"axes": (2, 0), "norm": "ortho"}),
        ((6, 5, 8), {"s": (9, -1, 3), "axes": (0, 1, 2)}),
        broad((75, 105), {}),
        broad((2, 37, 9, 41), {"axes": (1, 3)}),
        broad((1215, 18), {}),
    ],
)
def test_several_axes(rng, name, shape, keywords):
    check(name, samples_for(rng, name, shape), **keywords)


@pytest.mark.broad_except("fft2")
@pytest.mark.parametrize("name", ["fft2", "ifft2", core("rfft2"), "irfft2"])
def test_two_axes_are_the_last(rng, name):
    check(name, samples_for(rng, name, (3, 16, 9 if name == "irfft2" else 16)))


def test_lengths_alone_mean_the_last_axes(rng):
    x = samples_for(rng, "fftn", (3, 5, 6))
    assert_same(tp.fft.fftn(x, s=(4, 8)), tp.fft.fft2(x, (4, 8)).dataSync())


def test_an_axis_may_repeat(rng):
    check("fftn", samples_for(rng, "fftn", (5, 8)), axes=(1, 1))


@thorough
def test_random_shapes(rng):
    for _ in range(150):
        name = rng.choice(ONE_AXIS)
        length = int(np.exp(rng.uniform(1, 9)))
        outer, inner = (int(np.exp(rng.uniform(0, np.log(20000 / length) / 2))) for _ in range(2))
        x = samples_for(rng, name, (outer, length, inner))
        check(name, x, axis=1, n=int(rng.integers(length // 2 + 1, 2 * length)))


@pytest.mark.parametrize("name", ["fft", *map(broad, ONE_AXIS[1:4])])
def test_double_precision(rng, name):
    for length in (1, 16, 101, 1001, 4096):
        check(name, samples_for(rng, name, (2, length, 3), double=True), axis=1, n=length)


def test_views_and_lazy_inputs(rng):
    x = samples_for(rng, "fft", (12, 20))
    tensor = tp.asarray(x)
    check("fft", x[::-2, 1:17].T, tensor[::-2, 1:17].T)
    check("fft", x[3], tensor[3])
    check("fft", x + x[0], tensor + tensor[0])


@pytest.mark.parametrize("dtype", ["float32", "float16", "uint8", broad("int64"), broad("bool")])
def test_real_dtypes_give_complex64(rng, dtype):
    check("fft", whole_numbers(rng, (5, 16), dtype))


def test_integers_follow_the_default_float():
    with tp.flags(default_float="float64", host_fallback="allow"):
        assert_same(tp.fft.fft([1, 0, 0, 0]), np.ones(4, "complex128"), zero_signs=False)


def test_unpaired_frequencies_have_no_imaginary_part(rng):
    x = samples_for(rng, "irfft", 9)
    clean = tp.fft.irfft(x).dataSync()
    x.imag[[0, -1]] = np.nan
    assert_same(tp.fft.irfft(x), clean)


@pytest.mark.parametrize("length", [15, 47])
def test_a_nan_stays_in_its_own_transform(rng, length):
    x = samples_for(rng, "fft", (5, length))
    x[2, 0] = np.nan
    spoiled = np.isnan(tp.fft.fft(x, n=length + 12).dataSync())
    assert_same(spoiled, np.broadcast_to(np.arange(5)[:, None] == 2, spoiled.shape))


def test_nothing_to_transform():
    assert_same(tp.fft.rfft(tp.ones((0, 8))), np.zeros((0, 5), "complex64"))
    assert_same(tp.fft.fft(tp.ones((2, 0)), n=3), np.zeros((2, 3), "complex64"))
    assert_same(tp.fft.fftn(tp.ones(5), axes=()), np.ones(5, "complex64"))


@pytest.mark.gpu
def test_new_lengths_compile_nothing(rng):
    def transform(*lengths):
        tp.synchronize(*(tp.fft.fft(samples_for(rng, "fft", (2, n))) for n in lengths))

    transform(60)
    assert profiled(lambda: transform(24, 90, 250, 336)).compiles == 0
    x = tp.asarray(samples_for(rng, "fft", (16, 16)))
    assert set(kernel_names(lambda: tp.fft.fft2(x))) == {"fft"}


def test_small_inputs_are_forwarded(rng):
    with tp.flags(cpu_forward_threshold=128):
        for name in ONE_AXIS:
            x = samples_for(rng, name, 10)
            check(name, x, norm="ortho")
        assert profiled(lambda: tp.fft.fft(x)).host_ops == 1


@pytest.mark.parametrize("name", ["fftfreq", "rfftfreq"])
def test_frequencies(name):
    for n in (1, 8, 9, 1001):
        exact = getattr(np.fft, name)(n, 0.3)
        assert_within_ulps(getattr(tp.fft, name)(n, d=0.3), exact, "float32", 2)
    other = tp.Device(backend="cpu")
    result = getattr(tp.fft, name)(9, dtype=tp.float64, device=other)
    assert result.device == other
    assert_within_ulps(result, getattr(np.fft, name)(9), "float64", 1)


@pytest.mark.parametrize("name", ["fftshift", "ifftshift"])
@pytest.mark.parametrize("axes", [None, -1, (0,)])
def test_shifts(name, axes):
    x = numbered(5, 6)
    assert_same(getattr(tp.fft, name)(x, axes=axes), getattr(np.fft, name)(x, axes=axes))


@pytest.mark.parametrize(
    ("name", "argument", "keywords", "error", "message"),
    [
        ("fft", [1, 2], {"n": 0}, ValueError, "at least 1"),
        ("fft", [1, 2], {"n": 2.0}, TypeError, "takes integers"),
        ("fft", [1, 2], {"n": 2**70}, ValueError, "from 1 to"),
        ("fft", [[1], [2], [3]], {"n": 2**30}, (ValueError, MemoryError), "elements"),
        ("fft", [], {}, ValueError, "not 0"),
        ("fft", 1, {}, AxisError, "out of bounds"),
        ("fft", [1, 2], {"norm": "unit"}, ValueError, "norm must be"),
        ("rfft", [1j, 2], {}, TypeError, "real numbers"),
        ("irfft", [1], {}, ValueError, "not 0"),
        ("fft2", [1, 2], {}, AxisError, "out of bounds"),
        ("fftn", [[1, 2]], {"s": (2,), "axes": (0, 1)}, ValueError, "1 lengths .* 2 axes"),
        ("rfftn", [1, 2], {"axes": ()}, ValueError, "at least one axis"),
        ("fftfreq", 0, {}, ValueError, "positive n"),
        ("fftfreq", 4, {"dtype": tp.int32}, TypeError, "floating-point"),
    ],
)
def test_errors_name_the_cause(name, argument, keywords, error, message):
    with pytest.raises(error, match=f"^{name}: .*{message}"):
        getattr(tp.fft, name)(argument, **keywords)
