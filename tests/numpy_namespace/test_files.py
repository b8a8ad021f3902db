"""Files, buffers and text."""

import io

import numpy
import pytest
from support import assert_same
from support.expressions import rows
from support.programs import check_program

import tensorpy as tp
import tensorpy.numpy as np


@rows("""
    np.save(path, np.arange(6.0).reshape(2, 3).T); np.load(path), np.array(np.load(path, "r"))
    np.save(path, np.float32(2)); np.load(path), path.read_bytes()
    f = io.BytesIO(); np.savez(f, np.ones(2), b=np.int8(3)); f.seek(0); list(np.load(f).items())
    f = io.BytesIO(); np.savez_compressed(f, a=[1]); f.seek(0); z = np.load(f); z.files, z.f.a
    np.savetxt(path, np.eye(2), "%g", ",", header="a,b"); path.read_text()
    np.loadtxt(["1,2", "3,4"], delimiter=",", unpack=True), np.loadtxt(["7"], np.int8)
    np.genfromtxt(["1,", "3,4"], delimiter=","), np.genfromtxt(["1 2"], None)
    np.arange(4, dtype=np.int16).tofile(path); np.fromfile(path, np.int16, 2, offset=2)
    np.frombuffer(b"abcd", np.uint8, 2, 1), np.frombuffer(np.ones(1, np.float32), np.uint32)
    np.fromstring("1 2", sep=" "), np.fromiter(range(3), int), np.fromiter(np.arange(2), float)
    x = np.arange(3.0); np.array2string(x, separator=";"), np.array_repr(x), np.array_str(x, 5)
    np.min_scalar_type(np.int64(200)), np.min_scalar_type(np.arange(2)), np.min_scalar_type(-1)
    np.load(path) -> FileNotFoundError
    np.loadtxt(["1 a"]) -> ValueError
""")
def test_as_numpy(row, tmp_path):
    check_program(row, path=tmp_path / "file.npy")


def test_bytes_in_another_order_give_their_values(tmp_path):
    values = numpy.arange(3, dtype=">u2")
    numpy.save(tmp_path / "a.npy", values)
    for loaded in np.load(tmp_path / "a.npy"), np.frombuffer(values.tobytes(), ">u2"):
        assert_same(loaded, values.astype("=u2"))


def test_tensorpy_keeps_its_own_rules():
    file = io.BytesIO()
    tp.savez(file, x=tp.arange(2))
    file.seek(0)
    with tp.load(file) as archive:
        assert type(archive["x"]) is tp.Tensor
    assert_same(tp.loadtxt(["0.1"]), numpy.float32(0.1))
    assert_same(tp.loadtxt(["0.1"], "float64"), numpy.float64(0.1))


def test_a_write_that_could_not_reach_its_file_or_buffer_is_refused(tmp_path):
    with pytest.raises(ValueError, match="read-only"):
        np.frombuffer(bytearray(8))[0] = 1
    with pytest.raises(ValueError, match="would not reach the file"):
        np.load(tmp_path / "a.npy", "r+")


def test_text_in_a_file_is_refused_with_what_to_use():
    with pytest.raises(TypeError, match=r"string values .* keep them in a NumPy array"):
        np.loadtxt(["007"], str)
