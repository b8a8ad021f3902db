"""max_pool and avg_pool, and the arguments that they share with the convolutions."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from support import assert_same, core, kernel_names, random_values, whole_numbers

import tensorpy as tp
from tensorpy import nn

NONE = ((0, 0), (0, 0))


def thorough(*values):
    return pytest.param(*values, marks=pytest.mark.thorough)


def windows(x, window, stride, pairs, dilation):
    """Every window in the last two axes, with the padding masked."""
    extents = (np.broadcast_to(window, 2) - 1) * dilation + 1
    (down, across), (tall, wide) = np.broadcast_to(stride, 2), np.broadcast_to(dilation, 2)

    def slide(array):
        padded = np.pad(array, [(0, 0)] * (x.ndim - 3) + [*pairs, (0, 0)])
        view = sliding_window_view(padded, extents, axis=(-3, -2))
        return view[..., ::down, ::across, :, ::tall, ::wide]

    return np.ma.array(slide(x), mask=~slide(np.ones(x.shape, bool)))


def assert_pools(array, x, window, stride, padding, pairs, dilation):
    options = {"stride": stride, "padding": padding, "dilation": dilation}
    expected = windows(array, window, stride, pairs, dilation)
    largest = expected.filled(array.min()).max((-2, -1))
    assert_same(nn.max_pool(x, window, **options), largest, zero_signs=False)
    average = nn.avg_pool(x, window, **options)
    assert average.dtype == tp.result_type(x, 1.0)
    exact = expected.astype("float64").mean((-2, -1)).data
    tolerance = 2 * np.finfo(average.dtype).eps
    np.testing.assert_allclose(average, exact, tolerance, tolerance * np.abs(exact).max(initial=0))


@pytest.mark.broad_except("5")
@pytest.mark.parametrize(
    ("shape", "window", "stride", "padding", "pairs", "dilation"),
    [
        ((2, 9, 8, 4), 2, 2, "valid", NONE, 1),
        core((2, 12, 10, 3), 3, 2, 1, ((1, 1), (1, 1)), 1),
        thorough((7, 6, 5), (2, 3), (1, 2), "same", ((0, 1), (0, 1)), 1),
        thorough((1, 9, 9, 2), 2, 1, ((2, 0), (1, 3)), ((2, 0), (1, 3)), (2, 3)),
        ((2, 13, 11, 3), 5, 2, "same", ((2, 2), (2, 2)), 1),
        thorough((2, 13, 11, 3), (4, 3), (3, 1), (2, 1), ((2, 2), (1, 1)), (2, 3)),
        thorough((3, 2, 2), 7, 1, "same", ((3, 3), (3, 3)), 1),
        thorough((200, 5, 1), (150, 1), 7, [[0, 0], [9, 4], [0, 0], [0, 0]], ((9, 4), (0, 0)), 1),
        ((2, 7, 5, 8), (7, 5), 1, "valid", NONE, 1),
    ],
)
def test_values(rng, shape, window, stride, padding, pairs, dilation):
    # All negative, so that padding with zeros would show.
    array = -np.abs(random_values(rng, shape)) - 1
    assert_pools(array, tp.tensor(array), window, stride, padding, pairs, dilation)


@pytest.mark.thorough
@pytest.mark.parametrize("dtype", ["bool", "int8", "uint8", "int64", "float16"])
@pytest.mark.parametrize(("window", "pairs"), [(2, ((0, 1), (0, 1))), (4, ((1, 2), (1, 2)))])
def test_dtypes(rng, dtype, window, pairs):
    array = whole_numbers(rng, (6, 7, 3), dtype, bound=120)
    assert_pools(array, tp.tensor(array), window, 1, "same", pairs, 1)


@pytest.mark.thorough
def test_views_and_lazy_inputs(rng):
    array = random_values(rng, (2, 4, 9, 16))
    x = (tp.tensor(array) + 1).transpose(0, 2, 3, 1)[:, ::-1, ::2]
    assert_pools((array + 1).transpose(0, 2, 3, 1)[:, ::-1, ::2], x, 2, 2, "valid", NONE, 1)


@pytest.mark.gpu
@pytest.mark.thorough
def test_windows_that_together_pass_the_limit_on_a_tensor(rng):
    with tp.flags(min_limits=True):
        least = tp.Device(backend="texture", level="es30")
    array = random_values(rng, (600, 64, 4))
    assert 300 * 301 * array[0].nbytes > least.max_bytes
    result = nn.max_pool(tp.tensor(array, device=least), (300, 1), stride=1)
    assert_same(result, sliding_window_view(array, 300, axis=0).max(-1))
    least.close()


def test_stride_defaults_to_the_window():
    assert nn.max_pool(tp.zeros((9, 8, 1)), (3, 2)).shape == (3, 4, 1)


def test_nan_wins():
    array = np.ones((4, 4, 1), "float32")
    array[1, 2] = np.nan
    assert_same(nn.max_pool(array, 2)[..., 0], np.array([[1, np.nan], [1, 1]], "float32"))


def test_a_float16_total_does_not_overflow():
    assert_same(nn.avg_pool(tp.full((4, 4, 2), 6e4, tp.float16), 4), np.full((1, 1, 2), 6e4, "f2"))


@pytest.mark.parametrize("shape", [(0, 8, 8, 3), (2, 8, 8, 0)])
@pytest.mark.parametrize("window", [2, 4, 8])
def test_empty_batches_and_channels(shape, window):
    for pool in nn.max_pool, nn.avg_pool:
        result = pool(tp.zeros(shape), window).dataSync()
        assert result.shape == (shape[0], 8 // window, 8 // window, shape[3])


@pytest.mark.gpu
@pytest.mark.parametrize("pool", [nn.max_pool, nn.avg_pool])
def test_a_padded_3x3_window_is_one_kernel(rng, pool):
    x = tp.tensor(random_values(rng, (2, 12, 10, 3)))
    tp.synchronize(x)
    assert kernel_names(lambda: pool(x, 3, stride=2, padding=1)) == ["map"]


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"window": 9}, ValueError, r"larger than the input: input \(8, 6, 3\), window \(9, 9\)"),
        ({"window": 4, "dilation": 2}, ValueError, "dilated by .* is larger"),
        ({"window": 9, "padding": 1}, ValueError, "larger than the padded input"),
        ({"window": 2, "stride": 0}, ValueError, r"stride must be .* input \(8, 6, 3\)"),
        ({"window": (2, -1)}, ValueError, "window must be"),
        ({"window": 2, "dilation": 0}, ValueError, "dilation must be"),
        ({"window": 2.0}, TypeError, "window must be an integer"),
        ({"window": (2, 2, 2)}, TypeError, "window must be an integer"),
        ({"window": 2, "padding": "full"}, ValueError, "padding must be"),
        ({"window": 2, "padding": (0, 1, 1, 0)}, ValueError, "padding must be"),
        ({"window": 2, "padding": -1}, ValueError, "negative"),
        ({"window": 2, "padding": 2}, ValueError, "none of the input"),
    ],
)
def test_bad_arguments(arguments, error, message):
    with pytest.raises(error, match=f"^max_pool: .*{message}"):
        nn.max_pool(tp.zeros((8, 6, 3)), **arguments)


def test_bad_inputs():
    with pytest.raises(ValueError, match=r"^avg_pool: .*HWC or NHWC: input \(8, 6\)"):
        nn.avg_pool(tp.zeros((8, 6)), 2)
    with pytest.raises(TypeError, match=r"^avg_pool: not defined for complex64"):
        nn.avg_pool(tp.zeros((8, 6, 1), tp.complex64), 2)


@pytest.mark.parametrize("pool", [tp.nn.max_pool, tp.nn.avg_pool])
def test_taps_that_step_over_the_input_are_refused(pool):
    with pytest.raises(ValueError, match="none of the input"):
        pool(tp.ones((1, 1, 1)), 2, dilation=3, padding="same")
