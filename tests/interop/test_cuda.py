"""The hand-over to CUDA. test_cuda_imitated.py runs these where there is no NVIDIA driver."""

import gc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import DTYPES, MIB, assert_bits, indices, numbered, random_bits, run_python
from support.cuda_arrays import (
    TYPE_CODES,
    Legacy,
    Producer,
    Versioned,
    consume,
    delete,
    read_cuda,
    read_memory,
)

import tensorpy as tp

pytestmark = pytest.mark.nvidia


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_dtype_keeps_its_bits_and_stays_off_the_host(rng, dtype):
    values = random_bits(rng, (37, 129), dtype)
    x = tp.tensor(values)
    tp.synchronize(x)
    with tp.profile() as profile:
        exported = tp.to_cuda(x)
        back = tp.from_dlpack(exported)
        tp.synchronize(back)
    assert (profile.downloaded_bytes, profile.uploaded_bytes, profile.host_ops) == (0, 0, 0)
    assert_bits(read_cuda(exported), values)
    assert_bits(back, values)


@pytest.mark.parametrize("shape", [(), (0,), (3, 0, 2), (1,), (5,), (4099,), (1025, 1027)])
@pytest.mark.usefixtures("routing")
def test_shapes(shape):
    values = numbered(*shape) + np.float32(1)
    exported = tp.to_cuda(tp.tensor(values))
    assert (exported.shape, exported.dtype) == (shape, values.dtype)
    assert_bits(read_cuda(exported), values)
    assert_bits(tp.from_dlpack(exported), values)


def test_a_tensor_larger_than_the_bridge_crosses_in_parts(rng, fresh_device):
    values = random_bits(rng, 5 * MIB + 13, "uint8")
    # The bridge takes at most a sixteenth of the limit.
    with tp.flags(memory_limit=32 * MIB):
        exported = tp.to_cuda(tp.tensor(values))
        assert_bits(read_cuda(exported), values)
        assert_bits(tp.from_dlpack(exported), values)


def test_an_export_is_a_snapshot_of_a_view_or_a_lazy_result():
    values = numbered(20, 30)
    x = tp.tensor(values)
    view, lazy = tp.to_cuda(x.T[::-2]), tp.to_cuda(x * 2)
    x[...] = 0
    assert_bits(read_cuda(view), values.T[::-2])
    assert_bits(read_cuda(lazy), values * 2)


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
@pytest.mark.parametrize(
    "key", [indices[1:], indices[::-1, :, ::-3], indices[:, 3, 1::2], indices[2:2], indices[1, 2:3]]
)
def test_any_strides_are_imported(rng, key, dtype):
    base = random_bits(rng, (6, 7, 11), dtype)
    for view in base[key], base[key].T, np.broadcast_to(base[key], (3, *base[key].shape)):
        assert_bits(tp.from_dlpack(Producer(base, view)), view)


def test_a_thin_view_of_a_large_array_takes_little_memory(rng, fresh_device, monkeypatch):
    monkeypatch.setattr(tp._protocols.cuda, "_MAX_SPARSE_BYTES", MIB)
    base = random_bits(rng, (1001, 2048), "float32")
    producer = Producer(base, base[::-1, 5:8])
    with tp.Device() as other:
        assert_bits(tp.from_dlpack(producer), base[::-1, 5:8])
        assert tp.memory(other).peak_bytes < base.nbytes / 4


def test_an_older_producer_and_loose_bools():
    base = numbered(3, 100, dtype="uint8")
    producer = Producer(base, base.view(bool), kind=Legacy, gives_strides=False)
    assert_bits(tp.from_dlpack(producer), base != 0)
    (stream,) = producer.streams
    assert stream > 2


def test_tensor_and_asarray_take_cuda_arrays():
    base = numbered(4, 50, dtype="int32")
    producer = Producer(base, base.T)
    with tp.profile() as profile:
        same, changed = tp.asarray(producer), tp.tensor(producer, (200,), "float32")
        tp.synchronize(same, changed)
    assert (profile.downloaded_bytes, profile.uploaded_bytes) == (0, 0)
    assert_bits(same, base.T)
    assert_bits(changed, base.T.reshape(200).astype("float32"))


@pytest.mark.parametrize("dtype", ["bool", "int16", "uint64", "float16", "complex64"])
@pytest.mark.parametrize("kind", [Legacy, Versioned])
def test_the_structure_in_a_capsule(kind, dtype):
    values = numbered(2, 3, 5, dtype=dtype)
    exported = tp.to_cuda(values)
    version = (1, 3) if kind is Versioned else None
    managed = consume(exported.__dlpack__(max_version=version), kind)
    tensor = managed.tensor
    assert tuple(tensor.device) == exported.__dlpack_device__()
    assert tensor.device[0] == 2
    assert (tensor.code, tensor.bits) == (TYPE_CODES[values.dtype.kind], 8 * values.itemsize)
    assert (tensor.ndim, tensor.shape[:3], tensor.strides[:3]) == (3, [2, 3, 5], [15, 5, 1])
    assert (tensor.lanes, tensor.byte_offset) == (1, 0)
    assert tensor.data == exported.__cuda_array_interface__["data"][0]
    if kind is Versioned:
        assert (managed.version[0], managed.flags) == (1, 0)
    delete(managed)


@pytest.mark.parametrize("stream", [None, -1, 1, 2, 0x7F0000001000])
def test_streams_and_copies(stream):
    exported = tp.to_cuda(numbered(300))
    managed = consume(exported.__dlpack__(stream=stream, max_version=(1, 0), copy=True))
    assert managed.flags == 2
    assert managed.tensor.data != exported.__cuda_array_interface__["data"][0]
    assert_bits(read_memory(managed.tensor.data, 300, "float32"), numbered(300))
    delete(managed)


def test_memory_outlives_its_tensor_and_device_and_is_freed_on_any_thread():
    with tp.Device() as device:
        managed = consume(tp.to_cuda(tp.tensor(numbered(999))).__dlpack__(max_version=(1, 0)))
    device.close()
    gc.collect()
    tp.empty_cache()
    other = tp.to_cuda(tp.zeros(999))
    assert other.__cuda_array_interface__["data"][0] != managed.tensor.data
    assert_bits(read_memory(managed.tensor.data, 999, "float32"), numbered(999))
    with ThreadPoolExecutor() as pool:
        pool.submit(delete, managed).result()


def test_values_that_change_in_a_loop_are_never_stale():
    values = numbered(2**18, dtype="int32")
    x, history = tp.tensor(values), []
    for _ in range(40):
        x = tp.from_dlpack(tp.to_cuda(x + 1))
        history.append(x)
    for step, result in enumerate(history, 1):
        assert_bits(result, values + step)


def test_threads_share_the_bridge():
    def round_trips(number):
        values = numbered(1000 + number) + np.float32(number)
        for _ in range(10):
            assert_bits(tp.from_dlpack(tp.to_cuda(values)), values)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(round_trips, range(4)))


def test_exit_and_fork_are_clean_with_memory_alive():
    finished = run_python("""
        import os, sys, warnings
        warnings.simplefilter("ignore")
        kept = tp.to_cuda(tp.ones(1000))
        unused = kept.__dlpack__()
        if os.fork() == 0:
            del kept, unused
            sys.exit(7)
        print(os.waitstatus_to_exitcode(os.wait()[1]))
    """)
    assert (finished.returncode, finished.stdout, finished.stderr) == (0, "7\n", "")


def test_refusals():
    exported, base = tp.to_cuda(numbered(6)), numbered(6, dtype="uint16")
    with pytest.raises(ValueError, match="a CUDA stream is -1, 1, 2 or a handle, not 0"):
        exported.__dlpack__(stream=0)
    with pytest.raises(TypeError, match="stream must be None or an integer"):
        exported.__dlpack__(stream="default")
    with pytest.raises(BufferError, match=r"not \(1, 0\)"):
        exported.__dlpack__(dl_device=(1, 0))
    with pytest.raises(TypeError, match="is in GPU memory"):
        np.asarray(exported)
    with pytest.raises(BufferError, match="copy=False"):
        tp.from_dlpack(exported, copy=False)
    with pytest.raises(IndexError):
        tp.to_cuda(tp.ones(300)[tp.arange(200) * 2])
    producer = Producer(base, base)
    producer.managed.tensor.code = 4
    with pytest.raises(BufferError, match="bfloat16"):
        tp.from_dlpack(producer)
    producer.managed.tensor.code, producer.managed.tensor.shape[0] = 1, 2**40
    with pytest.raises((ValueError, MemoryError), match="limit"):
        tp.from_dlpack(producer)
    producer.managed.version[0] = 2
    with pytest.raises(BufferError, match="gave DLPack 2"):
        tp.from_dlpack(producer)


def test_a_hidden_gpu_is_explained():
    finished = run_python("tp.to_cuda(tp.ones(9))", CUDA_VISIBLE_DEVICES="")
    assert "DeviceError" in finished.stderr
    assert "CUDA_VISIBLE_DEVICES" in finished.stderr
