"""The factorisations of tensorpy.linalg on the device, by their residuals and against LAPACK."""

import itertools

import numpy as np
import pytest
from support import assert_same, lacks_arithmetic, profiled, random_values, read_like

import tensorpy as tp
from tensorpy.linalg import LinAlgError, _elimination

core, broad, thorough = pytest.mark.core, pytest.mark.broad, pytest.mark.thorough
pytestmark = pytest.mark.gpu


@pytest.fixture(autouse=True)
def _on_the_device(request):
    """Elsewhere these would test LAPACK. test_linalg.py has the fallback."""
    parameters = request.node.callspec.params if hasattr(request.node, "callspec") else {}
    if tp.default_device().level == "es30" or lacks_arithmetic(parameters.get("dtype", "float32")):
        pytest.skip("needs compute shaders, and arithmetic in the dtype")


def cases(small, *others, quick=core):
    """Every shape in every dtype. The first shape is small enough for one kernel."""
    marks = {(small, "float32"): quick, (small, "complex128"): broad}
    marks |= {(shape, "float32"): broad for shape in others}
    rows = itertools.product([small, *others], ["float32", "float64", "complex64", "complex128"])
    parameters = [pytest.param(*row, marks=marks.get(row, thorough)) for row in rows]
    return pytest.mark.parametrize(("shape", "dtype"), parameters, ids=str)


def precise(x):
    x = np.asarray(x)
    return x.astype(np.promote_types(x.dtype, "float64"))


def adjoint(x):
    return x.conj().mT


def with_values(rng, shape, dtype, values):
    """Matrices with these singular values."""
    *batch, rows, columns = shape
    wide = np.promote_types(dtype, "float64")
    left, right = (
        np.linalg.qr(random_values(rng, (*batch, side, len(values)), wide)).Q
        for side in (rows, columns)
    )
    return ((left * values) @ adjoint(right)).astype(dtype)


def ill_conditioned(rng, shape, dtype):
    """A hundredth of the way to being singular, in this precision."""
    return with_values(
        rng, shape, dtype, np.geomspace(1, 100 * np.finfo(dtype).eps, min(shape[-2:]))
    )


def assert_small(error, scale, dtype, epsilons):
    """In the Frobenius norm, for each matrix."""
    ratios = np.linalg.matrix_norm(error) / (np.finfo(dtype).eps * np.asarray(scale))
    assert np.all(ratios <= epsilons), f"{np.max(ratios)} epsilons"


def assert_product(product, a, epsilons):
    assert_small(product - a, np.linalg.matrix_norm(precise(a)), a.dtype, epsilons)


def assert_orthonormal(q, dtype, epsilons):
    columns = q.shape[-1]
    # In float64, this product's own rounding is ten times the error of a column of equal values.
    if np.finfo(dtype).bits == 64:
        q = q.astype(np.promote_types(q.dtype, np.longdouble))
    assert_small(adjoint(q) @ q - np.eye(columns), columns**0.5, dtype, epsilons)


def backward_errors(a, x, b):
    a, x, norm = precise(a), precise(x), np.linalg.matrix_norm
    return norm(a @ x - b) / (norm(a) * norm(x))


# Elimination


@cases((37, 5, 5), (300, 1, 1), (9, 13, 13), (3, 64, 64), (2, 131, 131), (190, 53, 53))
def test_solutions_are_as_good_as_lapacks(rng, shape, dtype):
    linalg = pytest.importorskip("scipy.linalg")
    a, b = ill_conditioned(rng, shape, dtype), random_values(rng, (*shape[:-1], 3), dtype)
    # NumPy would solve in double precision.
    theirs = np.stack([linalg.lu_solve(linalg.lu_factor(p), q) for p, q in zip(a, b, strict=True)])
    allowed = 4 * max(backward_errors(a, theirs, b).max(), np.finfo(dtype).eps / 4)
    assert backward_errors(a, read_like(tp.linalg.solve(a, b), b.shape, dtype), b).max() <= allowed
    inverses = read_like(tp.linalg.inv(a), shape, dtype)
    assert backward_errors(a, inverses, np.eye(shape[-1])).max() <= allowed


@cases((3, 3), (2, 2), (5, 5), (6, 6), (12, 12), quick=[core, broad])
def test_many_matrices_give_the_bits_that_few_do(rng, shape, dtype):
    """Many take other forms of the kernel, which do the same arithmetic."""
    a = ill_conditioned(rng, (7, *shape), dtype)
    a[0] = np.eye(shape[0])[::-1]
    many = tp.tensor(np.tile(a, (2401, 1, 1)))
    for function in tp.linalg.inv, tp.linalg.det, lambda a: tp.linalg.solve(a, a[:, :, :1]):
        few = function(tp.tensor(a)).dataSync()
        repeated = function(many).dataSync().reshape(-1, *few.shape)
        np.testing.assert_array_equal(repeated, np.broadcast_to(few, repeated.shape))


@broad
@pytest.mark.parametrize("dtype", ["float32", pytest.param("complex128", marks=thorough)])
def test_a_panel_too_tall_for_shared_memory(rng, dtype):
    """Where registers hold it, that takes several rows an invocation, and for complex128 strips."""
    a, b = ill_conditioned(rng, (421, 421), dtype), random_values(rng, (421, 1), dtype)
    assert backward_errors(a, tp.linalg.solve(a, b), b) <= np.finfo(dtype).eps


@cases((2, 230, 230), (1, 331, 331), quick=broad)
def test_panels_that_share_an_update(rng, monkeypatch, shape, dtype):
    monkeypatch.setattr(_elimination, "_MOST_UPDATED_BYTES", 0)
    monkeypatch.setattr(_elimination, "_BAND", 96)
    a, b = ill_conditioned(rng, shape, dtype), random_values(rng, (*shape[:-1], 3), dtype)
    assert backward_errors(a, tp.linalg.solve(a, b), b).max() <= np.finfo(dtype).eps
    a = with_values(rng, shape, dtype, np.geomspace(0.5, 2, shape[-1]))
    tolerance = 4 * shape[-1] * np.finfo(dtype).eps
    np.testing.assert_allclose(tp.linalg.det(a), np.linalg.det(precise(a)), rtol=tolerance)
    a[0, :, 40] = 0
    assert tp.linalg.det(a)[0].item() == 0
    with pytest.raises(LinAlgError, match="Singular matrix"):
        tp.linalg.solve(a, b)


@thorough
def test_a_matrix_large_enough_for_panels_to_share_an_update(rng):
    a, b = random_values(rng, (2100, 2100)), random_values(rng, (2100, 1))
    assert a.nbytes > _elimination._MOST_UPDATED_BYTES
    assert backward_errors(a, tp.linalg.solve(a, b), b) <= 4 * np.finfo("float32").eps


@broad
@pytest.mark.parametrize(
    ("left", "right"),
    [((5, 5), (5,)), ((2, 5, 5), (5,)), ((2, 5, 5), (3, 1, 5, 2)), ((1, 5, 5), (3, 2, 5, 70))],
)
def test_solve_broadcasts(rng, left, right):
    a, b = random_values(rng, left) + 5 * np.eye(5, dtype="float32"), random_values(rng, right)
    expected = np.linalg.solve(a, b)
    found = read_like(tp.linalg.solve(a, b), expected.shape, "float32")
    np.testing.assert_allclose(found, expected, atol=1e-5)


@broad
@pytest.mark.parametrize("size", [6, 70])
def test_a_view_gives_what_its_copy_does(rng, size):
    view = tp.asarray(random_values(rng, (2, 2 * size, size + 1)))[::-1, ::2, :0:-1].mT
    for function in tp.linalg.inv, tp.linalg.det, lambda a: tp.linalg.qr(a).Q:
        assert_same(function(view), np.asarray(function(view.copy())))


@cases((9, 4, 4), (9, 99, 99), (340, 40, 40), quick=broad)
def test_determinants(rng, shape, dtype):
    size = shape[-1]
    a = with_values(rng, shape, dtype, np.geomspace(0.5, 2, size))
    tolerance = 4 * size * np.finfo(dtype).eps
    expected = np.linalg.slogdet(precise(a))
    sign, logarithm = tp.linalg.slogdet(a)
    np.testing.assert_allclose(read_like(sign, shape[:1], dtype), expected.sign, atol=tolerance)
    logarithm = read_like(logarithm, shape[:1], np.finfo(dtype).dtype)
    np.testing.assert_allclose(logarithm, expected.logabsdet, atol=tolerance)
    np.testing.assert_allclose(tp.linalg.det(a), np.linalg.det(precise(a)), rtol=tolerance)


@broad
def test_a_determinant_whose_partial_products_overflow():
    a = np.diag(np.float32([1e30, -1e30, 3e-30, 1e-30]))
    np.testing.assert_allclose(tp.linalg.det(a), -3, rtol=1e-4)


@broad
@pytest.mark.parametrize("size", [3, 70])
def test_one_singular_matrix_among_others(rng, size):
    a = random_values(rng, (4, size, size))
    a[1, :, size // 2] = 0
    a[2] = 1
    for call in lambda: tp.linalg.inv(a), lambda: tp.linalg.solve(a, a[0, 0]):
        with pytest.raises(LinAlgError, match="Singular matrix"):
            call()
    assert_same(tp.linalg.det(a)[1:3], np.zeros(2, "float32"), zero_signs=False)
    sign, logarithm = tp.linalg.slogdet(a)
    assert_same(sign, np.linalg.slogdet(a).sign)
    assert_same(logarithm[1:3], np.full(2, -np.inf, "float32"))
    assert np.isinf(np.asarray(tp.linalg.cond(a, 1))).tolist() == [False, True, True, False]


@broad
def test_equal_rows_are_exactly_singular(rng):
    a = random_values(rng, (50, 7, 7))
    a[:, 5] = a[:, 1]
    assert not np.asarray(tp.linalg.det(a)).any()


@cases((37, 5, 5), (2, 64, 64), (2, 203, 203), (340, 40, 40))
def test_cholesky_reads_one_triangle(rng, shape, dtype):
    root = with_values(
        rng, shape, dtype, np.geomspace(1, 30 * np.finfo(dtype).eps ** 0.5, shape[1])
    )
    a = root @ adjoint(root)
    is_below = np.tri(shape[1], dtype=bool)
    lower = read_like(tp.linalg.cholesky(np.where(is_below, a, np.nan)), shape, dtype)
    upper = read_like(tp.linalg.cholesky(np.where(is_below.T, a, np.nan), upper=True), shape, dtype)
    for factor in lower, adjoint(upper):
        assert not np.triu(factor, 1).any()
        assert np.all(np.linalg.diagonal(factor) == abs(np.linalg.diagonal(factor)))
        assert_product(precise(factor) @ adjoint(factor), a, 3)


@broad
@pytest.mark.parametrize("size", [3, 70])
@pytest.mark.parametrize("last", [0, -1])
def test_cholesky_refuses_what_is_not_positive_definite(size, last):
    a = np.tile(np.eye(size, dtype="float32"), (3, 1, 1))
    a[1, -1, -1] = last
    with pytest.raises(LinAlgError, match=r"^cholesky: Matrix is not positive definite"):
        tp.linalg.cholesky(a)


# Reflections


@cases((37, 7, 5), (3, 4, 9), (2, 101, 70), (1, 40, 75), (2, 1100, 19), (1, 600, 40))
def test_qr_is_lapacks(rng, shape, dtype):
    a = ill_conditioned(rng, shape, dtype)
    q, r = map(precise, tp.linalg.qr(a))
    assert not np.tril(r, -1).any()
    assert_product(q @ r, a, 8)
    assert_orthonormal(q, dtype, 8)
    a = with_values(rng, shape, dtype, np.linspace(1, 2, min(shape[1:])))
    for found, expected in zip(tp.linalg.qr(a, "raw"), np.linalg.qr(a, "raw"), strict=True):
        found = read_like(found, expected.shape, dtype)
        np.testing.assert_allclose(found, expected, atol=500 * np.finfo(dtype).eps)


@core
@broad
def test_panels_in_each_form(rng):
    a, b = ill_conditioned(rng, (70, 70), "float32"), random_values(rng, (70, 1))
    assert backward_errors(a, tp.linalg.solve(a, b), b) <= np.finfo("float32").eps
    q, r = map(precise, tp.linalg.qr(a))
    assert_product(q @ r, a, 8)
    a = a @ a.T + np.eye(70, dtype="float32")
    root = precise(tp.linalg.cholesky(a))
    assert_product(root @ root.T, a, 3)


@broad
@pytest.mark.parametrize("shape", [(7, 3), (90, 3), (90, 40)])
def test_complete_qr_of_dependent_columns(rng, shape):
    a = random_values(rng, shape)
    a[:, 0], a[:, 2] = 0, a[:, 1]
    q, r = tp.linalg.qr(a, "complete")
    q = precise(read_like(q, (len(a), len(a)), "float32"))
    assert_product(q @ read_like(r, shape, "float32"), a, 8)
    assert_orthonormal(q, "float32", 8)
    assert_same(tp.linalg.qr(a, "r"), np.asarray(r)[: shape[1]])


@broad
@pytest.mark.parametrize("dtype", ["float32", pytest.param("complex128", marks=thorough)])
@pytest.mark.parametrize(
    ("shape", "rank", "right"),
    [((3000, 9), 9, ()), ((9, 4), 4, (2,)), ((9, 4), 2, ()), ((4, 4), 4, ()), ((3, 40), 3, (2,))],
)
def test_lstsq(rng, shape, rank, right, dtype):
    a, b = random_values(rng, shape, dtype), random_values(rng, (shape[0], *right), dtype)
    if rank < min(shape):
        a[:, rank:] = a[:, :rank]
    x, residuals, found_rank, values = tp.linalg.lstsq(a, b)
    assert_same(found_rank, np.int64(rank))
    expected = np.linalg.lstsq(a, b)
    tolerance = 200 * np.finfo(dtype).eps
    for found, part in zip((x, residuals, values), (*expected[:2], expected[3]), strict=True):
        found = read_like(found, part.shape, part.dtype)
        np.testing.assert_allclose(found, part, atol=tolerance * abs(part).max(initial=0))


@broad
def test_a_wider_lstsq_downloads_only_its_triangle(rng):
    a, b = random_values(rng, (700, 40)), random_values(rng, 700)
    with tp.flags(host_fallback="allow"), tp.profile() as profile:
        x = tp.linalg.lstsq(a, b)[0]
    assert profile.downloaded_bytes < a.nbytes / 4
    np.testing.assert_allclose(x, np.linalg.lstsq(a, b)[0], atol=1e-6)


# Rotations


@cases((37, 3, 3), (3, 1, 1), (5, 8, 8), (4, 32, 32))
def test_eigh(rng, shape, dtype):
    a = ill_conditioned(rng, shape, dtype)
    a = a + adjoint(a)
    # Equal eigenvalues, and none but zeros.
    a[0], a[1] = 1, 0
    is_below = np.tri(shape[1], dtype=bool)
    for triangle, mask in ("L", is_below), ("U", is_below.T):
        values, vectors = tp.linalg.eigh(np.where(mask, a, np.nan), triangle)
        values = read_like(values, shape[:2], np.finfo(dtype).dtype)
        vectors = precise(read_like(vectors, shape, dtype))
        assert np.all(np.diff(values) >= 0)
        assert not values[1].any()
        product = (vectors * values[:, None]) @ adjoint(vectors)
        assert_product(np.delete(product, 1, 0), np.delete(a, 1, 0), 4 + shape[1])
        assert_orthonormal(vectors, dtype, 4 + shape[1])


@cases((37, 3, 3), (3, 1, 1), (3, 4, 9), (3, 32, 32), (3, 100, 5))
def test_svd(rng, shape, dtype):
    a, count = ill_conditioned(rng, shape, dtype), min(shape[1:])
    a[0] = 1
    for full in True, False:
        found, expected = tp.linalg.svd(a, full), np.linalg.svd(a, full)
        u, s, vh = (
            precise(read_like(ours, theirs.shape, theirs.dtype))
            for ours, theirs in zip(found, expected, strict=True)
        )
        assert np.all(np.diff(s) <= 0)
        assert np.all(s >= 0)
        assert_product((u[..., :count] * s[:, None]) @ vh[:, :count], a, 8 + count)
        assert_orthonormal(u, dtype, 8 + count)
        assert_orthonormal(adjoint(vh), dtype, 8 + count)


@broad
def test_the_pseudo_inverse_and_rank_of_dependent_rows(rng):
    a = random_values(rng, (6, 4, 7))
    a[:3, 2], a[0] = a[:3, 1], 0
    assert_same(tp.linalg.matrix_rank(a), np.array([0, 3, 3, 4, 4, 4]))
    # The second has NumPy's cutoff, which is far below the rounding of float32.
    for found in tp.linalg.pinv(a), np.linalg.pinv(tp.asarray(a)):
        np.testing.assert_allclose(found, np.linalg.pinv(a, 1e-6), atol=2e-5)


# All of them


@broad
@pytest.mark.parametrize("dtype", ["float32", pytest.param("float64", marks=thorough)])
@pytest.mark.parametrize("direction", [1, -1])
def test_a_scale_whose_square_is_out_of_range(rng, direction, dtype):
    root = random_values(rng, (3, 6, 6), dtype)
    a = root @ root.mT + np.eye(6, dtype=dtype)
    exponent = direction * np.finfo(dtype).maxexp * 3 // 4
    for function, power in [
        (tp.linalg.inv, -1),
        (tp.linalg.cholesky, 0.5),
        (lambda x: tp.linalg.qr(x).R, 1),
        (lambda x: tp.linalg.qr(x).Q, 0),
        (tp.linalg.eigvalsh, 1),
        (tp.linalg.svdvals, 1),
    ]:
        found = np.ldexp(np.asarray(function(np.ldexp(a, exponent))), -int(power * exponent))
        np.testing.assert_allclose(found, function(a), atol=200 * np.finfo(dtype).eps)


@broad
def test_rows_of_very_different_sizes(rng):
    scales = np.float32([1e-15, 1, 1e15, 1e-8])[:, None]
    a = random_values(rng, (4, 4)) + 4 * np.eye(4, dtype="float32")
    x = tp.linalg.solve(a * scales, a.sum(1, keepdims=True) * scales)
    np.testing.assert_allclose(x, np.ones((4, 1)), rtol=1e-4)


@broad
def test_nan_stays_in_its_matrix_or_raises_as_in_numpy():
    a = np.tile(np.eye(4, dtype="float32") + 1, (3, 1, 1))
    a[1, 2, 0] = np.nan
    for name in "inv", "det", "cholesky":
        has_nan = np.isnan(np.asarray(getattr(tp.linalg, name)(a))).reshape(3, -1).any(1)
        assert has_nan.tolist() == [False, True, False]
    assert np.isnan(np.asarray(tp.linalg.qr(a).R)).any((1, 2)).tolist() == [False, True, False]
    for name in "eigh", "eigvalsh", "svd", "svdvals", "pinv", "matrix_rank", "cond":
        for linalg in np.linalg, tp.linalg:
            with pytest.raises(LinAlgError, match="did not converge"):
                getattr(linalg, name)(a)
    with pytest.raises(LinAlgError, match="did not converge"):
        tp.linalg.lstsq(a[1], a[0])


@broad
def test_one_element_is_its_own_eigenvalue():
    a = np.float32([np.inf, -np.inf, np.nan, -3]).reshape(4, 1, 1)
    for found, expected in zip(tp.linalg.eigh(a), np.linalg.eigh(a), strict=True):
        assert_same(found, expected)


@broad
@pytest.mark.parametrize("name", ["inv", "det", "cholesky", "qr", "eigh", "svd", "pinv"])
def test_a_small_matrix_takes_few_kernels_and_reads_only_a_flag(name):
    a = tp.eye(30) + 1
    tp.synchronize(a)

    def first_result():
        result = getattr(tp.linalg, name)(a)
        return result[0] if isinstance(result, tuple) else result

    profile = profiled(first_result)
    assert len(profile.kernels) <= 12
    assert profile.downloaded_bytes <= 16


def test_small_operands_on_the_host_stay_there(rng):
    a = random_values(rng, (3, 3))
    with tp.flags(cpu_forward_threshold=128), tp.profile() as profile:
        assert_same(tp.linalg.solve(a, a[0]), np.linalg.solve(a, a[0]))
    assert not profile.kernels
