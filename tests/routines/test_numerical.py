"""Calculus, convolution, windows, polynomials, type checks and products, beside NumPy's.

A case is the text of a call, which runs with `np` as NumPy, as tensorpy.numpy and as tensorpy.
"""

import pickle

import numpy as np
import pytest
from support import assert_same, assert_within_ulps, lacks_arithmetic, whole_numbers

import tensorpy as tp
import tensorpy.numpy as tnp

ARRAYS = {
    "v": np.float32([2.5, 7, -1, 8.25, 2.5, 0]),
    "t": np.float32([-2, 0, 0.5, 3, 4, 7.5]),
    "k": np.float32([1, -2, 0.5]),
    "x": np.float32([[3, -1, 4, 1], [-5, 9, 2, -6], [5, 3, -5, 8]]),
    "s": np.float32([[4, 1, 0], [2, 5, 1], [1, 1, 3]]),
    "bad": np.float32([1, np.nan, np.inf, -np.inf, 0, 3]),
    "z": np.complex64([1 + 2j, -3j, 4, -1 + 1j, 0, 2]),
    "i": np.int32([2, 0, 9, 1, 17, 2]),
    "u": np.uint8([200, 3, 250, 7, 0, 90]),
    "m": np.array([True, False, False, True, True, False]),
    "h": np.float16([0.5, 3, -2, 1, 0, 4]),
    "d": np.float64([0.1, 0.7, 1.9, 2.3, 9.1, 20.7]),
}

# These run on the device under test in every run.
COMMON = """
np.interp(v, t, v); np.convolve(v, k); np.gradient(v); np.trapezoid(v); np.unwrap(v); np.sinc(v)
np.polyval(k, v); np.hanning(6); np.isposinf(bad)
"""
ON_DEVICE = """
np.interp(x, t, v, -9, 9); np.interp(v, v[:4], t[:4], period=5); np.interp(0.25, t, z)
np.interp(bad, t, v); np.interp(v, t, bad); np.interp(i, [0, 10], [5, 6]); np.interp(v, [1], [4])
np.interp([], t, v); np.interp(v, d, d); np.interp(t, t, bad)
np.convolve(k, v, 'same'); np.convolve(v, v[:4], 'same'); np.convolve(v, k, 'valid')
np.convolve(u, u); np.convolve(m, m); np.convolve(k, bad); np.convolve(bad, k, 'same')
np.convolve(2, v); np.convolve(z, k); np.correlate(v, k); np.correlate(v[:2], t, 'same')
np.correlate(z[:3], z, 'full'); np.correlate(k, v, 'valid'); np.convolve(h, h)
np.gradient(x); np.gradient(x, 2.0); np.gradient(x, 2, t[:4]); np.gradient(x, axis=-1)
np.gradient(v, t, edge_order=2); np.gradient(x, t[:3], axis=0, edge_order=2); np.gradient(u)
np.gradient(z); np.gradient(v[:2]); np.gradient(bad); np.gradient(v, edge_order=2); np.gradient(h)
np.trapezoid(v, t); np.trapezoid(x, dx=0.5, axis=0); np.trapezoid(x, x); np.trapezoid(i)
np.trapezoid(x, t[:3], axis=0); np.trapezoid(v[:1]); np.trapezoid(z)
np.unwrap(x, axis=0); np.unwrap(v, 9); np.unwrap(i, period=4); np.unwrap(v, period=3.0)
np.unwrap(i); np.unwrap(i, period=5); np.unwrap(bad); np.unwrap(v[:0])
np.angle(z); np.angle(z, True); np.angle(v); np.angle(i); np.sinc(i); np.sinc(z / 4); np.sinc(0)
np.i0(v * 3); np.i0(i); np.i0(d); np.i0(1.5); np.vander(k, 4)
np.bartlett(6); np.bartlett(7); np.hamming(7); np.blackman(8); np.kaiser(7, 8.6); np.hanning(1)
np.hamming(0); np.kaiser(1, 3); np.blackman(-2); np.hanning(5.0)
np.polyval([1, 2, 3], x); np.polyval(i, 2); np.polyval(k, z); np.polyval([], v)
np.polyval(x, v[:4]); np.polyadd(v, k); np.polysub(k, i); np.polyder(v); np.polyder(i, 2)
np.polyder(k, 5); np.polyint(k); np.polyint(i, 2, [1, 2]); np.polyint(k, 2, 3); np.poly(k)
np.fix(v * 0.3); np.fix(i); np.isneginf(bad); np.isposinf(i); np.iscomplex(z); np.iscomplex(v)
np.isreal(z); np.iscomplexobj(z); np.isrealobj([z, z]); np.common_type(v, z); np.common_type(i)
np.min_scalar_type(v); np.piecewise(v, [v < 0, v > 3], [-1, 1]); np.piecewise(i, i > 2, [7, 8])
np.dot(x.T, k, np.zeros(4, 'float32')); np.outer(k, k, np.zeros((3, 3), 'float32'))
np.trace(x, 1, out=np.zeros((), 'int32')); np.einsum('ij,jk', s, s, out=np.zeros_like(s))
np.einsum(x, [0, 1], s, [0, 2], [2, 1]); np.einsum('i,i', u, u, dtype='int32')
np.einsum_path('ij,jk,kl', s, s, x)[0]; np.tensordot(a=s, b=x, axes=1); np.kron(k, s)
np.linalg.multi_dot([k, s, x, x.T]); np.linalg.multi_dot([x.T, s, k]); np.inner(x, x)
np.fft.fft(a=z, out=np.zeros_like(z)); np.fft.irfft2(x, out=np.zeros((3, 6), 'float32'))
np.fft.fftfreq(5, 0.5, None); np.linalg.matrix_power(s, n=2)
"""
# These read a flag or a count.
WAITING = """
np.polymul(k, v); np.polymul([0, 0, 1], i); np.polydiv(v, k); np.polydiv(k, v); np.poly(z[:2])
np.poly([1j, -1j]); np.real_if_close(z); np.real_if_close(z * 1e-9, 1e-3); np.min_scalar_type(i[4])
np.piecewise(v, [v < 0, v > 3], [np.abs, lambda a: a * 2, 5]); np.poly1d(k)(v)
np.poly1d(v[::-1]).c; np.poly1d([0, 0]).c; np.poly1d(k)[7]; np.linalg.norm(x, 'f')
np.linalg.norm(v, i[3]); np.linalg.norm(x, i[3]); np.hanning(i[2]); np.fft.fftfreq(i[2], v[0])
np.piecewise(x, [x > 0], [lambda a, b, c: a * b + c], 2, c=1); np.poly1d(k, True).c
(np.poly1d(k) * np.poly1d(v) + 1).c; (np.poly1d(k) ** 2 / 2).c; np.poly1d(k)(np.poly1d(k)).c
np.poly1d(v).deriv(2).c; np.poly1d(k).integ(k=3).c; str(np.poly1d(k, variable='t')); np.poly1d(k)[2]
bool(np.poly1d(k) == np.poly1d(k)); (np.poly1d(v) / np.poly1d(k))[1].c; np.polyder(np.poly1d(i)).o
"""
ON_HOST = """
np.roots(k); np.poly(s); np.polyfit(t, v, 2); np.polyfit(k, x, 1); np.polyfit(t, v, 1, cov=True)
np.polyfit(t, v, 1, w=t + 3, cov='unscaled'); np.polyfit(t, v, 2, full=True)[:2]; np.poly1d(k).r
np.vectorize(lambda a, b: a if a > b else b)(v, t); np.vectorize(divmod, otypes='ff')(v, 2)
np.vectorize(sum, signature='(n)->()')(x); np.linalg.cond(s); np.linalg.cond(s, 'fro')
np.linalg.tensorinv(s, 1); np.linalg.tensorsolve(s, k); np.linalg.qr(x, 'raw'); np.linalg.inv(a=s)
np.linalg.cond(s, i[3]); np.linalg.norm(x, i[0])
"""
REFUSED = """
np.interp(v, t, k); np.interp(v, [], []); np.interp(v, t, v, period=0); np.interp(z, t, v)
np.convolve(v, []); np.convolve(x, k); np.convolve(v, k, 'wide'); np.correlate(v, k, None)
np.gradient(v[:1]); np.gradient(x, 1, 2, 3); np.gradient(v, k); np.gradient(v, edge_order=3)
np.gradient(x, axis=2); np.trapezoid(v, k); np.unwrap(v, axis=1); np.i0(z); np.isposinf(z)
np.polyder(k, -1); np.polyint(k, 3, [1, 2]); np.polyfit(t, k, 1); np.polyfit(t, v, -1); np.poly(x)
np.poly1d(x); np.poly1d(k) ** -1; np.piecewise(v, [m], [1, 2, 3]); np.dot(s, s, np.zeros((3, 3)))
np.einsum('i,i', v, v, dtype='int32'); np.linalg.multi_dot([s]); np.linalg.inv(s.astype('float16'))
np.linalg.cross(k[:2], k[:2]); np.fft.fft(v, out=v); np.fft.fftfreq(2.5)
"""


def cases(*tables):
    return [
        call for text in tables for line in text.strip().splitlines() for call in line.split("; ")
    ]


def run(call, module):
    code = compile(call, call, "eval")
    named = {name: module.array(ARRAYS[name]) for name in code.co_names if name in ARRAYS}
    with np.errstate(all="ignore"):
        return eval(code, {"np": module, **named})


def assert_alike(result, expected, module):
    """NumPy's values. Under its rules, also its dtypes, and scalars where it gives those."""
    if isinstance(expected, tuple):
        assert type(result) is tuple
        for pair in zip(result, expected, strict=True):
            assert_alike(*pair, module)
    elif isinstance(expected, np.ndarray | np.generic):
        if module is tnp:
            assert isinstance(result, tnp.ndarray) == isinstance(expected, np.ndarray)
            assert result.dtype == expected.dtype
        else:
            assert type(result) is tp.Tensor
            assert result.dtype.kind == expected.dtype.kind
        assert result.shape == expected.shape
        tolerance = 2e-3 if result.dtype == "float16" else 1e-5
        np.testing.assert_allclose(result.dataSync(), expected, rtol=tolerance, atol=tolerance)
    else:
        assert result == expected


def check(call, module):
    assert_alike(run(call, module), run(call, np), module)


@pytest.mark.parametrize("module", [tp, tnp], ids=["tp", "tnp"])
@pytest.mark.parametrize("call", cases(COMMON, ON_DEVICE, WAITING, ON_HOST))
def test_calls_give_numpys_results(call, module):
    with tp.Device(backend="cpu"):
        check(call, module)


@pytest.mark.gpu
@pytest.mark.parametrize(
    "call",
    [
        *cases(COMMON),
        *(pytest.param(call, marks=pytest.mark.broad) for call in cases(ON_DEVICE, WAITING)),
    ],
)
def test_the_device_computes_them(call):
    if "d" in compile(call, call, "eval").co_names and lacks_arithmetic("float64"):
        pytest.skip("needs doubles")
    check(call, tp)


@pytest.mark.parametrize("call", cases(COMMON, ON_DEVICE, WAITING, ON_HOST))
def test_a_default_of_float32_gives_no_doubles(call):
    with tp.Device(backend="cpu"), tp.flags(default_float="float32"):
        result = run(call, tnp)
    has_doubles = "d" in compile(call, call, "eval").co_names
    for part in result if isinstance(result, tuple) else [result]:
        assert has_doubles or not isinstance(part, tp.Tensor) or part.dtype.char not in "dD"


@pytest.mark.gpu
@pytest.mark.parametrize("call", ["np.roots(k)", "np.poly(s)", "np.vectorize(abs)(v)"])
def test_work_on_the_host_can_be_refused(call):
    with pytest.raises(NotImplementedError, match="host_fallback is 'raise'"):
        run(call, tnp)


@pytest.mark.parametrize("call", cases(REFUSED))
def test_bad_calls_raise_numpys_exceptions(call):
    with pytest.raises((TypeError, ValueError)) as expected:
        run(call, np)
    kind = TypeError if isinstance(expected.value, TypeError) else expected.type
    with tp.Device(backend="cpu"), pytest.raises(kind):
        run(call, tnp)


@pytest.mark.parametrize(
    ("call", "successor"),
    [
        ("np.cross(k[:2], k)", "np.cross(k * [1, 1, 0], k).astype(k.dtype)"),
        ("np.fft.fftn(x, (2, 2))", "np.fft.fftn(x, (2, 2), (-2, -1))"),
    ],
)
def test_what_numpy_deprecates_warns_and_works(call, successor):
    with tp.Device(backend="cpu"), pytest.warns(DeprecationWarning, match="deprecated"):
        result = run(call, tnp)
    assert_alike(result, run(successor, np), tnp)


@pytest.mark.broad
@pytest.mark.parametrize(("length", "taps", "mode"), [(30000, 5, "same"), (3000, 2500, "full")])
def test_long_convolutions_are_exact_for_whole_numbers(rng, length, taps, mode):
    a, v = whole_numbers(rng, length), whole_numbers(rng, taps)
    result = tp.convolve(tp.tensor(a), tp.tensor(v), mode)
    assert_same(result, np.convolve(a, v, mode), zero_signs=False)


@pytest.mark.broad
def test_integer_times_keep_their_digits_in_float32():
    times = 1_700_000_000 + np.arange(0, 60, 10)
    with tp.flags(default_float="float32"):
        between = tp.interp(tp.tensor(times[:-1] + 5), times, ARRAYS["v"])
        slopes = tp.gradient(tp.tensor(ARRAYS["v"]), times)
    assert_same(between, (ARRAYS["v"][1:] + ARRAYS["v"][:-1]) / 2)
    np.testing.assert_allclose(slopes.dataSync(), np.gradient(ARRAYS["v"], 10), rtol=1e-6)


@pytest.mark.broad
def test_i0_is_accurate_on_both_sides_of_its_change_of_series():
    x = np.linspace(0, 80, 4001, dtype="float32")
    assert_within_ulps(tp.i0(tp.tensor(x)), np.i0(x.astype(float)), "float32", 16, inputs=[x])


@pytest.mark.broad
def test_a_kaiser_window_is_finite_where_i0_overflows():
    np.testing.assert_allclose(tp.kaiser(9, 200).dataSync(), np.kaiser(9, 200), 1e-4, 1e-30)


@pytest.mark.broad
def test_a_long_unwrapped_phase_does_not_drift():
    phase = np.arange(100_000) * 2.5
    wrapped = tp.tensor((phase % (2 * np.pi)).astype("float32"))
    np.testing.assert_allclose(tp.unwrap(wrapped).dataSync(), phase, rtol=3e-7)


@pytest.mark.parametrize("module", [tp, tnp], ids=["tp", "tnp"])
def test_a_polynomial_keeps_its_namespace_in_a_pickle(module):
    p = module.poly1d([1.5, 2], variable="t")
    copy = pickle.loads(pickle.dumps(p))
    assert (type(copy), type(copy.c), copy.variable) == (module.poly1d, type(p.c), "t")
    assert copy.c.tolist() == [1.5, 2]


def test_a_users_function_gets_the_kind_of_array_that_was_given():
    seen = []
    with tp.Device(backend="cpu"):
        for module in (tp, tnp):
            module.piecewise(module.ones(1), [True], [lambda a: seen.append(type(a)) or a])
    assert seen == [tp.Tensor, tnp.ndarray]
