"""Running out of GPU memory, under `memory_limit` and on a card that is full."""

import contextlib

import numpy as np
import pytest
from support import MIB, assert_same, core, numbered, output_of

import tensorpy as tp

pytestmark = [pytest.mark.gpu, pytest.mark.threads]

VALUES = numbered(MIB // 4, dtype="int32")
# Room for three such tensors, whose sizes are rounded up, and not for four.
LIMIT = 7 * MIB // 2


def held_bytes():
    memory = tp.memory()
    return memory.live_bytes + memory.pooled_bytes


@pytest.fixture
def limited(fresh_device):
    with tp.flags(memory_limit=LIMIT):
        yield


@pytest.mark.parametrize(
    ("given", "count"),
    [(2**20, 2**20), (1e6, 10**6), ("1048576", 2**20), ("1.5 MiB", 3 * 2**19), ("2mb", 2 * 10**6)],
)
def test_the_limit_is_bytes_or_a_size(given, count):
    with tp.flags(memory_limit=given), pytest.raises(MemoryError, match=f"limit is {count}$"):
        tp.tensor(np.zeros(4 * MIB, "uint8"))


@pytest.mark.parametrize("value", [-1, 0.5, "lots", "1 QiB", float("inf"), 2**70])
def test_a_bad_limit_is_named(value):
    with pytest.raises(ValueError, match="memory_limit must be a count of bytes"):
        tp.flags(memory_limit=value)


def test_the_limit_may_come_from_the_environment_and_be_lifted():
    code = """
        values = np.zeros(2**21, "uint8")
        try:
            tp.tensor(values)
        except MemoryError as error:
            print(error)
        with tp.flags(memory_limit=None):
            print(tp.tensor(values).size)
    """
    assert output_of(code, TENSORPY_MEMORY_LIMIT="1MiB").endswith(f"is {MIB}\n{2 * MIB}")


TAKERS = {
    "upload": (lambda x: tp.tensor(VALUES), VALUES),
    "read of a lazy result": (lambda x: (x + 1).dataSync(), VALUES + 1),
    "read of a view": (lambda x: x[::-1].dataSync(), VALUES[::-1]),
    "concat": (lambda x: tp.concat([x[9:], x[:9]]), np.roll(VALUES, -9)),
    "reduction": (lambda x: tp.broadcast_to(x, (2, x.size)).max(0), VALUES),
}


@pytest.mark.parametrize("taker", [core("upload"), *list(TAKERS)[1:]])
def test_the_call_that_passes_the_limit_raises_and_works_once_there_is_room(limited, taker):
    take, expected = TAKERS[taker]
    x, y, z = (tp.tensor(VALUES + step) for step in range(3))
    with pytest.raises(MemoryError, match=f"memory_limit is {LIMIT}"):
        take(x)
    assert_same(y, VALUES + 1)
    z.dispose()
    assert_same(take(x), expected)
    assert_same(x, VALUES)
    assert tp.memory().peak_bytes <= LIMIT


def test_a_lazy_result_survives_a_read_that_found_no_room(limited):
    x, y, z = (tp.tensor(VALUES) for _ in range(3))
    lazy = x + y
    for attempt in (lazy.dataSync, lazy.data, lazy.dataToGPU, tp.synchronize):
        with pytest.raises(MemoryError):
            attempt()
    del z
    assert_same(lazy, 2 * VALUES)


WRITES = {
    "in place": lambda x: x.__iadd__(1),
    "most of it": lambda x: x.__setitem__(slice(1, None), x[:-1]),
    "an array": lambda x: x.__setitem__(..., VALUES[::-1]),
}


@pytest.mark.parametrize("write", WRITES)
def test_a_write_that_finds_no_room_changes_nothing(limited, write):
    x, *others = (tp.tensor(VALUES) for _ in range(3))
    with pytest.raises(MemoryError):
        WRITES[write](x)
    assert_same(x, VALUES)
    others.clear()
    expected = VALUES.copy()
    for target in (x, expected):
        WRITES[write](target)
    assert_same(x, expected)


def test_the_pool_gives_way_and_stays_under_the_limit(fresh_device):
    tp.tensor(np.zeros(2 * LIMIT, "uint8"))
    assert held_bytes() > LIMIT
    with tp.flags(memory_limit=LIMIT):
        for size in range(MIB // 2, 3 * MIB, MIB // 4):
            tp.tensor(np.zeros(size, "uint8"))
            assert size <= held_bytes() <= LIMIT


def test_work_that_is_only_queued_does_not_count_against_the_limit(faults):
    x = tp.tensor(VALUES)
    with tp.flags(memory_limit=LIMIT), faults.busy():
        for _ in range(20):
            x = tp.concat([x[1:], x[:1]])
    assert_same(x, np.roll(VALUES, -20))
    assert tp.memory().peak_bytes <= LIMIT


def test_a_kernels_scratch_counts_too(limited):
    # So many pieces are joined in rounds, which takes as much again as the result.
    x, ballast = tp.tensor(VALUES), tp.tensor(VALUES)
    joined = tp.concat(list(x.reshape(32, -1)))
    with pytest.raises(MemoryError, match="memory_limit"):
        joined.dataSync()
    assert tp.memory().peak_bytes <= LIMIT
    del ballast, x
    with tp.flags(memory_limit=None):
        assert_same(joined, VALUES)


@pytest.fixture
def x(faults):
    """On a device that has made its staging buffers."""
    tp.tensor(VALUES).dataSync()
    return tp.tensor(VALUES)


@pytest.mark.core
def test_a_full_card_empties_the_pool_and_tries_again(faults, x):
    tp.tensor(np.zeros(3 * MIB, "uint8"))
    assert tp.memory().pooled_bytes >= 3 * MIB
    faults.capacity = faults.gpu_bytes
    joined = tp.concat([x, x])
    assert_same(joined, np.tile(VALUES, 2))
    assert tp.memory().pooled_bytes == 0


def test_an_upload_to_a_full_card_raises_at_the_call(faults, x):
    with faults.full_card():
        with pytest.raises(MemoryError, match="out of GPU memory"):
            x[...] = VALUES + 1
        assert_same(x, VALUES)


@pytest.mark.broad
@pytest.mark.core
def test_results_that_found_no_memory_are_computed_once_there_is_some(faults, x):
    ballast = tp.tensor(np.zeros(3 * MIB, "uint8"))
    with faults.full_card():
        small = tp.tensor(VALUES[:100])
        y = x + 1
        total = y.max()
        for result in (small, y, total, y):
            with pytest.raises(MemoryError, match="out of GPU memory"):
                result.dataSync()
        tp.synchronize()
        assert_same(x, VALUES)
        del ballast
        assert_same(total, VALUES.max() + 1)
        assert_same(y, VALUES + 1)
        assert_same(small, VALUES[:100])


def test_writes_keep_their_order_around_work_that_waits_for_memory(faults, x):
    tp.empty_cache()
    with faults.busy():
        faults.capacity = faults.gpu_bytes
        doubled = tp.concat([x, x])
        x[5] = -1
        x[6:9] = doubled[:3]
        doubled[0] = -2
    with pytest.raises(MemoryError):
        x.dataSync()
    faults.capacity = -1
    expected = VALUES.copy()
    expected[5:9] = [-1, 0, 1, 2]
    assert_same(x, expected)
    assert_same(doubled, np.concatenate([[-2], VALUES[1:], VALUES], dtype="int32"))


def test_dropping_a_result_that_waits_for_memory_frees_its_inputs(faults, x):
    with faults.full_card():
        result = tp.concat([x, x]).max()
        x.dispose()
        with pytest.raises(MemoryError):
            result.item()
        assert tp.memory().live_bytes >= MIB
        del result
        assert tp.memory().live_bytes == 0


def test_only_so_much_work_waits_for_memory(faults, x):
    x, done = x[:64].copy(), 0
    x.dataSync()
    with faults.full_card(), pytest.raises(MemoryError, match="too much work is already waiting"):
        while done < 10_000:
            x = tp.concat([x[1:], x[:1]])
            done += 1
    assert_same(x + 0, np.roll(VALUES[:64], -done))


def test_work_on_a_callers_buffer_is_never_left_for_later(faults, x):
    data = x.dataToGPU(layout="buffer")
    with x.device.gl_context():
        borrowed = tp.tensor(tp.GPUData(buffer=data.buffer, zeroCopy=True), dtype="int32")
        # Level es30 copies the buffer, and so raises at the call.
        with pytest.raises(MemoryError):
            with faults.full_card():
                result = borrowed + 1
            (x * 0).dataToGPU(out=tp.GPUData(buffer=data.buffer))
            result.dataSync()


@pytest.mark.parametrize("kernels", [1, 2, 5])
def test_a_driver_may_find_that_it_has_no_memory_only_in_a_kernel(faults, x, kernels):
    faults.starved_draws = kernels
    y = x + 1
    x[3:7] = 9
    expected = VALUES.copy()
    expected[3:7] = 9
    while faults.starved_draws:
        with contextlib.suppress(MemoryError):
            tp.synchronize(x, y)
    assert_same(x, expected)
    assert_same(y, VALUES + 1)


def test_a_read_that_found_no_staging_buffer_can_be_repeated(faults):
    x = tp.tensor(VALUES[:10_000])
    with faults.full_card(), pytest.raises(MemoryError):
        x.dataSync()
    assert_same(x, VALUES[:10_000])


def test_a_large_transfer_makes_do_with_the_staging_buffers_that_there_are(faults, x):
    values = numbered(3 * MIB, dtype="int32")
    with faults.full_card(free_bytes=13 * MIB):
        assert_same(tp.tensor(values), values)


@pytest.mark.mesa
@pytest.mark.thorough
@pytest.mark.unsanitized
def test_a_driver_that_really_has_no_memory():
    # llvmpipe's card is the process's address space.
    code = """
        import resource
        x = tp.tensor(np.arange(2**21, dtype="i4"))
        assert (x + 0).dataSync()[-1] == 2**21 - 1
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + 2**27, -1))
        kept = []
        try:
            while len(kept) < 1000:
                kept.append(x + len(kept))
                tp.synchronize(kept[-1])
        except MemoryError as error:
            print(error)
        del kept[:4]
        tp.empty_cache()
        print(all((y.dataSync() == x.dataSync() + 4 + i).all() for i, y in enumerate(kept[:1])))
        last, step = kept[-1], len(kept) + 3
        kept.clear()
        tp.empty_cache()
        print((last.dataSync() == np.arange(2**21) + step).all())
    """
    error, *right = output_of(code, TENSORPY_DEVICE="llvmpipe").splitlines()
    assert error.startswith("out of GPU memory")
    assert right == ["True", "True"]
