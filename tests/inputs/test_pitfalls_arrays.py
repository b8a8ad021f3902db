"""Faults of memory and readback that other GPU libraries have had.

Those of writes, pools, barriers and long loops are tested with their own subjects.
"""

import asyncio
import threading

import numpy as np
import pytest
from support import MIB, assert_same, numbered

import tensorpy as tp

pytestmark = pytest.mark.gpu


@pytest.mark.core
@pytest.mark.parametrize("make", [tp.empty, tp.zeros, lambda n: tp.empty_like(tp.ones(n))])
def test_no_new_tensor_shows_what_its_memory_last_held(make):
    tp.synchronize(tp.full(4099, 7.0))
    x = make(4099)
    x[5] = 1
    assert 7 not in x.dataSync()


@pytest.mark.thorough
def test_memory_and_programs_level_off_over_a_thousand_shapes(fresh_device):
    def sum_ones(sides):
        with tp.profile() as profile:
            for n in sides:
                x = tp.ones((n, n))
                tp.synchronize(x)
                assert x.sum().item() == n * n
        return profile.compiles

    assert sum_ones(range(1, 1001)) <= 10
    assert sum_ones(range(1001, 2001, 7)) <= 1
    assert 0 < tp.memory().pooled_bytes <= 64 * MIB
    tp.empty_cache()
    assert tp.memory().pooled_bytes == 0


def test_an_awaited_read_is_woken_and_not_polled():
    class LoopWithoutTimers(asyncio.SelectorEventLoop):
        def call_at(self, *arguments, **options):
            raise AssertionError("a timer was set")

    async def read():
        square = tp.tensor(np.ones((400, 400), "float32"))
        return await (square @ square).data()

    threads = threading.active_count()
    with asyncio.Runner(loop_factory=LoopWithoutTimers) as runner:
        assert_same(runner.run(read()), np.full((400, 400), 400, "float32"))
        assert threading.active_count() <= threads


def test_after_synchronize_a_read_waits_for_no_kernel():
    y = tp.tensor(numbered(300, 300)).T + 1
    tp.synchronize(y)
    with tp.profile() as profile:
        assert_same(y, numbered(300, 300).T + 1)
    assert (profile.kernels, profile.downloaded_bytes) == ([], y.nbytes)


@pytest.mark.broad
@pytest.mark.core
def test_long_work_gives_the_right_value_and_not_zeros():
    """One invocation for all 67 million terms would be cut short, or its device reset."""
    ones = tp.broadcast_to(tp.tensor(np.ones(2**10, "int32")), (2**16, 2**10))
    assert ones.sum(dtype="int32").item() == 2**26
