"""tp.random: its pinned stream, its distributions, and NumPy's signatures.

The seeds are fixed and the stream is the same everywhere, so no statistical test is flaky.
"""

import copy
import itertools
import pickle
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import stats
from support import INTEGERS, assert_bits, kernel_names, lacks_arithmetic, routed

import tensorpy as tp
from tensorpy import _core
from tensorpy.random import default_rng

COUNT = 200_000
UNLIKELY = 1e-3
VERSION_1_PICKLE = (
    b"\x80\x02ctensorpy.random\nGenerator\nq\x00)\x81q\x01(K\x01}q\x02(X\x07\x00\x00\x00entropyq"
    b"\x03K\x08X\t\x00\x00\x00spawn_keyq\x04)X\t\x00\x00\x00pool_sizeq\x05K\x04X\x12\x00\x00\x00"
    b"n_children_spawnedq\x06K\x01u\x8a\x08)n\xa3-4\xb3LJ\x8a\x08\xb3z)\xb3JKR\x1ftq\x07b."
)
thorough = pytest.mark.thorough


def assert_drawn_from(sample, distribution):
    values = np.asarray(sample, "float64").ravel()
    assert stats.kstest(values, distribution.cdf).pvalue > UNLIKELY


def assert_frequencies(counts, chances=None):
    expected = None if chances is None else np.multiply(chances, sum(counts))
    assert stats.chisquare(counts, expected).pvalue > UNLIKELY


def words(seed, count):
    """The stream's first words, as Python integers."""
    key, first = np.random.SeedSequence(seed).generate_state(2, np.uint64)
    with tp.Device(backend="cpu"):
        return _core.threefry(np.arange(count, dtype="uint64") + first, key).tolist()


# The stream


@pytest.mark.core
def test_threefry_gives_its_published_answers():
    # Random123's known answers for 20 rounds: counter, key and result, each low word first.
    answers = [
        [0, 0, 0, 0, 0x6B200159, 0x99BA4EFE],
        [0xFFFFFFFF] * 4 + [0x1CB996FC, 0xBB002BE7],
        [0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344, 0xC4923A9C, 0x483DF7A0],
    ]
    counters, keys, expected = np.array(answers * 2, "<u4").view("<u8").T
    assert_bits(_core.threefry(counters, keys), expected)


@routed
def test_the_stream_is_pinned():
    expected = np.array([8200414, 10229224, 3877886, 3740732, 14495624, 1338472], "float32") / 2**24
    assert_bits(default_rng(2024).random(6), expected)
    assert_bits(default_rng(2024).random(1000)[:6], expected)


@pytest.mark.parametrize(
    "dtype", ["float16", pytest.param("float32", marks=pytest.mark.core), "float64"]
)
def test_floats_are_the_top_bits_of_each_word(dtype):
    bits = np.finfo(dtype).nmant + 1
    expected = np.array([(word >> 64 - bits) / 2**bits for word in words(5, 5000)], dtype)
    with tp.flags(host_fallback="allow" if lacks_arithmetic(dtype) else "raise"):
        assert_bits(default_rng(5).random(5000, dtype), expected)


@pytest.mark.parametrize(
    ("low", "high"), [(-3, 1000), (0, 2**32), (-5, 3 * 2**61), (-(2**63), 2**63)]
)
def test_integers_are_the_whole_part_of_a_fraction(low, high):
    upper, lower = np.array(words(1, 600), object).reshape(2, -1)
    fractions = upper << 64 | (lower if high - low > 2**32 else 0)
    expected = (fractions * (high - low) >> 128) + low
    assert_bits(default_rng(1).integers(low, high, 300), expected.astype("int64"))


def test_values_depend_only_on_the_order_of_the_calls():
    whole, rng = default_rng(3).random(3000).dataSync(), default_rng(3)
    first, _, last = rng.random(1000), rng.normal(size=999), rng.random((7, 143))
    assert_bits(last, whole[1999:].reshape(7, 143))
    assert_bits(first[::-3], whole[:1000][::-3])
    assert_bits(first - first, np.zeros(1000, "float32"))


def test_threads_share_the_stream_without_overlap():
    rng = default_rng(4)
    with ThreadPoolExecutor(4) as pool:
        parts = list(pool.map(lambda _: rng.random(50).dataSync(), range(200)))
    expected = default_rng(4).random((200, 50)).tolist()
    assert sorted(part.tolist() for part in parts) == sorted(expected)


def test_seeds():
    def first(seed):
        return tuple(default_rng(seed).random(8).tolist())

    assert first(7) == first(np.uint8(7)) == first([7]) == first(np.random.SeedSequence(7))
    assert first(np.random.default_rng(7)) == first(np.random.PCG64(7))
    parent = default_rng(7)
    seeds = [0, 1, 2**64, 2**200, [1, 2], None, None, parent, *parent.spawn(2), *parent.spawn(1)]
    assert len(set(map(first, seeds))) == len(seeds)


def test_copies_and_pickles_go_on_from_the_same_place():
    rng = default_rng(8)
    rng.random(10), rng.spawn(1)
    clones = [copy.copy(rng), copy.deepcopy(rng), pickle.loads(pickle.dumps(rng))]
    for clone in [*clones, pickle.loads(VERSION_1_PICKLE)]:
        assert_bits(clone.random(20), default_rng(8).random(30).dataSync()[10:])
        assert_bits(clone.spawn(1)[0].random(9), default_rng(8).spawn(2)[1].random(9).dataSync())


@pytest.mark.gpu
def test_numbers_are_made_inside_the_kernel_that_uses_them():
    rng = default_rng(0)
    x, y = rng.random(5000), rng.random(5000)
    assert kernel_names(lambda: x * x + y * y < 1) == ["map"]
    assert kernel_names(lambda: rng.normal(3, 2, 5000)) == ["map"]


@pytest.mark.gpu
@pytest.mark.parametrize("threshold", [0, 128])
def test_a_few_values_are_forwarded_only_if_the_flag_says_so(threshold):
    with tp.flags(cpu_forward_threshold=threshold), tp.profile() as profile:
        values = default_rng(0).random(3).dataSync()
    assert (profile.host_ops, len(profile.kernels)) == ((1, 0) if threshold else (0, 1))
    assert_bits(values, default_rng(0).random(1000).dataSync()[:3])


def test_device_and_default_float():
    host = tp.Device(backend="cpu")
    rng = default_rng(0)
    for name in "random", "uniform", "standard_normal", "normal", "exponential":
        with tp.flags(default_float="float64"):
            value = getattr(rng, name)(device=host)
        assert (value.shape, value.dtype, value.device) == ((), tp.float64, host)
    assert rng.normal(tp.zeros(9, device=host)).device == host
    assert rng.integers(2**40, size=9, device=host).device == host
    assert rng.permutation(9, device=host).device == host
    assert rng.choice(tp.arange(2, device=host), 9, p=[0.5, 0.5]).device == host


# Distributions


def test_uniform():
    values = default_rng(10).uniform(-2, 6, COUNT).dataSync()
    assert_drawn_from(values, stats.uniform(-2, 8))
    # Neighbours, which share all but a bit or two of their counters, are independent.
    assert_frequencies(np.histogram2d(values[::2], values[1::2], 32, [(-2, 6)] * 2)[0].ravel())


@pytest.mark.broad
@pytest.mark.parametrize("dtype", ["float32", pytest.param("float64", marks=thorough)])
def test_normal_and_exponential(dtype):
    rng = default_rng(11)
    with tp.flags(host_fallback="allow" if lacks_arithmetic(dtype) else "raise"):
        normal, waits = rng.normal(3, 2, COUNT, dtype=dtype), rng.exponential(5, COUNT, dtype=dtype)
    assert normal.dtype == waits.dtype == dtype
    for sample, distribution in (normal, stats.norm(3, 2)), (waits, stats.expon(0, 5)):
        assert_drawn_from(sample, distribution)
        tail = int((sample.dataSync() > distribution.isf(1e-3)).sum())
        assert stats.binomtest(tail, COUNT, 1e-3).pvalue > UNLIKELY


@thorough
def test_parameters_broadcast():
    means, scales = tp.tensor([[-50.0], [50.0]]), [0, 1, 4]
    assert default_rng(12).normal(means, scales).shape == (2, 3)
    values = default_rng(12).normal(means, scales, (9000, 2, 3)).dataSync()
    np.testing.assert_allclose(values.mean(0), np.broadcast_to(means, (2, 3)), atol=0.2)
    np.testing.assert_allclose(values.std(0), [scales] * 2, rtol=0.05)
    values = default_rng(12).integers([0, 10], [[12], [20]], (9000, 2, 2)).dataSync()
    assert values.min(0).tolist() == [[0, 10]] * 2
    assert values.max(0).tolist() == [[11, 11], [19, 19]]


@thorough
def test_out():
    x = tp.zeros((2, 50))
    default_rng(0).random(out=x[1])
    assert_bits(x, np.stack([np.zeros(50, "float32"), default_rng(0).random(50).dataSync()]))
    assert default_rng(0).standard_normal(out=x) is x
    assert_bits(x, default_rng(0).standard_normal((2, 50)).dataSync())


@thorough
@pytest.mark.parametrize("dtype", ["bool", *INTEGERS])
def test_integers_reach_both_ends_of_each_dtype(dtype):
    least, most = (0, 1) if dtype == "bool" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    for low in least, most - 1:
        values = default_rng(13).integers(low, low + 1, 999, dtype, endpoint=True)
        assert values.dtype == dtype
        assert set(values.tolist()) == {low, low + 1}


@thorough
def test_integers_have_no_modulo_bias():
    # A remainder of one word would give the first third of these twice the chance.
    for span in 3 * 2**30, 3 * 2**62:
        values = default_rng(14).integers(span, size=COUNT, dtype="uint64").dataSync()
        assert_frequencies(np.bincount((values // (span // 3)).astype(int)))
        assert_frequencies(np.bincount((values % 3).astype(int)))


@thorough
def test_every_order_is_as_likely():
    rng = default_rng(15)
    orders = Counter(tuple(rng.permutation(3).tolist()) for _ in range(600))
    assert_frequencies([orders[order] for order in itertools.permutations(range(3))])


def test_permutation_and_shuffle():
    order = default_rng(16).permutation(500).dataSync()
    assert_bits(order, np.argsort(np.array(words(16, 500), "uint64")))
    array = np.arange(1500, dtype="float32").reshape(3, 500)
    x = tp.tensor(array)
    assert_bits(default_rng(16).permutation(x, axis=-1), array[:, order])
    default_rng(16).shuffle(x[1])
    array[1] = array[1, order]
    assert_bits(x, array)


@pytest.mark.broad
@pytest.mark.parametrize("convert", [list, pytest.param(tp.tensor, marks=thorough)])
def test_choice_follows_p(convert):
    chances = [0, 0.5, 0.001, 0, 0.3, 0.199, 0]
    counts = np.bincount(
        default_rng(17).choice(7, COUNT, p=convert(chances)).dataSync(), minlength=7
    )
    assert not counts[[0, 3, 6]].any()
    assert_frequencies(counts[[1, 2, 4, 5]], [0.5, 0.001, 0.3, 0.199])


@thorough
def test_choice_takes_along_an_axis():
    array = np.arange(60, dtype="int32").reshape(3, 10, 2)
    picks = default_rng(18).choice(10, (4, 5)).dataSync()
    assert_bits(default_rng(18).choice(array, (4, 5), axis=1), array[:, picks])
    assert_bits(default_rng(18).choice(array, axis=1), array[:, picks[0, 0]])
    assert default_rng(18).choice([], 0).shape == (0,)


@thorough
@pytest.mark.parametrize("population", [2000, 40_000, 10**12])
def test_choice_without_replacement(population):
    picks = default_rng(19).choice(population, 2000, replace=False).dataSync()
    assert len(set(picks)) == 2000
    for half in picks[:1000], picks[1000:]:
        assert_drawn_from(half, stats.uniform(0, population))


@thorough
def test_weighted_choice_without_replacement():
    rng, p = default_rng(20), [0.6, 0, 0.3, 0.1]
    seen = Counter(tuple(rng.choice(4, 2, replace=False, p=p).tolist()) for _ in range(500))
    pairs = list(itertools.permutations([0, 2, 3], 2))
    assert set(seen) == set(pairs)
    assert_frequencies([seen[pair] for pair in pairs], [p[a] * p[b] / (1 - p[a]) for a, b in pairs])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda rng: default_rng(-1), "default_rng: a seed is"),
        (lambda rng: default_rng(1.5), "default_rng: a seed is"),
        (lambda rng: rng.random(-1), "random: size"),
        (lambda rng: rng.random((2**16, 2**16)), "random: size"),
        (lambda rng: rng.random(2.0), "random: size must be integers"),
        (lambda rng: rng.random(2, "int32"), "random: dtype"),
        (lambda rng: rng.random(2, out=tp.zeros(3)), "random: out is"),
        (lambda rng: rng.uniform(1, 0), "uniform: high - low"),
        (lambda rng: rng.uniform(-3e38, 3e38), "uniform: high - low must be finite"),
        (lambda rng: rng.normal(0, [1, -1]), "normal: scale"),
        (lambda rng: rng.normal(1j), "normal: parameters must be real"),
        (lambda rng: rng.normal([1, 2], size=3), "normal: .*do not broadcast"),
        (lambda rng: rng.normal([1, 2], size=1), "normal: .*do not fit"),
        (lambda rng: rng.integers(3, 3), "integers: low must be below high"),
        (lambda rng: rng.integers(257, dtype="uint8"), "integers: .*out of range for uint8"),
        (lambda rng: rng.integers(2.5), "integers: the bounds must be integers"),
        (lambda rng: rng.integers(2, dtype="float32"), "integers: dtype"),
        (lambda rng: rng.shuffle((1, 2)), "shuffle: needs a tensor"),
        (lambda rng: rng.permutation([1, 2], axis=1), "permutation: axis 1"),
        (lambda rng: rng.choice(0), "choice: there is nothing"),
        (lambda rng: rng.choice(2.5), "choice: a must be"),
        (lambda rng: rng.choice(3, 4, replace=False), "choice: cannot take 4 of 3"),
        (lambda rng: rng.choice(2, 2, replace=False, p=[1, 0]), "choice: cannot take 2 of 1"),
        (lambda rng: rng.choice(3, p=[0.5, 0.5]), "choice: p must have shape"),
        (lambda rng: rng.choice(2, p=[0.5, 0.6]), "choice: p must sum to 1"),
        (lambda rng: rng.choice(2, p=[np.nan, 1]), "choice: p must not be negative or NaN"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises((TypeError, ValueError), match=f"^{message}"):
        call(default_rng(0))
