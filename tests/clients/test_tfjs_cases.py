"""Replays tfjs-cases.jsonl: our own inputs, with the results of TensorFlow.js 4.22's cpu backend.

A line is {"op", "args", "out"}. A tensor is {"dtype", "shape", "values"}, flat and row-major, with
complex parts alternating and non-finite numbers as strings. topk also has "indices".
"""

import json
import warnings
from collections import Counter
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


def convolution(function):
    def convolve(x, filter, stride, padding, data_format, dilation):
        assert data_format == "NHWC"
        return function(x, filter, stride=stride, padding=padding, dilation=dilation)

    return convolve


def conv2d_transpose(x, filter, output_shape, stride, padding):
    return tp.nn.conv2d_transpose(x, filter, output_shape, stride=stride, padding=padding)


def pool(x, window, kind, padding, dilation, stride):
    function = {"max": tp.nn.max_pool, "avg": tp.nn.avg_pool}[kind]
    return function(x, window, stride=stride, padding=padding, dilation=dilation)


def resize(method):
    return lambda x, size, corners, half_pixel: tp.image.resize(
        x, size, method=method, align_corners=corners, half_pixel_centers=half_pixel
    )


def one_hot(indices, depth, on=1, off=0, dtype=None):
    return tp.nn.one_hot(indices, depth, on, off, dtype=dtype)


def cumsum(x, axis, exclusive, reverse):
    x = tp.flip(x, axis=axis) if reverse else x
    sums = tp.cumulative_sum(x, axis=axis, include_initial=exclusive)
    sums = sums[(slice(None),) * axis + (slice(x.shape[axis]),)]
    return tp.flip(sums, axis=axis) if reverse else sums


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
    "conv2d": convolution(tp.nn.conv2d),
    "depthwiseConv2d": convolution(tp.nn.depthwise_conv2d),
    "conv2dTranspose": conv2d_transpose,
    "maxPool": lambda x, window, stride, padding: pool(x, window, "max", padding, 1, stride),
    "avgPool": lambda x, window, stride, padding: pool(x, window, "avg", padding, 1, stride),
    "pool": pool,
    "softmax": tp.nn.softmax,
    "image.resizeBilinear": resize("bilinear"),
    "image.resizeNearestNeighbor": resize("nearest"),
    "pad": lambda x, widths, value: tp.pad(x, widths, constant_values=value),
    "mirrorPad": tp.pad,
    "oneHot": one_hot,
    "topk": lambda x, k, is_sorted: tp.top_k(x, k),
    "gather": lambda x, indices, axis: tp.take(x, indices, axis=axis),
    "cumsum": cumsum,
}
# TF.js computes these in float64 and rounds once, so its last digits differ from any GPU's.
ROUNDED_DIFFERENTLY = [
    "sum", "mean", "matMul", "conv2d", "depthwiseConv2d", "conv2dTranspose", "avgPool", "pool",
    "softmax", "image.resizeBilinear", "cumsum",
]  # fmt: skip
# Nearly every case compiles a shader, so all but the first few of each op are thorough.
QUICK_CASES = 2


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
    if op == "argMax" or (op in ("sum", "cumsum", "oneHot") and expected.dtype == "int32"):
        # TF.js has no 64-bit integers.
        return expected.astype("int64")
    if op in ("maximum", "minimum") and all(array.dtype == "bool" for array in inputs):
        # TF.js makes int32 of two bools.
        return expected.astype("bool")
    return expected


def load_cases():
    lines = Path(__file__).with_name("tfjs-cases.jsonl").read_text().splitlines()
    seen = Counter()
    for number, case in enumerate(map(json.loads, lines), start=1):
        seen[case["op"]] += 1
        marks = [pytest.mark.thorough] if seen[case["op"]] > QUICK_CASES else []
        yield pytest.param(case, id=f"{case['op']}-line{number}", marks=marks)


@pytest.mark.broad
@pytest.mark.parametrize("case", list(load_cases()))
def test_case(case):
    # As uniforms, each tiny input would compile a shader of its own. Scalars stay uniforms.
    with tp.flags(uniform_upload_size=1):
        result = OPS[case["op"]](*map(to_argument, case["args"]))
    if "indices" in case:
        result, indices = result
        assert_same(indices, to_array(case["indices"]).astype("int64"))
    expected = expected_result(case)
    if expected.dtype.kind == "c" or (
        expected.dtype.kind == "f" and case["op"] in ROUNDED_DIFFERENTLY
    ):
        np.testing.assert_allclose(result.dataSync(), expected, rtol=1e-5, atol=1e-5, strict=True)
    else:
        assert_same(result, expected)
