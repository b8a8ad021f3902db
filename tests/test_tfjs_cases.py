"""Replays tfjs-cases.jsonl: our own inputs, with the results of TensorFlow.js 4.22's cpu backend.

A line is {"op", "args", "out"}. A tensor is {"dtype", "shape", "values"}, flat and row-major, with
complex parts alternating and non-finite numbers as strings.
"""

import json
import warnings
from pathlib import Path

import numpy as np
import pytest
from numpy.exceptions import ComplexWarning
from support import assert_same

import tensorpy as tp


def cast(x, dtype):
    # TF.js drops an imaginary part in silence; like NumPy, we warn.
    with warnings.catch_warnings(action="ignore", category=ComplexWarning):
        return x.astype(dtype)


def reduction(function):
    def reduce(x, axis, keepdims=False):
        return function(x, tuple(axis) if isinstance(axis, list) else axis, keepdims=keepdims)

    return reduce


def matmul(a, b, transpose_a, transpose_b):
    return (a.mT if transpose_a else a) @ (b.mT if transpose_b else b)


OPS = {
    "cast": cast,
    "zeros": tp.zeros,
    "ones": tp.ones,
    "fill": tp.full,
    "add": tp.add,
    "sub": tp.subtract,
    "mul": tp.multiply,
    "maximum": tp.maximum,
    "minimum": tp.minimum,
    "equal": tp.equal,
    "less": tp.less,
    "where": tp.where,
    "concat": tp.concat,
    "sum": reduction(tp.sum),
    "mean": reduction(tp.mean),
    "max": reduction(tp.max),
    "min": reduction(tp.min),
    "all": reduction(tp.all),
    "any": reduction(tp.any),
    "argMax": reduction(tp.argmax),
    "matMul": matmul,
}
# TF.js computes these in float64 and rounds once, so its last digits differ from any GPU's.
ROUNDED_DIFFERENTLY = ["sum", "mean", "matMul"]


def to_array(described):
    dtype = described["dtype"]
    values = [float(value) if isinstance(value, str) else value for value in described["values"]]
    flat = np.array(values, "float32" if dtype == "complex64" else dtype)
    return flat.view(dtype).reshape(described["shape"])


def to_argument(value):
    if isinstance(value, dict):
        return tp.tensor(to_array(value))
    return [to_argument(item) for item in value] if isinstance(value, list) else value


def expected_result(case):
    """TF.js's result, except where we follow NumPy on purpose."""
    op, expected = case["op"], to_array(case["out"])
    inputs = [to_array(argument) for argument in case["args"] if isinstance(argument, dict)]
    if op == "argMax" or (op == "sum" and expected.dtype == "int32"):
        # TF.js has no 64-bit integers.
        return expected.astype("int64")
    if op in ("maximum", "minimum") and all(array.dtype == "bool" for array in inputs):
        # TF.js makes int32 of two bools.
        return expected.astype("bool")
    return expected


def load_cases():
    lines = Path(__file__).with_name("tfjs-cases.jsonl").read_text().splitlines()
    for number, case in enumerate(map(json.loads, lines), start=1):
        if case["op"] in OPS:
            yield pytest.param(case, id=f"{case['op']}-line{number}")


@pytest.mark.parametrize("case", list(load_cases()))
def test_case(case):
    # As uniforms, each tiny input would compile a shader of its own.
    with tp.flags(uniform_upload_size=0):
        result = OPS[case["op"]](*map(to_argument, case["args"]))
    expected = expected_result(case)
    if expected.dtype.kind == "c" or (
        expected.dtype.kind == "f" and case["op"] in ROUNDED_DIFFERENTLY
    ):
        np.testing.assert_allclose(result.dataSync(), expected, rtol=1e-5, atol=1e-5, strict=True)
    else:
        assert_same(result, expected)
