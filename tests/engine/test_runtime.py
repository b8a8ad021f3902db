"""profile, memory, empty_cache, synchronize and dispose, and the leaks that they would show."""

import gc
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import MIB, assert_same, kernel_names, numbered, profiled

import tensorpy as tp


@pytest.mark.gpu
@pytest.mark.core
def test_profile_counts_each_kind_of_work(fresh_device):
    with tp.profile() as profile:
        (tp.tensor(numbered(6, 10)) + 1).sum(axis=0).dataSync()
    [kernel] = profile.kernels
    assert kernel.name == "sum"
    assert kernel.ms >= 0
    assert (profile.compiles, profile.host_ops) == (1, 0)
    assert (profile.uploaded_bytes, profile.downloaded_bytes) == (240, 40)
    heading, row, total, counters = (line.split() for line in str(profile).splitlines())
    assert (heading, row[:2], total[:2]) == (["kernel", "runs", "ms"], ["sum", "1"], ["total", "1"])
    assert "240" in counters


@pytest.mark.gpu
def test_profiles_nest_and_end_with_their_block():
    x = tp.tensor(numbered(60))
    with tp.profile() as outer:
        tp.synchronize(x + 1)
        inner = profiled(lambda: x + 2)
    tp.synchronize(x + 3)
    assert (len(outer.kernels), len(inner.kernels)) == (2, 1)


@pytest.mark.gpu
def test_a_profile_leaves_out_other_threads():
    x = tp.tensor(numbered(60))
    with ThreadPoolExecutor(1) as pool:
        pool.submit(int).result()
        with tp.profile() as profile:
            pool.submit(lambda: (x + 1).dataSync()).result()
    assert (profile.kernels, profile.downloaded_bytes) == ([], 0)


def test_the_cpu_backend_counts_host_ops():
    with tp.Device(backend="cpu"):
        profile = profiled(lambda: (tp.tensor(numbered(1000)) + 1).sum())
    assert (profile.host_ops, profile.kernels, profile.uploaded_bytes) == (2, [], 0)


@pytest.mark.gpu
def test_synchronize_computes_its_arguments_or_else_everything(fresh_device):
    tp.synchronize()
    x = tp.tensor(numbered(60))
    a, b, c = x + 1, x + 2, x + 3
    assert kernel_names(lambda: a) == ["map"]
    assert kernel_names(lambda: a) == []
    assert kernel_names(tp.synchronize) == ["map", "map"]
    with tp.profile() as profile:
        assert_same(b, numbered(60) + 2)
        assert_same(c, numbered(60) + 3)
    assert profile.kernels == []


def test_synchronize_takes_only_tensors():
    with pytest.raises(TypeError, match="synchronize: takes tensors, not list"):
        tp.synchronize([tp.ones(1)])


def test_num_tensors_counts_handles(fresh_device):
    x = tp.ones(10)
    view = x[1:]
    assert tp.memory().num_tensors == 2
    x.dispose()
    x.dispose()
    assert tp.memory(fresh_device).num_tensors == 1
    del x, view
    assert tp.memory().num_tensors == 0


@pytest.mark.gpu
@pytest.mark.core
def test_memory_moves_from_live_to_pooled_to_free(fresh_device):
    # The pool may pass over a smaller object that the GPU has just used.
    size = 8 * MIB
    x = tp.tensor(np.ones(size, "uint8"))
    view = x[::2]
    held = tp.memory().live_bytes
    # Sizes are rounded up to a class.
    assert size <= held <= size * 17 / 16
    assert tuple(tp.memory()) == (2, held, 0, held)
    x.dispose()
    assert tp.memory().live_bytes == held
    del view
    assert tuple(tp.memory()) == (0, 0, held, held)
    x = tp.tensor(np.full(size, 2, "uint8"))
    assert tuple(tp.memory()) == (1, held, 0, held)
    tp.tensor(np.ones(size, "uint8"))
    tp.empty_cache()
    assert tuple(tp.memory()) == (1, held, 0, 2 * held)
    assert_same(x, np.full(size, 2, "uint8"))


@pytest.mark.gpu
def test_the_pool_levels_off_over_many_sizes(fresh_device):
    sizes = range(MIB, 4 * MIB, 24_000)
    for size in sizes:
        tp.tensor(np.zeros(size, "uint8"))
    assert 0 < tp.memory().pooled_bytes <= 64 * MIB < sum(sizes) / 4


@pytest.mark.usefixtures("routing")
@pytest.mark.core
def test_views_and_pending_results_survive_dispose():
    x = tp.tensor(numbered(10))
    view, lazy = x[2:], x + 1
    x.dispose()
    assert (x.disposed, view.disposed, x.shape) == (True, False, (10,))
    assert_same(view, numbered(10)[2:])
    assert_same(lazy, numbered(10) + 1)


USES = {
    "dataSync": lambda x: x.dataSync(),
    "data": lambda x: x.data(),
    "np.asarray": np.asarray,
    "tensor": tp.tensor,
    "asarray": tp.asarray,
    "operator": lambda x: 1 + x,
    "where": lambda x: tp.where(True, x, 0),
    "astype": lambda x: x.astype("int32"),
    "slice": lambda x: x[1:],
    "element": lambda x: x[1, 1],
    "transpose": lambda x: x.T,
    "reshape": lambda x: x.reshape(-1),
    "write to": lambda x: x.__setitem__(0, 1),
    "write from": lambda x: tp.zeros(x.shape).__setitem__(..., x),
    "sum": lambda x: x.sum(),
    "mean": lambda x: x.mean(),
    "matmul": lambda x: x @ x,
    "concat": lambda x: tp.concat([x, x]),
    "stack": lambda x: tp.stack([x, x]),
    "synchronize": tp.synchronize,
}


@pytest.mark.parametrize("use", USES)
def test_a_disposed_tensor_says_so(use):
    x = tp.tensor(numbered(4, 4))
    x.dataSync()
    x.dispose()
    with pytest.raises(ValueError, match="disposed"):
        USES[use](x)


MISUSES = [
    lambda x: x + tp.ones(3),
    lambda x: x[9],
    lambda x: x.__setitem__(0, tp.ones(3)),
    lambda x: x & x,
    lambda x: x.sum(5),
    lambda x: x.reshape(5),
    lambda x: x @ tp.ones(3),
    lambda x: tp.concat([x, x + 1, x[0]]),
    lambda x: tp.where(x, x, "text"),
]


def use_and_misuse(x):
    for use in USES.values():
        if isinstance(result := use(x), tp.Tensor):
            result.dataSync()
    for misuse in MISUSES:
        with pytest.raises((ValueError, TypeError, IndexError)):
            misuse(x)


def test_memory_returns_to_its_start():
    gc.collect()
    start = tp.memory()
    use_and_misuse(tp.tensor(numbered(4, 4)))
    end = tp.memory()
    assert (end.num_tensors, end.live_bytes) == (start.num_tensors, start.live_bytes)


def test_reference_counts_return_to_their_start(device):
    values, scalar = numbered(4, 4), float("1.5")
    x = tp.tensor(values)
    watched = [x, values, scalar, device, tp.Tensor, tp.Readback, tp.float32]

    def counts_after_use():
        use_and_misuse(x)
        tp.concat([x * scalar + values, values]).dataSync()
        x.dataSync()
        gc.collect()
        return [sys.getrefcount(item) for item in watched]

    first, second = counts_after_use(), counts_after_use()
    assert second == first


@pytest.mark.broad
def test_python_objects_do_not_pile_up():
    x = tp.tensor(numbered(4, 4))
    rounds = 100

    def blocks_after_use():
        for _ in range(rounds):
            use_and_misuse(x)
        gc.collect()
        # The interpreter's method cache keeps up to 4,096 of the names that C code looks up.
        (getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache)()
        return sys.getallocatedblocks()

    # The first rounds fill the interpreter's own caches. A leak adds a block or more each round.
    first, second = blocks_after_use(), blocks_after_use()
    assert second - first < rounds
