"""Tensors as Dask's chunks, on its local schedulers, and as xarray's data."""

import sys
from functools import partial

import dask
import dask.array as da
import numpy as np
import pytest
import xarray as xr
from dask.base import tokenize
from dask.sizeof import sizeof
from support import (
    assert_bits,
    compute,
    lacks_arithmetic,
    numbered,
    output_of,
    whole_numbers,
)

import tensorpy as tp
import tensorpy.dask


def table(quick, thorough):
    slow = [pytest.param(row, marks=pytest.mark.thorough) for row in thorough.split(";")]
    rows = [*quick.split(";"), *slow]
    return pytest.mark.parametrize("row", rows, ids=str.strip)


@pytest.fixture
def values(rng):
    a, b = whole_numbers(rng, (12, 10)), whole_numbers(rng, (10, 6))
    return {"a": a, "b": b, "n": np.where(a > 2, np.float32("nan"), a)}


def compare(result, expected):
    assert (type(result), result.shape) == (tp.Tensor, np.shape(expected))
    np.testing.assert_allclose(result.dataSync(), expected, rtol=1e-5, atol=1e-5)


@table(
    """a * a + 1; a + whole; whole + a; a.sum(0); a @ b; da.concatenate([a, a.T.T], 1)
    ; da.tensordot(a, b, 1); da.einsum("ij,jk->ki", a, b); a.rechunk((3, 10))[::-2, 3:]""",
    """a.mean(); a.std(1); a.max(1); (a > 0).any(0); da.nanmean(n, 0); da.nanmax(n); a.cumsum(0)
    ; da.stack([a, a]); a[[7, 1, 3]]; a[a > 0]; a.reshape(120); da.where(a > 0, a, 0); da.tril(a)
    ; a.map_overlap(lambda x: x[::-1], depth=1, boundary="reflect"); da.pad(a, 1); da.diff(a)
    ; da.zeros_like(a); a.vindex[[1, 2], [3, 4]]; da.fft.rfft(a.rechunk((5, 10)))""",
)
def test_chunks_stay_tensors_on_the_threaded_scheduler(values, row):
    def build(convert):
        names = {name: da.from_array(convert(x), (5, 5)) for name, x in values.items()}
        return eval(row.strip(), {"da": da, "whole": convert(values["a"]), **names})

    lazy = build(tp.tensor)
    with tp.profile() as profile:
        result = lazy.compute(scheduler="threads", num_workers=4)
    assert profile.downloaded_bytes == 0 or "a > 0]" in row
    compare(result, build(np.asarray).compute())


@pytest.mark.thorough
@pytest.mark.parametrize("row", ["a.argmin(0)", "da.percentile(a.ravel(), [25, 50])"])
def test_results_that_dask_merges_on_the_host(values, row):
    with tp.flags(host_fallback="allow"):
        ours, theirs = (
            eval(row, {"da": da, "a": da.from_array(convert(values["a"]), (6, 10))}).compute()
            for convert in (tp.tensor, np.asarray)
        )
    np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize(
    ("call", "dtype"),
    [
        ("ones((5, 4))", "float32"),
        ("zeros(7, dtype='int8')", "int8"),
        ("full((4, 4), 2.5)", "float32"),
        ("full(5, 7)", "int64"),
        ("arange(20, 3, -2)", "int64"),
        ("arange(1, 2, 0.1)", "float32"),
        ("arange(0)", "int64"),
    ],
)
def test_the_creation_backend(call, dtype):
    chunked = f"da.{call[:-1]}, chunks=3)"
    with dask.config.set({"array.backend": "tensorpy"}):
        lazy = eval(chunked)
    result, in_numpy = dask.compute(lazy, eval(chunked))
    assert type(in_numpy) is np.ndarray
    assert lazy.dtype == result.dtype == dtype
    compare(result, in_numpy)


def test_random_chunks_differ_and_follow_the_seed():
    def draw(seed):
        with dask.config.set({"array.backend": "tensorpy"}):
            new = da.random.default_rng(seed).uniform(size=(2, 500), chunks=(1, 500))
            old = da.random.RandomState(seed).random_sample((2, 500), chunks=(1, 500))
        return da.concatenate([new, old]).compute()

    first = draw(1)
    assert_bits(draw(1), first.dataSync())
    rows = np.concatenate([first.dataSync(), draw(2).dataSync()])
    assert len(np.unique(rows, axis=0)) == 8
    np.testing.assert_allclose(rows.mean(1), 0.5, atol=0.06)


def test_moving_between_backends(values):
    ours = da.from_array(values["a"], 5).to_backend("tensorpy")
    assert ours.to_backend("tensorpy") is ours
    compare(ours.compute(), values["a"])
    back = ours.to_backend("numpy").compute()
    assert type(back) is np.ndarray
    assert_bits(back, values["a"])


def test_sizeof_counts_the_elements_without_reading_them():
    x = tp.ones((1000, 1000))
    with tp.profile() as profile:
        assert x.nbytes < sizeof(x) == sys.getsizeof(x) < x.nbytes + 1000
    assert (profile.downloaded_bytes, profile.kernels) == (0, [])


def test_tokens_follow_values_alone():
    x = tp.tensor(numbered(4, 6))
    token = tokenize(x, ensure_deterministic=True)
    assert token == tokenize(tp.tensor(numbered(4, 6).T.copy()).T)
    code = "import dask.base; print(dask.base.tokenize(tp.arange(24.0).reshape(4, 6)))"
    assert token == output_of(code, TENSORPY_BACKEND="cpu")
    others = [x.reshape(6, 4), tp.tensor(numbered(4, 6).view("int32")), x[0, 0], x[:0]]
    x[3, 5] = 0
    assert len({token, *map(tokenize, [x, *others])}) == 6


def test_the_module_shows_only_its_public_names():
    assert [name for name in dir(tp.dask) if not name.startswith("_")] == tp.dask.__all__


def test_importing_tensorpy_imports_no_dask():
    assert output_of("import sys; print('dask' in sys.modules)") == "False"


def in_xarray(row, values, convert):
    labels = {"x": np.arange(12), "group": ("x", np.arange(12) % 3)}
    names = {name: xr.DataArray(convert(values[name]), labels, ("x", "y")) for name in "an"}
    names["b"] = xr.DataArray(convert(values["b"]), dims=("y", "z"))
    return eval(row.strip(), {"np": np, "xr": xr, **names}).data


@table(
    """np.exp(a) * b; n.mean("x"); a.sel(x=[1, 5]).T; a.where(a > 0); xr.concat([a, a], "x")
    ; a.rolling(x=3).sum()""",
    """n.std("y"); n.max("x"); n.fillna(0); n.count(); a @ b; n.cumsum("x"); n.cumprod("y")
    ; a.shift(x=1); a.pad(y=1); a.stack(s=("x", "y")); a.groupby("group").mean(); a.diff("x")
    ; a.coarsen(x=2).mean(); a.sortby("group"); a.reindex(x=[1, 50])
    ; a.astype("int32"); a.quantile(0.3, "x", skipna=False); n.quantile(0.3, "x"); n.median("x")
    ; xr.zeros_like(a); a.chunk(x=5).mean("y").compute()""",
)
def test_xarray_keeps_the_tensor(values, row):
    compare(in_xarray(row, values, tp.tensor), in_xarray(row, values, np.asarray))


@pytest.mark.thorough
def test_xarray_keeps_the_tensor_through_fallbacks(values):
    # It divides in float64.
    row, falls_back = "a.rolling(x=3).mean()", lacks_arithmetic("float64")
    result = compute(partial(in_xarray, row, values, tp.tensor), falls_back=falls_back)
    compare(result, in_xarray(row, values, np.asarray))
