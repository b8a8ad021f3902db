"""Fails each of the extension's allocations and GL objects in turn, over sample programs.

test_fault_sweep.py runs it in a process of its own: fault_sweep.py LIBRARY PROGRAM...
"""

import asyncio
import gc
import itertools
import pickle
import sys
import threading

import numpy as np

import tensorpy as tp
from support import assert_same, awaited, numbered
from support.faults import Faults, count_eventfds, wait_until

VALUES = numbered(12, 12) % 7
LARGE = numbered(1_100_000, dtype="int32")
ORDER = np.arange(12)[::-1].copy()

# Each program gets a tensor of VALUES, and a copy of VALUES to change as it changes the tensor.


def new_device(x, model):
    """With its first shader, and its first staging buffers."""
    device = tp.Device()
    try:
        with tp.profile() as profile:
            assert_same(tp.tensor(LARGE[:70_000], device=device) + 1, LARGE[:70_000] + 1)
        assert profile.kernels
    finally:
        device.close()


def arithmetic(x, model):
    assert_same(((x * 2 + x.T) @ x).sum(0), ((VALUES * 2 + VALUES.T) @ VALUES).sum(0))
    assert_same(tp.concat(list(x[:6])), VALUES[:6].ravel())
    assert_same(tp.tensor([x[0], x[1]]), VALUES[:2])
    with tp.flags(cpu_forward_threshold=128, memory_limit="1GiB"):
        assert_same(tp.tensor([1.0, 2.0]) * 2 + x[0, :2], VALUES[0, :2] + np.float32([2, 4]))


def writes(x, model):
    x[1, 2:5] = -1
    model[1, 2:5] = -1
    x[1:] = x[:-1]
    model[1:] = model[:-1]
    x += 1
    model += 1
    x[3] = x.max(0)
    model[3] = model.max(0)
    assert_same(x, model)


def transfers(x, model):
    large, called = tp.tensor(LARGE), threading.Event()
    readback = large.data()
    readback.add_done_callback(lambda done: called.set())
    called.wait()
    assert_same(readback.result(), LARGE)
    assert_same((-large).data().result(), -LARGE)
    assert large.max().item() == LARGE.max()
    assert_same(asyncio.run(awaited(x.T.data())), VALUES.T)
    assert_same(pickle.loads(pickle.dumps(x)), VALUES)


def sharing(x, model):
    with x.device.gl_context():
        texture, buffer = x.dataToGPU(layout="unpacked"), x.dataToGPU(layout="buffer")
        named = tp.GPUData(texture=int(texture.texture), texShape=texture.texShape)
        assert_same(tp.tensor(named, dtype="float32"), VALUES)
        (x + 1).dataToGPU(out=tp.GPUData(buffer=int(buffer.buffer)))
        for zero_copy in (False, True):
            named = tp.GPUData(buffer=int(buffer.buffer), zeroCopy=zero_copy)
            assert_same(tp.tensor(named, VALUES.shape) - 1, VALUES)


def indices(x, model):
    order = tp.tensor(ORDER)
    assert_same(x[order], VALUES[ORDER])
    assert_same(x[x > 4], VALUES[VALUES > 4])
    x[order[:2]] = 9
    model[ORDER[:2]] = 9
    assert_same(x, model)


def families(x, model):
    assert_same(tp.sort(x), np.sort(VALUES))
    assert_same(tp.cumsum(x, 1), np.cumsum(VALUES, 1))
    assert_same(tp.searchsorted(tp.arange(7.0), x), VALUES.astype("int64"))
    assert_same(tp.nn.conv2d(x[:, :, None], tp.ones((1, 1, 1, 1))), VALUES[:, :, None])
    assert np.allclose(tp.nn.softmax(x).dataSync().sum(1), 1)
    assert np.allclose(tp.fft.fft(x).dataSync(), np.fft.fft(VALUES), atol=1e-4)
    assert_same(tp.ndimage.label(x >= 0)[0], np.ones(VALUES.shape, "int32"))
    assert_same(tp.elementwise("2.0 * a", "a")(x), 2 * VALUES)


def replays(x, model):
    order, rng = tp.tensor(ORDER), tp.random.default_rng(0)

    @tp.jit
    def step(y, scale):
        y[1:] = y[:-1] * (scale + 1) + VALUES[1:]
        y[order[:2], 0] = rng.integers(1, size=2)
        return y[order].sum(0), x

    for scale in range(3):
        y, expected = x + scale, VALUES + scale
        with tp.flags(cpu_forward_threshold=8):
            total, _ = step(y, tp.tensor(float(scale)))
        expected[1:] = expected[:-1] * (scale + 1) + VALUES[1:]
        expected[ORDER[:2], 0] = 0
        assert_same(total, expected.sum(0))
        assert_same(y, expected)


PROGRAMS = [new_device, arithmetic, writes, transfers, sharing, indices, families, replays]
# What a refused thread, descriptor or context is called.
OTHER_REFUSALS = ("could not start a thread", "could not create an eventfd", "context")


def run(faults, program, first_failing, last_failing):
    """Whether the program met a fault, and whether it raised."""
    x, model, raised = tp.tensor(VALUES), VALUES.copy(), True
    tp.synchronize(x)
    faults.attempts = 0
    faults.first_failing, faults.last_failing = first_failing, last_failing
    try:
        program(x, model)
        raised = False
    except MemoryError:
        pass
    except tp.DeviceError as error:
        assert any(words in str(error) for words in OTHER_REFUSALS), error
        assert not isinstance(error, tp.DeviceLostError)
    finally:
        faults.last_failing = -1
    met = faults.attempts > first_failing
    assert met or not raised
    assert_same(x, model)
    return met, raised


def tidy():
    for thread in threading.enumerate()[1:]:
        thread.join()
    gc.collect()
    tp.empty_cache()


def holds_nothing():
    tidy()
    return (*tp.memory()[:3], count_eventfds()) == (0, 0, 0, 0)


def count_alive(faults):
    tidy()
    return faults.live_blocks, faults.live_objects


def sweep(faults, program):
    # This fills the package's own caches.
    with tp.Device() as device:
        run(faults, program, -1, -1)
    device.close()
    # Until it is gone, a closed device keeps its last errors.
    del device
    start = count_alive(faults)
    runs = exceptions = 0
    with tp.Device() as device:
        # While the device is new, so that what it does only once fails too.
        for number in itertools.count():
            if not run(faults, program, number, number)[0]:
                break
        # The engine tries again after some failures, so each also lasts, as a real shortage does.
        for number in itertools.count():
            outcomes = [run(faults, program, number, last) for last in (number, sys.maxsize)]
            runs, exceptions = runs + 2, exceptions + sum(raised for _, raised in outcomes)
            # A read that was given up may still be on its way.
            wait_until(holds_nothing)
            if not outcomes[0][0]:
                break
    device.close()
    objects = count_alive(faults)[1]
    del device
    end = count_alive(faults)[0], objects
    assert end == start, (start, end)
    print(program.__name__, runs, exceptions)


def main(library, *names):
    with Faults(library) as faults:
        # Its thread frees a call's blocks after the caller has gone on, perhaps to count them.
        tp.default_device().close()
        faults.replace_allocators()
        gc.freeze()
        for program in PROGRAMS:
            if program.__name__ in names:
                sweep(faults, program)


if __name__ == "__main__":
    main(*sys.argv[1:])
