"""Bounds, quantiles, matrices and fills give the same from the device as from the host."""

import operator

import numpy as np
import pytest
from support import assert_bits, assert_same, assert_within_ulps, core, edge_values, every_pair

import tensorpy as tp
from tensorpy._functions.doubles import as_doubles
from tensorpy.image._matrices import output_to_input
from tensorpy.image._pixels import Images

pytestmark = pytest.mark.gpu
thorough = pytest.mark.thorough


def breadth(*values):
    return pytest.param(*values, marks=thorough)


def on_device(value):
    if not isinstance(value, np.ndarray):
        return value
    with tp.flags(uniform_upload_size=0):
        return tp.tensor(value)


def outcome(function, *arguments):
    try:
        return function(*arguments)
    except (TypeError, ValueError) as error:
        # The rest may quote the argument.
        return type(error), str(error).partition(", not")[0]


def both_ways(function, *arguments):
    """The outcomes with tensors, of which only a flag may be read, and with the same arrays."""
    tensors = [on_device(argument) for argument in arguments]
    with tp.profile() as profile:
        result = outcome(function, *tensors)
    assert profile.host_ops == 0
    assert profile.downloaded_bytes <= 4 or not isinstance(result, tp.Tensor)
    return result, outcome(function, *arguments)


def assert_same_outcome(result, expected):
    if isinstance(expected, tp.Tensor):
        assert_same(result, expected.dataSync())
    else:
        assert result == expected


@pytest.fixture(scope="module")
def opened_without_doubles():
    device = tp.Device(backend="texture", level="es30")
    yield device
    device.close()


@pytest.fixture
def without_doubles(opened_without_doubles):
    with opened_without_doubles:
        yield


@pytest.fixture(params=["default", breadth("es30")])
def level(request):
    if request.param == "es30":
        request.getfixturevalue("without_doubles")


def integers(dtype="int64", endpoint=False, size=None):
    def draw(low, high):
        rng = tp.random.default_rng(5)
        # The second draw shows how much of the stream the first took.
        return rng.integers(low, high, size, dtype, endpoint) ^ rng.integers(2, dtype=dtype)

    return draw


@pytest.mark.core
def test_integers_between_tensors():
    low = np.arange(-50_000, 50_000)
    assert_same_outcome(*both_ways(integers(), low, low + 5))


@thorough
@pytest.mark.parametrize("endpoint", [False, True])
@pytest.mark.parametrize("dtype", ["int64", "uint64", "int8", "bool"])
def test_integers_at_the_edges_of_every_range(dtype, endpoint):
    least, most = (0, 1) if dtype == "bool" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    edges = {least - 1, least, least + 2**32, most, most + 1, most + 2}

    def forms(n):
        kinds = [kind for kind in ("int64", "uint64") if 0 <= n - np.iinfo(kind).min < 2**64]
        return [n, *(np.full(2, n, kind) for kind in kinds)]

    bounds = [form for n in edges for form in forms(n)]
    for low in bounds:
        for high in bounds:
            assert_same_outcome(*both_ways(integers(dtype, endpoint), low, high))


@thorough
@pytest.mark.parametrize(
    ("low", "high", "size"),
    [
        (np.int8([[-128], [5]]), np.uint8([6, 255, 9]), (4, 2, 3)),
        (np.array([False, True]), [5, 2**40], None),
        (np.int32([3, 9]), None, None),
        (np.int32([3, 9]), 5, (0, 2)),
        (np.int32([3]), np.int32([]), None),
        (np.int32([]), np.uint64([2**64 - 1]), None),
        (np.int32([3, 4]), np.int32([5, 6, 7]), None),
        (np.float32([3, 4]), 9, None),
    ],
)
def test_integers_with_bounds_of_any_dtype_and_shape(low, high, size):
    assert_same_outcome(*both_ways(integers(size=size), low, high))


@pytest.mark.parametrize("dtype", [core("float32"), breadth("float64"), breadth("float16")])
def test_quantiles_at_a_tensor(dtype, level, rng):
    x = tp.tensor(rng.standard_normal((3, 101), "float32"))
    q = np.append(rng.random(198), [0, 1]).reshape(2, 100).astype(dtype)
    assert_same_outcome(*both_ways(lambda q: tp.quantile(x, q, 1), q))


@thorough
@pytest.mark.parametrize(
    ("function", "q"),
    [
        (tp.quantile, np.linspace(0, 1, 11)),
        (tp.quantile, np.int64([0, 1])),
        (tp.quantile, np.array([False, True])),
        (tp.quantile, np.array(-0.0)),
        (tp.quantile, np.float32([])),
        (tp.percentile, np.arange(101)),
        (tp.percentile, np.arange(101, dtype="float32")),
        *[(tp.quantile, np.array([0.5, q])) for q in (1 + 2**-52, -1e-300, np.nan, np.inf)],
        (tp.percentile, np.uint64([5, 2**64 - 1])),
        (tp.quantile, np.complex64([0.5])),
    ],
)
def test_a_quantile_that_lands_on_an_element_takes_nothing_from_the_next(function, q, level):
    x = tp.tensor(np.float32([-np.inf, -1e30, -1e20, -1, 0, 1e-10, 1, 1e10, 1e20, 1e30, np.inf]))
    assert_same_outcome(*both_ways(lambda q: function(x, q), q))


@thorough
def test_quantiles_of_more_elements_than_float32_can_count(level, monkeypatch, rng):
    length = 2**25 + 3
    # Each value is its place's lowest bits, so that any error in a place shows.
    rows = (tp.arange(length, dtype="int32") & 7).astype("float32")[None]
    monkeypatch.setattr("tensorpy._functions.quantiles.sorted_rows", lambda op, x: rows)
    q = rng.random(50)
    expected = np.interp(q * (length - 1) % 8, np.arange(9), np.arange(9) % 8)
    np.testing.assert_allclose(tp.quantile(rows, tp.tensor(q)).dataSync(), expected, atol=1e-6)


MATRICES = np.array(
    [
        [[0.9, 0.3, -2], [-0.2, 1.1, 1.5], [0, 0, 1]],
        [[1.2, 0.1, 0.5], [0, 0.8, -1], [0.01, -0.02, 1]],
        [[3e-20, 0, 1e-20], [0, 7e-20, 0], [0, 1e-22, 2e-20]],
        [[1000, 999, 3], [1001, 1000, -7], [0, 0, 1]],
    ]
)


@pytest.mark.parametrize(
    ("dtype", "rows", "inverse"),
    [
        core("float32", 3, False),
        *(breadth("float64", rows, inverse) for rows in (2, 3) for inverse in (False, True)),
    ],
)
def test_warp_by_a_tensor(dtype, rows, inverse, level, rng):
    x = tp.tensor(rng.random((4, 9, 11, 2), "float32"))
    matrices = MATRICES[:, :rows].astype(dtype)
    result, expected = both_ways(lambda m: tp.image.warp(x, m, inverse=inverse), matrices)
    np.testing.assert_allclose(result.dataSync(), expected.dataSync(), atol=1e-5)


@thorough
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_an_ill_conditioned_matrix_is_inverted_as_by_float64(dtype, level, rng):
    left, right = np.linalg.qr(rng.standard_normal((2, 40, 3, 3))).Q
    given = np.concatenate([left * [1, 0.5, 1e-6] @ right, MATRICES]).astype(dtype)
    images = Images("warp", tp.zeros((len(given), 2, 2, 1)))
    inverses = output_to_input(images, tp.tensor(given), False, tp.float32)
    # Adding zero drops the sign of a zero.
    assert_within_ulps(inverses + 0, np.linalg.inv(given.astype("float64")) + 0, "float32", 1)


@thorough
@pytest.mark.parametrize(
    "matrix",
    [
        np.int64([[2, 0, 1], [0, 4, -3]]),
        np.float16([[0, 1, 0], [1, 0, 0]]),
        np.float32([[1, 2, 0], [2, 4, 0]]),
        np.array([[0.5, 0.25, 0.3], [0.7, 0.1, 0.9], [0.5, 0.25, 0.3]]),
        np.zeros((3, 3)),
        np.float32([[1, 0, np.inf], [0, 1, 0]]),
        np.array([[1, 0, 0], [0, np.nan, 0]]),
        np.eye(2),
        np.eye(3, dtype=bool),
    ],
)
def test_warp_takes_and_refuses_the_same_matrices(matrix, level, rng):
    x = tp.tensor(rng.random((8, 8), "float32"))
    assert_same_outcome(*both_ways(lambda m: tp.image.warp(x, m, method="nearest"), matrix))


@thorough
@pytest.mark.parametrize(
    ("dtype", "method"), [("uint8", "nearest"), ("uint8", "bilinear"), ("bool", "nearest")]
)
@pytest.mark.parametrize(
    "fill",
    [
        *(np.int64([0, 255]), np.int64([1, 256]), np.int8([-1, 0]), np.array([1.0, 0.0])),
        *(np.array([7.5, 1e-3]), np.float32([np.inf, 0]), np.array([np.nan, -np.inf])),
        np.zeros(3),
    ],
)
def test_fill_from_a_tensor(fill, dtype, method, level):
    x, shift = tp.ones((4, 4, 2), dtype), [[1, 0, 1.25], [0, 1, 0]]
    result, expected = both_ways(lambda f: tp.image.warp(x, shift, method=method, fill=f), fill)
    if isinstance(expected, tp.Tensor):
        assert_same(result, expected.dataSync())
    else:
        assert result[0] is expected[0]


@thorough
def test_parameters_may_be_on_another_device():
    other, x = tp.Device(backend="cpu"), tp.arange(16.0).reshape(4, 4)
    for function, parameter in [
        (lambda q: tp.quantile(x, q), np.linspace(0, 1, 9)),
        (lambda m: tp.image.warp(x, m), np.float32([[2, 0, 0], [0, 1, 1]])),
        (lambda n: tp.random.default_rng(1).integers(n, device=x.device), np.arange(1, 9)),
    ]:
        result = function(tp.tensor(parameter, device=other))
        assert result.device is x.device
        assert_same(result, function(parameter).dataSync())


@thorough
@pytest.mark.parametrize("name", ["add", "sub", "mul", "truediv"])
def test_doubles_in_integers_round_as_float64_does(name, without_doubles, rng):
    wide = rng.standard_normal(3000) * 2.0 ** rng.integers(-70, 70, 3000)
    near = 1 + rng.integers(-9, 9, 3000) * 2.0 ** rng.integers(-54, -20, 3000)
    edges = [x for x in edge_values("float64") if 1e-100 < abs(x) < 1e100]
    a, b = np.concatenate([wide.reshape(2, -1), near.reshape(2, -1), every_pair(edges)], axis=1)
    a[::50] = 0
    function = getattr(operator, name)
    result = function(as_doubles(tp.tensor(a)), as_doubles(tp.tensor(b)))
    found = np.ldexp(result.mantissa.dataSync().astype("float64"), result.exponent.dataSync())
    assert_bits(found, function(a, b) + 0)
