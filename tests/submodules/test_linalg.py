"""tensorpy.linalg: norms, products, and the arguments and dtypes of factorisations."""

import numpy as np
import pytest
from support import (
    assert_same,
    assert_within_ulps,
    compute,
    lacks_arithmetic,
    on_gpu,
    random_values,
    read_like,
    whole_numbers,
)

import tensorpy as tp

thorough = pytest.mark.thorough


def precise(array):
    return array.astype(np.promote_types(array.dtype, "float64"))


def factorised(function):
    return compute(function, falls_back=on_gpu() and tp.default_device().level == "es30")


@pytest.mark.broad_except("0-float32")
@pytest.mark.parametrize("dtype", ["float32", pytest.param("complex64", marks=thorough)])
@pytest.mark.parametrize("order", [2, 1, 0, np.inf, -np.inf, 3, -1, 0.5])
def test_vector_norms(rng, order, dtype):
    x = random_values(rng, (5, 37), dtype)
    x[0, 0] = 0 if order >= 0 else 1
    exact = np.linalg.vector_norm(precise(x), axis=1, ord=order)
    assert_within_ulps(tp.linalg.vector_norm(x, axis=1, ord=order), exact, "float32", 8)


@thorough
@pytest.mark.parametrize("keepdims", [False, True])
@pytest.mark.parametrize("axis", [None, 0, (0, 2), (-1, 1), ()])
def test_vector_norm_axes(rng, axis, keepdims):
    x = random_values(rng, (3, 5, 7))
    exact = np.sqrt(np.sum(precise(x) ** 2, axis=axis, keepdims=keepdims))
    assert_within_ulps(tp.linalg.vector_norm(x, axis=axis, keepdims=keepdims), exact, "float32", 2)


@thorough
@pytest.mark.parametrize("dtype", ["float64", "complex128"])
@pytest.mark.parametrize("order", [2, 1, np.inf])
def test_norms_in_double_precision(rng, order, dtype):
    x = random_values(rng, 37, dtype)
    result = compute(lambda: tp.linalg.norm(x, order), falls_back=lacks_arithmetic(dtype))
    assert_within_ulps(result, np.linalg.norm(x, order), "float64", 4)


@pytest.mark.parametrize(
    ("value", "dtype", "result"),
    [(3000, "float16", "float16"), (-128, "int8", "float32"), (2**40, "int64", "float32")],
)
def test_squares_do_not_overflow_a_narrow_dtype(value, dtype, result):
    assert_same(tp.linalg.norm(np.full(16, value, dtype)), np.array(4 * abs(value), result))


@pytest.mark.parametrize("special", [np.inf, np.nan, 1e19])
def test_a_norm_near_and_past_the_largest_float(special):
    x = np.array([0, 1, -special, 0, 2], "float32")
    assert_within_ulps(tp.linalg.norm(x), np.linalg.norm(precise(x)), "float32", 2)


def test_norms_of_nothing():
    for order in (2, 1, np.inf):
        assert_same(tp.linalg.vector_norm(tp.ones((2, 0)), axis=1, ord=order), np.zeros(2, "f4"))
        assert_same(tp.linalg.matrix_norm(tp.ones((0, 2, 2)), ord=1), np.zeros(0, "f4"))
    assert_same(tp.linalg.matrix_norm(tp.ones((2, 0)), ord=1), np.float32(0))


@pytest.mark.broad_except("fro", "1", "inf")
@pytest.mark.parametrize("order", ["fro", 1, -1, np.inf, -np.inf, 2, -2, "nuc"])
def test_matrix_norms(rng, order):
    x = random_values(rng, (5, 6, 7))
    # A singular value's error goes by the largest, so these are kept close together.
    x += 20 * (np.indices(x.shape).sum(0) % 7 == 0)
    falls_back = on_gpu() and tp.default_device().level == "es30" and order in (2, -2, "nuc")
    result = compute(lambda: tp.linalg.matrix_norm(x, ord=order), falls_back=falls_back)
    assert_within_ulps(result, np.linalg.matrix_norm(precise(x), ord=order), "float32", 4)
    result = compute(lambda: tp.linalg.norm(x, order, (2, 0), True), falls_back=falls_back)
    assert_within_ulps(result, np.linalg.norm(precise(x), order, (2, 0), True), "float32", 4)


@pytest.mark.parametrize("dtype", ["float32", pytest.param("int64", marks=thorough)])
@pytest.mark.parametrize("n", [0, 1, 2, 5, 6])
def test_matrix_power(rng, n, dtype):
    x = whole_numbers(rng, (2, 5, 5), dtype, bound=1)
    assert_same(tp.linalg.matrix_power(x, n), np.linalg.matrix_power(x, n), zero_signs=False)


def test_a_first_power_is_a_new_tensor():
    x = tp.ones((3, 3))
    tp.linalg.matrix_power(x, 1)[...] = 0
    assert_same(x, np.ones((3, 3), "float32"))


@pytest.mark.broad
def test_a_negative_power_inverts():
    x = np.triu(np.ones((3, 3), "int32"))
    expected = np.linalg.matrix_power(x, -3).astype("float32")
    assert_same(factorised(lambda: tp.linalg.matrix_power(x, -3)), expected, zero_signs=False)


@pytest.mark.parametrize(
    ("name", "shapes", "keywords"),
    [
        ("diagonal", [(2, 5, 7)], {"offset": 1}),
        ("trace", [(2, 5, 7)], {"offset": -1}),
        ("outer", [(5,), (7,)], {}),
        ("cross", [(3, 5), (3, 5)], {"axis": -2}),
    ],
)
def test_products_use_the_last_axes(rng, name, shapes, keywords):
    arrays = [whole_numbers(rng, shape) for shape in shapes]
    expected = getattr(np.linalg, name)(*arrays, **keywords)
    assert_same(getattr(tp.linalg, name)(*arrays, **keywords), expected, zero_signs=False)


FACTORISATIONS = [
    *((name, {}) for name in ["cholesky", "det", "slogdet", "eig", "eigvals", "eigh", "eigvalsh"]),
    *((name, {}) for name in ["inv", "pinv", "matrix_rank", "qr", "svd", "svdvals"]),
    ("cholesky", {"upper": True}),
    ("eigh", {"UPLO": "U"}),
    ("pinv", {"rtol": 0.5}),
    ("pinv", {"rcond": 0.5}),
    ("matrix_rank", {"rtol": 0.5}),
    ("matrix_rank", {"tol": 6}),
    ("qr", {"mode": "r"}),
    ("svd", {"compute_uv": False}),
]


@pytest.mark.parametrize(
    ("dtype", "working", "real", "complex_"),
    [
        ("float32", "float32", "float32", "complex64"),
        ("float16", "float32", "float16", "complex64"),
        ("int32", "float64", "float32", "complex64"),
        ("float64", "float64", "float64", "complex128"),
        ("complex64", "complex64", "float32", "complex64"),
    ],
)
@pytest.mark.parametrize(("name", "keywords"), FACTORISATIONS)
@pytest.mark.parametrize("place", ["host", pytest.param("device", marks=thorough)])
def test_factorisations_keep_the_precision(
    rng, place, name, keywords, dtype, working, real, complex_
):
    root = whole_numbers(rng, (2, 3, 3), dtype, bound=2)
    x = root @ root.conj().mT + np.eye(3, dtype=dtype)
    with tp.Device(backend="cpu") if place == "host" else tp.flags(host_fallback="allow"):
        results = getattr(tp.linalg, name)(x, **keywords)
    expected = getattr(np.linalg, name)(x.astype(working), **keywords)
    assert getattr(results, "_fields", None) == getattr(expected, "_fields", None)
    if not isinstance(expected, tuple):
        results, expected = [results], [expected]
    for result, part in zip(results, expected, strict=True):
        kind = "c" if name in ("eig", "eigvals") else part.dtype.kind
        wanted = part.astype({"f": real, "c": complex_, "i": "int64"}[kind])
        if place == "host":
            assert_same(result, wanted)
        else:
            # The signs of vectors are free.
            found = abs(read_like(result, wanted.shape, wanted.dtype))
            tolerance = (2 if real == "float16" else 100) * np.finfo(real).eps * abs(wanted).max()
            np.testing.assert_allclose(found, abs(wanted), atol=tolerance)


@pytest.mark.core
def test_only_level_es30_solves_on_the_host():
    x = factorised(lambda: tp.linalg.solve([[0.0, 2.0], [4.0, 0.0]], [2.0, 8.0]))
    assert_same(x, np.float32([2, 1]))


@pytest.mark.parametrize(
    ("left", "right"), [((0, 3, 3), (3,)), ((3, 3), (2, 3, 0)), ((0, 0), (0,))]
)
def test_solving_for_nothing_is_no_fallback(left, right):
    a = np.zeros(left, "float32") + np.eye(left[-1], dtype="float32")
    b = np.zeros(right, "float32")
    assert_same(tp.linalg.solve(a, b), np.linalg.solve(a, b))


def test_large_eigenvalues_come_factorised(rng):
    x = random_values(rng, (33, 33))
    assert_same(compute(lambda: tp.linalg.eigvalsh(x), falls_back=on_gpu()), np.linalg.eigvalsh(x))


@pytest.mark.broad
def test_a_tolerance_for_each_matrix():
    x = np.stack([np.diag([1, 0.1, 0.01])] * 2)
    ranks = factorised(lambda: tp.linalg.matrix_rank(x, rtol=tp.asarray([0.5, 0.05])))
    assert_same(ranks, np.array([1, 2]))
    assert_same(tp.linalg.matrix_rank(tp.ones((2, 0, 3))), np.array([0, 0]))


def test_results_return_to_the_device_of_the_input():
    other = tp.Device(backend="cpu")
    x = tp.asarray(np.eye(3), device=other)
    results = [*tp.linalg.svd(x), tp.linalg.solve(x, [1, 2, 3]), tp.linalg.matrix_power(x, 0)]
    assert {result.device for result in results} == {other}


@pytest.mark.broad
def test_integers_give_the_default_float():
    with tp.flags(default_float="float64", host_fallback="allow"):
        read_like(tp.linalg.inv([[2, 0], [0, 2]]), (2, 2), "float64")
        read_like(tp.linalg.norm([3, 4]), (), "float64")


@pytest.mark.parametrize("name", ["inv", "cholesky"])
def test_a_singular_matrix_raises_numpys_error(name):
    with tp.flags(host_fallback="allow"), pytest.raises(np.linalg.LinAlgError, match=f"^{name}: "):
        getattr(tp.linalg, name)(tp.zeros((3, 3)))


@pytest.mark.parametrize(
    ("name", "shapes", "keywords", "message"),
    [
        ("inv", [(2, 3)], {}, r"square matrices, not the shape \(2, 3\)"),
        ("svd", [(3,)], {}, "a matrix or a stack"),
        ("solve", [(3, 3), (2,)], {}, "does not fit"),
        ("lstsq", [(3, 2), (2,)], {}, r"not \(3, 2\) and \(2,\)"),
        ("qr", [(3, 3)], {"mode": "thin"}, "mode must be"),
        ("pinv", [(3, 3)], {"rcond": 1, "rtol": 1}, "not both"),
        ("outer", [(2, 2), (2,)], {}, "two vectors"),
        ("norm", [(2, 2, 2)], {"ord": 1}, "one axis or two"),
        ("norm", [(2,)], {"ord": "fro"}, "is a number"),
        ("matrix_norm", [(2, 2)], {"ord": 3}, "not 3"),
        ("vector_norm", [(0,)], {"ord": -np.inf}, "empty axis"),
        ("vector_norm", [(2, 2)], {"axis": (0, 0)}, "repeated"),
    ],
)
def test_errors_come_before_any_download(name, shapes, keywords, message):
    with pytest.raises(ValueError, match=f"^{name}: .*{message}"):
        getattr(tp.linalg, name)(*map(tp.ones, shapes), **keywords)
