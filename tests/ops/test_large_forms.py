"""The forms of map and reduce that only large work selects."""

import functools

import numpy as np
import pytest
from support import (
    assert_bits,
    assert_same,
    compute,
    lacks_arithmetic,
    random_bits,
    whole_numbers,
    with_core,
)

import tensorpy as tp

pytestmark = pytest.mark.gpu


def stencil(x):
    return x[:-2, 1:-1] + x[2:, 1:-1] - x[1:-1, :-2] * x[1:-1, 2:]


def write_window(x):
    x[1:-1, 3:-2] = x[2:, 5:] - x[:1, :-5]
    return x


WALKS = {
    "row and column": lambda x: x[:-1] * x[-1] + x[1:, :1],
    "stencil": stencil,
    "reversed and transposed": lambda x: x[:800, :800].T - x[:800, :-801:-1],
    "flat and shifted": lambda x: x.reshape(-1)[3:] - x.reshape(-1)[:-3],
    "window": write_window,
}
WALK_ROWS = [(name, "float32") for name in WALKS]
WALK_ROWS += [
    (name, dtype) for name in ("row and column", "stencil") for dtype in ("uint8", "int64")
]


@pytest.mark.broad_except("window-float32")
@pytest.mark.parametrize(("name", "dtype"), with_core(WALK_ROWS, ("stencil", "float32")))
def test_walks_along_rows(name, dtype, rng):
    for columns in (804, 805, 806):
        values = whole_numbers(rng, (810, columns), dtype)
        assert_same(WALKS[name](tp.tensor(values)), WALKS[name](values))


# (shape, the order of its axes in the copy)
PERMUTATIONS = [
    ((803, 701), (1, 0)),
    ((180_001, 3), (1, 0)),
    ((600, 900), (1, 0)),
    ((7, 131, 601), (2, 0, 1)),
    ((5, 523, 211), (0, 2, 1)),
]


@pytest.mark.broad_except("float32")
@pytest.mark.parametrize("dtype", with_core(["float32", "uint8", "complex128"], "float32"))
def test_transposed_copies(dtype, rng):
    for shape, axes in PERMUTATIONS:
        values = random_bits(rng, shape, dtype)
        x = tp.tensor(values)
        assert_bits(x.transpose(axes), values.transpose(axes))
        assert_bits(x[..., ::-1].transpose(axes), values[..., ::-1].transpose(axes))


@pytest.mark.broad
@pytest.mark.core
def test_whole_reductions_queued_together_keep_apart(rng):
    values = whole_numbers(rng, 150_000, "int32", bound=1000)
    x = tp.tensor(values)
    parts = [slice(start, None) for start in range(0, 150_000, 6000)]
    results = [(x[part].sum(), x[part].argmin()) for part in parts]
    found = [(total.item(), place.item()) for total, place in results]
    assert found == [(values[part].sum(), values[part].argmin()) for part in parts]


SHAPES = [
    ((4096, 256), 1),
    ((1025, 2047), 1),
    ((17_001, 131), 1),
    ((3, 700_001), 1),
    ((2_100_003,), 0),
    ((210, 10_001), 1),
    ((1024, 1024), 0),
    ((1023, 1025), 0),
    ((200_001, 3), 0),
    ((5, 301, 403), 1),
    ((6, 300, 403), 1),
    ((64, 49, 256), 1),
    ((333, 1004), 0),
    ((3, 1999, 52), 1),
]


@pytest.mark.parametrize(
    ("op", "dtype"),
    [
        *with_core([("sum", "float32"), ("argmax", "float32")], ("sum", "float32")),
        *(
            pytest.param(*row, marks=pytest.mark.thorough)
            for row in [("min", "float32"), ("argmin", "int16"), ("max", "uint8"), ("sum", "int64")]
        ),
    ],
)
def test_reductions(op, dtype, rng):
    for shape, axis in SHAPES:
        values = whole_numbers(rng, shape, dtype, bound=100)
        assert_same(getattr(tp, op)(tp.tensor(values), axis), getattr(np, op)(values, axis))


NARROW = {
    "all": lambda x: x.reshape(-1)[5:].max(),
    "columns": lambda x: x.sum(0, dtype="float32"),
    "narrow columns": lambda x: x.min(0),
    "places": lambda x: x.argmax(1),
    "odd rows": lambda x: x.reshape(-1)[: 2049 * 1027].reshape(2049, -1).sum(1, dtype="float32"),
    "by a vector": lambda x: (x[:, 8:].astype("float32") * x[0, 8:]).sum(1),
    "of few columns": lambda x: x[:2000, :136].sum(0, dtype="float32"),
    "a vector by": lambda x: (x[:, :1].astype("float32") * x[:, 3:-5]).sum(0),
}


@pytest.mark.broad
@pytest.mark.parametrize("dtype", with_core(["float16", "uint8"], "float16"))
@pytest.mark.parametrize("name", NARROW)
def test_reductions_of_narrow_elements(name, dtype, rng):
    values = whole_numbers(rng, (2051, 1040), dtype, bound=30)
    assert_same(NARROW[name](tp.tensor(values)), NARROW[name](values))


@pytest.mark.parametrize("op", ["min", "max", "argmin", "argmax"])
def test_extremes_of_any_bits(op, rng):
    values = random_bits(rng, (3000, 50), "float32")
    values[0], values[1], values[2] = -0.0, np.inf, -np.inf
    check = assert_bits if op.startswith("arg") else assert_same
    check(getattr(tp, op)(tp.tensor(values), 1), getattr(np, op)(values, 1))


@pytest.mark.thorough
def test_products_of_doubles_keep_every_digit(rng):
    """The shapes take different tiles."""
    for m, k, n in [(70, 90, 66), (700, 1100, 40), (1100, 300, 500), (2048, 130, 2050)]:
        a, b = 2.0**30 + rng.integers(0, 1000, (m, k)), rng.integers(-9, 9, (k, n)).astype(float)
        for left, right in [(a, b), (b.T, a.T)]:
            call = functools.partial(tp.matmul, tp.tensor(left), tp.tensor(right))
            result = compute(call, falls_back=lacks_arithmetic("float64"))
            assert_same(result, left @ right, zero_signs=False)


@pytest.mark.thorough
@pytest.mark.parametrize("op", ["sum", "max", "argmin", "cumsum"])
def test_doubles_keep_every_digit(op, rng):
    """NVIDIA's compiler rounds doubles to float32 if it keeps an array of them in memory."""
    for shape, axis in [((1024, 1024), 0), ((1023, 1025), 0), ((2048, 512), 1), ((90, 6), 0)]:
        values = 2.0**36 + rng.integers(0, 1000, shape)
        call = functools.partial(getattr(tp, op), tp.tensor(values), axis=axis)
        result = compute(call, falls_back=lacks_arithmetic("float64"))
        assert_same(result, getattr(np, op)(values, axis=axis))
