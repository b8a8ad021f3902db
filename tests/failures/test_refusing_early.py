"""What is too large is refused before anything is converted, and long lists can be interrupted."""

import array
import collections
import itertools
import signal
import tracemalloc

import numpy as np
import pytest
from support import MIB, assert_same

import tensorpy as tp

# Its elements take no memory until something copies them.
WIDE = np.broadcast_to(np.uint8(0), 2**28)
NAMES = {"tp": tp, "np": np, "wide": WIDE, "deque": collections.deque, "array": array.array}
TOO_MANY_ELEMENTS = """
    tp.stack([wide] * 8)
    tp.concat([wide] * 8)
    tp.concat([wide] * 8, axis=None)
    tp.hstack([wide] * 8)
    tp.vstack(wide for _ in range(8))
    tp.dstack([wide] * 8)
    tp.column_stack([wide] * 8)
    tp.append([wide] * 4, [wide] * 4)
    tp.diff(wide, prepend=np.broadcast_to(wide[0], 2**31 - 1))
    np.concatenate([wide] * 8 + [x])
    np.block([wide] * 8 + [x])
    tp.tensor([wide] * 8)
    tp.tensor([memoryview(wide)] * 8)
    tp.tensor([range(2**16)] * 2**16)
    tp.tensor(range(2**70))
    tp.tensor(deque([deque(range(2**16))] * 2**16))
    tp.tensor([array("b", bytes(2**16))] * 2**16)
    x + [range(2**16)] * 2**16
    x[[range(2**16)] * 2**16]
    tp.random.default_rng(0).normal([range(2**16)] * 2**16)
    tp.tile(wide, 8)
    tp.repeat(wide, 8)
    tp.pad(wide, 2**30)
    tp.outer(wide, wide)
    tp.kron(wide, wide)
    tp.meshgrid(wide, wide)
    tp.diag(wide)
    tp.cov(wide[:, None])
    tp.triu(wide)
    tp.eye(2**28)
    tp.arange(2**31)
    tp.linspace(wide, 1, 8)
"""
# A `row` has an eighth of the bytes that a tensor may have.
TOO_MANY_BYTES = """
    tp.stack([row] * 9)
    tp.concat([row] * 9)
    tp.tensor([row] * 9)
    tp.tensor([range(2**10)] * (limit // 2**13 + 1))
    tp.tensor([[1j] * 2**10] * (limit // 2**13 + 1))
    tp.tensor([[0] * 2**10] * (limit // 2**14 + 1), dtype="complex128")
"""


def lines(text):
    return [line.strip() for line in text.strip().splitlines()]


def check_refused_early(expression, error, device, **names):
    names |= NAMES | {"x": tp.zeros(2, "uint8")}
    tracemalloc.start()
    try:
        with pytest.raises(error, match="limit"):
            eval(expression, names)
        on_host = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert max(on_host, tp.memory(device).peak_bytes) < 16 * MIB


@pytest.fixture(scope="module")
def unused_device():
    # On a large GPU the limit on elements would otherwise come before that on bytes.
    with tp.flags(min_limits=True):
        device = tp.Device()
    yield device
    device.close()


@pytest.mark.parametrize("expression", lines(TOO_MANY_ELEMENTS))
def test_too_many_elements(expression, unused_device):
    with unused_device:
        check_refused_early(expression, ValueError, unused_device)


@pytest.mark.gpu
@pytest.mark.parametrize("expression", lines(TOO_MANY_BYTES))
def test_too_many_bytes(expression, unused_device):
    limit = unused_device.max_bytes
    row = np.broadcast_to(np.int64(0), limit // 64)
    with unused_device:
        check_refused_early(expression, MemoryError, unused_device, row=row, limit=limit)


@pytest.mark.parametrize("rows", [1, 2, 2**10])
def test_signals_are_handled_throughout_the_conversion_of_a_long_list(rows):
    class Counted(int):
        """Converting it runs no Python code, in which a handler could run anyway."""

        __float__ = itertools.count(0.0).__next__

    def note_progress(*_):
        seen.add(Counted.__float__() - len(calls))
        calls.append(True)

    seen, calls = set(), []
    values = [[0.5] + [Counted()] * (2**21 // rows - 1)] * rows
    previous = signal.signal(signal.SIGPROF, note_progress)
    signal.setitimer(signal.ITIMER_PROF, 1e-3, 1e-3)
    try:
        tp.tensor(values, device=tp.Device(backend="cpu"))
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, previous)
    assert any(0 < converted < 2**20 for converted in seen)


@pytest.mark.parametrize(
    "make",
    [
        lambda n: range(n),
        lambda n: [*range(n), 0.5],
        lambda n: [[True] * n, [2**63] * n],
        lambda n: [np.arange(n, dtype="int8"), range(n)],
        lambda n: [(1, 2)] * n + [(1j, 0)],
    ],
)
def test_a_long_list_gives_what_numpy_does(make):
    values = make(2**18 + 3)
    with tp.flags(default_float="float64"):
        assert_same(tp.tensor(values), np.array(values))


def test_a_long_list_is_checked_to_its_end():
    with pytest.raises(ValueError, match="ragged"):
        tp.tensor([[1, 2]] * 2**17 + [3])
    with pytest.raises(OverflowError):
        tp.tensor([0] * 2**18 + [256], dtype="uint8")
