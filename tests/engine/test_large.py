"""Sizes that cross a transfer's chunks, a dispatch's groups or a texture's side."""

import numpy as np
import pytest
from support import MIB, assert_bits, assert_same, random_bits, with_core

import tensorpy as tp

# Up to 256 KiB goes directly. More is staged in chunks of 4 MiB, through a ring of 16.
CHUNK = 4 * MIB
BYTE_COUNTS = [MIB // 4, MIB // 4 + 1, CHUNK - 1, CHUNK, CHUNK + 1, 3 * CHUNK + 17, 17 * CHUNK + 5]


def fitting(count, dtype):
    return min(count, tp.default_device().max_bytes // np.dtype(dtype).itemsize)


@pytest.mark.broad_except("12582929")
@pytest.mark.threads
@pytest.mark.parametrize("count", with_core(BYTE_COUNTS, 3 * CHUNK + 17))
def test_transfers_keep_every_byte_in_its_place(count, rng):
    values = random_bits(rng, fitting(count, "uint8"), "uint8")
    x = tp.tensor(values)
    assert_bits(x, values)
    # A round trip alone would hide an upload and a download that misplace bytes alike.
    assert_bits(x[::-4099], values[::-4099])


@pytest.mark.core
@pytest.mark.threads
def test_background_reads_beside_writes_to_the_same_tensor(rng):
    values = random_bits(rng, CHUNK // 2 + 3, "int32")
    x = tp.tensor(values)
    for step in range(4):
        readback, expected = x.data(), values.copy()
        x[step::5] = values[step::5] = step
        assert_bits(readback.result(), expected)


@pytest.mark.threads
def test_more_reads_in_flight_than_the_ring_has_slots(rng):
    values = random_bits(rng, CHUNK // 4 + 3, "int32")
    x = tp.tensor(values)
    readbacks = [(x + step).data() for step in range(20)]
    interleaved = tp.tensor(~values)
    for step, readback in enumerate(readbacks):
        assert_bits(readback.result(), values + step)
    assert_bits(interleaved, ~values)


@pytest.mark.core
def test_a_shape_that_no_texture_could_have():
    assert_same(tp.ones((80_000, 16)) + 1, np.full((80_000, 16), 2, "float32"))


def test_more_texels_than_one_dispatch_covers():
    # Two elements a texel: past 65535 groups of 256, or all that the device can hold.
    count = fitting(2 * 65535 * 256 + 1001, "int64")
    x = tp.arange(count)
    tp.synchronize(x)
    assert_same(x[::-100_003], np.arange(count - 1, -1, -100_003))
    assert x.sum().item() == count * (count - 1) // 2


def test_indices_beyond_the_precision_of_a_float():
    count = fitting(2**24 + 1001, "uint8")
    x = tp.tensor(np.zeros(count, "uint8"))
    x[count - 2] = 7
    assert x.argmax().item() == count - 2
    assert x[::-1].argmax().item() == 1
    assert (x == 0).sum().item() == count - 1


@pytest.mark.broad_except("es31")
@pytest.mark.gpu
@pytest.mark.parametrize("level", ["es30", "es31"])
def test_the_largest_tensor_that_the_least_limits_allow(device, level, rng):
    with tp.flags(min_limits=True):
        least = tp.Device(level=level if device.backend == "texture" else None)
    values = random_bits(rng, least.max_bytes // 4, "int32")
    x = tp.tensor(values, device=least)
    x[-1] = values[-1] = 5
    assert_bits(~x, ~values)
    least.close()
