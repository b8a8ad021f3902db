"""tensorpy.numpy.random beside numpy.random: names, signatures, kinds of result, and refusals.

None of this depends on the device, so it runs on the cpu backend, which compiles no shaders.
"""

import copy
import inspect
import itertools
import pickle
from fractions import Fraction

import numpy as np
import pytest
from scipy import stats
from support import assert_bits, output_of

import tensorpy as tp
import tensorpy.numpy as tnp
from tensorpy.numpy.random import RandomState, default_rng

CLASSES = ["Generator", "RandomState"]
# Parameters that each distribution of numbers accepts.
PARAMETERS = {
    **dict.fromkeys(["random", "standard_cauchy", "standard_exponential", "standard_normal"], ()),
    **dict.fromkeys(["chisquare", "exponential", "pareto", "poisson", "power"], (2.5,)),
    **dict.fromkeys(["rayleigh", "standard_gamma", "standard_t", "weibull", "zipf"], (2.5,)),
    **dict.fromkeys(["geometric", "logseries"], (0.5,)),
    **dict.fromkeys(["beta", "f", "gamma", "gumbel", "laplace", "logistic", "wald"], (0.5, 2.5)),
    **dict.fromkeys(["lognormal", "noncentral_chisquare", "normal", "vonmises"], (0.5, 2.5)),
    **dict.fromkeys(["binomial", "negative_binomial"], (9, 0.5)),
    "hypergeometric": (9, 8, 7),
    "noncentral_f": (0.5, 2.5, 1.5),
    "triangular": (0.5, 1.5, 2.5),
    "uniform": (0.5, 2.5),
}
SHARED_CALLS = """
bytes(7) | bytes(0) | choice(5) | choice(5, 3) | choice([1.5, 2]) | choice(5, 0)
choice(xp.arange(9, dtype="int8"), (2, 2), False) | choice(3, p=[0.5, 0.5, 0]) | choice(["a", "bc"])
choice(["a", "bc"], 300) | choice([None, 1], 4) | choice(range(4), 2) | choice(xp.int64(4), 2)
choice(2, 3, p=[Fraction(1, 3), Fraction(2, 3)]) | choice(0) | choice(2, 3, False)
choice(2, p=[1, 1]) | choice([]) | choice(2.5) | choice([[1, 2], [3, 4]]) | choice(2, p=[1])
permutation(4) | permutation(0) | permutation([[1, 2], [3, 4]]) | permutation(["a", "b"])
permutation(xp.ones(3, "float32")) | permutation(range(300)) | permutation(xp.int32(3))
shuffle([1, 2]) | shuffle([]) | shuffle(xp.ones((3, 2))) | shuffle(xp.array(1)) | shuffle(3)
dirichlet([1, 2]) | dirichlet(xp.ones(3), (2, 200)) | dirichlet([[1, 2]]) | dirichlet([1, -1])
multinomial(5, [0.5, 0.5]) | multinomial(5, [1], 3) | multinomial(0, [0.2] * 5, (2, 100))
multinomial(-1, [1]) | multinomial(1, [0.7, 0.7, 0]) | multinomial(1, [float("nan"), 1])
multivariate_normal([0, 1], xp.eye(2)) | multivariate_normal([0], [[1]], (3, 200))
multivariate_normal([0, 0], [[1, 2], [2, 1]]) | multivariate_normal([0, 0], xp.eye(3))
multivariate_normal([0, 0], [[1, 2], [2, 1]], 2, "raise")
multivariate_normal([0, 0], [[1, 2], [2, 1]], 2, "ignore")
normal(10**30) | uniform(0, 2**64) | poisson(10**19) | normal(size=-1) | normal(size=2.0)
normal(size=xp.array([2, 3])) | normal(size=xp.int64(2)) | normal([1, 2], size=3) | normal(1j)
uniform(2, 1) | uniform(-1e308, 1e308) | binomial(2.7, 0.5) | normal(xp.ones(2, "float32"))
"""
CALLS = {
    "Generator": """
integers(5) | integers(5, dtype=int) | integers(2, dtype=bool) | integers(2, dtype=xp.bool)
integers(5, dtype="uint8") | integers(2**64, dtype=xp.uint64) | integers(1e3, size=2) | integers(0)
integers([1, 2], [[5], [6]]) | integers(xp.arange(1, 300)) | integers(3, 3, endpoint=True)
integers(300, dtype="uint8") | integers(2, dtype=float) | integers(0, size=0) | integers(2**40)
random(2, "float32") | random(2, int) | random(out=xp.ones(3)) | random(2, out=xp.ones(3))
random(out=xp.ones(3, "float32"), dtype="float64") | standard_gamma([1, 2], dtype="float32")
standard_exponential(2, method="inv") | standard_normal((2, 0)) | choice([[1, 2]], 3, axis=1)
permuted(xp.eye(3)) | permuted([[1, 2]], axis=1) | permuted(xp.eye(3), axis=2)
permuted(xp.eye(2), out=xp.ones(3)) | permutation(xp.eye(2), 1) | shuffle([1, 2], 1)
multinomial([1, 2], [[[0.5, 0.5]]] * 3) | multinomial(1, [])
multivariate_hypergeometric([3, 4], 2) | multivariate_hypergeometric([3, 4], 7, 300, "count")
multivariate_hypergeometric([3, 4], 8) | multivariate_hypergeometric([], 0)
multivariate_normal([0, 0], [[1, 2], [2, 1]], method="cholesky")
""",
    "RandomState": """
rand() | rand(2, 300) | rand(0) | rand(2.0) | rand((2, 3)) | rand(-1) | randn() | randn(3, 1)
randint(5) | randint(2, 5, 3) | randint(5, dtype=xp.int64) | randint(2, dtype=bool) | randint(0)
randint([1, 2]) | randint(256, size=(20, 20), dtype=xp.uint8) | randint(7 / 2) | randint(2**40)
random_sample() | random_sample((2, 1)) | tomaxint(2) | random_integers(5) | seed(1) | seed(-1)
seed() | seed([1, 2]) | seed(xp.arange(3)) | seed(xp.int32(3)) | seed(1.5) | seed("a")
""",
}


@pytest.fixture(autouse=True)
def on_the_cpu_backend():
    with tp.Device(backend="cpu"):
        yield


def public(owner):
    return {name for name in dir(owner) if not name.startswith("_")}


def outcome(xp, owner, call):
    """All but the values. Warnings are errors here."""
    rng = xp.random.default_rng(0) if owner == "Generator" else xp.random.RandomState(0)
    try:
        result = call(rng)
    except Exception as error:
        return type(error)
    if isinstance(result, tnp.ndarray | np.ndarray):
        assert isinstance(result, np.ndarray if result.dtype.kind in "OU" else xp.ndarray)
        return result.dtype, result.shape
    return result.__class__


def test_every_public_name_is_there_or_refused_with_a_reason():
    assert public(np.random) - public(tnp.random) == {"test"}
    assert set(np.random.__all__) == set(tnp.random.__all__)
    with pytest.raises(AttributeError, match="import it from numpy"):
        tnp.random.test()
    assert tnp.random.mtrand.RandomState is RandomState
    for owner in CLASSES:
        assert public(getattr(np.random, owner)) <= public(getattr(tnp.random, owner))


@pytest.mark.parametrize("owner", CLASSES)
def test_methods_begin_with_numpys_parameters(owner):
    def parameters(method):
        return [
            (each.name, each.kind == each.KEYWORD_ONLY, each.default)
            for each in inspect.signature(method).parameters.values()
            if each.name != "self" and each.kind != each.VAR_POSITIONAL
        ]

    for name in public(getattr(np.random, owner)) - {"bit_generator"}:
        theirs, ours = (parameters(getattr(getattr(xp.random, owner), name)) for xp in (np, tnp))
        # None stands for the default float.
        theirs = [(*each[:2], None) if each[2] is np.float64 else each for each in theirs]
        assert ours[: len(theirs)] == theirs, name


@pytest.mark.broad_except("Generator")
@pytest.mark.parametrize("owner", CLASSES)
@pytest.mark.parametrize("name", PARAMETERS)
def test_distributions_give_numpys_types_and_shapes(owner, name):
    def call(xp, form, size):
        return lambda rng: getattr(rng, name)(*[form(xp, x) for x in PARAMETERS[name]], size=size)

    forms = [lambda xp, x: x, lambda xp, x: [x, x], lambda xp, x: xp.full((3, 1), x)]
    for form, size in itertools.product(forms, [None, 0, 2, (3, 2), (100, 3, 2)]):
        ours, theirs = (outcome(xp, owner, call(xp, form, size)) for xp in (tnp, np))
        assert ours == theirs, size


@pytest.mark.parametrize("name", [name for name, row in PARAMETERS.items() if row])
def test_distributions_refuse_what_numpy_does(name):
    def drawn(xp, row):
        try:
            values = getattr(xp.random.default_rng(0), name)(*row, size=3)
        except (OverflowError, ValueError) as error:
            return type(error)
        return np.isnan(np.asarray(values)).tolist()

    for at, usual in enumerate(PARAMETERS[name]):
        for edge in [-1, 0, 1, 99] + [-0.0, np.nan, -np.inf] * isinstance(usual, float):
            row = [*PARAMETERS[name][:at], edge, *PARAMETERS[name][at + 1 :]]
            assert drawn(tnp, row) == drawn(np, row), row
            assert drawn(tnp, [tnp.full(3, x) for x in row]) == drawn(np, row), row


@pytest.mark.parametrize(
    ("owner", "text"),
    [
        (owner, text)
        for owner in CLASSES
        for line in (SHARED_CALLS + CALLS[owner]).splitlines()
        for text in filter(None, line.split(" | "))
    ],
)
def test_other_calls_end_as_in_numpy(owner, text):
    def call(xp):
        return lambda rng: eval(f"rng.{text}", {"rng": rng, "xp": xp, "Fraction": Fraction})

    assert outcome(tnp, owner, call(tnp)) == outcome(np, owner, call(np))


@pytest.mark.broad_except("normal", "beta", "poisson")
@pytest.mark.parametrize("name", PARAMETERS)
def test_with_one_default_float_both_namespaces_give_the_same_bits(name):
    """NumPy's promotion must not bring in doubles, whichever parameter is on the device."""

    def drawn(xp, at):
        row = [xp.full(300, x) if n == at else x for n, x in enumerate(PARAMETERS[name])]
        return getattr(xp.random.RandomState(0), name)(*row, size=300)

    for at in range(-1, len(PARAMETERS[name])):
        expected = drawn(tp, at).dataSync()
        assert expected.dtype == ("int64" if drawn(np, at).dtype.kind == "i" else "float32")
        with tp.flags(default_float="float32"):
            assert_bits(drawn(tnp, at), expected)


def test_the_functions_of_both_namespaces_share_one_stream():
    expected = default_rng(3).integers(1000, size=6).tolist()
    tnp.random.seed(3)
    first, second = tnp.random.randint(1000, size=3), tp.random.randint(1000, size=3)
    assert (type(first), type(second)) == (tnp.ndarray, tp.Tensor)
    assert first.tolist() + second.tolist() == expected

    usual, other = tnp.random.get_bit_generator(), default_rng(3).bit_generator
    tnp.random.set_bit_generator(other)
    assert tnp.random.get_bit_generator() is other
    assert [tnp.random.randint(1000), tp.random.randint(1000)] == expected[:2]
    tnp.random.set_bit_generator(usual)


@pytest.mark.parametrize("legacy", [True, False])
def test_a_state_can_be_restored(legacy):
    rng, other = RandomState(4), RandomState()
    rng.gamma(2, size=300)
    state = pickle.loads(pickle.dumps(rng.get_state(legacy)))
    clones = [other, copy.deepcopy(rng), pickle.loads(pickle.dumps(rng))]
    expected = rng.poisson(9, 300).tolist()
    other.set_state(state)
    assert [type(clone) for clone in clones] == [RandomState] * 3
    assert [clone.poisson(9, 300).tolist() for clone in clones] == [expected] * 3
    with pytest.raises(ValueError, match=r"must be that of Threefry.*not of MT19937"):
        other.set_state(np.random.RandomState(0).get_state(legacy))


def test_a_bit_generator_restores_advances_and_jumps():
    rng = default_rng(5)
    stream = rng.bit_generator
    state, expected = stream.state, rng.random(9).tolist()
    stream.state = state
    assert tnp.random.Generator(stream.advance(4)).random(2).tolist() == expected[4:6]
    assert rng.random(3).tolist() == expected[6:]
    assert stream.jumped().jumped().state == stream.jumped(2).state
    streams = [stream.jumped(), stream.jumped(2), *stream.spawn(2), stream]
    values = [default_rng(each).gamma(1, size=5000).dataSync() for each in streams]
    assert abs(np.corrcoef(values) - np.eye(5)).max() < 0.06
    assert type(rng.spawn(1)[0]) is type(pickle.loads(pickle.dumps(rng))) is tnp.random.Generator


@pytest.mark.parametrize(
    "name", ["MT19937", "PCG64", "PCG64DXSM", "SFC64", "Philox", "SeedSequence"]
)
def test_numpys_seeds_take_our_arrays(name):
    for seed in lambda xp: xp.arange(3), lambda xp: xp.arange(3).sum(), lambda xp: 7:
        ours, theirs = (getattr(xp.random, name)(seed(xp)) for xp in (tnp, np))
        assert type(pickle.loads(pickle.dumps(ours))) is type(ours)
        assert default_rng(ours).random() == default_rng(theirs).random()
        assert RandomState(seed(tnp)).rand() == RandomState(seed(np)).rand()


def test_shuffle_keeps_every_item():
    order = RandomState(6).permutation(300).dataSync()
    rows = np.arange(600).reshape(300, 2)
    for x in tnp.array(rows), rows.copy(), rows.tolist(), list(tnp.array(rows)):
        RandomState(6).shuffle(x)
        assert np.array([np.asarray(row) for row in x]).tolist() == rows[order].tolist()


def test_permuted_gives_each_line_an_order_of_its_own():
    x = tnp.tile(tnp.arange(3), (6000, 1))
    assert default_rng(7).permuted(x, axis=1, out=x) is x
    orders, counts = np.unique(x.dataSync(), axis=0, return_counts=True)
    assert orders.tolist() == list(map(list, itertools.permutations(range(3))))
    assert stats.chisquare(counts).pvalue > 1e-3


def test_bytes_are_even():
    data = default_rng(8).bytes(100_003)
    assert len(data) == 100_003
    assert stats.chisquare(np.bincount(np.frombuffer(data, "uint8"))).pvalue > 1e-3


def test_the_code_loads_on_first_use():
    code = """
        import sys
        import tensorpy.numpy

        print([name for name in sys.modules if ".random._" in name])
        import tensorpy.numpy.random
        from tensorpy.numpy.random import default_rng

        print(default_rng is tensorpy.numpy.random.default_rng)
    """
    assert output_of(code).split() == ["[]", "True"]
