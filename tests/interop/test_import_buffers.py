"""tensor(GPUData(buffer=...)), copied and in place."""

import numpy as np
import pytest
from support import (
    DTYPES,
    READERS,
    assert_bits,
    assert_same,
    core,
    numbered,
    random_bits,
    with_core,
)
from support.gl_host import (
    delete,
    gl,
    make_buffer,
    make_texture,
    pointer,
    read_buffer,
    write_buffer,
)

import tensorpy as tp

pytest_plugins = ["support.gl_fixtures"]
pytestmark = [pytest.mark.gpu, pytest.mark.usefixtures("host")]

both_ways = pytest.mark.parametrize("zero_copy", [False, True], ids=["copied", "zeroCopy"])


def borrow(buffer, shape=None, dtype=None, **options):
    return tp.tensor(tp.GPUData(buffer=buffer, zeroCopy=True, **options), shape, dtype)


@both_ways
@pytest.mark.parametrize("dtype", DTYPES)
def test_every_dtype_keeps_its_bits(rng, dtype, zero_copy):
    values = random_bits(rng, (9, 31), dtype)
    data = tp.GPUData(buffer=make_buffer(values), zeroCopy=zero_copy)
    assert_bits(tp.tensor(data, values.shape, dtype), values)


@both_ways
def test_the_default_is_flat_float32(zero_copy):
    buffer = make_buffer(numbered(3, 5))
    assert_bits(tp.tensor(tp.GPUData(buffer=buffer, zeroCopy=zero_copy)), numbered(15))
    part = tp.GPUData(buffer=buffer, offset=8, bufSize=27, zeroCopy=zero_copy)
    assert_bits(tp.tensor(part), numbered(15)[2:8])
    assert_bits(tp.tensor(part, (-1, 3)), numbered(15)[2:8].reshape(2, 3))
    assert_bits(tp.tensor(part, ()), np.float32(2))
    nothing = tp.GPUData(buffer=buffer, offset=60, zeroCopy=zero_copy)
    assert_bits(tp.tensor(nothing), numbered(0))


@pytest.mark.broad_except("1-zeroCopy")
@both_ways
@pytest.mark.parametrize(
    ("dtype", "offset", "count", "spare"),
    [
        core("uint8", 1, 21, 0),
        ("uint8", 0, 1, 0),
        ("uint8", 0, 21, 0),
        ("uint8", 4, 21, 3),
        ("int16", 2, 7, 0),
        ("int32", 3, 5, 1),
        ("int32", 4, 5, 0),
        ("int32", 260, 1001, 0),
        ("int64", 12, 3, 0),
    ],
)
def test_odd_offsets_and_sizes(rng, dtype, offset, count, spare, zero_copy):
    values = random_bits(rng, count, dtype)
    content = np.pad(values.view("uint8"), (offset, spare), constant_values=0xAB)
    data = tp.GPUData(buffer=make_buffer(content), offset=offset, zeroCopy=zero_copy)
    x = tp.tensor(data, count, dtype)
    assert_bits(x, values)
    assert_bits(x[::-1], values[::-1])
    assert_bits(x + x, values + values)
    flat = x.dataToGPU(layout="buffer")
    assert_bits(read_buffer(flat.buffer, dtype), values)


@both_ways
def test_any_byte_but_zero_is_true(zero_copy):
    content = np.uint8([0, 1, 2, 255, 0, 128, 0, 4])
    buffer = make_buffer(content)
    x = tp.tensor(tp.GPUData(buffer=buffer, zeroCopy=zero_copy), dtype="bool")
    expected = np.array([0, 1, 1, 1, 0, 1, 0, 1], bool)
    # As with np.frombuffer, a tensor that is the buffer itself reads back the host's own bytes.
    assert_bits(x, content.view(bool) if zero_copy else expected)
    assert_same(x == tp.tensor(expected), np.ones(8, bool))
    assert int(x.sum()) == 5
    assert_same(~x, ~expected)
    assert_same(x.astype("int32"), expected.astype("int32"))


@pytest.mark.core
def test_a_copy_is_writable_and_independent():
    buffer = make_buffer(numbered(30))
    with tp.profile() as profile:
        x = tp.tensor(tp.GPUData(buffer=buffer))
    assert (profile.downloaded_bytes, profile.uploaded_bytes) == (0, 0)
    write_buffer(buffer, numbered(30) + 100)
    x += 1
    assert_bits(x, numbered(30) + 1)
    assert_bits(read_buffer(buffer, "float32"), numbered(30) + 100)


@pytest.mark.broad_except("numpy")
@pytest.mark.parametrize("reader", with_core(READERS, "dataSync"))
@pytest.mark.usefixtures("routing")
def test_zero_copy_is_live_and_never_cached(reader):
    buffer = make_buffer(numbered(4))
    x = borrow(buffer)
    view = x[1:]
    for step in range(3):
        write_buffer(buffer, numbered(4) + step)
        assert_bits(READERS[reader](x), numbered(4) + step)
        assert_bits(READERS[reader](view), numbered(4)[1:] + step)
        assert_bits(x * 2, (numbered(4) + step) * 2)
        assert float(x[0]) == step


def assigned(x):
    target = tp.zeros(x.shape)
    target[...] = x
    return target


def added_in_place(x):
    target = tp.zeros(x.shape)
    target += x
    return target


# Name: what is done to the tensor, and to an array if that differs.
OPS = {
    "elementwise": (lambda x: x * 2,),
    "two views": (lambda x: x + x.T,),
    "copy": (lambda x: x.copy(),),
    "astype": (lambda x: x.astype("float32"),),
    "reshape that copies": (lambda x: x.T.reshape(-1),),
    "sum": (lambda x: x.sum(0),),
    "matmul": (lambda x: x @ x,),
    "concat": (lambda x: tp.concat([x, x]), lambda x: np.concat([x, x])),
    "tensor": (tp.tensor, np.array),
    "assignment": (assigned, np.array),
    "in place": (added_in_place, np.array),
    "data": (lambda x: x.data(), np.array),
    "tensorRef": (lambda x: x.dataToGPU().tensorRef, np.array),
}


@pytest.mark.parametrize("offset", [0, 2], ids=["aligned", "unaligned"])
@pytest.mark.parametrize("name", with_core(OPS, "elementwise", "copy"))
def test_an_op_takes_the_values_at_its_call(name, offset):
    values = numbered(6, 6)
    buffer = make_buffer(np.pad(values.ravel().view("uint8"), (offset, 0)))
    result = OPS[name][0](borrow(buffer, (6, 6), offset=offset))
    write_buffer(buffer, values + 100, offset)
    assert_bits(np.asarray(result), OPS[name][-1](values))


def test_many_buffers_in_one_op():
    parts = [numbered(5) + index for index in range(20)]
    borrowed = [borrow(make_buffer(part)) for part in parts]
    assert_bits(tp.concat(borrowed), np.concat(parts))
    assert_bits(tp.where(borrowed[0] > 2, borrowed[1], borrowed[2]), np.float32([2, 3, 4, 4, 5]))


def test_zero_copy_takes_no_memory_of_the_device():
    buffer = make_buffer(numbered(2**16))
    before = tp.memory().live_bytes
    x = borrow(buffer)
    assert tp.memory().live_bytes <= before
    assert_bits(x, numbered(2**16))


@pytest.mark.core
def test_zero_copy_is_read_only_and_leaves_the_buffer_to_the_host():
    buffer = make_buffer(numbered(8))
    x = borrow(buffer)
    for target in (x, x[2:], x.reshape(2, 4)):
        with pytest.raises(ValueError, match="read-only"):
            target[...] = 0
        with pytest.raises(ValueError, match="read-only"):
            target += 1
    copy = x.copy()
    copy[0] = 9
    x.dispose()
    del target
    tp.synchronize()
    assert_bits(read_buffer(buffer, "float32"), numbered(8))


def test_a_buffer_can_be_updated_from_itself():
    buffer = make_buffer(numbered(50))
    x = borrow(buffer)
    x[::-1].dataToGPU(out=tp.GPUData(buffer=buffer))
    assert_bits(x, numbered(50)[::-1])
    borrow(buffer, 49).dataToGPU(out=tp.GPUData(buffer=buffer, offset=4))
    assert_bits(x[1:], numbered(50)[:0:-1])
    image = make_texture("R32F", size=(7, 7))
    borrow(buffer, (7, 7), offset=4).dataToGPU(layout="image", out=image.data())
    assert_bits(image.read().ravel(), numbered(50)[:0:-1])


def test_zero_copy_follows_a_buffer_that_is_given_new_storage():
    buffer = make_buffer(numbered(8))
    x = borrow(buffer)
    assert_bits(x * 2, numbered(8) * 2)
    larger = numbered(20) + 5
    gl.BufferData(gl.ARRAY_BUFFER, larger.nbytes, pointer(larger), gl.STREAM_DRAW)
    assert_bits(x * 2, larger[:8] * 2)


SPOILERS = {
    "not the name of a buffer": lambda buffer: delete(gl.DeleteBuffers, buffer),
    "do not fit": lambda buffer: gl.BufferData(gl.ARRAY_BUFFER, 8, None, gl.STREAM_DRAW),
    "unmap it": lambda buffer: gl.MapBufferRange(gl.ARRAY_BUFFER, 0, 8, gl.MAP_READ_BIT),
}


@pytest.mark.parametrize("offset", [0, 2], ids=["aligned", "unaligned"])
@pytest.mark.parametrize("message", SPOILERS)
def test_a_buffer_that_is_deleted_shrunk_or_mapped(message, offset):
    buffer = make_buffer(np.pad(numbered(40).view("uint8"), (offset, 0)))
    x = borrow(buffer, offset=offset)
    earlier = x * 2
    assert_bits(x * 2, numbered(40) * 2)
    SPOILERS[message](buffer)
    for use in (lambda: (x * 2).dataSync(), x.dataSync, lambda: x.data().result()):
        with pytest.raises(ValueError, match=message):
            use()
    assert_bits(earlier * 2, numbered(40) * 4)


def test_zero_copy_keeps_an_exported_buffer_alive():
    data = tp.tensor(numbered(40)).dataToGPU(layout="buffer")
    number, view = int(data.buffer), borrow(data.buffer)[5:]
    del data
    tp.synchronize()
    assert_bits(view, numbered(40)[5:])
    del view
    tp.synchronize()
    assert not gl.IsBuffer(number)
