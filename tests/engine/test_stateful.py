"""Hypothesis creates, views, writes, reads, exports, imports and disposes of tensors, beside a
NumPy model, while the card fills up and empties.

Runs are seeded. TEST_STATEFUL_STEPS and TEST_STATEFUL_SEED make a longer or another one; with
pytest's -s it reports its steps and time.
"""

import contextlib
import math
import os
import random
import time
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import HealthCheck, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule, run_state_machine_as_test
from support import assert_bits

import tensorpy as tp

pytestmark = pytest.mark.gpu

STRESS = [pytest.mark.thorough, pytest.mark.stress]
SEED = int(os.environ.get("TEST_STATEFUL_SEED", "0"))
STEPS_IN_A_PROGRAM = 100
MAX_TENSORS = 10
SIDES = [1, 2, 3, 5, 16, 17, 33, 64]
# Past the size from which uploads are staged and other threads copy a download.
LARGE_SIDE = 520


@dataclass
class Pair:
    """A tensor, and the array that models it. Views of one tensor are views of one array."""

    tensor: tp.Tensor
    array: np.ndarray
    # Shared by views: whether the values may be an expression that is yet to be computed.
    lazy: list


def step(action):
    """A rule whose details come from one number, which keeps Hypothesis's own work small.

    While memory is short, a step may raise. It must then have changed nothing.
    """

    def run(self, number):
        self.random = random.Random(number)
        self.counts["steps"] += 1
        try:
            with tp.flags(**self.flags), self.context():
                action(self)
        except MemoryError:
            if self.faults.capacity < 0 and not self.flags["memory_limit"]:
                raise
            self.counts["refused"] += 1
        else:
            self.counts[action.__name__] += 1

    run.__name__ = action.__name__
    return rule(number=st.integers(0, 2**32 - 1))(run)


class Tensors(RuleBasedStateMachine):
    """Two axes at most and one lazy op at a time, so that there are few shaders to compile."""

    def __init__(self, faults, dtype, counts):
        super().__init__()
        self.faults, self.dtype, self.counts = faults, np.dtype(dtype), counts
        self.pairs, self.reads, self.exports = [], [], []
        self.flags = {"memory_limit": 0}
        self.context = contextlib.nullcontext

    def values(self, shape):
        data = self.random.randbytes(math.prod(shape) * self.dtype.itemsize)
        return np.frombuffer(bytearray(data), self.dtype).reshape(shape)

    def keep(self, collection, item):
        if len(collection) == MAX_TENSORS:
            del collection[self.random.randrange(MAX_TENSORS)]
        collection.append(item)

    def add(self, tensor, array, lazy=None):
        self.keep(self.pairs, Pair(tensor, array, lazy or [False]))

    def add_new(self):
        large = self.random.random() < 0.01
        shape = [LARGE_SIDE if large else self.random.choice(SIDES) for _ in range(2)]
        array = self.values(shape)
        self.add(tp.tensor(array), array)

    def pick(self):
        if not self.pairs:
            self.add_new()
        return self.random.choice(self.pairs)

    def pick_computed(self):
        pair = self.pick()
        if pair.lazy[0]:
            tp.synchronize(pair.tensor)
            pair.lazy[0] = False
        return pair

    def window(self, shape, lengths):
        key = []
        for side, length in zip(shape, lengths, strict=True):
            stride = self.random.choice([1, 1, 2, 3])
            stride = stride if (length - 1) * stride < side else 1
            first = self.random.randrange(side - (length - 1) * stride)
            last = first + (length - 1) * stride
            backwards = slice(last, first - 1 if first else None, -stride)
            key.append(backwards if self.random.random() < 0.2 else slice(first, last + 1, stride))
        return tuple(key)

    def lengths(self, *shapes):
        limits = map(min, zip(*shapes, strict=True))
        return [self.random.choice([limit, self.random.randint(1, limit)]) for limit in limits]

    @step
    def create(self):
        self.add_new()

    @step
    def view(self):
        pair = self.pick()
        key = self.window(pair.array.shape, self.lengths(pair.array.shape))
        tensor, array = pair.tensor[key], pair.array[key]
        if self.random.random() < 0.3:
            tensor, array = tensor.T, array.T
        self.add(tensor, array, pair.lazy)

    @step
    def compute(self):
        pair = self.pick_computed()
        self.add(~pair.tensor, ~pair.array, [True])

    @step
    def join(self):
        pair = self.pick_computed()
        if len(pair.array) <= max(SIDES):
            self.add(tp.concat([pair.tensor, pair.tensor]), np.concat([pair.array, pair.array]))

    @step
    def write_values(self):
        target = self.pick_computed()
        lengths = self.lengths(target.array.shape)
        key = self.window(target.array.shape, lengths)
        values = self.values(self.random.choice([lengths, ()]))
        target.tensor[key] = values
        target.array[key] = values
        target.lazy[0] = True

    @step
    def write_tensor(self):
        target, source = self.pick_computed(), self.pick_computed()
        lengths = self.lengths(target.array.shape, source.array.shape)
        to, origin = (self.window(pair.array.shape, lengths) for pair in (target, source))
        target.tensor[to] = source.tensor[origin]
        target.array[to] = source.array[origin].copy()
        target.lazy[0] = True

    @step
    def read(self):
        pair = self.pick()
        assert_bits(pair.tensor.dataSync(), pair.array)

    @step
    def start_read(self):
        pair = self.pick()
        readback = pair.tensor.data()
        self.keep(
            self.reads, (readback, pair.array.copy(), self.counts["squeezes"], self.is_full())
        )

    def is_full(self):
        return self.faults.capacity >= 0 or bool(self.flags["memory_limit"])

    def check_read(self, readback, array, squeezes, was_full):
        try:
            assert_bits(readback.result(), array)
        except MemoryError:
            assert was_full or self.counts["squeezes"] > squeezes

    @step
    def finish_read(self):
        if self.reads:
            self.check_read(*self.reads.pop(self.random.randrange(len(self.reads))))

    @step
    def export(self):
        pair = self.pick()
        layouts = ["buffer", "dense"] + ["unpacked"] * (self.dtype.itemsize < 8)
        data = pair.tensor.dataToGPU(layout=self.random.choice(layouts))
        self.keep(self.exports, (data, pair.array.copy()))

    @step
    def import_(self):
        if not self.exports:
            return
        data, array = self.random.choice(self.exports)
        # By its name alone, so that the values can only come from the GL object.
        place = {"buffer": data.buffer} if data.buffer else {"texture": data.texture}
        named = tp.GPUData(**place, texShape=data.texShape, layout=data.layout)
        with tp.default_device().gl_context():
            self.add(tp.tensor(named, array.shape, array.dtype), array.copy(), [True])

    @step
    def dispose(self):
        if self.exports and self.random.random() < 0.3:
            self.exports.pop(self.random.randrange(len(self.exports)))[0].tensorRef.dispose()
        elif self.pairs:
            self.pairs.pop(self.random.randrange(len(self.pairs))).tensor.dispose()

    @step
    def change_settings(self):
        self.flags["cpu_forward_threshold"] = self.random.choice([0, 0, 128])
        self.flags["uniform_upload_size"] = self.random.choice([0, 1])
        self.context = self.random.choice([contextlib.nullcontext, tp.default_device().gl_context])

    @step
    def change_memory(self):
        room = self.random.choice([0, 1000, 10_000])
        way = self.random.choice(["limit", "card", *["plenty"] * 4])
        tp.empty_cache()
        self.flags["memory_limit"] = tp.memory().live_bytes + room if way == "limit" else 0
        self.faults.capacity = self.faults.gpu_bytes + room if way == "card" else -1
        self.counts["squeezes"] += way != "plenty"

    def teardown(self):
        self.faults.capacity = -1
        for pair in self.pairs:
            assert_bits(pair.tensor.dataSync(), pair.array)
            pair.tensor.dispose()
        while self.reads:
            self.check_read(*self.reads.pop())
        for data, array in self.exports:
            assert_bits(data.tensorRef, array)
            data.tensorRef.dispose()
        tp.synchronize()
        assert tp.memory().live_bytes == 0


@pytest.mark.parametrize(
    ("dtypes", "steps"),
    [
        pytest.param(["uint8"], 600, id="quick", marks=pytest.mark.threads),
        pytest.param(["uint8", "int32", "int64"], 15_000, id="long", marks=STRESS),
    ],
)
def test_tensors_follow_the_model(faults, dtypes, steps):
    steps = int(os.environ.get("TEST_STATEFUL_STEPS", steps))
    counts, started, rounds = Counter(), time.monotonic(), 0
    options = settings(
        max_examples=min(50, 1 + steps // (STEPS_IN_A_PROGRAM * len(dtypes))),
        stateful_step_count=STEPS_IN_A_PROGRAM,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
    )
    while counts["steps"] < steps:
        dtype = dtypes[rounds % len(dtypes)]
        machine = seed(SEED * 10**6 + rounds)(lambda dtype=dtype: Tensors(faults, dtype, counts))
        run_state_machine_as_test(machine, settings=options)
        rounds += 1
    print(f"seed {SEED}, {time.monotonic() - started:.0f} s: {dict(counts)}")
    assert counts["refused"] < counts["steps"] / 4
