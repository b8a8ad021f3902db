"""Reductions of values that are far larger than their inputs, which are never stored."""

import numpy as np
import pytest
from support import MIB, assert_same, core, kernel_names, whole_numbers

import tensorpy as tp

pytestmark = pytest.mark.gpu


def squared_distances(a, b):
    return ((a[:, None] - b) ** 2).sum(-1)


def forces(xp, p, m):
    d = p[None] - p[:, None]
    r2 = (d * d).sum(-1) + 0.01
    return (d * (m / r2**1.5)[..., None]).sum(1)


def forces_by_norm(xp, p, m):
    d = p[:, None] - p
    r = xp.linalg.norm(d, axis=2, keepdims=True) + 0.1
    return (m[:, None, None] * d / (r * r * r)).sum(axis=0)


def forces_by_coordinate(xp, p, m):
    dx, dy, dz = (p[:, k : k + 1].T - p[:, k : k + 1] for k in range(3))
    r2 = dx**2 + dy**2 + dz**2
    r2 += 0.01
    weights = m / (r2 * xp.sqrt(r2))
    return xp.stack([(d * weights).sum(1) for d in (dx, dy, dz)], axis=1)


def forces_after_steps(xp, p, m):
    for _ in range(28):
        p = p * 0.5 + 0.5 * p
    return forces(xp, p, m)


def energy(xp, p, m):
    r = xp.sqrt(squared_distances(p, p))
    return xp.where(r > 0, m * m[:, None] / xp.maximum(r, 1e-3), 0).sum()


def needs_scratch():
    return tp.default_device().level == "es30"


@pytest.mark.parametrize(
    "program",
    [
        core(forces),
        *(
            pytest.param(each, marks=pytest.mark.broad)
            for each in (forces_by_norm, forces_by_coordinate, forces_after_steps, energy)
        ),
    ],
)
def test_bodies_take_memory_by_their_number(program, fresh_device, rng):
    count = 701
    p, m = rng.random((count, 3), "float32"), rng.random(count, "float32")
    result = program(tp, tp.tensor(p), tp.tensor(m)).dataSync()
    expected = program(np, p.astype(float), m.astype(float))
    np.testing.assert_allclose(result, expected, atol=2e-6 * abs(expected).max(), rtol=0)
    # One float for each pair would be 2,804 bytes a body.
    assert tp.memory().peak_bytes < count * (400 if needs_scratch() else 150)


@pytest.mark.core
def test_the_nearest_point_is_one_kernel(fresh_device, rng):
    a, b = whole_numbers(rng, (601, 3)), whole_numbers(rng, (907, 3))
    x, y = tp.tensor(a), tp.tensor(b)
    with tp.profile() as profile:
        assert_same(squared_distances(x, y).argmin(1), squared_distances(a, b).argmin(1))
    names = [kernel.name for kernel in profile.kernels]
    assert names == ["argmin"] * (2 if needs_scratch() else 1)
    assert tp.memory().peak_bytes < MIB / 4


DISTANCES = {
    "squared": lambda xp, d: (d * d).sum(-1),
    "root": lambda xp, d: xp.sqrt((d**2).sum(-1)),
    "blocks": lambda xp, d: abs(d).sum(-1) + 2,
    "below zero": lambda xp, d: abs(d).sum(-1) + -2,
}


@pytest.mark.broad
@pytest.mark.parametrize("name", DISTANCES)
def test_the_nearest_point_beside_nan_and_infinity(name, rng):
    a, b = whole_numbers(rng, (520, 3)), whole_numbers(rng, (530, 3))
    a[:2, 0] = np.inf, -np.nan
    for special in (1, np.inf, np.nan):
        b[[77, 400], 0] = special
        found = DISTANCES[name](tp, tp.tensor(a)[:, None] - tp.tensor(b)).argmin(1)
        with np.errstate(invalid="ignore"):
            assert_same(found, DISTANCES[name](np, a[:, None] - b).argmin(1))


@pytest.mark.broad
@pytest.mark.parametrize("order", [1, -1])
def test_a_part_that_is_read_again(order, rng):
    """Both orders have the same steps, and other parts in them."""
    points = whole_numbers(rng, (400, 5))

    def program(p):
        d = p[:, 1:4][:, ::order] - p[:, None, :3]
        return (d * (p[:, 1:2] - p[:, None, 2:3]) + p[:, 4:]).sum(1)

    assert_same(program(tp.tensor(points)), program(points))


@pytest.mark.broad
@pytest.mark.parametrize("name", ["argmin", "argmax", "min", "max"])
def test_extremes_of_pairs_with_nan_and_infinity(name, rng):
    a, b = whole_numbers(rng, (520, 1)), whole_numbers(rng, 530)
    a[:3, 0] = np.inf, -np.inf, np.nan
    for special in (1, np.inf, np.nan):
        b[[77, 400]] = special
        with np.errstate(invalid="ignore"):
            expected = getattr(a + b, name)(1)
        assert_same(getattr(tp.tensor(a) + tp.tensor(b), name)(1), expected)


@pytest.mark.broad
@pytest.mark.parametrize(
    ("name", "dtype", "left", "right", "axis"),
    [
        ("sum", "float32", (333, 1, 2), (411, 2), 0),
        ("sum", "float32", (3, 301, 1), (3, 1, 299), 2),
        ("sum", "float32", (5, 200, 1, 3), (5, 1, 110, 3), 2),
        ("sum", "float32", (50, 1, 7), (800, 7), 1),
        ("sum", "float32", (3, 1), (100_003,), 1),
        ("sum", "float32", (600, 1), (500,), None),
        ("sum", "float64", (400, 1, 3), (300, 3), 1),
        ("sum", "complex64", (600, 1), (500,), 0),
        ("sum", "int8", (600, 1), (500,), 1),
        ("max", "uint8", (601, 1), (500,), 1),
        ("min", "float16", (601, 1, 2), (300, 2), 1),
        ("any", "bool", (601, 1), (500,), 1),
        ("argmax", "int32", (20_001, 1), (17,), 1),
        ("argmin", "float64", (300, 1, 4), (250, 4), 1),
        ("argmin", "float32", (600, 1), (500,), None),
    ],
)
def test_layouts_and_dtypes_of_pairs(name, dtype, left, right, axis, rng):
    a, b = whole_numbers(rng, left, dtype), whole_numbers(rng, right, dtype)
    with tp.flags(host_fallback="allow" if dtype == "float64" else "raise"):
        result = getattr(tp.tensor(a, dtype=dtype) * tp.tensor(b, dtype=dtype)[::-1], name)(axis)
        assert_same(result, getattr(a * b[::-1], name)(axis), zero_signs=False)


@pytest.mark.broad
def test_pairs_with_counters_gathers_and_uniforms(rng):
    def work(xp, a, table, weights):
        index = xp.arange(600, dtype="int32")
        terms = (a[:, None] - table[index // 2]) * weights
        return xp.where((index[:, None] != index)[..., None], terms, 0).sum(1)

    arrays = [whole_numbers(rng, shape) for shape in [(600, 2), (300, 2), 2]]
    assert_same(work(tp, *map(tp.tensor, arrays)), work(np, *arrays), zero_signs=False)


@pytest.mark.broad
@pytest.mark.parametrize("name", ["sum", "prod", "min", "max", "any", "all"])
def test_a_short_reduction_of_pairs_is_lazy(name, rng):
    a, b = whole_numbers(rng, (3, 300, 1)), whole_numbers(rng, (3, 1, 400))
    x, y = tp.tensor(a), tp.tensor(b)
    with tp.profile() as profile:
        result = getattr(x * y, name)(0, keepdims=True)
    assert profile.kernels == []
    assert kernel_names(lambda: result) == ["map"]
    assert_same(result, getattr(a * b, name)(0, keepdims=True), zero_signs=name == "sum")


@pytest.mark.broad
def test_a_long_sum_of_pairs_is_accurate(rng):
    a, b = rng.random((300, 1), "float32"), rng.random(50_000, "float32")
    result = (tp.tensor(a) + tp.tensor(b)).sum(1)
    exact = a[:, 0].astype(float) * b.size + b.sum(dtype=float)
    np.testing.assert_allclose(result, exact, rtol=3e-7)


@pytest.mark.broad
def test_pairs_that_many_reductions_read_are_stored_at_last(fresh_device, rng):
    a = tp.tensor(rng.random(600, "float32"))
    kernel = tp.exp(-((a[:, None] - a) ** 2))
    peaks = []
    for _ in range(12):
        tp.synchronize((kernel * a).sum(1))
        peaks.append(tp.memory().peak_bytes)
    assert peaks[3] < kernel.nbytes / 8
    assert peaks[-1] > kernel.nbytes


# Past the limit on elements

COUNT = 70_000


@pytest.fixture
def points(rng):
    return whole_numbers(rng, (COUNT, 3), bound=100)


def test_a_lazy_value_may_pass_the_limit_and_be_sliced(points):
    x = tp.tensor(points)
    d = x[:, None] - x
    assert (d.shape, d.size, d.nbytes) == ((COUNT, COUNT, 3), 3 * COUNT**2, 12 * COUNT**2)
    r2 = (d * d).sum(-1, keepdims=True)
    r2 += 1
    tp.synchronize()
    expected = squared_distances(points[-2:], points[:-9:-1]) + 1
    assert_same(r2.reshape(COUNT, COUNT)[-2:, :-9:-1], expected)


@pytest.mark.broad
def test_a_part_of_such_a_value_is_an_ordinary_tensor(points):
    x = tp.tensor(points)
    r2 = squared_distances(x, x)
    row = squared_distances(points[-1:], points)[0]
    assert_same(tp.sort(r2[-1, :100]), np.sort(row[:100]))
    assert_same(r2.T.astype("int32")[:50, -1], row[:50].astype("int32"))
    assert r2[-1, 5].item() == row[5]
    r2[r2 == 0] = -1
    assert_same(r2[-1], np.where(row == 0, -1, row))


@pytest.mark.broad
def test_such_a_value_prints():
    values = np.arange(2**20, dtype="int32")
    x = tp.tensor(values)
    edges = values[np.r_[:4, -3:0]]
    assert str(x[:, None] - 2 * x) == np.array2string(edges[:, None] - 2 * edges, threshold=0)


@pytest.mark.broad
def test_a_custom_op_of_pairs(rng):
    a, b = whole_numbers(rng, (400, 1, 3)), whole_numbers(rng, (300, 3))
    op = tp.elementwise("return a * a - b;", ["a", "b"])
    assert_same(op(tp.tensor(a), tp.tensor(b)).max(1), (a * a - b).max(1), zero_signs=False)


def assign(x):
    x[0] = 1


@pytest.mark.parametrize(
    "use",
    [
        lambda x: x.dataSync(),
        lambda x: x.data(),
        np.asarray,
        tp.synchronize,
        tp.sort,
        tp.argmin,
        tp.ravel,
        tp.isnan,
        assign,
        lambda x: tp.cumsum(x, axis=1),
        lambda x: tp.concat([x, x]),
        lambda x: x @ x[0],
        lambda x: x[[1, 2]],
        lambda x: x[x > 0],
        lambda x: x[:: COUNT // 2],
        tp.diagonal,
        lambda x: x[..., None].argmax(2),
        lambda x: x[None] + x[0, :2, None, None],
        lambda x: x[..., None] + x[0],
    ],
)
def test_what_would_store_such_a_value_is_refused(use, fresh_device):
    x = tp.tensor(np.zeros(COUNT, "int32"))
    pairs = x[:, None] - x
    with pytest.raises(ValueError, match="over the limit of 2147483647 elements"):
        use(pairs)
    assert tp.memory().peak_bytes < MIB


@pytest.mark.thorough
def test_the_nearest_of_more_pairs_than_the_limit(fresh_device, rng):
    a, b = whole_numbers(rng, (2, 47_000, 2), bound=1000)
    nearest = squared_distances(tp.tensor(a), tp.tensor(b)).argmin(1).dataSync()
    assert_same(nearest[::97], squared_distances(a[::97], b).argmin(1))
    assert needs_scratch() or tp.memory().peak_bytes < 4 * MIB


@pytest.mark.thorough
def test_a_count_of_more_pairs_than_the_limit(rng):
    a = rng.permutation(2**16).astype("int32")
    x = tp.tensor(a)
    assert (x[:, None] <= x).sum().item() == a.size * (a.size + 1) // 2


@pytest.mark.thorough
def test_functions_that_count_more_pairs_than_the_limit():
    side = 46_500
    x = tp.arange(side, dtype="float32")
    distances, mean = abs(x[:, None] - x), (side**2 - 1) / (3 * side)
    assert tp.count_nonzero(distances).item() == side * (side - 1)
    assert tp.nanmean(distances).item() == pytest.approx(mean, rel=1e-5)
    assert distances.mean(where=x >= 0).item() == pytest.approx(mean, rel=1e-5)
    shares = tp.grad(lambda x: (x[:, None] + x).max())(tp.ones(side))
    np.testing.assert_allclose(shares, 2 / side, rtol=1e-5)


@pytest.mark.thorough
def test_the_gradient_of_a_sum_of_more_pairs_than_the_limit(rng):
    a = rng.random(46_500, "float32")
    forces = tp.grad(lambda x: ((x[:, None] - x) ** 2).sum())(tp.tensor(a))
    np.testing.assert_allclose(forces / len(a), 4 * (a - a.mean(dtype="float64")), atol=1e-5)


@pytest.mark.thorough
def test_where_picks_among_more_pairs_than_the_limit():
    x = 3 * tp.arange(46_500, dtype="float32")
    distances = abs(x[:, None] - x)
    assert_same(distances.min(1, where=distances > 0, initial=9), np.full(len(x), 3, "float32"))
    with pytest.raises(ValueError, match=r"sum: shape \(2, 1, 1\) does not broadcast"):
        distances.sum(where=tp.ones((2, 1, 1), bool))


@pytest.mark.broad
@pytest.mark.parametrize("op", ["argmin", "max"])
def test_extremes_of_many_points_against_a_few(op, rng):
    many, few = (rng.integers(-9, 9, (count, 3)).astype("float32") for count in (8203, 301))
    many[77, 1] = np.nan

    def extreme(a, b):
        return getattr(((a[:, None] - b) ** 2).sum(-1), op)(1)

    np.testing.assert_array_equal(extreme(tp.tensor(many), tp.tensor(few)), extreme(many, few))
