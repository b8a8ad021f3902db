"""A list of Python numbers keeps the digits that the tensor beside it can hold."""

import numpy as np
import pytest
from support import assert_same
from support.expressions import check_same, rows

import tensorpy as tp

# Powers of two, so that a product is exact however it is computed.
DOUBLES = np.array([0.25, 2.0])
UNSIGNED = np.array([5, 7, 2**63 + 1, 2**64 - 1], "uint64")


@pytest.fixture(autouse=True)
def on_the_host():
    """A list is converted before any device sees it."""
    with tp.Device(backend="cpu"):
        yield


@rows("""
    x + [0.1, 0.3], [0.1, 1e300] * x, x - (0.1j, 1), x / 10 == [0.025, 0.2]
    xp.add(np.float64([1, 2]), [0.1, 0.3]), xp.where(x > 1, [0.1, 0.3], x)
    xp.clip(x, [0.3, 0.3], 9), xp.clip(0.3, x, 9)
    xp.concatenate([[0.1], x]), xp.stack([x, [0.1, 0.3]]), xp.append(x, [0.1])
    x @ [0.1, 0], xp.dot([0.1, 0], x), xp.outer(x, [0.1]), xp.einsum("i,i->i", x, [0.1, 0.3])
    xp.broadcast_arrays(x, 0.1) + xp.meshgrid(x, [0.1])
    np.stack([x, [0.1, 0.3]]), np.multiply.outer(x, [0.1]), np.copyto(x, [0.1, 0.3]), x
    np.add(x.astype("f4"), [0.1, 0.3], dtype="f8")
    np.concatenate([x.astype("f4"), [0.1]], dtype="f8")
""")
def test_floats_beside_doubles(row):
    check_same(row, x=DOUBLES)


def test_floats_beside_anything_else_are_the_default_float():
    for dtype in ("float32", "int64"):
        assert (tp.ones(2, dtype) + [0.1, 0.3]).dtype == tp.float32  # noqa: RUF005


@rows("""
    xp.isin(x, [7, 8]), xp.isin(x, range(6)), xp.searchsorted(x, [5, 6]), xp.digitize(x, (6, 9))
""")
def test_natural_numbers_are_found_among_uint64(row):
    check_same(row, x=UNSIGNED)


def test_natural_numbers_join_uint64():
    expected = np.append(UNSIGNED, np.uint64([1, 2]))
    assert_same(tp.append(tp.tensor(UNSIGNED), [1, 2]), expected)
