"""Objects of other libraries, and of the program itself, as arguments in tensorpy.numpy."""

import statistics
from decimal import Decimal

import dask.array
import numpy
import pandas as pd
import pytest
import xarray
from support import assert_same

import tensorpy as tp
import tensorpy.numpy as np

pytestmark = pytest.mark.usefixtures("doubles")

GAPPED = [1.0, numpy.nan, 2.25, 6.0]


@pytest.mark.parametrize("name", ["sum", "mean", "std", "max", "cumsum", "round"])
@pytest.mark.parametrize("make", [pd.Series, xarray.DataArray, dask.array.from_array])
def test_a_reduction_is_left_to_the_library_of_its_argument(name, make):
    values = make(numpy.array(GAPPED))
    result, expected = getattr(np, name)(values), getattr(numpy, name)(values)
    assert type(result) is type(expected)
    numpy.testing.assert_array_equal(numpy.asarray(result), numpy.asarray(expected))


def test_a_library_with_numpys_protocol_gets_every_function():
    lazy = dask.array.ones((3, 3))
    results = np.where(lazy > 0, lazy, 0), np.linalg.norm(lazy), np.tril(lazy, k=1)
    assert all(isinstance(each, dask.array.Array) for each in results)
    assert type(np.asarray(lazy)) is np.ndarray
    assert np.where(np.eye(3) > 0, lazy, 0).tolist() == numpy.eye(3).tolist()


def test_other_functions_take_a_series_to_the_device():
    assert type(np.diff(pd.Series(GAPPED))) is np.ndarray


def test_pandas_knows_a_ufunc():
    pd.testing.assert_series_equal(pd.Series(GAPPED).apply(np.sqrt), pd.Series(GAPPED) ** 0.5)


def test_an_object_that_holds_an_array_serves_as_indices():
    class Labels:
        def __array__(self, dtype=None, copy=None):
            return np.array([2, 0, 2])

    assert np.array([5, 6, 7])[Labels()].tolist() == [7, 5, 7]
    assert np.bincount(Labels()).tolist() == [1, 0, 2]


def test_scalars_are_made_of_fractions_and_decimals():
    assert statistics.mean(np.array([1.0, 2.0])) == np.float32(Decimal("1.5")) == 1.5


def test_scimath_is_emath():
    assert np.lib.scimath is np.emath


@pytest.mark.parametrize(
    ("values", "dtype"),
    [
        (["1", "-20"], int),
        ([["1.5", "nan"], ["2e3", b"7"]], float),
        ([None, Decimal("0.5")], "float32"),
        (pd.Series(["0.25", 3]), float),
    ],
)
def test_text_and_objects_become_the_numbers_that_are_asked_for(values, dtype):
    assert_same(np.array(values, dtype), numpy.array(values, dtype))
    with pytest.raises(TypeError, match="not supported"):
        np.array(values)
    with pytest.raises(TypeError, match="not supported"):
        tp.tensor(values, dtype=dtype)


def test_text_that_is_no_number_is_named():
    with pytest.raises(ValueError, match="'one'"):
        np.asarray(["1", "one"], float)
