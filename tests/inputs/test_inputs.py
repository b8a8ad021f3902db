"""Arrays as users have them give the same result as a clean one, or are refused by name."""

import array
import ctypes
import mmap
import sys

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from support import assert_bits, assert_same, numbered, on_gpu, random_bits, routed

import tensorpy as tp


def read_only(values):
    return np.frombuffer(values.tobytes(), values.dtype).reshape(values.shape)


def unaligned(values):
    result = np.zeros(values.nbytes + 1, "u1")[1:].view(values.dtype).reshape(values.shape)
    result[...] = values
    return result


LAYOUTS = {
    "Fortran order": np.asfortranarray,
    "negative strides": lambda a: a[::-1, ::-2],
    "broadcast": lambda a: np.broadcast_to(a[0], a.shape),
    "big-endian": lambda a: a.astype(a.dtype.newbyteorder(">")),
    "unaligned": unaligned,
    "unaligned and big-endian": lambda a: unaligned(a.astype(a.dtype.newbyteorder(">"))),
    "read-only": read_only,
    "a strided memoryview": lambda a: memoryview(a[::-1, ::2]),
    "field of a record": lambda a: np.rec.fromarrays([a.astype(bool), a])["f1"],
    "0-d": lambda a: a[1, 1, ...],
    "empty": lambda a: a[:0],
    "rank 32": lambda a: a.reshape(a.shape[0], *[1] * 30, -1),
}


@pytest.mark.broad_except("negative strides")
@routed
@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout_of_an_array_is_taken(layout):
    for dtype in ("int16", "float32", "complex128"):
        for shape in [(3, 5), (301, 257)]:
            values = LAYOUTS[layout](numbered(*shape, dtype=dtype))
            result = tp.tensor(values)
            assert_bits(result, np.array(values, dtype))
            assert result.dataSync().flags.c_contiguous


def test_rank_32_computes():
    values = numbered(*[2] * 10, *[1] * 21, 3)
    x = tp.tensor(values)
    assert_same(x.T + 1, values.T + 1)
    assert_same(x.sum(axis=(0, 2, 31)), values.sum(axis=(0, 2, 31)))


@pytest.mark.parametrize("layout", [name for name in LAYOUTS if "memoryview" not in name])
def test_any_layout_is_an_operand_and_a_value_to_assign(layout):
    values = LAYOUTS[layout](numbered(5, 7))
    clean = np.array(values, "float32")
    x = tp.tensor(clean)
    assert_same(x + values, clean + clean)
    x[...] = values[..., ::-1] if values.ndim else values
    assert_same(x, clean[..., ::-1] if values.ndim else clean)


@pytest.mark.parametrize("order", "CF")
def test_a_memory_mapped_file(order, tmp_path, rng):
    values = random_bits(rng, (300, 400), "int32")
    np.save(tmp_path / "values.npy", values.astype(">i4", order=order))
    mapped = np.load(tmp_path / "values.npy", mmap_mode="r")
    assert_bits(tp.tensor(mapped), values)
    assert_bits(tp.tensor([mapped[0], mapped[1]]), values[:2])


@pytest.mark.broad_except("2-0")
@routed
@pytest.mark.parametrize("position", [0, 7, 8, 18])
@pytest.mark.parametrize("byte", [2, 128, 255])
def test_bool_bytes_other_than_one_count_as_true(position, byte):
    raw = np.arange(19, dtype="uint8") % 2
    raw[position] = byte
    x = tp.tensor(raw.view(bool))
    assert_bits(x, raw != 0)
    assert_bits(x == tp.tensor(raw != 0), np.ones(19, bool))
    assert raw[position] == byte


def test_buffers():
    with mmap.mmap(-1, 8) as mapped:
        mapped[:] = b"\1\2\3\4\5\6\7\xff"
        for buffer in (mapped, bytearray(mapped), memoryview(bytes(mapped))):
            assert_bits(tp.tensor(buffer), np.uint8([1, 2, 3, 4, 5, 6, 7, 255]))
    assert_bits(tp.tensor(array.array("d", [0.1, 2])), np.array([0.1, 2]))
    rows = (ctypes.c_int16.__ctype_be__ * 2 * 2)((1, 2), (3, -4))
    assert_bits(tp.tensor(rows), np.int16([[1, 2], [3, -4]]))


@pytest.mark.parametrize(
    ("mode", "dtype", "shape"),
    [
        ("L", "uint8", (5, 7)),
        ("RGB", "uint8", (5, 7, 3)),
        ("RGBA", "uint8", (5, 7, 4)),
        ("I;16B", ">u2", (5, 7)),
        ("F", "float32", (5, 7)),
    ],
)
def test_a_pil_image(mode, dtype, shape):
    values = numbered(*shape, dtype=dtype)
    image = Image.frombytes(mode, (7, 5), values.tobytes())
    assert_bits(tp.tensor(image), values.astype(values.dtype.newbyteorder("=")))
    assert tp.tensor([image, image]).shape == (2, *shape)


def test_a_black_and_white_pil_image():
    values = numbered(5, 7) % 3 == 0
    assert_bits(tp.tensor(Image.fromarray(values)), values)


@pytest.mark.parametrize(
    ("given", "dtype", "expected"),
    [
        ([3, 1, 2], "int32", np.int32([3, 1, 2])),
        ([0.1, 2], "float64", np.array([0.1, 2])),
        ([2**62 + 1, 1], "Int64", np.array([2**62 + 1, 1])),
        ([1, None], "Int64", np.array([1, np.nan])),
        ([0.5, None], "Float32", np.float32([0.5, np.nan])),
        ([True, False], "boolean", np.array([True, False])),
        ([7, 9, 7], "category", np.array([7, 9, 7])),
    ],
    ids=str,
)
def test_a_pandas_series_and_table(given, dtype, expected):
    series = pd.Series(given, dtype=dtype, index=range(len(given), 0, -1))
    assert_same(tp.tensor(series), expected)
    table = pd.concat([series, series], axis=1)
    assert_same(tp.tensor(table), np.column_stack([expected, expected]))


def test_a_pandas_table_of_mixed_columns():
    table = pd.DataFrame({"a": [True, False], "b": [0.1, 2], "c": pd.array([3, None], "Int8")})
    assert_same(tp.tensor(table), np.array([[1, 0.1, 3], [0, 2, np.nan]]))


def test_a_pandas_series_is_an_operand_on_either_side():
    values = numbered(6)
    x, series = tp.tensor(values), pd.Series(values[::-1], index=list("abcdef"))
    for result in (x - series, -(series - x), tp.subtract(x, series), np.subtract(x, series)):
        assert_same(result, values - values[::-1], zero_signs=False)
    assert_same(np.maximum(series, x), np.maximum(values, values[::-1]))


NESTS = {
    "rows": lambda x: [x[0], x[2], x[1]],
    "one": lambda x: [x],
    "views": lambda x: (x.T, x.T[::-1]),
    "nested": lambda x: [[x[0], x[1]], [x[2], x[0] + 1]],
    "elements": lambda x: [x[i % 3, i % 5] for i in range(40)],
    "with scalars": lambda x: [1, 2.5, x[0, 1], True, np.float16(3), x[1, 1]],
    "with lists": lambda x: [[1, 2, 3, 4, 5], x[0], range(5), [0, 0, x[1, 1], 0, 0]],
    "with arrays": lambda x: [numbered(5, dtype=">i2"), x[0]],
    "with a nest of the same shape": lambda x: [x[:2, :1], [[7], x[0, :1]]],
    "empty": lambda x: [x[:0], x[:0]],
    "empty with a list": lambda x: [[], x[0, :0]],
}


@pytest.mark.parametrize("nest", NESTS)
def test_a_list_of_tensors_is_joined_on_the_device(nest):
    values = numbered(3, 5)
    x = tp.tensor(values)
    with tp.profile() as profile:
        result = tp.tensor(NESTS[nest](x))
        tp.synchronize(result)
    assert not on_gpu() or (profile.downloaded_bytes, profile.host_ops) == (0, 0)
    x[...] = 0
    assert_same(result, np.array(NESTS[nest](values), "float32"))


@routed
def test_a_list_of_tensors_is_an_array_like_anywhere():
    values = numbered(2, 5)
    x = tp.tensor(values)
    swapped = [x[1], x[0]]
    assert_same(x - swapped, values - values[::-1])
    x[...] = swapped
    assert_same(x, values[::-1])


@pytest.mark.parametrize(
    ("first", "second", "dtype"),
    [
        ("uint8", 300, "int64"),
        ("uint8", np.int8(-1), "int16"),
        ("bool", True, "bool"),
        ("int32", 0.5, "float32"),
        ("float32", 1j, "complex64"),
        ("float64", 0.1, "float64"),
    ],
    ids=str,
)
def test_a_tensor_in_a_list_counts_as_an_array_would(first, second, dtype):
    one = np.ones((), first)
    assert_same(tp.tensor([tp.tensor(one), second]), np.array([1, second], dtype))
    assert tp.tensor([one, second]).dtype == dtype


def test_a_list_of_tensors_takes_a_dtype_and_a_device(device):
    other = tp.Device(backend="cpu")
    here, there = tp.arange(5), tp.arange(5, device=other)
    assert tp.tensor([[there], [here]]).device is other
    result = tp.tensor([there, here], dtype="int8", device=device)
    assert result.device is device
    assert_same(result, np.int8([range(5), range(5)]))


def test_integers_beyond_64_bits_become_floats_if_asked():
    assert_bits(tp.tensor([2**70], dtype=float), np.float32([2**70]))
    assert_bits(tp.tensor(-(2**70), dtype="float64"), np.array(-(2.0**70)))
    assert_bits(tp.tensor([[2**70, 0.5]]), np.float32([[2**70, 0.5]]))
    assert_bits(tp.tensor([2**70, 0], dtype=bool), np.array([True, False]))
    for values, dtype in [([2**70], None), (2**70, None), ([2**70], "int64"), ([10**400], float)]:
        with pytest.raises(OverflowError):
            tp.tensor(values, dtype=dtype)


REFUSED = {
    "masked": np.ma.array([1, 2], mask=[0, 1]),
    "structured": np.zeros(2, "i4,f4"),
    "datetime": np.zeros(2, "M8[s]"),
    "timedelta": np.zeros(2, "m8[s]"),
    "object": np.array([1, 2], object),
    "string": np.array(["1", "2"]),
}
USES = {
    "alone": lambda x, bad: tp.tensor(bad),
    "with a dtype": lambda x, bad: tp.asarray(bad, "float32"),
    "in a list": lambda x, bad: tp.tensor([[bad], [bad]]),
    "beside numbers": lambda x, bad: tp.tensor([[1.5, 2], bad]),
    "beside a tensor": lambda x, bad: tp.tensor([x, bad]),
    "beside a tensor, with a dtype": lambda x, bad: tp.tensor([bad, x], dtype="float32"),
    "an operand": lambda x, bad: x * bad,
    "an operand of a ufunc": lambda x, bad: np.multiply(bad, x),
    "joined": lambda x, bad: tp.concat([x, bad]),
    "assigned": lambda x, bad: x.__setitem__(..., bad),
}


@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize("kind", REFUSED)
def test_what_a_tensor_cannot_hold_is_refused_by_name(kind, use):
    x = tp.tensor([1.0, 2.0])
    with pytest.raises(TypeError, match=kind):
        USES[use](x, REFUSED[kind])
    assert x.tolist() == [1, 2]


class Variable:
    """Like a netCDF variable, it reads as a masked array."""

    def __array__(self, dtype=None, copy=None):
        return REFUSED["masked"]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([1.0, np.ma.masked], "masked"),
        (Variable(), "masked"),
        (["1", "2"], "string"),
        (b"12", "string"),
        (np.array(["1"], np.dtypes.StringDType()), "string"),
        ([1, None], "object"),
        ({1, 2}, "'set' object"),
        (iter([1, 2]), "'list_iterator' object"),
        (pd.Series(pd.to_datetime(["2020-01-01"])), "datetime"),
        (pd.Series([True, None], dtype="boolean"), "object"),
        (pd.DataFrame({"a": [1], "b": ["x"]}), "object"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_other_things_that_are_not_numbers(values, message):
    with pytest.raises(TypeError, match=message):
        tp.tensor(values)


def wrapped(value, depth, copies=1):
    for _ in range(depth):
        value = [value] * copies
    return value


def holding_itself(times):
    values = []
    values += [values] * times
    return values


# To walk any of these to its end would take hours.
BAD_NESTS = {
    "itself": (lambda: holding_itself(1), "contain themselves"),
    "itself twice": (lambda: holding_itself(2), "contain themselves"),
    "itself, after numbers": (lambda: [[1, 2], holding_itself(2)], "contain themselves"),
    "10,000 deep": (lambda: wrapped(1.0, 10_000), "limit of 32"),
    "33 deep": (lambda: wrapped(1.0, 33), "limit of 32"),
    "a tensor too deep": (lambda: wrapped(tp.ones((1, 1)), 31), "limit of 32"),
    "too many": (lambda: wrapped(1.0, 4, 1000), "limit of 2147483647"),
    "ragged lists": (lambda: [[1], wrapped(1.0, 31, 2)], "ragged"),
    "ragged tensors": (lambda: [tp.ones(2), tp.ones(3)], r"ragged.* \(2,\) and \(3,\)"),
    "a tensor and a scalar": (lambda: [tp.ones(2), 1], "ragged"),
}


@pytest.mark.parametrize("case", BAD_NESTS)
def test_bad_nesting_is_refused_at_once(case):
    make, message = BAD_NESTS[case]
    for use in (tp.tensor, tp.ones(1).__add__):
        with pytest.raises(ValueError, match=message):
            use(make())


def test_lists_nest_32_deep():
    assert (
        tp.tensor(wrapped(1.0, 32)).shape == tp.tensor(wrapped(tp.ones(1), 31)).shape == (1,) * 32
    )


def test_joining_and_refusing_lists_leak_no_references(device):
    x, values, number = tp.ones(5), numbered(5), float("1.5")
    watched = (x, values, number, device, x.dtype, np.dtype("uint8"))

    def convert():
        tp.tensor([[x, values], [[number] * 5, x]])
        tp.tensor(np.full(5, 2, "uint8").view(bool))
        for bad in ([x, number], [x, values, None], [[x], [x, x]]):
            with pytest.raises((TypeError, ValueError)):
                tp.tensor(bad)

    convert()
    before = [sys.getrefcount(value) for value in watched]
    for _ in range(5):
        convert()
    assert [sys.getrefcount(value) for value in watched] == before
