"""`ndarray` and the scalars, beside NumPy's."""

import numbers

import ml_dtypes
import numpy
import PIL.Image
import pytest
from support import assert_same
from support.expressions import rows
from support.programs import check_program

import tensorpy as tp
import tensorpy.numpy as np

pytestmark = pytest.mark.usefixtures("doubles")


@rows("""
    *x = np.arange(4, dtype=np.float32); x.view(np.uint32), x.view(np.uint8), x.view(np.int64)
    *x = np.ones(4, np.float32); x.view(np.uint32)[1::2] |= 1 << 31; x
    x = np.zeros(8, np.uint8); v = x.view(np.uint32); x[4] = 7; v[0] = 258; x, v
    np.arange(6, dtype=np.int32).reshape(2, 3).T.view(np.float32)
    np.zeros((2, 3), np.int32).T.view(np.uint8) -> ValueError
    np.zeros(3, np.uint8).view(np.int16) -> ValueError
    np.zeros((), np.int32).view(np.uint8) -> ValueError
    np.float32(1).view(np.uint32)
    x = np.ones(2, np.float32); x.dtype = np.int32; x
    *z = np.zeros(4, np.complex64); z.real = 1; np.imag(z)[::2] = 2; z.imag[1] += 3; z
    z = np.zeros(2, np.complex64); r = z.real; z += 1; r, numpy.real(z), np.real(z[0])
    z = np.zeros(2, np.complex64); numpy.imag(z)[0] = 5; z
    x = np.ones(2, np.float32); x.imag, x.real is x, np.real(3.5), np.imag(2j)
    x = np.ones(2); x.imag = 1; x -> TypeError
    x = np.ones(2); x.imag[0] = 1; x -> ValueError
    x = np.arange(6); v = x[:]; x.shape = 2, -1; x[1] = 0; x, v
    x = np.zeros((2, 3)).T; x.shape = 6; x -> AttributeError
    x = np.arange(4); x.resize(2, 3); x
    x = np.arange(4); x.resize(2); x
    x = np.arange(4); v = x[1:]; x.resize(9) -> ValueError
    x = np.zeros((2, 3, 4), np.int16); [y.strides for y in (x, x.T, x[::-1, 1], x[..., ::2])]
    x = np.zeros(6); v = x[1:][::2]; x.base is None, v.base is x, x.reshape(2, 3).T.base is x
    x = np.zeros((2, 3)); [str(y.flags) for y in (x, x.T, x[:, 1], x[0], np.broadcast_to(x, (2, 2, 3)))]
    x = np.zeros(2); x.flags.writeable = False; x[0] = 1; x -> ValueError
    x = np.zeros(2); x.setflags(write=False); x.setflags(write=True); x[0] = 1; x
    x = np.arange(6).reshape(2, 3).T; x.flat[1], x.flat[::2], x.flat[[0, 5]], list(x.flat)
    x = np.zeros((2, 3), int); x.T.flat[1:] = [7, 8]; x
    x = np.zeros((3, 3), int); x.flat[::4] = 1; y = x.copy(); y.flat = [1, 2]; x, y
    np.zeros(2).flat[2] -> IndexError
    x = np.arange(5); x.put([0, -1], [9, 8]); x
    np.array([0, 1, 0]).choose([[1, 2, 3], [4, 5, 6]]), np.arange(3).compress([0, 1, 1])
    x = np.array([3, 1, 2]); i = x.argpartition(1); x.partition(1); x, i
    np.array([1, 256], np.int16).byteswap(), np.arange(4, dtype="u1").reshape(2, 2).tobytes("F")
    x = np.ndarray((2, 3), np.int16); x.shape, x.dtype, np.ndarray(2).dtype
    np.ndarray((2,), np.uint8, b"abcde", 1, (2,))
    x = np.arange(4, dtype=np.int32); np.ndarray(2, np.int32, x, 4, (8,))[:] = 0; x
    x = np.arange(3); y = x[np.array(1), ...]; y += 5; x
    x = np.array(1); y = x; y += 1; x[...] += 1; x, y, x[()]
    x = np.arange(3.0); pickle.loads(pickle.dumps([x, x[1], x[1, ...]])), copy.deepcopy(x[1])
    x = np.arange(2000.0).reshape(2, -1); repr(x), str(x), repr(x[0, :2].astype("f4")), repr(x[:0])
    x = np.arange(3, dtype=np.int16); bytes(x), memoryview(x).tolist(), memoryview(x).format
    x = np.arange(6).reshape(2, 3); list(np.nditer(x.T)), list(np.nditer([x, x[0]], order="F"))
    x = np.zeros((2, 2)); it = np.nditer(x, ["multi_index"], ["readwrite"]); [v.__iadd__(it.multi_index[1]) for v in it], x
    it = np.nditer(np.ones(2), ["c_index"]); it[0], it.iternext(), it.index, it.iternext(), it.finished
    it = np.nditer([np.arange(2), np.ones((2, 1)), None]); [c.__setitem__(..., a + b) for a, b, c in it], it.operands[2]
    next(np.nditer(np.ones(2)))[...] = 0; 0 -> ValueError
    hash(np.ones(2)) -> TypeError
    bool(np.ones(2)) -> ValueError
    len(np.array(1)) -> TypeError
""")
def test_arrays(row):
    check_program(row)


@rows("""
    x = np.arange(3); first = x[0]; first += 5; x, first
    x = np.arange(3); first = x[0]; x[0] = 9; first
    x = np.arange(3); x[0], x[2] = x[2], x[0]; x
    s = np.arange(4).sum(); {6: "found"}[s], "abcdefg"[s], [0] * s, list(range(s)), np.zeros(s)
    np.float32(0.1), np.uint8(7), np.float64("1.5"), np.int64(3.9), np.bool_(2), np.complex64(1j)
    np.uint8(np.array([1.5, 2.5])), np.float32([1, 2]), np.int32(np.float32(2.5)), np.float64()
    np.uint8(256) -> OverflowError
    s = np.float64(2.5); round(s), math.floor(s), math.ceil(s), math.trunc(s), int(s), s.is_integer()
    s = np.float32(2.5); repr(s), str(s), f"{s:.2f}", "%d" % s, repr(s > 1), repr([s.astype(int)])
    s = np.ones(2).sum(); isinstance(s, float), isinstance(s, np.floating), isinstance(s, np.ndarray)
    s = np.arange(2)[1]; isinstance(s, np.integer), isinstance(s, np.int64), np.isscalar(s)
    s = np.ones(2).sum(); np.iterable(s), hasattr(s, "__len__"), s.shape, s[None], s[...], s[()]
    s = np.ones(2).sum(); s[...] = 1; s -> TypeError
    sorted(np.array([3, 1, 2])), max(np.array([1.5, 2.5])), sum(np.arange(4)), divmod(np.int64(7), 2)
    np.dtype(np.float32), np.ones(1).dtype == np.float64, np.ones(1).dtype.type == np.float64
    np.issubdtype(np.int8, np.integer), np.issubdtype("u1", np.uint8), np.iinfo(np.int8).max
    np.double is np.float64, np.intp is np.int64, np.bool is np.bool_, np.isdtype(np.int8, "integral")
    numpy.zeros(1, np.float32).dtype, numpy.ones(1).astype(np.uint8).dtype, np.result_type(np.int8, 1)
""")
def test_scalars(row):
    check_program(row)


def test_a_scalar_is_a_number():
    assert isinstance(np.arange(2).sum(), numbers.Integral)
    assert isinstance(np.float32(1), numbers.Real)


@pytest.mark.gpu
def test_scalars_and_views_stay_on_the_gpu():
    x = np.asarray(numpy.ones(300, "complex64"))
    with tp.profile() as profile:
        total = np.float32(x.real.sum())
        total += np.uint8(x.view(np.uint32))[0]
        x.imag = total
        x.flat[::2] = x[1]
    assert (profile.downloaded_bytes, profile.host_ops) == (0, 0)
    assert x[0] == 1 + 300j


def test_the_buffer_and_the_interface_are_read_only_reads():
    x = np.arange(12, dtype=np.uint8).reshape(3, 4)
    assert memoryview(x).readonly
    assert not numpy.asarray(x).flags.writeable
    for view in x, x.T, x[::-1]:
        assert_same(view, numpy.asarray(PIL.Image.fromarray(view)))


def test_a_subclass_is_made_by_view():
    class Picture(np.ndarray):
        pass

    x = np.zeros(2, np.uint8)
    picture = x.view(Picture)
    picture[0] = 1
    assert (type(picture), x.tolist()) == (Picture, [1, 0])


@pytest.mark.parametrize(
    "call", ["np.zeros(2, '>i4')", "np.arange(2).astype('>f4')", "np.arange(2).view('>i8')"]
)
def test_a_byte_order_that_cannot_be_kept_is_refused(call):
    with pytest.raises(TypeError, match="byte order"):
        eval(call)


def test_a_dtype_of_another_library_is_named_rightly():
    with pytest.raises(TypeError, match="bfloat16") as caught:
        np.asarray(numpy.zeros(2, ml_dtypes.bfloat16))
    assert "structured" not in str(caught.value)
