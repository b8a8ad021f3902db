"""Seeded random programs of views, expressions, writes and reads, run beside a NumPy model.

TEST_RANDOM_PROGRAMS sets how many run, for a longer hunt.
"""

import os

import numpy as np
import pytest
from support import assert_same, promoted, random_values, whole_numbers

import tensorpy as tp

PROGRAMS = int(os.environ.get("TEST_RANDOM_PROGRAMS", "5"))
STEPS = 25
DTYPES = ["bool", "uint8", "int16", "int32", "int64", "float32"]
SIDES = [1, 2, 3, 4, 5, 8, 17]
BINARY = ["add", "multiply", "maximum", "less", "not_equal"]
MAX_SIZE = 5000


class Program:
    """Each variable is a pair: a tensor, and the array that models it, aliases and all.

    Floats only ever hold whole numbers, and are summed only while small, so the model is exact.
    """

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self.variables = []
        self.reads = []

    def pick(self, options):
        return options[self.rng.integers(len(options))]

    def fresh(self, shape):
        dtype = self.pick(DTYPES)
        make = whole_numbers if dtype == "float32" else random_values
        array = make(self.rng, shape, dtype)
        return tp.tensor(array), array

    def index(self, length):
        if length and self.rng.random() < 0.2:
            return int(self.rng.integers(-length, length))
        if self.rng.random() < 0.4:
            return slice(None, None, self.pick([1, 1, -1]))
        return self.window(length, self.rng.integers(1, length + 1))

    def window(self, length, count):
        """A slice that takes `count` of `length` elements."""
        step = self.pick([s for s in (1, 1, 2, 3) if (count - 1) * s < length])
        first = self.rng.integers(length - (count - 1) * step)
        last = first + (count - 1) * step
        if self.rng.random() < 0.75:
            return slice(first, last + 1, step)
        return slice(last, first - 1 if first else None, -step)

    def transposed(self, pair):
        axes = tuple(self.rng.permutation(pair[1].ndim).tolist())
        return pair[0].transpose(axes), pair[1].transpose(axes)

    def view(self):
        x, array = self.pick(self.variables)
        if self.rng.random() < 0.3:
            return x, array
        key = (*map(self.index, array.shape), ...)
        pair = x[key], array[key]
        return self.transposed(pair) if self.rng.random() < 0.3 else pair

    def operand(self, shape):
        """Something that broadcasts to `shape`: if one fits, a view of a variable."""
        for _ in range(6):
            x, array = self.transposed(self.pick(self.variables))
            if array.ndim <= len(shape):
                wanted = shape[len(shape) - array.ndim :]
                counts = [
                    n if n <= have else 1 for n, have in zip(wanted, array.shape, strict=True)
                ]
                key = (*map(self.window, array.shape, counts), ...)
                return x[key], array[key]
        return self.fresh(shape)

    def expression(self, first, depth):
        if depth == 0:
            return first
        x, a = self.expression(first, depth - 1)
        y, b = self.expression(self.operand(a.shape), self.rng.integers(depth))
        dtype = promoted(a.dtype, b.dtype)
        op = self.pick([*BINARY, "where"])
        if op == "where":
            mask, condition = self.operand(a.shape)
            return tp.where(mask, x, y), np.where(condition, a.astype(dtype), b.astype(dtype))
        expected = getattr(np, op)(a.astype(dtype), b.astype(dtype))
        return getattr(tp, op)(x, y), np.array(expected, order="C")

    def keep(self, x, array):
        """Computed results are C-ordered, so their models must be too."""
        if array.size <= MAX_SIZE:
            self.variables.append((x, np.array(array, order="C")))

    def small(self, pair):
        """The values as -1, 0 and 1, which sum exactly in any dtype."""
        x, array = pair
        dtype = self.pick(["float32", "int32"])
        return (x > 1).astype(dtype) - (x < 0), (array > 1).astype(dtype) - (array < 0)

    def create(self):
        self.keep(*self.fresh(tuple(self.pick(SIDES) for _ in range(self.rng.integers(1, 4)))))

    def alias(self):
        self.variables.append(self.view())

    def reshape(self):
        x, array = self.view()
        rows = self.pick([n for n in range(1, 18) if array.size % n == 0])
        self.variables.append((x.reshape(rows, -1), array.reshape(rows, -1)))

    def compute(self):
        self.keep(*self.expression(self.view(), self.rng.integers(1, 4)))

    def write(self):
        x, array = self.view()
        first = (x, array) if self.rng.random() < 0.3 else self.operand(array.shape)
        y, values = self.expression(first, self.rng.integers(3))
        if values.dtype.kind == "f" and array.dtype.kind in "iu":
            # A float that the integer cannot hold is undefined.
            y, values = y > 0, values > 0
        x[...] = y
        array[...] = values.copy()

    def reduce(self):
        name = self.pick(["sum", "max", "argmin", "any"])
        x, array = self.expression(self.view(), self.rng.integers(2))
        if name == "sum":
            x, array = self.small((x, array))
        axis = self.pick([None, *range(array.ndim)])
        self.keep(getattr(x, name)(axis), getattr(array, name)(axis))

    def multiply(self):
        x, a = self.view()
        if a.ndim:
            shape = (a.shape[-1], self.pick(SIDES))
            y, b = self.operand(shape)
            x, a = self.small((x, a))
            y, b = self.small((tp.broadcast_to(y, shape), np.broadcast_to(b, shape)))
            self.keep(x @ y, (a @ b).astype(promoted(a.dtype, b.dtype)))

    def join(self):
        x, a = self.view()
        y, b = self.operand(a.shape)
        axis = int(self.rng.integers(a.ndim + 1))
        arrays = [array.astype(promoted(a.dtype, b.dtype)) for array in np.broadcast_arrays(a, b)]
        self.keep(tp.stack([x, tp.broadcast_to(y, a.shape)], axis), np.stack(arrays, axis))

    def start_read(self):
        x, array = self.view()
        self.reads.append((x.data(), array.copy()))

    def forget(self):
        if len(self.variables) > 2:
            del self.variables[self.rng.integers(len(self.variables))]

    def run(self):
        self.create()
        self.create()
        steps = [self.create, self.alias, self.reshape, self.reduce, self.multiply, self.join]
        steps += [self.start_read] + [self.compute, self.forget] * 2 + [self.write] * 4
        with np.errstate(all="ignore"):
            for _ in range(STEPS):
                self.pick(steps)()
        for readback, expected in self.reads:
            assert_same(readback.result(), expected, zero_signs=False)
        for x, array in self.variables:
            assert_same(x, array, zero_signs=False)


@pytest.mark.parametrize("seed", range(PROGRAMS))
def test_random_program(seed):
    # Odd programs mix tensors on the host with tensors on the device.
    with tp.flags(cpu_forward_threshold=20 * (seed % 2)):
        Program(seed).run()
