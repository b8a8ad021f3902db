"""A lazy result must not keep inputs alive that are much larger than itself."""

import numpy as np
import pytest
from support import MIB

import tensorpy as tp

pytestmark = pytest.mark.gpu

SIDE = 512
FRAME_BYTES = 4 * SIDE * SIDE
QUERY = np.arange(2 * SIDE, dtype=np.float32).reshape(2, SIDE) % 3

SHRINKING = {
    "product": lambda frame: QUERY @ frame,
    "product with an epilogue": lambda frame: QUERY @ frame + 1,
    "corner": lambda frame: frame[:128, :128].copy(),
    "half": lambda frame: frame[:256].copy(),
    "part of a lazy result": lambda frame: (frame * 2)[::2, ::2].copy(),
    "mask": lambda frame: frame > 3,
    "cast": lambda frame: frame.astype("uint8"),
    "gather": lambda frame: frame[np.arange(0, SIDE, 8)],
}


def frame_of(number):
    return (np.arange(SIDE * SIDE, dtype=np.float32).reshape(SIDE, SIDE) + number) % 7


@pytest.mark.usefixtures("fresh_device")
@pytest.mark.parametrize("name", SHRINKING)
@pytest.mark.parametrize("ending", ["dropped", "disposed", "overwritten", "partly overwritten"])
def test_results_let_go_of_their_inputs(name, ending):
    results, frame = [], tp.tensor(frame_of(0))
    for number in range(1, 25):
        results.append(SHRINKING[name](frame))
        if ending == "overwritten":
            frame[...] = frame_of(number)
        elif ending == "partly overwritten":
            frame[:-1], frame[-1] = frame_of(number)[:-1], frame_of(number)[-1]
        else:
            if ending == "disposed":
                frame.dispose()
            frame = tp.tensor(frame_of(number))
    # The peak, since asking for the memory itself computes what is still held.
    own_bytes = sum(result.nbytes for result in results)
    assert tp.memory().peak_bytes < 1.1 * own_bytes + 5 * FRAME_BYTES
    for number in (0, 11, 23):
        assert np.array_equal(results[number].dataSync(), SHRINKING[name](frame_of(number)))


@pytest.mark.usefixtures("fresh_device")
def test_inputs_that_are_dropped_later_and_together_are_freed():
    frames = [tp.tensor(frame_of(number)) for number in range(8)]
    masks = [frame > 3 for frame in frames]
    with tp.profile() as profile:
        del frames
    assert len(profile.kernels) >= 7
    assert tp.memory().live_bytes < 1.2 * sum(mask.nbytes for mask in masks)


@pytest.mark.usefixtures("fresh_device")
def test_a_result_that_was_spared_for_its_reader_is_computed_when_that_goes():
    frame = tp.tensor(frame_of(0))
    mask = frame > 3
    wide = mask.astype("float32")
    del frame
    assert tp.memory().live_bytes >= FRAME_BYTES
    del wide
    assert tp.memory().live_bytes < 1.2 * mask.nbytes


@pytest.mark.usefixtures("fresh_device")
def test_a_product_lets_go_of_its_right_side_when_its_reader_goes():
    query, kept = tp.tensor(QUERY), []
    for number in range(12):
        frame = tp.tensor(frame_of(number))
        kept.append(query @ frame)
        wide = kept[-1] + tp.zeros((300, 1, 1))
        del frame, wide
    assert tp.memory().peak_bytes < 4 * FRAME_BYTES


SHARING = {
    "masks": lambda frame: [frame > level for level in range(64)],
    "windows": lambda frame: [frame[row : row + 256] * 2 for row in range(64)],
    "masks of a lazy result": lambda frame: [lazy > n for lazy in [frame * 2] for n in range(64)],
}


@pytest.mark.usefixtures("fresh_device")
@pytest.mark.parametrize("name", SHARING)
def test_an_input_stays_while_its_results_together_would_take_more(name):
    results = SHARING[name](tp.tensor(frame_of(0)))
    assert tp.memory().peak_bytes < 1.1 * FRAME_BYTES
    del results[1:]
    assert tp.memory().live_bytes < 1.2 * results[0].nbytes
    assert np.array_equal(results[0].dataSync(), SHARING[name](frame_of(0))[0])


@pytest.mark.usefixtures("fresh_device")
def test_copies_of_parts_fit_under_a_limit():
    with tp.flags(memory_limit="8MiB"):
        kept = [tp.tensor(frame_of(number))[:128, :128].copy() for number in range(40)]
        assert np.array_equal(kept[17].dataSync(), frame_of(17)[:128, :128])


NEEDING_MEMORY = {
    "an upload": lambda: tp.tensor(np.ones(5 * MIB // 4, np.float32)),
    "a kernel": lambda: tp.cumsum(tp.ones(5 * MIB // 4)),
    "a read": lambda: tp.ones(5 * MIB // 4).dataSync(),
    "a background read": lambda: tp.ones(5 * MIB // 4).data().result(),
    "a write": lambda: tp.ones(5 * MIB // 4).__setitem__(0, 2),
    "synchronize": lambda: tp.synchronize(tp.ones(5 * MIB // 4)),
    "an export": lambda: tp.ones(5 * MIB // 4).dataToGPU(),
}


@pytest.mark.usefixtures("fresh_device")
@pytest.mark.parametrize("name", NEEDING_MEMORY)
def test_held_inputs_are_freed_before_a_memory_error(name):
    # Each holds twice its size, which is allowed while there is room.
    sums = [tp.tensor(frame_of(number)) + tp.tensor(frame_of(1)) for number in range(8)]
    assert tp.memory().live_bytes >= 16 * FRAME_BYTES
    with tp.flags(memory_limit=20 * FRAME_BYTES):
        NEEDING_MEMORY[name]()
    assert np.array_equal(sums[3].dataSync(), frame_of(3) + frame_of(1))


def test_work_on_a_temporary_still_fuses():
    weights = tp.tensor(frame_of(0)[:, :128])
    with tp.profile() as profile:
        tp.synchronize(tp.maximum(tp.tensor(frame_of(1)) @ weights + 1, 0))
    with tp.profile() as bare:
        tp.synchronize(tp.tensor(frame_of(1)) @ weights)
    assert len(profile.kernels) == len(bare.kernels)
    with tp.profile() as profile:
        tp.synchronize(tp.where(tp.tensor(frame_of(1)) > 3, 1.0, 2.0) * 3)
    assert len(profile.kernels) == 1
