"""NumPy's functions, called on tensors.

A case is the text of a call, which runs once on arrays and once on tensors.
"""

import collections
import io
import weakref

import numpy as np
import pytest
from support import assert_same, numbered, on_gpu, output_of

import tensorpy as tp

ARRAYS = {
    "x": np.array([[3, -1, 4, 1], [-5, 9, 2, -6], [5, 3, -5, 8]], "float32"),
    "v": np.array([2.5, 7, -1, 8.25, 2.5, 0], "float32"),
    "i": np.array([2, 0, 1, 1, 0, 2], "int32"),
    "c": numbered(2, 3, 3) % 7 + 4 * np.eye(3, dtype="float32"),
    "s": np.array([[4, 1, 0], [2, 5, 1], [1, 1, 3]], "float32"),
    "z": np.array([1 + 2j, -3j, 4, -1 + 1j, 0], "complex64"),
    "bad": np.array([1, np.nan, np.inf, -np.inf, np.nan], "float32"),
}

# These also run on the device under test.
COMMON = """
np.mean(x, axis=0); np.var(x, ddof=1); np.sum(a=x); np.max(x, 1, keepdims=True); np.zeros_like(x)
np.where(x > 0, x, 0); np.concatenate([x, np.ones((2, 4), 'float32'), x]); np.sort(x)
np.linalg.norm(x); np.fft.fft(v); np.clip(x, -2, None); np.sum(x, where=x > 0); np.rot90(x)
"""
ROUTED = """
np.unwrap(v); np.convolve(v, v); np.interp(v, [0, 9], [0, 1]); np.block([[x, x], [x, x]])
np.pad(v, 2, 'median'); np.pad(v, 2, 'reflect', reflect_type='odd'); np.reshape(x, -1, order='A')
np.ravel(x, 'K'); np.apply_along_axis(np.sort, 0, x)
np.sum(x, 0, 'int16', None, True); np.sum(x, initial=5); np.prod(x, axis=(0,)); np.amax(x)
np.min(x, initial=-9); np.amin(a=x, axis=1); np.all(x > -9, 0); np.any(x > 8, where=x < 9)
np.argmax(x); np.argmin(x, axis=1, keepdims=True); np.std(x, 1, ddof=1); np.var(x, correction=1)
np.mean(x, None, 'float16'); np.mean(x, out=None, keepdims=np._NoValue); np.diff(x)
np.diff(v, 2, prepend=0); np.count_nonzero(x > 0, axis=0); np.median(x, axis=1)
np.quantile(v, 0.25); np.percentile(x, [10, 50], axis=0); np.cumsum(x); np.cumsum(x, 1)
np.cumprod(v); np.cumulative_sum(v, include_initial=True); np.cumulative_prod(x, axis=0)
np.ones_like(x, dtype='int8', shape=(2, 5)); np.full_like(x, 7, order='C', subok=False)
np.empty_like(x).size; np.copy(x); np.astype(x, 'int32'); np.linspace(v[0], v[1], 5)
np.linspace(v, 9, 3); np.reshape(x, (2, 6), order='F'); np.ravel(x, 'F'); np.rint(i)
np.tril(x); np.triu(x, 1); np.tril(v, -1); np.meshgrid(v, i); np.meshgrid(v, v, indexing='ij')
np.reshape(x, (2, 6)); np.ravel(x.T); np.transpose(x); np.transpose(c, (1, 0, 2))
np.permute_dims(a=c); np.matrix_transpose(c); np.swapaxes(c, 0, 2); np.moveaxis(c, 0, -1)
np.rollaxis(c, 2); np.squeeze(x[None, :1]); np.expand_dims(x, (0, 3)); np.flip(x); np.fliplr(x)
np.flipud(x); np.rot90(c, 3, (1, 2)); np.roll(x, 5); np.tile(A=x, reps=2); np.repeat(x, 2)
np.repeat(v, i); np.broadcast_to(v, (2, 6)); np.broadcast_arrays(x, x[0]); np.unstack(x, axis=1)
np.atleast_1d(x[0, 0]); np.atleast_2d(v, x); np.atleast_3d(x); np.split(x, 2, axis=1)
np.array_split(v, 4); np.hsplit(x, [1, 9]); np.vsplit(x, 3); np.dsplit(c, 3); np.split(v, i[:1])
np.lib.stride_tricks.sliding_window_view(x, (2, 3)); np.concat([x, x], axis=None)
np.concatenate((v, i), dtype='int16', casting='unsafe'); np.stack([x, x], -1); np.concatenate(c)
np.stack(arrays=[i, i], dtype='float32'); np.pad(x, 1); np.pad(x, (1, 2), 'reflect')
np.pad(v, 2, constant_values=7); np.where(x > 0); np.nonzero(x > 0); np.argwhere(x > 0)
np.flatnonzero(v); np.take(x, i); np.take(x, i + 3, 1, mode='wrap'); np.bincount(i, minlength=5)
np.take_along_axis(x, np.argsort(x), 1); np.sort(x, None); np.sort(x, 0, 'heapsort')
np.argsort(v, stable=True); np.argsort(x, axis=0, kind='stable'); np.unique(x); np.unique_all(i)
np.unique(v, True, True, True); np.unique(bad); np.unique(x > 0, axis=1); np.unique_counts(v)
np.sort(np.unique_values(i)); np.unique_inverse(x); np.searchsorted(np.sort(v), x, side='right')
np.digitize(v, [0, 3]); np.isin(x, [3, 4], invert=True); np.clip(x, min=0); np.clip(x, 0, x[0])
np.round(v); np.around(v / 7, 2); np.real(z); np.imag(z); np.angle(z, deg=True); np.nan_to_num(bad)
np.array_equiv(x, x[0]); np.array_equiv(x[:1], x[0])
np.isclose(v, 2.5); np.allclose(x, x + 1e-7); np.array_equal(x, x); np.array_equal(bad, bad)
np.dot(c, s); np.dot(v, 2); np.inner(x, x); np.outer(x, v); np.vdot(z, z); np.kron(s, x)
np.tensordot(c, s); np.tensordot(c, s, 1); np.cross(s, s.T); np.trace(c); np.diagonal(c, 1)
np.einsum('ij,kj->ik', x, x, optimize=True); np.einsum(s, [0, 0]); np.linalg.trace(c)
np.append(x, 1); np.append(x, x, 0); np.vstack([v, v]); np.hstack([x, x]); np.dstack([x, x])
np.block([[x, x], [x, x]]); np.delete(x, i, 1); np.insert(v, i, v); np.resize(x, (5, 5))
np.trim_zeros(v); np.pad(v, 2, 'median'); np.pad(v, 2, 'reflect', reflect_type='odd')
np.reshape(x, -1, order='A'); np.ravel(x, 'K'); np.diagflat(v); np.vander(v, 3); np.ix_(i, i)
np.logspace(v / 9, 1, 3); np.geomspace(v[:2], 9, 3); np.packbits(x > 0); np.choose(i, [v, -v, 1])
np.unpackbits(i.astype('uint8')); np.select([x > 2], [x]); np.compress(i[:3], x, 0)
np.extract(x > 0, x); np.unravel_index(i, (2, 2)); np.ravel_multi_index((i, i), (3, 3))
np.apply_along_axis(np.sort, 0, x); np.apply_over_axes(np.sum, c, (0, 2))
np.column_stack([v, i]); np.diag(v, 1); np.diag(x); np.ptp(x, 0); np.average(x, 1, v[:4]); np.cov(x)
np.nanmean(bad[:2]); np.nanmin(bad); np.nansum(bad[:3]); np.nanstd(x, 0, ddof=1); np.nanvar(x)
np.histogram(v, 3); np.histogram_bin_edges(v, 'fd'); np.histogram2d(v, i, 2); np.histogramdd(x.T, 2)
np.mean(x, 0, where=x > 0); np.quantile(x, 0.3, 0, method='lower'); np.average(x, 0, returned=True)
np.nansum(x, 0, where=x > 0); np.nanprod(bad[:2]); np.nancumprod(bad); np.nanmedian(bad)
np.nanargmin(bad); np.nanargmax(bad); np.nanquantile(v, 0.3); np.nanpercentile(x, [10, 50], 1)
np.corrcoef(x); np.ediff1d(x, 1); np.partition(v, 2)[2]; np.argpartition(v, 4)[4]; np.lexsort(x)
np.sort_complex(z); np.intersect1d(x, v); np.union1d(x, v); np.setdiff1d(x, v); np.setxor1d(x, v)
np.linalg.diagonal(c); np.linalg.outer(v, v); np.linalg.cross(s, s.T, axis=0)
np.linalg.matmul(c, s); np.linalg.tensordot(c, s, axes=1); np.linalg.vecdot(x, x)
np.linalg.matrix_transpose(c); np.linalg.matrix_power(s, 3); np.linalg.norm(x, 1)
np.linalg.norm(c, axis=1, keepdims=True); np.linalg.norm(x, 2); np.linalg.vector_norm(x, ord=1)
np.linalg.matrix_norm(c); np.linalg.inv(s); np.linalg.det(c); np.linalg.slogdet(s)
np.linalg.solve(s, x); np.linalg.cholesky(s, upper=True); np.linalg.qr(x); np.linalg.qr(x, 'r')
[abs(part) for part in np.linalg.svd(s)]; np.linalg.svd(x, compute_uv=False); np.linalg.svdvals(x)
[abs(part) for part in np.linalg.eigh(s, 'U')]
np.linalg.eigvalsh(s); np.linalg.eig(s + s.T)[0].real; np.linalg.eigvals(s + s.T).real
np.linalg.pinv(x); np.linalg.pinv(s * np.float32([1, 1, 1e-8])) * 1e-7; np.linalg.matrix_rank(x)
np.linalg.pinv(s * np.float32([1, 1, 1e-8]), rtol=None); np.linalg.lstsq(x.T, v[:4])[:2]
np.fft.ifft(z, 8, norm='ortho'); np.fft.rfft(x, axis=0); np.fft.irfft(z); np.fft.hfft(z)
np.fft.ihfft(v); np.fft.fftn(c); np.fft.ifftn(c, (2, 4), (0, 2)); np.fft.rfftn(x)
np.fft.irfftn(c); np.fft.fftshift(x); np.fft.ifftshift(c, axes=1); np.fft.fft2(c)
np.fft.ifft2(x, (2, 3)); np.fft.rfft2(c, axes=(0, 1)); np.fft.irfft2(x, norm='forward')
np.unwrap(v); np.convolve(v, v); np.correlate(v, v[:2]); np.interp(v, [0, 9], [0, 1]); np.i0(v)
np.gradient(x); np.trapezoid(x); np.sinc(v); np.fix(v); np.isposinf(bad); np.isneginf(bad)
np.iscomplex(z); np.isreal(z); np.real_if_close(z); np.piecewise(v, [v > 2], [1, np.negative])
np.poly(v[:2]); np.polyadd(v, i); np.polysub(v, i); np.polymul(v, i); np.polydiv(v, v[:2])
np.polyder(v); np.polyint(v); np.polyval(v, x); np.polyfit(v, i, 1); np.roots(v[:3])
np.min_scalar_type(v); np.einsum_path('ij,jk', s, x); np.linalg.qr(x, 'raw'); np.linalg.cond(s)
np.linalg.multi_dot([s, s, x]); np.linalg.tensorinv(s, 1); np.linalg.tensorsolve(s, v[:3])
np.reshape(x, -1, order='A'); np.ravel(x, 'K'); np.pad(v, 2, 'reflect', reflect_type='odd')
"""
IN_NUMPYS_DTYPES = """
np.interp(t, [1.7e9, 1.7e9 + 10], [0, 1]); np.histogram(t, 4)[1]; np.polyfit(t, v, 1)
np.union1d(t, [1.7e9 + 0.5]); np.nanmedian(t); np.float_power(t, 5); np.emath.sqrt(t)
np.convolve(i.astype('uint8'), 200); np.vander(v * 1e10); np.fmod(t, 2.5)
"""
if hasattr(np, "minmax"):
    ROUTED += "np.minmax(x, 0); np.top_k(v, 1, mode='smallest')[0]\n"
LACKING = "np.max(z[None], 0); np.concatenate([i.astype('uint64'), i])"
MUTATIONS = """
np.copyto(x, 7); np.copyto(x[1], v[:4], where=x[0] > 1); np.copyto(v[1:], v[:-1])
np.copyto(dst=i, src=v[None], casting='unsafe'); np.put(x.T, [0, 5], [70, 80])
np.putmask(x, x > 2, v[:2]); np.place(x, x > 2, [1, 2]); np.fill_diagonal(x[:, 1:], 0)
np.put_along_axis(x, np.array([[0], [3], [1]]), 9, 1); np.nan_to_num(bad[1:], copy=False)
np.sum(x, 0, out=v[:4]); np.mean(x, 1, None, v[3:]); np.clip(x, 0, 3, out=x); np.cumsum(v, out=v)
np.concatenate([i[3:], i[:3]], out=v); np.nancumsum(v, out=v); np.nanmax(x, 1, v[::2])
np.split(x, 2, 1)[1].__iadd__(5); np.ravel(x).__imul__(2); np.rot90(x)[0].__isub__(1)
np.atleast_2d(v).__iadd__(1); np.swapaxes(x, 0, 1)[1].__imul__(0)
"""
READS = """
np.array2string(x, precision=1); np.array_repr(x); np.array_str(x)
np.save(file, x); np.savetxt(file, x); np.savez(file, x, b=v); np.savez_compressed(file, x)
"""
QUERIES = """
np.shape(x); np.ndim(a=c); np.size(x); np.size(x, 1); np.result_type(x, i, 1.0); np.iscomplexobj(z)
np.isrealobj(z); np.common_type(x, z); np.can_cast(i, 'float32')
np.diag_indices_from(s); np.tril_indices_from(s); np.triu_indices_from(x, 1)
np.shares_memory(x, x.T); np.shares_memory(v[::2], v[1::2]); np.may_share_memory(v[::2], v[1::2])
np.may_share_memory(v[:3], v[3:]); np.may_share_memory(x, x.copy()); np.shares_memory(x, np.ones(3))
np.may_share_memory(x[::-1], x[:0]); np.shares_memory(x[::-1, 1], x[2])
"""


def cases(text):
    return [call for line in text.strip().splitlines() for call in line.split("; ")]


def variables(make):
    return {name: make(array) for name, array in ARRAYS.items()}


def run(call, named):
    return eval(call, {"np": np}, named)


def assert_alike(result, expected):
    """Tensors where NumPy gives arrays, with its values and its kind of dtype."""
    if isinstance(expected, list | tuple):
        assert isinstance(result, list if isinstance(expected, list) else tuple)
        assert getattr(result, "_fields", None) == getattr(expected, "_fields", None)
        for pair in zip(result, expected, strict=True):
            assert_alike(*pair)
    elif isinstance(expected, np.ndarray | np.generic):
        assert isinstance(result, tp.Tensor)
        assert (result.shape, result.dtype.kind) == (expected.shape, expected.dtype.kind)
        assert expected.itemsize in (result.dtype.itemsize, 8)
        np.testing.assert_allclose(result.dataSync(), expected, rtol=1e-5, atol=1e-5)
    else:
        assert (type(result), result) == (type(expected), expected)


@pytest.fixture(params=["cpu", pytest.param("device", marks=pytest.mark.thorough)])
def either_backend(request):
    """Where the translation of arguments is what is tested, NumPy's backend spares the shaders."""
    with tp.Device(backend="cpu") if request.param == "cpu" else tp.flags(host_fallback="allow"):
        yield


@pytest.mark.parametrize("call", cases(COMMON))
def test_common_calls_stay_on_the_device(call):
    tensors = variables(tp.tensor)
    with tp.profile() as profile:
        result = run(call, tensors)
    assert not on_gpu() or (profile.downloaded_bytes, profile.host_ops) == (0, 0)
    assert_alike(result, run(call, variables(np.array)))


@pytest.mark.parametrize("call", cases(ROUTED))
def test_numpys_conventions_are_kept(call, either_backend, monkeypatch):
    def use_host(op, *arguments):
        assert not op.startswith("numpy.")

    monkeypatch.setattr(tp._core, "use_host", use_host)
    assert_alike(run(call, variables(tp.tensor)), run(call, variables(np.array)))


@pytest.mark.parametrize("call", cases(IN_NUMPYS_DTYPES))
def test_what_float32_would_spoil_keeps_numpys_dtypes(call):
    times = 1_700_000_000 + np.arange(6)
    with tp.Device(backend="cpu"):
        result = run(call, variables(tp.tensor) | {"t": tp.tensor(times)})
    expected = run(call, variables(np.array) | {"t": times})
    assert type(result) is tp.Tensor
    np.testing.assert_allclose(
        result.dataSync(), expected, rtol=1e-12 if "fit" not in call else 1e-5, strict=True
    )


def test_every_shared_name_has_a_case():
    """Names are matched by themselves, so a new one must be shown to mean the same."""
    tested = COMMON + ROUTED + MUTATIONS + QUERIES + READS
    missing = [
        f"{prefix}.{name}"
        for prefix, theirs, ours in [
            ("np", np, tp),
            ("np.linalg", np.linalg, tp.linalg),
            ("np.fft", np.fft, tp.fft),
        ]
        for name in dir(ours)
        if type(vars(theirs).get(name)) is type(np.sum) and f"{prefix}.{name}(" not in tested
    ]
    assert missing == []


def test_a_function_is_found_when_it_is_called(monkeypatch):
    monkeypatch.setattr(tp, "unwrap", lambda p, axis: axis)
    assert np.unwrap(tp.ones(5), axis=7) == 7


def test_pythons_float_is_a_double_to_numpy():
    assert np.zeros_like(tp.ones(5), dtype=float).dtype == tp.float64


@pytest.mark.parametrize("call", cases(LACKING))
def test_what_the_device_lacks_follows_host_fallback(call):
    if on_gpu():
        with pytest.raises(NotImplementedError, match=r"numpy\..*host_fallback is 'raise'"):
            run(call, variables(tp.tensor))
    with tp.flags(host_fallback="allow"):
        assert_alike(run(call, variables(tp.tensor)), run(call, variables(np.array)))


@pytest.mark.gpu
def test_a_fallback_warns_once_unless_its_inputs_are_forwarded():
    code = """
        import warnings
        tp.default_device()
        tp.i0
        del tp.i0  # As if a later NumPy had added it.
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            for size in (5, 500, 500):
                np.i0(tp.tensor(np.ones(size)))
                print(len(caught))
        print(caught[0].message)
    """
    output = output_of(code, TENSORPY_HOST_FALLBACK=None, TENSORPY_CPU_FORWARD_THRESHOLD=None)
    assert output.startswith("0\n1\n1\nnumpy.i0: ")


def test_a_fallback_leaves_what_no_tensor_can_hold(monkeypatch):
    for name in "nanmedian", "histogramdd":
        monkeypatch.delattr(tp, name)
    x = tp.tensor(ARRAYS["v"])
    with tp.flags(host_fallback="allow"):
        assert type(np.nanmedian(x)) is np.float32
        assert np.where(x > 2, "big", "small")[:3].tolist() == ["big", "big", "small"]
        assert np.histogramdd(collections.deque([x, x]))[0].shape == (10, 10)


def test_a_fallback_keeps_nothing_alive(monkeypatch):
    monkeypatch.delattr(tp, "i0")
    x = tp.tensor(ARRAYS["v"])
    alive = weakref.ref(x)
    with tp.flags(host_fallback="allow"):
        np.i0(x)
    del x
    assert alive() is None


@pytest.mark.parametrize("call", cases(MUTATIONS))
def test_a_function_that_writes_to_its_argument_writes_to_the_tensor(call, either_backend):
    tensors, arrays = variables(tp.tensor), variables(np.array)
    run(call, tensors)
    run(call, arrays)
    assert any(arrays[name].tobytes() != array.tobytes() for name, array in ARRAYS.items())
    for name in ARRAYS:
        np.testing.assert_allclose(tensors[name].dataSync(), arrays[name], rtol=1e-6)


@pytest.mark.parametrize("make", [tp.tensor, np.array])
@pytest.mark.parametrize("function", [np.sum, np.nanprod])
def test_out_is_returned(function, make):
    out = make(np.zeros(4, "float32"))
    with tp.flags(host_fallback="allow"):
        assert function(tp.tensor(ARRAYS["x"]), 0, out=out) is out
    assert_same(out, function(ARRAYS["x"], 0))


def test_a_write_that_cannot_reach_the_tensor_raises():
    x = tp.tensor(ARRAYS["x"])
    with tp.flags(host_fallback="allow"):
        with pytest.raises(ValueError, match="read-only"):
            np.put(tp.broadcast_to(x, (3, 4)), 0, 9)
        with pytest.raises(ValueError, match="read-only"):
            np.apply_along_axis(np.ndarray.sort, 0, x)
    with pytest.raises(ValueError, match="read-only"):
        np.lib.stride_tricks.sliding_window_view(x, (3, 4))[...] = 0
    with pytest.raises(ValueError, match="does not fit"):
        np.sum(x, 0, out=x)
    assert_same(x, ARRAYS["x"])


@pytest.mark.parametrize("call", cases(READS))
def test_files_and_text_need_no_fallback(call):
    outcomes = []
    for make in tp.tensor, np.array:
        file = io.BytesIO()
        outcomes.append((run(call, variables(make) | {"file": file}), file.getvalue()))
    assert outcomes[0] == outcomes[1]


@pytest.mark.parametrize("call", cases(QUERIES))
def test_a_query_neither_downloads_nor_falls_back(call):
    tensors = variables(tp.tensor)
    with tp.profile() as profile:
        result = run(call, tensors)
    assert (profile.downloaded_bytes, profile.host_ops) == (0, 0)
    assert repr(result) == repr(run(call, variables(np.array)))


@pytest.mark.parametrize("shares", [np.may_share_memory, np.shares_memory])
def test_a_tensor_shares_memory_with_its_cached_read(shares):
    x = tp.ones(5)
    assert shares(np.asarray(x), x) is shares(x, x.dataSync()[1:]) is True
    assert shares(x.numpy(), x) is False


@pytest.mark.broad_except("float32")
@pytest.mark.core
@pytest.mark.parametrize("dtype", ["float32", "float64", "int64"])
def test_comparisons_need_no_fallback(dtype):
    values = ARRAYS["x"].astype(dtype)
    x, other = tp.tensor(values), tp.tensor(values + 1)
    for compare in (np.array_equal, np.allclose, np.array_equiv):
        assert compare(x, tp.tensor(values)) is compare(values.astype("float64"), x) is True
        assert compare(x, other) is False
    for check in ("allclose", "array_equal", "array_almost_equal", "equal"):
        getattr(np.testing, f"assert_{check}")(x, values)
        with pytest.raises(AssertionError):
            getattr(np.testing, f"assert_{check}")(other, values)


def test_two_tensors_are_compared_on_the_device():
    x, y = tp.ones(5000), tp.ones(5000)
    with tp.profile() as profile:
        assert np.array_equal(x, y)
    assert profile.downloaded_bytes < 100


def test_functions_whose_results_belong_on_the_host_are_reads():
    x, file, copy = tp.tensor(ARRAYS["x"]), io.BytesIO(), np.zeros((3, 4))
    np.savez(file, x=x)
    file.seek(0)
    assert_same(np.load(file)["x"], ARRAYS["x"])
    assert np.array2string(x) == np.array2string(ARRAYS["x"])
    np.copyto(copy, x)
    assert copy.tolist() == x.tolist()


def test_results_are_on_the_device_of_the_tensor():
    other = tp.Device(backend="cpu")
    x = tp.tensor(ARRAYS["v"], device=other)
    results = [np.i0(x), np.stack([ARRAYS["v"], x]), np.add.outer([1, 2], x)]
    results += [np.asarray([1, 2], like=x), np.zeros(3, like=x), np.identity(2, like=x)]
    assert [result.device for result in results] == [other] * 6


def test_other_array_types_get_their_turn():
    class Other:
        def __array_function__(self, function, types, args, kwargs):
            return "theirs"

    assert np.concatenate([tp.ones(2), Other()]) == "theirs"
