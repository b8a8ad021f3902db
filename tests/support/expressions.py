"""Tables whose rows are expressions in `xp`, evaluated once with NumPy and once with tensorpy."""

import warnings

import numpy as np
import pytest

import tensorpy as tp
from support import assert_same, read, read_like


def rows(text):
    """A test for each line. One that begins with `*` is core, and with `?` is thorough."""
    marks = {"*": [pytest.mark.core], "?": [pytest.mark.thorough]}
    lines = [line.strip() for line in text.strip().splitlines()]
    return pytest.mark.parametrize(
        "row",
        [pytest.param(line.lstrip("*? "), marks=marks.get(line[0], [])) for line in lines],
    )


def evaluate(row, xp, **names):
    return eval(row, {"xp": xp, "np": np, "nan": np.nan, "inf": np.inf, **names})


def pairs(row, arrays):
    """Each result of the row, with NumPy's."""
    with warnings.catch_warnings(action="ignore"):
        expected = evaluate(row, np, **{name: array.copy() for name, array in arrays.items()})
    actual = evaluate(row, tp, **{name: tp.tensor(array) for name, array in arrays.items()})
    if not isinstance(expected, tuple | list):
        return [(actual, expected)]
    assert type(actual) is type(expected)
    return list(zip(actual, expected, strict=True))


def check_same(row, **arrays):
    for actual, expected in pairs(row, arrays):
        if isinstance(expected, np.ndarray | np.generic):
            assert isinstance(actual, tp.Tensor)
            assert_same(actual, expected)
        else:
            assert (type(actual), actual) == (type(expected), expected)


def check_close(row, dtype, epsilons, **arrays):
    """Compares with NumPy's result for the same values in double precision."""
    doubles = {name: a.astype(np.result_type(a, "float64")) for name, a in arrays.items()}
    with warnings.catch_warnings(action="ignore"):
        expected = evaluate(row, np, **doubles)
    actual = evaluate(row, tp, **{name: tp.tensor(array) for name, array in arrays.items()})
    scale = np.abs(expected[np.isfinite(expected)]).max(initial=0)
    np.testing.assert_allclose(
        read_like(actual, expected.shape, np.dtype(dtype)),
        expected,
        rtol=0,
        atol=epsilons * float(np.finfo(dtype).eps) * scale,
    )


def check_sharing(row, x):
    """Writes to the row's results must reach x just when NumPy's do."""
    array, tensor = x.copy(), tp.tensor(x)
    for xp, source in [(np, array), (tp, tensor)]:
        results = evaluate(row, xp, x=source)
        for i, result in enumerate(results if isinstance(results, tuple | list) else [results]):
            result[...] = -1 - i
    np.testing.assert_array_equal(read(tensor), array)


def check_refused(row, **arrays):
    """The row is `expression -> error: the start of its message`."""
    expression, outcome = row.split(" -> ")
    name, message = outcome.split(": ", 1)
    with pytest.raises(evaluate(name, tp, AxisError=np.exceptions.AxisError)) as caught:
        evaluate(expression, tp, **{name: tp.tensor(array) for name, array in arrays.items()})
    assert str(caught.value).startswith(message)
