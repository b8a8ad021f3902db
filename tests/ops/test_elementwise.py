"""Elementwise ops against NumPy, on edge values and random ones.

test_accuracy.py has the remaining transcendental functions, and all of the complex ones.
"""

import numpy as np
import pytest
import scipy.special
from support import (
    COMPLEX,
    DTYPES,
    FLOATS,
    INTEGERS,
    MAIN_DTYPES,
    assert_bits,
    assert_same,
    assert_within_ulps,
    compute,
    edge_values,
    every_pair,
    lacks_arithmetic,
    on_gpu,
    random_bits,
    random_values,
    routed,
    with_core,
)

import tensorpy as tp
from benchmarks.accuracy import WIDER

COMPARISONS = ["equal", "not_equal", "less", "less_equal", "greater", "greater_equal"]
SHIFTS = ["bitwise_left_shift", "bitwise_right_shift"]
BITWISE = ["bitwise_and", "bitwise_or", "bitwise_xor", *SHIFTS]
ROUNDINGS = ["floor", "ceil", "trunc", "round"]
TRANSCENDENTAL = ["exp", "log", "sin", "cos", "tanh"]
BINARY = [
    *("add", "subtract", "multiply", "divide", "floor_divide", "remainder", "pow"),
    *("maximum", "minimum", "logical_and", "logical_or", "logical_xor", *COMPARISONS, *BITWISE),
    *("copysign", "nextafter"),
]
UNARY = [
    *("negative", "positive", "abs", "sign", "square", "sqrt", "real", "imag", "conj"),
    *("isnan", "isinf", "isfinite", "logical_not", "bitwise_invert", *ROUNDINGS, *TRANSCENDENTAL),
    "signbit",
]
GIVE_FLOATS = ["divide", "sqrt", "copysign", "nextafter", *TRANSCENDENTAL]
NEED_ORDER = [
    *("floor_divide", "remainder", "maximum", "minimum", "floor", "ceil", "trunc"),
    *("copysign", "nextafter", "signbit", *COMPARISONS[2:]),
]
# What may round to a subnormal, which a GPU may flush.
ARITHMETIC = ["add", "subtract", "multiply", "square", "floor_divide", "remainder"]
ULPS = {"divide": 1, "sqrt": 1, "pow": 4} | dict.fromkeys(TRANSCENDENTAL, 4)
COMPLEX_ULPS = dict.fromkeys(["multiply", "square", "divide", "abs", "sign"], 4)
SAMPLES = 4000
NAN, INF = np.nan, np.inf


def is_defined(op, dtype):
    kind = np.dtype(dtype).kind
    if op.startswith("bitwise"):
        return kind in "biu"
    if kind == "b":
        return op not in ("subtract", "negative", "positive", "sign")
    return kind != "c" or op not in NEED_ORDER


def falls_back(op, dtype):
    if op == "positive" or (dtype == "float64" and op in ("real", "imag", "conj")):
        return False
    return lacks_arithmetic(dtype)


def ulps_allowed(op, dtype):
    """None where the result must be NumPy's own."""
    kind = np.dtype(dtype).kind
    if kind == "c":
        return COMPLEX_ULPS.get(op)
    return ULPS.get(op) if kind == "f" or op in GIVE_FLOATS else None


def without_subnormals(values):
    smallest = np.finfo(np.promote_types(values.dtype, "float32")).smallest_normal
    return np.where(np.isnan(values) | (np.abs(values) < smallest), 1, values).astype(values.dtype)


def samples(rng, dtype):
    """Values of every magnitude."""
    kind = np.dtype(dtype).kind
    values = random_values(rng, SAMPLES, dtype)
    if kind in "iu":
        return values >> rng.integers(0, 8 * values.itemsize, SAMPLES).astype(dtype)
    if kind == "f":
        values[::2] = without_subnormals(random_bits(rng, SAMPLES // 2, dtype))
        values[1::4] *= 30
    return values


def operands(rng, op, dtype):
    edges = edge_values(dtype)
    if dtype in COMPLEX and op in COMPLEX_ULPS:
        # With infinite parts, NumPy's own answer depends on the processor and the C library.
        edges = edges[np.isfinite(edges) & (edges != 0)]
    columns = every_pair(edges) if op in BINARY else [edges]
    arrays = [np.concatenate([column, samples(rng, dtype)]) for column in columns]
    if op == "pow" and edges.dtype.kind == "i":
        arrays[1] = np.where(arrays[1] < 0, ~arrays[1], arrays[1])
    if op in SHIFTS and dtype != "bool":
        arrays[1][-SAMPLES:] = rng.integers(0, 8 * edges.itemsize + 2, SAMPLES)
    return arrays


def numpy_result(op, arrays):
    if op in ROUNDINGS and arrays[0].dtype.kind in "biu":
        return arrays[0]
    with np.errstate(all="ignore"):
        return getattr(np, op)(*arrays)


def check(op, arrays):
    dtype = arrays[0].dtype.name
    tensors = [tp.tensor(array) for array in arrays]
    result = compute(lambda: getattr(tp, op)(*tensors), falls_back=falls_back(op, dtype))
    if op in GIVE_FLOATS and arrays[0].dtype.kind in "biu":
        arrays = [array.astype("float32") for array in arrays]
    expected = numpy_result(op, arrays)
    if op == "nextafter" and on_gpu():
        # Between two float16 zeros NumPy keeps the first, where C and the standard take the second.
        expected = np.where(arrays[0] == arrays[1], arrays[1], expected)
    ulps = ulps_allowed(op, dtype)
    if ulps is None:
        # Between two zeros, which one NumPy's maximum picks depends on the processor.
        zero_signs = op not in ("maximum", "minimum")
        flush = op in ARITHMETIC
        assert_same(result, expected, zero_signs=zero_signs, may_flush=flush, inputs=arrays)
    else:
        wide = [array.astype(WIDER[array.dtype.name]) for array in arrays]
        assert_within_ulps(result, numpy_result(op, wide), expected.dtype, ulps, inputs=arrays)


TABLE = [(op, dtype) for op in BINARY + UNARY for dtype in DTYPES]
# These compute as 32-bit integers do, so only the ops that feel their width are worth a shader.
SPARSELY_TESTED = ["int16", "uint16"]
FEEL_THE_WIDTH = ["add", "multiply", "floor_divide", "abs", "less", "bitwise_invert", *SHIFTS]
VALUE_ROWS = [
    (op, dtype)
    for op, dtype in TABLE
    if is_defined(op, dtype)
    and (dtype not in SPARSELY_TESTED or op in FEEL_THE_WIDTH)
    and (dtype in MAIN_DTYPES or dtype not in INTEGERS or op not in TRANSCENDENTAL)
    and (dtype not in COMPLEX or op not in ("sqrt", "pow", *TRANSCENDENTAL))
    and (dtype in (*FLOATS, "int32") or op not in ("copysign", "nextafter"))
]
CORE_ROWS = [
    *((op, "float32") for op in ("add", "divide", "pow", "maximum")),
    *((op, "float32") for op in ("log", "round", "less")),
    *((op, "int32") for op in ("remainder", "bitwise_right_shift")),
    ("multiply", "int64"),
    *(("subtract", "uint8"), ("logical_xor", "bool"), ("add", "float16")),
    ("multiply", "complex64"),
]


@pytest.mark.broad_except("float32", "int32", "add", "floor_divide")
@pytest.mark.parametrize(("op", "dtype"), with_core(VALUE_ROWS, *CORE_ROWS))
def test_op_matches_numpy(op, dtype, rng, routing):
    arrays = operands(rng, op, dtype)
    check(op, arrays)
    few = rng.choice(len(arrays[0]), 101)
    check(op, [array[few] for array in arrays])


@pytest.mark.parametrize(("op", "dtype"), [row for row in TABLE if not is_defined(*row)])
def test_op_refuses_a_kind_that_it_is_not_defined_for(op, dtype):
    arguments = [tp.ones(3, dtype)] * (2 if op in BINARY else 1)
    with pytest.raises(TypeError, match=f"{op}: not defined for {dtype}"):
        getattr(tp, op)(*arguments)


@pytest.mark.parametrize(
    ("op", "low", "high"),
    [
        *((op, -bound, bound) for op in ("sin", "cos") for bound in (1e-4, 7, 1e3, 1e5, 1e10)),
        *(("exp", -bound, bound) for bound in (1e-4, 1, 88)),
        *(("tanh", -bound, bound) for bound in (1e-4, 1, 12)),
        ("log", 0.9999, 1.0001),
        ("log", 0.5, 2),
    ],
)
def test_transcendentals_are_accurate_where_built_ins_are_not(op, low, high, rng):
    check(op, [rng.uniform(low, high, 50_000).astype("float32")])


@pytest.mark.parametrize("op", ["sin", "cos"])
def test_trigonometry_near_its_zeros(op):
    check(op, [(np.arange(50_000) * (np.pi / 2)).astype("float32")])


def test_pow_of_bases_near_one_to_large_exponents(rng):
    bases = rng.uniform(0.99, 1.01, 50_000).astype("float32")
    check("pow", [bases, rng.uniform(-8000, 8000, 50_000).astype("float32")])


@pytest.mark.broad_except("float64", "nextafter-float16")
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize(
    "op",
    ["negative", "abs", "sign", "floor", "equal", "less", "maximum", "copysign", "nextafter"],
)
def test_ops_that_need_no_rounding_keep_subnormals(op, dtype):
    tiny = np.finfo(dtype).smallest_subnormal
    values = np.array([0, 1, -1, 2, -2, 1000, -1000], dtype) * tiny
    check(op, every_pair(values) if op in BINARY else [values])


@pytest.mark.parametrize("op", ["erf", "erfc"])
@pytest.mark.parametrize("shape", [(), (0,), (3, 50)])
def test_error_functions_run_on_the_host_too(op, shape, rng):
    values = random_values(rng, shape).T
    with tp.flags(cpu_forward_threshold=1000), tp.profile() as profile:
        result = getattr(tp, op)(tp.tensor(values))
    assert profile.host_ops == min(values.size, 1)
    assert_within_ulps(result, getattr(scipy.special, op)(values.astype("float64")), "float32", 1)


@pytest.mark.broad_except("5")
@routed
@pytest.mark.parametrize("size", [1, 4, 5, 127, 128])
def test_operands_on_each_side_of_the_routing_thresholds(size, rng):
    a, b = random_values(rng, (2, size))
    assert_same(tp.tensor(a) * tp.tensor(b) - 3, a * b - 3)


@pytest.mark.broad_except("(5, 1)-(1, 7)")
@pytest.mark.parametrize(
    ("first", "second"),
    with_core(
        [
            ((), ()),
            ((), (7,)),
            ((3,), (50, 3)),
            ((5, 1), (1, 7)),
            ((6, 1, 5), (3, 1)),
            ((2, 1, 3, 1, 2, 1), (4, 1, 5, 1, 3)),
            ((0, 3), (1,)),
            ((1, 0), (4, 1)),
        ],
        ((3,), (50, 3)),
    ),
    ids=str,
)
def test_broadcasting(first, second, rng, routing):
    a, b = random_values(rng, first), random_values(rng, second)
    assert_same(tp.tensor(a) - tp.tensor(b), a - b)


@pytest.mark.parametrize(
    "expression",
    [
        pytest.param(lambda a, b, c: (a + b) - a, id="no regrouping"),
        pytest.param(lambda a, b, c: a * b + c, id="no contraction"),
        pytest.param(lambda a, b, c: a * b - a * c, id="no factoring"),
        pytest.param(lambda a, b, c: (a - a) + b * 0, id="no folding"),
        pytest.param(lambda a, b, c: (a != a) | ~(b < c), id="NaN is unordered"),
    ],
)
def test_fusion_keeps_the_rounding_of_each_step(expression, rng):
    edges = np.array([0, -0.0, 1, 2**25, -(2**25), INF, NAN], "float32")
    grids = np.meshgrid(edges, edges, edges)
    arrays = [np.concatenate([grid.ravel(), random_values(rng, 2000)]) for grid in grids]
    with np.errstate(all="ignore"):
        assert_same(expression(*map(tp.tensor, arrays)), expression(*arrays), inputs=arrays)


@pytest.mark.broad_except("int8")
@pytest.mark.parametrize("dtype", ["uint8", "int8", "int16", "float16"])
def test_fused_steps_wrap_and_round_to_a_narrow_dtype(dtype, rng):
    a, b = random_values(rng, (2, 1000), dtype)
    x, y = tp.tensor(a), tp.tensor(b)
    assert_same(tp.maximum(x * y + x, y), np.maximum(a * b + a, b), zero_signs=False)


@pytest.mark.broad
@routed
@pytest.mark.core
def test_every_float16_is_an_exact_operand():
    """Arithmetic may use the driver's conversion. A cast that is read in another way may not."""
    values = np.arange(2**16, dtype="uint16").view("float16")
    x = tp.tensor(values)
    with np.errstate(all="ignore"):
        assert_same(x * 3, values * 3)
        assert_same(x.astype("float32") * 3, values.astype("float32") * 3)
    wide = x.astype("float32")
    assert_same(tp.signbit(wide) | (wide + 1 == 0), np.signbit(values))


def test_where_broadcasts_and_takes_scalars(rng):
    mask, values = random_bits(rng, (4, 1), bool), random_values(rng, 9)
    assert_bits(tp.where(tp.tensor(mask), tp.tensor(values), -1), np.where(mask, values, -1))


def test_where_takes_any_nonzero_condition_as_true():
    condition = edge_values("float32")
    assert_same(tp.where(tp.tensor(condition), 1, 2), np.where(condition, 1, 2))


@pytest.mark.parametrize(
    ("dtype", "low", "high"),
    [
        ("float32", -1, 2.5),
        ("float32", None, 0.5),
        ("float32", 3, 1),
        ("float32", NAN, 1),
        ("float32", None, None),
        ("uint8", 3, 200),
        ("uint8", -5, 1000),
    ],
)
def test_clip(dtype, low, high):
    values = edge_values(dtype)
    expected = values if low is None and high is None else np.clip(values, low, high)
    assert_same(tp.clip(tp.tensor(values), low, high), expected)
