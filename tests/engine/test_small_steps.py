"""Loops over single elements: an array earns a copy on the host, and both stay in step."""

import numpy as np
import pytest

import tensorpy as tp
import tensorpy.numpy

pytestmark = pytest.mark.gpu
STEPS = 600
# Enough reads of a small array for it to be copied, and to pay for some uploads.
EARNING = 200


@pytest.fixture(autouse=True)
def forwarding():
    with tp.flags(cpu_forward_threshold=128):
        yield


def counting(count=STEPS):
    return np.arange(count, dtype=np.int32)


def copied(array):
    x = tp.tensor(array)
    for _ in range(EARNING):
        x[0]
    return x


def running_sum(x):
    for i in range(1, STEPS):
        x[i] += x[i - 1]
    return x


def branches(x):
    return x * sum(1 for i in range(STEPS) if x[i] > 7)


def recurrence(x):
    state = x[1]
    for i in range(STEPS):
        state = state + x[i] if state > 0 else state
    return state


def fill(x):
    for i in range(STEPS):
        x[i] = 3 * i
    return x


def lookups(x):
    for i in range(0, STEPS, 2):
        x[i] = x[x[i : i + 2]][1]
    return x


@pytest.mark.parametrize("loop", [running_sum, branches, recurrence, fill, lookups])
def test_a_loop_over_elements_soon_stops_launching_kernels(loop):
    x = tp.tensor(counting())
    with tp.profile() as profile:
        result = loop(x).dataSync()
    np.testing.assert_array_equal(result, loop(counting()))
    assert len(profile.kernels) < STEPS / 3
    assert profile.downloaded_bytes < 3 * x.nbytes


def test_without_forwarding_the_loop_stays_on_the_device():
    x = tp.tensor(counting())
    with tp.flags(cpu_forward_threshold=0), tp.profile() as profile:
        running_sum(x)
    assert (profile.host_ops, profile.downloaded_bytes) == (0, 0)


def test_large_work_on_a_copied_array_stays_on_the_device():
    x = copied(counting())
    with tp.profile() as profile:
        result = (x + x).dataSync()
    np.testing.assert_array_equal(result, 2 * counting())
    assert (profile.host_ops, profile.uploaded_bytes) == (0, 0)


def test_a_sum_of_results_from_the_device_never_waits():
    x = tp.tensor(counting())
    total = x.max()
    with tp.profile() as profile:
        for _ in range(EARNING):
            total = total + x.max()
    assert profile.downloaded_bytes == 0


def test_a_few_reads_do_not_copy_a_large_array():
    x = tp.tensor(counting(2**20))
    with tp.profile() as profile:
        assert [int(x[i]) for i in range(EARNING)] == list(range(EARNING))
    assert profile.downloaded_bytes == 4 * EARNING


def test_writes_between_kernels_do_not_upload_the_array_each_time():
    x = tp.tensor(counting(2**16))
    with tp.profile() as profile:
        for i in range(STEPS):
            x[i] = -i
            tp.synchronize(x[:200] + x[:200])
    assert profile.uploaded_bytes <= STEPS / 20 * x.nbytes
    np.testing.assert_array_equal(x[:STEPS].dataSync(), -counting())


@pytest.mark.parametrize(
    "key", [5, np.s_[:300], np.s_[:], counting(300)], ids=["one", "part", "all", "indexed"]
)
@pytest.mark.parametrize("threshold", [0, 128])
def test_a_write_shows_in_both_copies_and_in_no_earlier_result(key, threshold):
    x, expected = copied(counting()), counting()
    view, element, lazy, read = x[4:], x[5], x + x, x.dataSync()
    with tp.flags(cpu_forward_threshold=threshold):
        x[key] = -1
    expected[key] = -1
    assert (int(view[1]), int(element), read[5]) == (-1, 5, 5)
    np.testing.assert_array_equal((x + x).dataSync(), 2 * expected)
    np.testing.assert_array_equal(lazy.dataSync(), 2 * counting())


def test_views_of_another_dtype_see_writes_to_the_copy():
    x = tensorpy.numpy.asarray(copied(counting()))
    unsigned = x.view(np.uint32)
    x[3] = -1
    assert int(unsigned[3]) == 2**32 - 1
    unsigned[4] = 2**32 - 2
    assert int(x[4]) == -2


def test_a_failed_array_raises_only_where_it_is_read():
    failed = tp.tensor(counting())[tp.tensor(counting() + 1)]
    elements = [failed[0] for _ in range(EARNING)]
    with pytest.raises(IndexError):
        int(elements[-1])
