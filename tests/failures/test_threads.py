"""Eight threads on shared tensors, and what belongs to one thread or task alone."""

import asyncio
import contextlib
import random
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import assert_same, numbered

import tensorpy as tp

pytestmark = pytest.mark.threads

THREADS = 8


def on_threads(work):
    """Calls `work(number)` on each, all at once and switching often."""
    barrier, interval = threading.Barrier(THREADS), sys.getswitchinterval()

    def run(number):
        barrier.wait()
        return work(number)

    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(THREADS) as pool:
            return list(pool.map(run, range(THREADS)))
    finally:
        sys.setswitchinterval(interval)


@pytest.mark.core
def test_threads_compute_read_write_and_free_shared_tensors():
    # Whatever a thread finds in a slot, its elements are all equal, unless a step is torn.
    sizes = [50, 50, 5000, 70_000]
    slots = [tp.tensor(np.zeros(size, "int32")) for size in sizes]
    tallies = tp.tensor(np.zeros((THREADS, 5), "int32"))

    def use(choose, slot):
        x = slots[slot]
        match choose(range(6)):
            case 0:
                slots[slot] = tp.tensor(np.full(sizes[slot], choose(range(99)), "int32"))
                x.dispose()
            case 1:
                x[...] = choose(range(99))
                tp.synchronize(x)
            case 2:
                return (x + 1).dataSync()
            case 3:
                return x.data().result()
            case 4:
                tp.empty_cache()
            case 5 if x.device.backend != "cpu":
                with x.device.gl_context():
                    name = x.dataToGPU(layout="buffer").buffer
                    return tp.tensor(tp.GPUData(buffer=name), dtype="int32").dataSync()

    def work(number):
        choose, reads = random.Random(number).choice, 0
        for step in range(60):
            try:
                values = use(choose, choose(range(len(slots))))
            except ValueError as error:
                assert "disposed" in str(error)
            else:
                assert values is None or (values == values[0]).all()
                reads += values is not None
            tallies[number] = np.full(5, step, "int32")
        return reads

    assert sum(on_threads(work)) > 60
    assert_same(tallies, np.full((THREADS, 5), 59, "int32"))


def test_a_device_may_be_closed_under_threads_that_use_it(fresh_device):
    values = numbered(70_000)

    def work(number):
        with contextlib.suppress(tp.DeviceError):
            for step in range(10**6):
                assert_same(tp.tensor(values, device=fresh_device), values)
                if (number, step) == (0, 3):
                    fresh_device.close()
        return step

    assert max(on_threads(work)) < 10**6 - 1


def test_threads_open_and_drop_devices_at_once():
    results = on_threads(lambda number: tp.tensor([number] * 9, device=tp.Device()).tolist())
    assert results == [[number] * 9 for number in range(THREADS)]


@pytest.mark.gpu
def test_a_profile_and_a_default_device_belong_to_their_task(device):
    async def task(size, chosen):
        with chosen, tp.profile() as profile:
            await asyncio.sleep(0)
            x = tp.tensor(np.zeros(size, "uint8"))
            await x.data()
        return x.device, profile.uploaded_bytes

    async def both(other):
        return await asyncio.gather(task(100, device), task(200, other))

    other = tp.Device()
    assert asyncio.run(both(other)) == [(device, 100), (other, 200)]
    other.close()
