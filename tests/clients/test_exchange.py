"""Handing tensors over: `__array__`, DLPack, pickle and copy."""

import copy
import ctypes
import pickle

import numpy as np
import pytest
from support import DTYPES, assert_bits, numbered, output_of, random_bits, with_core

import tensorpy as tp

# Written by the first release. They must load in every later one, so never regenerate them.
VERSION_1 = {
    "protocol 4": (
        b"\x80\x04\x95H\x00\x00\x00\x00\x00\x00\x00\x8c\x12tensorpy._pickling\x94\x8c\x04load\x94"
        b"\x93\x94(K\x01\x8c\x05int16\x94K\x02K\x03\x86\x94C\x0c\x01\x00\xfe\xff\x03\x00\x00\x01"
        b"\x05\x00\x00\x80\x94J\x0c\x0f\xd6\x01t\x94R\x94.",
        np.int16([[1, -2, 3], [256, 5, -32768]]),
    ),
    "protocol 5": (
        b"\x80\x05\x95E\x00\x00\x00\x00\x00\x00\x00\x8c\x12tensorpy._pickling\x94\x8c\x04load\x94"
        b"\x93\x94(K\x01\x8c\tcomplex64\x94)C\x08\x00\x00\xc0?\x00\x00\x00\xc0\x94\x8a\x05\xd9\xc8"
        b"\xf0\xd5\x00t\x94R\x94.",
        np.complex64(1.5 - 2j),
    ),
    "protocol 2": (
        b"\x80\x02ctensorpy._pickling\nload\nq\x00(K\x01X\x04\x00\x00\x00boolq\x01K\x02\x85q\x02"
        b"c_codecs\nencode\nq\x03X\x02\x00\x00\x00\x01\x00q\x04X\x06\x00\x00\x00latin1q\x05\x86q"
        b"\x06Rq\x07\x8a\x05Ysb\xfb\x00tq\x08Rq\t.",
        np.array([True, False]),
    ),
}


def test_array_copies_only_when_it_must_or_is_told_to():
    x = tp.tensor(numbered(6))
    assert np.asarray(x, copy=False) is np.asarray(x, "float32", copy=None) is x.dataSync()
    for copied in (x.__array__(copy=True), np.array(x), np.asarray(x, "int8")):
        copied[0] = 9
    with pytest.raises(ValueError, match="avoid copy"):
        np.asarray(x, "int8", copy=False)
    assert_bits(x, numbered(6))


@pytest.mark.parametrize("dtype", with_core(DTYPES, "float32"))
def test_dlpack_and_pickle_keep_every_bit(dtype, rng):
    for shape in [(), (0, 3), (5, 7)]:
        values = random_bits(rng, shape, dtype)
        x = tp.from_dlpack(values)
        assert_bits(x, values)
        assert_bits(np.from_dlpack(x), values)
        for protocol in range(pickle.HIGHEST_PROTOCOL + 1):
            assert_bits(pickle.loads(pickle.dumps(x, protocol)), values)


def test_dlpack_exports_a_writable_copy_of_a_view():
    x = tp.tensor(numbered(5, 7))
    exported = np.from_dlpack(x.T[::-1], device="cpu")
    assert_bits(exported, numbered(5, 7).T[::-1])
    # Older releases of NumPy make whatever they take read-only, their own arrays too.
    if np.from_dlpack(np.ones(1)).flags.writeable:
        exported[...] = 0
        np.from_dlpack(x)[...] = 0
    assert_bits(x, numbered(5, 7))


def test_the_capsule_has_the_version_asked_for_and_says_it_is_a_copy():
    signature = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    pointer_in = signature(("PyCapsule_GetPointer", ctypes.pythonapi))
    x = tp.ones(5)
    assert x.__dlpack_device__() == (1, 0)
    for max_version in (None, (0, 8)):
        assert pointer_in(x.__dlpack__(max_version=max_version), b"dltensor")
    capsule = x.__dlpack__(max_version=(1, 0), dl_device=(1, 0))
    # In DLManagedTensorVersioned, the flags follow the version and two pointers.
    flags_at = pointer_in(capsule, b"dltensor_versioned") + 8 + 2 * ctypes.sizeof(ctypes.c_void_p)
    is_copied = 2
    assert ctypes.c_uint64.from_address(flags_at).value == is_copied


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: np.from_dlpack(x, copy=False), BufferError, "copy=False"),
        (lambda x: x.__dlpack__(dl_device=(2, 0)), BufferError, r"device \(2, 0\)"),
        (lambda x: x.__dlpack__(stream=1), ValueError, "stream must be None"),
        (lambda x: tp.from_dlpack(np.ones(5), copy=False), BufferError, "copy=False"),
        (lambda x: tp.from_dlpack(np.ones(5), copy=False), ValueError, "copy=False"),
        (lambda x: tp.from_dlpack([1]), AttributeError, "'list' object has no __dlpack__"),
        (lambda x: tp.from_dlpack(np.ones(5, ">f4")), BufferError, "byte order"),
    ],
)
def test_what_dlpack_cannot_do(call, error, message):
    with pytest.raises(error, match=message):
        call(tp.ones(5))


def test_from_dlpack_takes_a_snapshot_of_any_strides():
    values = numbered(5, 7)
    x = tp.from_dlpack(values[::-2].T)
    values[...] = 0
    assert_bits(x, numbered(5, 7)[::-2].T)


@pytest.mark.parametrize("place", [(2, 63), (10, 0)], ids=["another CUDA device", "ROCm"])
def test_from_dlpack_asks_another_device_for_a_host_copy(place):
    class Elsewhere:
        def __dlpack_device__(self):
            return place

        def __dlpack__(self, *, dl_device=None, **options):
            assert dl_device == (1, 0)
            return numbered(6).__dlpack__(**options)

    assert_bits(tp.from_dlpack(Elsewhere()), numbered(6))


def test_from_dlpack_keeps_a_tensor_on_its_device(device):
    x = tp.tensor(numbered(6))
    with tp.Device(backend="cpu") as other, tp.profile() as profile:
        shared, copied = tp.from_dlpack(x, copy=False), tp.from_dlpack(x, copy=True)
    assert (shared.device, copied.device, profile.downloaded_bytes) == (device, device, 0)
    x[0] = 9
    assert (shared.tolist()[0], copied.tolist()[0]) == (9, 0)
    assert tp.from_dlpack(x, device=other).device is other
    with pytest.raises(BufferError, match="copy=False"):
        tp.from_dlpack(x, device=other, copy=False)


@pytest.mark.parametrize("case", VERSION_1)
def test_pickles_of_version_1_load(case):
    stored, expected = VERSION_1[case]
    assert_bits(pickle.loads(stored), expected)


def test_a_pickle_holds_just_the_elements_of_a_view():
    view = tp.tensor(numbered(100, 100))[::-10, 3]
    stored = pickle.dumps(view)
    assert len(stored) < view.nbytes + 100
    assert_bits(pickle.loads(stored), numbered(100, 100)[::-10, 3])


def test_a_pickle_loads_onto_the_default_device_as_a_writable_tensor():
    stored = pickle.dumps(tp.broadcast_to(tp.tensor(0.1, dtype="float64"), 5))
    with tp.Device(backend="cpu") as other:
        x = pickle.loads(stored)
    x[0] = 1
    assert (x.device, x.tolist()) == (other, [1, 0.1, 0.1, 0.1, 0.1])


def test_a_pickle_loads_in_another_process():
    stored = pickle.dumps({"weights": tp.arange(6)})
    code = f"import pickle; print(pickle.loads({stored!r})['weights'].tolist())"
    assert output_of(code, TENSORPY_BACKEND="cpu") == "[0, 1, 2, 3, 4, 5]"


def test_protocol_5_passes_the_values_out_of_band():
    x, buffers = tp.tensor(numbered(1000)), []
    stored = pickle.dumps(x, 5, buffer_callback=buffers.append)
    x[...] = 0
    assert len(stored) < 100
    assert_bits(pickle.loads(stored, buffers=buffers), numbered(1000))
    received = bytearray(buffers[0])
    loaded = pickle.loads(stored, buffers=[received])
    received[:4] = b"oops"
    assert_bits(loaded, numbered(1000))
    with pytest.raises(pickle.UnpicklingError, match="takes 4000 bytes, and it has 3999"):
        pickle.loads(stored, buffers=[received[1:]])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b"(K\x01", b"(K\x02", "format 2.* up to 1; upgrade"),
        (b"(K\x01", b"(K\x00", "damaged: there is no format 0"),
        (b"\xfe\xff", b"\xfe\xfe", "damaged: its checksum"),
        (b"K\x02K\x03", b"K\x03K\x02", "damaged: its checksum"),
        (b"K\x02K\x03", b"K\x02K\x04", "damaged: .* takes 16 bytes"),
        (b"int16", b"int17", "damaged: .*int17"),
    ],
)
def test_a_newer_or_damaged_pickle_is_refused(old, new, message):
    with pytest.raises(pickle.UnpicklingError, match=message):
        pickle.loads(VERSION_1["protocol 4"][0].replace(old, new))


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_copies_are_made_on_the_device(duplicate, device):
    x = tp.tensor(numbered(6))
    with tp.Device(backend="cpu"), tp.profile() as profile:
        y = duplicate(x)
    assert (y.device, profile.downloaded_bytes) == (device, 0)
    x[0], y[1] = 7, 8
    assert (x.tolist()[:2], y.tolist()[:2]) == ([7, 1], [0, 8])


def test_deepcopy_copies_a_tensor_that_appears_twice_once():
    x = tp.ones(5)
    first, second = copy.deepcopy([x, x])
    assert first is second is not x
