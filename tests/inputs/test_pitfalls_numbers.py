"""Numbers that GLSL leaves undefined or imprecise, fed as data because literals are folded."""

import numpy as np
import pytest
from support import assert_bits, assert_same, assert_within_ulps

import tensorpy as tp

INT_MIN = -(2**31)
NAN, INF = np.nan, np.inf
# Op, dtype, operands, result.
EXACT = [
    ("multiply", "int32", [[700000001], [3]], [2100000003]),
    ("remainder", "int32", [[-5, 5, 5], [7, -7, 0]], [2, -2, 0]),
    ("floor_divide", "int32", [[-7, INT_MIN, 5], [2, -1, 0]], [-4, INT_MIN, 0]),
    ("bitwise_left_shift", "int32", [[1, 1], [32, 31]], [0, INT_MIN]),
    ("bitwise_right_shift", "int32", [[-8, 8], [40, 40]], [-1, 0]),
    ("isnan", "float32", [[1, NAN, INF]], [False, True, False]),
    ("maximum", "float32", [[NAN, 1], [1, NAN]], [NAN, NAN]),
    ("minimum", "float32", [[NAN, 1], [1, NAN]], [NAN, NAN]),
    ("pow", "float32", [[-2.5, 0, -8], [5, 0, 0.5]], [-97.65625, 1, NAN]),
    ("log", "float32", [[0, -1, 1]], [-INF, NAN, 0]),
    ("sqrt", "float32", [[-1, -0.0, INF]], [NAN, -0.0, INF]),
    ("asin", "float32", [[2, -2]], [NAN, NAN]),
    ("atanh", "float32", [[1, -1, 2]], [INF, -INF, NAN]),
    ("atan2", "float32", [[0, -0.0], [0, 0]], [0, -0.0]),
    ("tanh", "float32", [[500, -500]], [1, -1]),
    ("round", "float32", [[0.5, 2.5, -0.5, 3.5]], [0, 2, -0.0, 4]),
    ("remainder", "float32", [[1e10], [3]], [1]),
    ("divide", "float32", [[1, 49, 1e10], [3, 49, 1e5]], [1 / 3, 1, 1e5]),
    # Sixteen-bit precision would lose these.
    ("add", "float32", [[70000.5], [1]], [70001.5]),
    ("add", "int32", [[70000], [1]], [70001]),
]


@pytest.fixture(params=[4, 0], ids=["uniforms", "uploads"], autouse=True)
def small_inputs(request):
    with tp.flags(uniform_upload_size=request.param):
        yield


@pytest.mark.broad_except("minimum-float32")
@pytest.mark.parametrize(
    ("op", "dtype", "inputs", "expected"), EXACT, ids=[f"{row[0]}-{row[1]}" for row in EXACT]
)
def test_exact_results(op, dtype, inputs, expected):
    result = getattr(tp, op)(*(tp.tensor(values, dtype=dtype) for values in inputs))
    assert_same(result, np.array(expected, bool if op == "isnan" else dtype))


@pytest.mark.parametrize(
    ("op", "inputs"), [("sin", [1e5, 1e10]), ("log", [1.0000001]), ("exp", [80])]
)
def test_results_where_built_ins_are_far_off(op, inputs):
    values = np.array(inputs, "float32")
    exact = getattr(np, op)(values.astype("float64"))
    assert_within_ulps(getattr(tp, op)(tp.tensor(values)), exact, "float32", 2)


@pytest.mark.parametrize(("value", "dtype"), [(1e-40, "float32"), (5, "int32")])
def test_copies_keep_bits_that_a_float_instruction_would_flush(value, dtype):
    values = np.array([value, -value, 0], dtype)
    x = tp.tensor(values)
    assert_bits(tp.where(tp.tensor([True, True, False]), x[::-1], x), values[[2, 1, 2]])


@pytest.mark.core
def test_compensated_sum_survives_the_compiler():
    total = compensation = tp.zeros(3)
    for term in (tp.tensor(np.full(3, value, "float32")) for value in (2**25, 1, -(2**25))):
        rounded = total + term
        share = rounded - total
        compensation = compensation + ((total - (rounded - share)) + (term - share))
        total = rounded
    assert_same(total + compensation, np.ones(3, "float32"))


def test_adding_and_subtracting_a_large_number_is_not_cancelled():
    values = np.array([1, 5, 100.5], "float32")
    assert_same((tp.tensor(values) + 1e8) - 1e8, (values + 1e8) - 1e8)
