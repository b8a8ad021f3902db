"""Writes that change an array's own memory, and the lazy results that must not see them."""

import random

import numpy as np
import pytest
from support import assert_same, kernel_names

import tensorpy as tp

pytestmark = [pytest.mark.gpu, pytest.mark.core]
SIDE = 75


def matrix(dtype="int32"):
    return (np.arange(SIDE * SIDE).reshape(SIDE, SIDE) % 101).astype(dtype)


def resident(array):
    x = tp.tensor(array)
    tp.synchronize(x)
    return x


def reads_its_own_target(device):
    return tp._core.can_apply("tally", tp.zeros(9, "int32", device=device))


def next_column(x):
    x[1:-1, 8] = 3 * x[1:-1, 7] + x[:-2, 9] * x[2:, 7]


def updated_row(x):
    x[8] += 2 * x[7]


def updated_element(x):
    x[8, 3] = x[8, 3] * 2 + x[3, 8]


def checkerboard(x):
    x[:, 1::2] += 1


@pytest.mark.parametrize("step", [next_column, updated_row, updated_element, checkerboard])
def test_a_step_that_reads_its_own_array_is_one_kernel(step):
    expected = matrix()
    x = resident(expected)
    names = kernel_names(lambda: step(x))
    step(expected)
    assert_same(x, expected)
    if reads_its_own_target(x.device):
        assert names == ["write"]


def test_a_value_that_was_written_over_its_input_keeps_its_values():
    expected = matrix()
    x = resident(expected)
    doubled = x[4] * 2
    further = doubled + 1
    x[4] = doubled
    x[4] = 0
    assert_same(doubled, expected[4] * 2)
    assert_same(further, expected[4] * 2 + 1)


def test_many_small_results_outlive_a_write_and_the_array():
    expected = matrix()
    x = resident(expected)
    rows = [x[i] + 1 for i in range(SIDE)]
    x[:, 3] = -1
    later = [x[i] + 1 for i in range(SIDE)]
    del x
    assert_same(tp.stack(rows), expected + 1)
    assert_same(tp.stack(later)[:, 3], np.zeros(SIDE, "int32"))


def random_line(chance):
    """The key of 20 elements along a row or a column, near those of other lines."""
    start, step = chance.randrange(4), chance.choice([1, 1, 2])
    along = slice(start, start + 20 * step, step)
    return (along, chance.randrange(4))[:: chance.choice([1, -1])]


@pytest.mark.parametrize("dtype", ["uint8", pytest.param("int64", marks=pytest.mark.broad)])
def test_lines_that_cross_and_share_texels(dtype):
    chance = random.Random(dtype)
    expected = np.tile(matrix(dtype), (2, 2))
    x, kept = resident(expected), []
    for _ in range(150):
        target, source = random_line(chance), random_line(chance)
        order = slice(None, None, chance.choice([1, -1]))
        kept.append((x[source][order] + x[target], expected[source][order] + expected[target]))
        if chance.random() < 0.7:
            x[target], expected[target] = kept[-1]
        if chance.random() < 0.5:
            kept.pop()
    assert_same(x, expected)
    for actual, wanted in kept:
        assert_same(actual, wanted)
