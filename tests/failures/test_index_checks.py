"""The check of indices on the device waits behind a fence, and holds nothing up meanwhile."""

import numpy as np
import pytest
from support import assert_same

import tensorpy as tp

pytestmark = [pytest.mark.gpu, pytest.mark.threads]

TABLE = np.arange(10, dtype=np.float32)


def picked(table, last):
    return table[tp.tensor(np.array([0, 1, 2, 3, 4, last], np.int32))]


@pytest.mark.core
def test_later_kernels_run_before_the_answer_and_fail_with_it(faults):
    table = tp.tensor(TABLE)
    with faults.lagging(), tp.profile() as profile:
        good, bad = picked(table, 9).cumsum(), picked(table, 10).cumsum()
        both, bystander = (good + bad).cumsum(), table.cumsum()
        reads = [x.data() for x in (good, bad, both, bystander)]
        tp.memory()
        assert [name for name, _ in profile.kernels].count("scan") == 4
        assert not any(read.done() for read in reads)
    assert np.array_equal(reads[0].result(), [0, 1, 3, 6, 10, 19])
    assert np.array_equal(reads[3].result(), TABLE.cumsum())
    for read in reads[1:3]:
        with pytest.raises(IndexError, match="out of bounds"):
            read.result()


def test_each_of_many_checks_has_its_own_answer():
    table = tp.tensor(TABLE)
    lasts = [10 if number % 37 == 5 else number % 10 for number in range(200)]
    totals = [picked(table, last).sum() for last in lasts]
    for last, total in zip(lasts, totals, strict=True):
        if last == 10:
            with pytest.raises(IndexError):
                total.dataSync()
        else:
            assert float(total) == 10 + last


def test_a_result_may_be_dropped_or_its_device_closed_before_the_answer(faults):
    table = tp.tensor(TABLE)
    with faults.lagging():
        picked(table, 10).sum()
        kept = picked(table, 9).sum()
        tp.memory()
    assert_same(kept, np.float32(19))
    with pytest.raises(IndexError):
        tp.synchronize()
    picked(table, 10).sum()
