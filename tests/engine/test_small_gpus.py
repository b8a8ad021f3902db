"""What keeps a small GPU from being reset or running out of memory: the size of submissions, and
the shared memory of dispatches. Both are seen by counting the calls that reach the driver."""

import time
from contextlib import closing

import numpy as np
import pytest
from support import MIB, assert_same, output_of, run_python, whole_numbers
from support.faults import IMPORT_PATH, wait_until

import tensorpy as tp
from tensorpy._tuning.stored import open_with, tuning_of

pytestmark = pytest.mark.gpu

FIRST_WORK, MOST_WORK = 2**26, 2**30
# A group sorts 256 rows of two floats, with their positions.
GROUP_ROWS, GROUP_BYTES = 256, 4096
GROUPS_IN_BOUND = 2 * MIB // GROUP_BYTES


@pytest.fixture
def driver(device, monkeypatch, request):
    """`faults`, on a GPU of unknown speed. The suite's own device opens first, and is spared."""
    if device.level == "es30":
        pytest.skip("these count dispatches")
    monkeypatch.setenv("_TENSORPY_GENERIC_TUNING", getattr(request, "param", "unmeasured"))
    faults = request.getfixturevalue("faults")
    # Opening a device runs a probe.
    faults.kernels = faults.groups = 0
    return faults


def ones(*shape):
    tensor = tp.tensor(np.ones(shape, "float32"))
    tp.synchronize(tensor)
    return tensor


def start(product):
    """Queues a lazy product, with no fence after it. Its square stays lazy, and is dropped."""
    product @ product.T


def parts_of_product(driver, x):
    """A product of side n counts as n cubed operations."""
    before = driver.kernels
    tp.synchronize(x @ x)
    return driver.kernels - before


def test_work_between_flushes_is_bounded(driver):
    x = ones(256, 256)
    driver.skipping = 1
    with driver.lagging():
        with driver.busy():
            # A product computes its operands, so all but the last are queued.
            for _ in range(40):
                x = x @ x
        wait_until(lambda: driver.kernels >= 40)
    assert driver.most_unflushed == FIRST_WORK // 256**3


def test_submissions_start_small_and_grow_on_a_fast_gpu(driver):
    x = ones(2048, 2048)
    driver.skipping = 1
    assert parts_of_product(driver, x) == 2048**3 // FIRST_WORK
    wait_until(lambda: parts_of_product(driver, x) == 2048**3 // MOST_WORK)
    assert parts_of_product(driver, x) >= 2048**3 // MOST_WORK


def test_submissions_shrink_on_a_slow_gpu(driver):
    x = ones(512, 512)
    driver.skipping = 1
    with driver.lagging():
        # One whole submission, which takes four times as long as it may; the rest is not timed.
        start(x[:258] @ x)
        wait_until(lambda: driver.held_waits)
        time.sleep(0.2)
        waits = driver.held_waits
        wait_until(lambda: driver.held_waits > waits + 1)
    tp.synchronize()
    assert driver.kernels == 2
    assert parts_of_product(driver, x) >= 8


def test_timing_does_not_hold_up_the_queue(driver):
    x = ones(1024, 1024)
    driver.skipping = 1
    with driver.lagging():
        start(x @ x)
        wait_until(lambda: driver.kernels == 1024**3 // FIRST_WORK)


def test_an_error_in_an_early_submission_is_reported(driver):
    x = ones(512, 512)
    driver.skipping = driver.rejected_draws = 1
    with pytest.raises(tp.DeviceError, match="GL error"):
        (x @ x).dataSync()


def test_values_are_right_across_waits_for_shared_memory(driver, rng):
    values = whole_numbers(rng, (2 * GROUPS_IN_BOUND * GROUP_ROWS + 1, 2), bound=1000)
    assert_same(tp.sort(tp.tensor(values)), np.sort(values))


def rows_in_groups(count):
    """Rows so short that a dispatch is bounded by its shared memory, and not by its work."""
    return ones(count * GROUP_ROWS, 2)


def test_shared_memory_in_flight_is_bounded(driver):
    x = rows_in_groups(8 * GROUPS_IN_BOUND)
    driver.skipping = 1
    with driver.lagging():
        result = tp.sort(x)
        wait_until(lambda: driver.held_waits > 100)
        assert driver.most_groups == GROUPS_IN_BOUND
        assert driver.groups <= 2 * GROUPS_IN_BOUND
    tp.synchronize(result)
    assert driver.groups >= 8 * GROUPS_IN_BOUND


@pytest.mark.parametrize("driver", ["1"], indirect=True)
def test_nvidia_is_neither_timed_nor_bounded_by_shared_memory(driver):
    x = rows_in_groups(8 * GROUPS_IN_BOUND)
    driver.skipping = 1
    with driver.lagging():
        tp.sort(x)
        # The network, and the kernel that collects the values.
        wait_until(lambda: driver.kernels >= 2)
    tp.synchronize()
    assert driver.kernels == 2


def test_large_submissions_lift_the_bound_on_shared_memory(driver):
    choices = tuning_of(tp.default_device())[1]._replace(large_submissions=True)
    with closing(open_with(choices)) as device, device:
        x = rows_in_groups(8 * GROUPS_IN_BOUND)
        driver.skipping = 1
        with driver.lagging():
            tp.sort(x)
            wait_until(lambda: driver.groups >= 8 * GROUPS_IN_BOUND)


@pytest.mark.broad
@pytest.mark.parametrize("length", [2 * 3**6, 7 * 11 * 13])
def test_transforms_in_small_radices(device, length, rng):
    """The first length has the most prime factors, and the second the largest."""
    lean = {"prefer_fragment": False, "shared_memory": True, "group_size": 256, "matmul_blocks": 1}
    values = whole_numbers(rng, (40, length))
    with closing(open_with(tuning_of(device)[1]._replace(**lean))) as opened:
        result = tp.fft.fft(tp.tensor(values, device=opened)).dataSync()
    np.testing.assert_allclose(result, np.fft.fft(values.astype("float64")), atol=1e-3)


def convolved(x, filter, stride, padding):
    x = np.pad(x, [(0, 0), (padding, padding), (padding, padding), (0, 0)])
    windows = np.lib.stride_tricks.sliding_window_view(x, filter.shape[:2], axis=(1, 2))
    return np.einsum("nhwcij,ijco->nhwo", windows[:, ::stride, ::stride], filter)


@pytest.mark.broad
@pytest.mark.mesa
@pytest.mark.parametrize("renderer", ["V3D 7.1", "Mali-G610", "Apple M1", "Adreno 740"])
def test_products_are_right_with_the_defaults_for_each_name(renderer):
    code = f"""{IMPORT_PATH}
from engine.test_small_gpus import check_products
check_products({renderer!r})
"""
    output_of(code, force_gl_renderer=renderer)


def check_products(renderer):
    assert tp.default_device().name == renderer
    rng = np.random.default_rng(0)
    # Ragged tiles; then an inner axis in chunks, the last of them short.
    for m, k, n in [(67, 131, 45), (11, 4099, 9)]:
        a, b = whole_numbers(rng, (2, m, k)), whole_numbers(rng, (2, k, n))
        assert_same(tp.tensor(a) @ tp.tensor(b) + 1, a @ b + 1)
    # Rows that cross lines and images; one output in a line; chunks that begin within a tap.
    for shape, stride in [((5, 21, 13, 3), 2), ((60, 7, 1, 8), 3), ((3, 3, 3, 300), 1)]:
        x, filter = whole_numbers(rng, shape), whole_numbers(rng, (3, 3, shape[-1], 28))
        result = tp.nn.conv2d(tp.tensor(x), tp.tensor(filter), stride=stride, padding=1)
        assert_same(result, convolved(x, filter, stride, 1))


@pytest.mark.mesa
@pytest.mark.parametrize(("renderer", "width"), [("FD740 Adreno", 64), ("Mali-G610", 16)])
def test_no_tuning_makes_layers_that_the_driver_pads(renderer, width):
    code = """
        from tensorpy._tuning.stored import Choices, open_with, tuning_of
        print(tuning_of(open_with(Choices(False, True, False, 4, 128, 1)))[1].layer_width)
    """
    settings = {"TENSORPY_LEVEL": "es31", "_TENSORPY_GENERIC_TUNING": None}
    assert int(output_of(code, force_gl_renderer=renderer, **settings)) == width


@pytest.mark.broad
@pytest.mark.mesa
def test_tensors_that_adreno_keeps_in_buffers_mix_with_the_others():
    code = f"""{IMPORT_PATH}
from engine.test_small_gpus import check_buffers_among_textures
check_buffers_among_textures()
"""
    unset = dict.fromkeys(["TENSORPY_BACKEND", "_TENSORPY_GENERIC_TUNING"])
    finished = run_python(code, force_gl_renderer="Adreno 740", TENSORPY_LEVEL="es31", **unset)
    assert finished.returncode == 0, finished.stderr[-2000:]
    assert "readonly buffer" in finished.stderr
    assert "uniform highp usampler2DArray" in finished.stderr


def check_buffers_among_textures():
    rng = np.random.default_rng(0)
    # Each is just short of 2 MiB, and there are more than a shader may have storage blocks.
    arrays, row = whole_numbers(rng, (17, 1023, 512)), whole_numbers(rng, 512)
    tensors = [tp.tensor(array) for array in arrays]
    x, first = tensors[0], arrays[0]
    with tp.flags(print_shaders=True):
        assert_same(x * tp.tensor(row), first * row)
    assert_same(sum(tensors[1:], x), arrays.sum(axis=0))
    assert_same(tp.stack(tensors), arrays)
    assert_same(x.sum(axis=0), first.sum(axis=0))
    assert_same(tp.cumsum(x, axis=1), first.cumsum(axis=1))
    x[::3] = tp.tensor(row)
    first[::3] = row
    assert_same(x, first)
