"""concat of more pieces than two rounds join, which llvmpipe does through one texture."""

import numpy as np
import pytest
from support import assert_bits, random_bits, with_core

import tensorpy as tp

VIEWS = {
    "dense": lambda a, start: a.reshape(-1)[start : start + 3 * 301].reshape(3, 301),
    "reversed": lambda a, start: a.reshape(-1)[start : start + 3 * 37].reshape(3, 37)[::-1, ::-1],
    "transposed": lambda a, start: a.reshape(-1)[start : start + 15].reshape(5, 3).T,
    "sparse": lambda a, start: a[::19, start % 7 :: 23],
}


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize(
    ("dtype", "view"),
    with_core([(d, v) for d in ("float32", "uint8") for v in VIEWS], ("float32", "reversed")),
)
def test_views_that_begin_anywhere_in_a_texel(dtype, view, axis, rng):
    values = random_bits(rng, (40, 70), dtype)
    tensor, starts = tp.tensor(values), range(7, 1800, 49)
    joined = tp.concat([VIEWS[view](tensor, start) for start in starts], axis)
    expected = np.concatenate([VIEWS[view](values, start) for start in starts], axis)
    assert_bits(joined, expected)


def test_broadcast_and_empty_pieces_among_many(rng):
    lines = [random_bits(rng, length, "float32") for length in rng.integers(0, 90, 60)]
    joined = tp.concat([tp.broadcast_to(tp.tensor(line), (4, len(line))) for line in lines], 1)
    assert_bits(joined, np.tile(np.concatenate(lines), (4, 1)))
