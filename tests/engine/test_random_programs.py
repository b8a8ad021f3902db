"""Hypothesis writes programs of views, expressions, writes and reads, which run beside NumPy.

The examples are the same in every run. TEST_RANDOM_PROGRAMS sets how many, for a longer hunt.
"""

import math
import os

import numpy as np
import pytest
from hypothesis import HealthCheck, Phase, given, note, seed, settings
from hypothesis import strategies as st
from support import (
    INTEGERS,
    assert_same,
    lacks_arithmetic,
    promoted,
    random_values,
    whole_numbers,
)

import tensorpy as tp

PROGRAMS = int(os.environ.get("TEST_RANDOM_PROGRAMS", "0"))
DTYPES = ["float32", "bool", *INTEGERS, "float64"]
# A texel holds 2 to 16 elements, a workgroup 64 to 256 texels, and a row a power of two of them.
EDGES = [4, 16, 64, 256, 1024, 4096, 16384]
SIZES = [edge + step for edge in EDGES for step in (1, 0, -1)]
SIDES = [3, 1, 2, 4, 5, 8, 17, 33]
MAX_SIZE = 70_000
# name: the kinds of dtype for which NumPy's result is exact, and has the dtype of ours
UNARY = {"negative": "iuf", "abs": "biuf", "sign": "iuf", "invert": "biu", "logical_not": "biuf"}
BINARY = {
    **dict.fromkeys(["add", "multiply", "maximum", "minimum"], "biuf"),
    **dict.fromkeys(["less", "greater_equal", "not_equal", "logical_xor"], "biuf"),
    **dict.fromkeys(["bitwise_xor", "bitwise_and"], "biu"),
    **dict.fromkeys(["floor_divide", "remainder", "left_shift", "right_shift"], "iu"),
    "subtract": "iuf",
}


def window(first, count, step):
    """The slice of `count` elements from `first`, going by `step` in either direction."""
    last = first + (count - 1) * abs(step)
    return (
        slice(first, last + 1, step)
        if step > 0
        else slice(last, first - 1 if first else None, step)
    )


class Program:
    """Each variable is a pair: a tensor, and the array that models it, aliases and all.

    Floats only ever hold whole numbers, and are summed only while small, so the model is exact.
    """

    def __init__(self, draw):
        self.draw = draw
        # Hypothesis draws the structure, which it can shrink, and only a seed for the values.
        self.rng = np.random.default_rng(self.integer(0, 2**16))
        self.dtypes = [dtype for dtype in DTYPES if not lacks_arithmetic(dtype)]
        self.variables = []
        self.reads = []

    def integer(self, low, high):
        return self.draw(st.integers(low, high))

    def pick(self, options):
        return options[self.integer(0, len(options) - 1)]

    def one_in(self, count):
        return self.integer(1, count) == count

    def fresh(self, shape):
        dtype = self.pick(self.dtypes)
        make = whole_numbers if dtype.startswith("float") else random_values
        array = make(self.rng, shape, dtype)
        note(f"fresh {dtype} {shape}")
        return tp.tensor(array), array

    # Views

    def window(self, length, count):
        step = self.pick([s for s in (1, -1, 2, 3, -2) if (count - 1) * abs(s) < length])
        return window(self.integer(0, length - 1 - (count - 1) * abs(step)), count, step)

    def index(self, length):
        kind = self.pick(["all", "most", "most", "some", "integer"])
        if kind == "integer":
            return self.integer(-length, length - 1)
        fewest = {"all": length, "most": max(length - 3, 1), "some": 1}[kind]
        return self.window(length, self.integer(fewest, length))

    def transposed(self, pair):
        axes = self.draw(st.permutations(range(pair[1].ndim)))
        return pair[0].transpose(axes), pair[1].transpose(axes)

    def view(self):
        x, array = self.pick(self.variables)
        key = (*map(self.index, array.shape), ...)
        note(f"view {key} of {array.dtype} {array.shape}")
        pair = x[key], array[key]
        return self.transposed(pair) if self.one_in(3) else pair

    def operand(self, shape):
        """Something that broadcasts to `shape`: if one fits, a view of a variable."""
        x, array = self.transposed(self.pick(self.variables))
        if array.ndim > len(shape) or 0 in shape or self.one_in(4):
            return self.fresh(shape)
        wanted = shape[len(shape) - array.ndim :]
        counts = [n if n <= have else 1 for n, have in zip(wanted, array.shape, strict=True)]
        key = (*map(self.window, array.shape, counts), ...)
        return x[key], array[key]

    def advanced_key(self, x, array):
        """The same key for each side, with a mask or arrays of indices, repeats and all."""
        axis = self.integer(0, array.ndim - 1)
        before = (slice(None, None, self.pick([1, -1])),) * axis
        if self.one_in(2):
            shape = array.shape[axis : self.integer(axis + 1, array.ndim)]
            items = [self.rng.random(shape) < self.pick([0.5, 0.02, 1, 0])]
        else:
            shape = self.pick([(5,), (1,), (67,), (3, 4), (0,)])
            lengths = array.shape[axis:]
            items = [
                self.rng.integers(-n, n, shape, self.pick(["int64", "int32"]))
                if i == 0 or self.one_in(2)
                else self.index(n)
                for i, n in enumerate(lengths)
            ]
        note(f"key {[getattr(item, 'shape', item) for item in items]} from axis {axis}")
        convert = self.pick([tp.tensor, np.asarray])
        own = [convert(item) if isinstance(item, np.ndarray) else item for item in items]
        return (*before, *own), (*before, *items)

    # Expressions

    def common(self, first, second):
        """The second operand in a dtype that promotes with the first's, and what they give."""
        if promoted(first[1].dtype, second[1].dtype) is None:
            second = tuple(side.astype(first[1].dtype) for side in second)
        return second, promoted(first[1].dtype, second[1].dtype)

    def op_for(self, table, dtype):
        name = self.pick([name for name, kinds in table.items() if dtype.kind in kinds])
        note(f"{name} {dtype}")
        return getattr(tp, name), getattr(np, name)

    def expression(self, first, depth):
        if depth == 0:
            return first
        x, a = self.expression(first, depth - 1)
        kind = self.pick(["binary", "binary", "binary", "unary", "scalar", "where", "cast"])
        if kind == "unary":
            ours, theirs = self.op_for(UNARY, a.dtype)
            return ours(x), np.asarray(theirs(a))
        if kind == "scalar":
            ours, theirs = self.op_for(BINARY, a.dtype)
            scalar = self.one_in(2) if a.dtype == bool else self.integer(0, 9)
            return ours(x, scalar), np.asarray(theirs(a, scalar))
        if kind == "cast":
            dtype = self.pick(self.dtypes)
            x, a = self.castable((x, a), dtype)
            return x.astype(dtype), a.astype(dtype)
        second = self.expression(self.operand(a.shape), self.integer(0, depth - 1))
        (y, b), dtype = self.common((x, a), second)
        if kind == "where":
            mask, condition = self.operand(a.shape)
            return tp.where(mask, x, y), np.where(condition, a.astype(dtype), b.astype(dtype))
        ours, theirs = self.op_for(BINARY, dtype)
        if theirs is np.logical_xor:
            return ours(x, y), np.asarray(theirs(a, b))
        return ours(x, y), np.asarray(theirs(a.astype(dtype), b.astype(dtype)))

    def castable(self, pair, dtype):
        """A float that an integer cannot hold is undefined."""
        x, array = pair
        if array.dtype.kind == "f" and np.dtype(dtype).kind in "iu":
            return x > 0, np.asarray(array > 0)
        return pair

    def small(self, pair):
        """The values as -1, 0 and 1, which sum exactly in any dtype."""
        x, array = pair
        dtype = self.pick(["float32", "int32"])
        return (x > 1).astype(dtype) - (x < 0), np.asarray((array > 1).astype(dtype) - (array < 0))

    def value_for(self, target, shape):
        value = self.expression(self.operand(shape), self.integer(0, 2))
        x, array = self.castable(value, target.dtype)
        return x, array.astype(target.dtype)

    def keep(self, x, array):
        """Computed results are C-ordered, so their models must be too."""
        if 0 < array.size <= MAX_SIZE:
            self.variables.append((x, np.array(array, order="C")))
        else:
            assert_same(x, array, zero_signs=False)

    # Steps

    def create(self):
        size = self.pick(SIZES)
        sides = [self.pick(SIDES) for _ in range(self.integer(0, 2))]
        sides.insert(self.integer(0, len(sides)), -(-size // math.prod(sides)))
        self.keep(*self.fresh(tuple(sides)))

    def alias(self):
        self.variables.append(self.view())

    def reshape(self):
        x, array = self.view()
        rows = self.pick([n for n in range(1, 18) if array.size % n == 0])
        self.variables.append((x.reshape(rows, -1), array.reshape(rows, -1)))

    def compute(self):
        self.keep(*self.expression(self.view(), self.integer(1, 3)))

    def write(self):
        x, array = self.view()
        x[...], array[...] = self.value_for(array, array.shape)

    def update(self):
        x, array = self.view()
        y, values = self.castable(self.expression((x, array), self.integer(1, 2)), array.dtype)
        x[...], array[...] = y, values.copy()

    def gather(self):
        x, array = self.expression(self.view(), self.integer(0, 1))
        if array.ndim:
            key, model = self.advanced_key(x, array)
            self.keep(x[key], array[model])

    def scatter(self):
        x, array = self.view()
        if array.ndim:
            key, model = self.advanced_key(x, array)
            y, values = self.value_for(array, array[model].shape)
            with tp.flags(host_fallback="allow" if x.device.level == "es30" else "raise"):
                x[key] = y
            assign_in_order(array, model, values)

    def reduce(self):
        name = self.pick(["sum", "max", "argmin", "any", "cumsum"])
        x, array = self.expression(self.view(), self.integer(0, 1))
        if name.endswith("sum"):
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
        (y, b), dtype = self.common((x, a), self.operand(a.shape))
        axis = self.integer(0, a.ndim)
        arrays = [array.astype(dtype) for array in np.broadcast_arrays(a, b)]
        self.keep(tp.stack([x, tp.broadcast_to(y, a.shape)], axis), np.stack(arrays, axis))

    def start_read(self):
        x, array = self.view()
        self.reads.append((x.data(), array.copy()))

    def forget(self):
        if len(self.variables) > 1:
            del self.variables[self.integer(0, len(self.variables) - 1)]

    def run(self, length):
        steps = [self.compute, self.write, self.update, self.gather, self.scatter] * 2
        steps += [self.create, self.alias, self.reshape, self.reduce, self.multiply, self.join]
        steps += [self.start_read, self.forget]
        self.create()
        with np.errstate(all="ignore"):
            for _ in range(length):
                step = self.pick(steps)
                note(step.__name__)
                step()
        for readback, expected in self.reads:
            assert_same(readback.result(), expected, zero_signs=False)
        for x, array in self.variables:
            assert_same(x, array, zero_signs=False)


def assign_in_order(array, key, values):
    """Of repeated indices the last wins, in C order. NumPy itself promises no order."""
    places = np.arange(array.size).reshape(array.shape)[key]
    array.flat[places.ravel()] = np.broadcast_to(values, places.shape).ravel()


def run_programs(count, length, forward_threshold):
    @seed(forward_threshold + length)
    @settings(
        max_examples=PROGRAMS or count,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
        # Each attempt at shrinking compiles shaders, so that is left to a hunt.
        phases=[Phase.generate, *[Phase.shrink] * bool(PROGRAMS)],
    )
    @given(st.data())
    def run(data):
        with tp.flags(cpu_forward_threshold=forward_threshold):
            Program(data.draw).run(length)

    run()


def test_short_programs():
    run_programs(8, 5, forward_threshold=0)


# With forwarding, tensors on the host mix with tensors on the device.
@pytest.mark.thorough
@pytest.mark.parametrize("forward_threshold", [0, 128])
def test_long_programs(forward_threshold):
    run_programs(25, 12, forward_threshold)
