"""At the stated limits things work, past them nothing is attempted, and nothing grows for ever."""

import math
import os
import random
import resource
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from support import MIB, assert_same, numbered

import tensorpy as tp

LONG_AXIS = 10_000_000


def stress(test):
    for mark in (
        pytest.mark.gpu,
        pytest.mark.thorough,
        pytest.mark.stress,
        pytest.mark.unsanitized,
    ):
        test = mark(test)
    return test


def nested(depth):
    values = [1]
    for _ in range(depth):
        values = [values]
    return values


def containing_itself():
    values = []
    values += [values, values]
    return values


def endless(dtype="float32"):
    return np.broadcast_to(np.zeros((), dtype), 2**40)


def column():
    return tp.broadcast_to(tp.zeros(()), (2**20, 1))


TOO_MUCH = {
    "zeros": lambda: tp.zeros((2**40,)),
    "a product that overflows": lambda: tp.ones((2**31, 2**31, 4)),
    "a length that overflows": lambda: tp.full((2**70,), 1),
    "an array": lambda: tp.tensor(endless()),
    "an array to convert": lambda: tp.tensor(endless("int8"), dtype="float32"),
    "an operand": lambda: tp.zeros(()) + endless(),
    "a deep list": lambda: tp.tensor(nested(10_000)),
    "a list that contains itself": lambda: tp.tensor(containing_itself()),
    "arange": lambda: tp.arange(2**40),
    "linspace": lambda: tp.linspace(0, 1, 2**40),
    "eye": lambda: tp.eye(2**20),
    "tile": lambda: tp.tile(column(), (1, 2**20)),
    "repeat": lambda: tp.repeat(column(), 2**20),
    "pad": lambda: tp.pad(column(), 2**30),
    "concat": lambda: tp.concat([column()] * 2**12),
    "outer": lambda: tp.outer(column(), column()),
    "an index": lambda: tp.ones((2, 2))[column().astype("int32"), column().astype("int32").T],
    "fft": lambda: tp.fft.fft(tp.ones(4), n=2**40),
    "random": lambda: tp.random.default_rng(0).random(2**40),
    "resize": lambda: tp.image.resize(tp.ones((2, 2, 1)), (2**20, 2**20)),
}


@pytest.mark.parametrize("case", TOO_MUCH)
def test_too_much_is_refused_with_no_large_allocation(fresh_device, case):
    tracemalloc.start()
    try:
        with pytest.raises(
            (ValueError, MemoryError), match=r"limit|2147483647|2\*\*31|deep|itself"
        ):
            TOO_MUCH[case]()
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert max(peak, tp.memory().peak_bytes) < 16 * MIB


@pytest.mark.gpu
def test_users_text_reaches_no_shader(faults):
    text = "canary"
    faults.look_for(text)
    x = tp.tensor(numbered(4, 4))
    labelled = np.dtype("float32", metadata={text: text})
    assert_same(tp.tensor(numbered(9).view(labelled)).astype(labelled) + 1, numbered(9) + 1)
    with x.device.gl_context():
        name = x.dataToGPU(layout="image").texture
        refused = [
            lambda: x.astype(text),
            lambda: tp.zeros(3, [(text, "float32")]),
            lambda: tp.tensor(tp.GPUData(texture=name, channels=text)),
            lambda: x.dataToGPU(layout=text),
            lambda: tp.pad(x, 1, mode=text),
            lambda: tp.Device(text),
        ]
        for use in refused:
            with pytest.raises((TypeError, ValueError, NotImplementedError)):
                use()
    tp.einsum(f"{text[:4]}->{text[0]}", x.reshape(2, 2, 2, 2)).dataSync()
    assert faults.canary_sightings == 0
    tp.elementwise(f"{text} + 1.0", text)(x).dataSync()
    assert faults.canary_sightings > 0


@pytest.fixture(
    params=[
        pytest.param(({}, False), id="usual"),
        pytest.param(({"backend": "texture", "level": "es30"}, True), id="es30-min_limits"),
        pytest.param(({"backend": "buffer", "level": "es31"}, True), id="buffer-min_limits"),
    ]
)
def max_bytes(request):
    """Of the default device for this test."""
    options, min_limits = request.param
    with tp.flags(min_limits=min_limits):
        device = tp.Device(**options)
    with device:
        yield device.max_bytes
    device.close()
    tp.empty_cache()


@stress
def test_a_tensor_of_a_gibibyte(max_bytes):
    values = np.arange(min(2**30, max_bytes) // 4, dtype="int32")
    x = tp.tensor(values)
    x[-3] = values[-3] = -7
    assert (x.argmin().item(), x.max().item()) == (values.size - 3, values.size - 1)
    assert_same(x[::-1_000_003], values[::-1_000_003])
    assert np.array_equal((~x).dataSync(), np.invert(values, out=values))


@stress
def test_the_most_elements_that_a_tensor_may_have(max_bytes):
    # llvmpipe makes no texture of 2 GiB.
    count = min(31 * 2**26 if tp.default_device().software else 2**31 - 1, max_bytes)
    x = tp.zeros(count, "uint8")
    x[-1] = 5
    assert_same(x[-3:], np.uint8([0, 0, 5]))
    assert x.argmax().item() == count - 1


@stress
def test_reductions_over_a_long_axis(max_bytes, rng):
    values = rng.integers(0, 2, LONG_AXIS).astype("float32")
    values[-2] = 3
    x, total = tp.tensor(values), values.sum(dtype="float64")
    assert (x.sum().item(), x.argmax().item()) == (total, LONG_AXIS - 2)
    assert x.var().item() == pytest.approx(values.var(dtype="float64"), rel=1e-6)
    assert_same(tp.broadcast_to(x[:, None], (LONG_AXIS, 3)).sum(0), np.float32([total] * 3))
    assert_same(tp.cumsum(x), np.cumsum(values))


@stress
@pytest.mark.parametrize("dtype", ["float32", "int32"])
def test_products_over_a_long_axis(max_bytes, dtype, rng):
    length = min(LONG_AXIS, max_bytes // 8)
    values = rng.integers(0, 2, (2, length)).astype(dtype)
    x = tp.tensor(values)
    assert_same(x @ x.T, values @ values.T)
    assert_same(x @ x[0], values @ values[0])
    assert_same(x[0] @ x[1], values[0] @ values[1])


@stress
def test_concat_of_a_hundred_thousand(max_bytes):
    values = numbered(100_000, 5, dtype="int32")
    assert_same(tp.concat([tp.tensor(row) for row in values]), values.ravel())


@stress
def test_long_work_is_split_into_submissions(faults):
    # Each submission is at most 2^37 operations, on the fastest GPU.
    side = 2048 if tp.default_device().software else 8192
    x = tp.tensor(np.ones((side, side), "float32"))
    product = x @ x
    tp.synchronize(product)
    assert faults.submissions >= 4
    assert_same(product[-1], np.full(side, side, "float32"))


def usage(faults):
    """Host and GPU memory in MiB, programs, GL objects and descriptors. Nothing is read."""
    tp.memory()
    resident = int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()
    counts = [faults.live_programs, faults.live_objects, len(os.listdir("/proc/self/fd"))]
    return np.array([resident / MIB, faults.gpu_bytes / MIB, *counts])


def assert_levels_off(faults, work, slack):
    """Calls `work` ten times. The last seven may add no more than the slack to the most so far."""
    history = []
    for _ in range(10):
        work()
        history.append(usage(faults))
    growth = history[-1] - np.max(history[:3], axis=0)
    print(f"after a third: {history[2].round(1)}; at the end: {history[-1].round(1)}")
    assert (growth <= slack).all(), history


@stress
def test_a_million_ops_with_no_read_level_off(faults):
    x, y = tp.tensor(np.zeros(1000, "int32")), tp.tensor(np.zeros((4, 250), "int32"))

    def work():
        nonlocal x
        for _ in range(1000):
            for _ in range(98):
                x = x + 1
            y[0] = x.reshape(4, 250).max(0)

    assert_levels_off(faults, work, slack=[4, 0.1, 0, 2, 0])
    assert_same(y[0], np.full(250, 980_000, "int32"))


@stress
def test_a_hundred_thousand_tensors_of_random_shapes_level_off(faults):
    choose, source, kept = random.Random(0), numbered(300_000), [None] * 16

    def work():
        for _ in range(10_000):
            shape = [round(2 ** choose.uniform(1, 6)) for _ in range(choose.randint(1, 3))]
            x = tp.tensor(source[: math.prod(shape)].reshape(shape))
            kept[choose.randrange(16)] = x.sum(-1)

    assert_levels_off(faults, work, slack=[24, 16, 0, 200, 0])
    assert tp.memory().pooled_bytes <= 64 * MIB
