"""Fusion, the program cache and the bounds on lazy work, checked by counters."""

import numpy as np
import pytest
from support import MIB, assert_same, kernel_names, numbered, profiled, random_values

import tensorpy as tp

pytestmark = pytest.mark.gpu
# With the least limits, a kernel on the buffer backend reads this many tensors.
FEWEST_SOURCES = 3


@pytest.mark.broad
@pytest.mark.core
def test_twelve_ops_are_one_kernel(rng):
    def expression(xp, x, y):
        return xp.exp(-x * x) * xp.sin(y) + xp.sqrt(abs(x * y)) / (1 + y * y)

    a, b = random_values(rng, (2, 10_000))
    result = expression(tp, tp.tensor(a), tp.tensor(b))
    assert kernel_names(lambda: result) == ["map"]
    np.testing.assert_allclose(result, expression(np, a.astype(float), b.astype(float)), atol=1e-6)


FUSED = {
    "casts, views and broadcasts": (lambda x: (x.T[::-1] + x[0]).astype("int32") > 9, ["map"]),
    "a stencil": (lambda x: x[1:, 1:] + x[:-1, 1:] - 2 * x[1:, :-1], ["map"]),
    "a shared step": (lambda x: (y := x * x + 1) * y - y, ["map"]),
    "the input of a reduction": (lambda x: (x * x + 1).sum(axis=0), ["sum"]),
    "the output of a matmul": (lambda x: abs(x @ x - x[0]), ["matmul"]),
}


@pytest.mark.parametrize("case", FUSED)
def test_what_fuses_into_one_kernel(case):
    expression, kernels = FUSED[case]
    values = numbered(12, 12)
    x = tp.tensor(values)
    with tp.profile() as profile:
        assert_same(expression(x), expression(values))
    assert [kernel.name for kernel in profile.kernels] == kernels


def test_nothing_runs_until_it_is_needed():
    x = tp.tensor(numbered(100))
    with tp.profile() as profile:
        result = tp.sqrt(x + 1) * tp.ones(100) + tp.arange(100)
        assert (result.shape, result.dtype) == ((100,), "float32")
    assert (profile.kernels, profile.uploaded_bytes) == ([], 0)


def test_a_matmul_is_not_repeated_for_each_reader():
    x = tp.tensor(numbered(12, 12))
    product = x @ x
    readers = [product + 1, product + 2]
    assert kernel_names(lambda: tp.synchronize(*readers, product)).count("matmul") == 1


def test_shared_work_is_stored_rather_than_repeated_without_limit(fresh_device):
    x = tp.tensor(numbered(1000))
    shared = tp.sqrt(x * x + 1)
    for step in range(5):
        tp.synchronize(shared + step)
    assert kernel_names(lambda: shared) == []


@pytest.mark.parametrize(
    ("op", "rank"),
    [
        pytest.param(lambda x: x + x, 2, id="add"),
        pytest.param(lambda x: x + x[0], 2, id="broadcast"),
        pytest.param(lambda x: x.T + 1, 3, id="transposed"),
        pytest.param(lambda x: x.sum(), 2, id="sum"),
        pytest.param(lambda x: x.max(axis=0), 2, id="max"),
        pytest.param(lambda x: x @ x.T, 2, id="matmul"),
        pytest.param(lambda x: tp.concat([x, x], 1), 2, id="concat"),
    ],
)
def test_200_new_shapes_compile_at_most_three_shaders(op, rank, fresh_device):
    lengths = np.random.default_rng(0).permutation(np.indices((20, 20, 20)).reshape(3, -1).T) + 3
    shapes = list(dict.fromkeys(tuple(row[:rank]) for row in lengths))[:200]
    assert len(shapes) == 200
    with tp.profile() as profile:
        for shape in shapes:
            tp.synchronize(op(tp.tensor(numbered(*shape))))
    assert 1 <= profile.compiles <= 3


@pytest.mark.core
def test_new_scalars_and_offsets_compile_nothing(fresh_device):
    values = numbered(50, 64)
    x = tp.tensor(values)
    assert profiled(lambda: x[1] * 0.5 + 3).compiles == 1
    with tp.profile() as profile:
        for row, scale in enumerate([0, 1, -1, 2, 1e10, 0.1], start=2):
            assert_same(x[row] * scale + row, values[row] * scale + row)
    assert (profile.compiles, profile.uploaded_bytes) == (0, 0)


@pytest.mark.broad
def test_a_long_chain_is_cut_into_few_kernels_of_few_kinds(fresh_device):
    steps = 20_000
    x = tp.tensor(numbered(100))
    with tp.profile() as profile:
        for _ in range(steps):
            x = x + 1
        assert_same(x, numbered(100) + steps)
    assert 1 < len(profile.kernels) <= steps / 20
    assert profile.compiles <= 3
    assert tp.memory().peak_bytes < MIB


def test_a_chain_that_doubles_its_paths_stays_linear():
    values = numbered(100, dtype="int32")
    a, b = tp.tensor(values), tp.tensor(values + 1)
    expected_a, expected_b = values, values + 1
    with tp.profile() as profile:
        for _ in range(200):
            a, b = a + b, a ^ b
            expected_a, expected_b = expected_a + expected_b, expected_a ^ expected_b
        assert_same(a, expected_a)
    assert len(profile.kernels) <= 50


def test_more_inputs_than_a_kernel_has_sources():
    arrays = [numbered(50) * index for index in range(100)]
    tensors = [tp.tensor(array) for array in arrays]
    with tp.profile() as profile:
        assert_same(sum(tensors), sum(arrays))
    assert len(profile.kernels) <= len(tensors) / (FEWEST_SOURCES - 1)


@pytest.mark.broad
def test_more_views_than_a_kernel_has_inputs():
    def total(a):
        return sum(a[shift : shift + 20, 1:] for shift in range(70))

    values = numbered(120, 5)
    assert_same(total(tp.tensor(values)), total(values))


@pytest.mark.broad
def test_more_strides_than_a_kernel_has_uniforms():
    def total(a):
        return sum(a.transpose(np.roll(range(12), shift)[::-1].tolist()) for shift in range(12))

    values = numbered(*[2] * 12)
    assert_same(total(tp.tensor(values)), total(values))


def test_kernels_with_sources_of_their_own_still_fit():
    arrays = [(numbered(40, 40) * (index + 1)) % 7 for index in range(16)]
    tensors = [tp.tensor(array) for array in arrays]
    assert_same(sum(tensors).argmax(), sum(arrays).argmax())
    assert_same(sum(tensors, tensors[0] @ tensors[1]), sum(arrays, arrays[0] @ arrays[1]))
    x, values = tp.tensor(numbered(41, 40)), numbered(41, 40)
    x[1:], values[1:] = sum(tensors), sum(arrays)
    assert_same(x, values)


@pytest.mark.broad
@pytest.mark.core
def test_a_simulation_loop_reaches_a_steady_state(fresh_device, rng):
    def advance(grid):
        for _ in range(30):
            grid[1:-1, 1:-1] += 0.25 * (grid[:-2, 1:-1] + grid[1:-1, 2:] - 2 * grid[1:-1, 1:-1])
        return grid

    values = random_values(rng, (64, 64))
    x = tp.tensor(values)
    tp.synchronize(advance(x))
    early = tp.memory()
    profile = profiled(lambda: advance(x))
    assert (profile.compiles, profile.uploaded_bytes, profile.downloaded_bytes) == (0, 0, 0)
    assert len(profile.kernels) <= 2 * 30
    assert tp.memory() == early
    assert_same(x, advance(advance(values)))


@pytest.mark.broad
def test_a_lazy_total_does_not_hold_every_term(fresh_device):
    term = np.ones(4 * MIB, "float32")
    total = tp.zeros(term.shape)
    for _ in range(14):
        total = total + tp.tensor(term)
        assert tp.memory().live_bytes <= 6 * term.nbytes
    assert total[-1].item() == 14


def test_a_small_result_does_not_hold_a_large_input(fresh_device):
    x = tp.tensor(numbered(1024, 1024))
    element, row = x[5, 5], x[7] + 1
    del x
    assert tp.memory().live_bytes < MIB
    assert (element.item(), row[0].item()) == (5 * 1024 + 5, 7 * 1024 + 1)


@pytest.mark.gpu
def test_kept_elements_do_not_keep_their_sources(fresh_device):
    x = tp.tensor(np.zeros((128, 128), "f4"))
    kept = []
    for row in range(50):
        x[row, 0] = row
        kept.append(x[row, 0])
    assert tp.memory().live_bytes < 2 * x.nbytes
    assert [float(element) for element in kept] == list(range(50))


@pytest.mark.broad
def test_a_copy_that_undoes_a_lazy_one_takes_no_kernel():
    def undone(x):
        return x.T.copy().T.copy()

    values = numbered(6, 8)
    x = tp.tensor(values) + 0
    tp.synchronize(x)
    assert kernel_names(lambda: undone(x)) == []
    first, second = undone(x), undone(x)
    first[0], x[1] = -1, -2
    assert_same(second, values)
    assert_same(first[1:], values[1:])
    assert_same(x[0], values[0])
    assert_same(tp.grad(lambda x: (undone(x) * values + x).sum())(x), values + 1)
    replayed = tp.jit(undone)
    results = [replayed(x.__iadd__(1)) for _ in range(4)]
    for count, result in enumerate(results, 1):
        assert_same(result[0], values[0] + count)
