"""The values of the ufuncs that are composed, or that work on the bits of a number."""

import itertools

import numpy as np
import pytest
from support import (
    DTYPES,
    FLOATS,
    assert_same,
    assert_within_ulps,
    edge_values,
    every_pair,
    lacks_arithmetic,
    random_bits,
)
from support.expressions import evaluate, rows

import tensorpy as tp
import tensorpy.numpy as tnp

OF_FLOATS = ["fabs", "fmax", "fmin", "fmod", "divmod", "heaviside", "modf", "frexp", "spacing"]
OF_INTEGERS = ["gcd", "lcm", "fmod", "bitwise_count"]
COMPOSED = [*OF_FLOATS, *OF_INTEGERS[:2], "bitwise_count", "float_power", "logaddexp2", "ldexp"]
COMPOSED += ["rint", "deg2rad", "rad2deg", "reciprocal"]


def results(xp, name, *arrays):
    with np.errstate(all="ignore"):
        result = getattr(xp, name)(*(xp.array(x) if np.ndim(x) else x for x in arrays))
    return result if isinstance(result, tuple) else (result,)


def check_exact(name, *arrays, **options):
    falls_back = lacks_arithmetic(*(x.dtype for x in arrays))
    with tp.flags(host_fallback="allow" if falls_back else "raise"):
        for pair in zip(results(tnp, name, *arrays), results(np, name, *arrays), strict=True):
            assert_same(*pair, inputs=arrays, **options)


@pytest.mark.parametrize("name", COMPOSED)
def test_dtypes_and_refusals_are_numpys(name):
    def outcome(xp, operands):
        try:
            return [np.asarray(x).dtype for x in results(xp, name, *operands)]
        except TypeError:
            return TypeError

    with tp.Device(backend="cpu"):
        operands = [np.ones(1, dtype) for dtype in DTYPES] + [2.5]
        for each in itertools.product(operands, repeat=getattr(np, name).nin):
            assert outcome(tnp, each) == outcome(np, each), each


@pytest.mark.accuracy
@pytest.mark.broad_except("fmax-float32", "frexp-float32")
@pytest.mark.parametrize(("name", "dtype"), list(itertools.product(OF_FLOATS, FLOATS)))
def test_floats_at_their_edges(name, dtype):
    values = edge_values(dtype)
    arrays = every_pair(values) if getattr(np, name).nin == 2 else [values]
    # NumPy's choice between two zeros depends on the processor.
    check_exact(name, *arrays, zero_signs=name not in ("fmax", "fmin"), may_flush="mod" in name)


@pytest.mark.accuracy
@pytest.mark.broad
@pytest.mark.parametrize("name", ["trunc", "floor", "ceil", "rint"])
def test_doubles_of_every_size_lose_their_fractions(name):
    values = 2.0 ** np.arange(54) + [[0.25], [0.5], [1.5]]
    check_exact(name, np.stack([values, -values]))


@pytest.mark.accuracy
@pytest.mark.broad_except("gcd-int32")
@pytest.mark.parametrize(
    ("name", "dtype"),
    list(itertools.product(OF_INTEGERS, ["int8", "int32", "uint32", "int64", "uint64"])),
)
def test_integers_of_the_whole_range(name, dtype, rng):
    # Neighbouring Fibonacci numbers take Euclid the longest.
    fibonacci = [1, 1]
    while sum(fibonacci[-2:]) <= np.iinfo(dtype).max:
        fibonacci.append(sum(fibonacci[-2:]))
    factors = random_bits(rng, 40, dtype) >> (np.iinfo(dtype).bits // 2)
    products = factors * factors[0]
    values = [edge_values(dtype), np.array(fibonacci[-2:], dtype), products]
    values = np.concatenate([*values, random_bits(rng, 20, dtype)])
    check_exact(name, *(every_pair(values) if getattr(np, name).nin == 2 else [values]))


@pytest.mark.accuracy
@pytest.mark.broad
@pytest.mark.parametrize("dtype", ["int8", "int32", "uint32", "int64", "uint64"])
def test_the_reciprocal_of_an_integer_is_one_under_numpys_rules(dtype):
    values = edge_values(dtype)
    expected = np.where((values == 1) | (values == -1), values, 0)
    assert_same(tnp.reciprocal(values), expected)
    assert_same(np.reciprocal(tp.tensor(values)), expected)
    assert tp.reciprocal(values).dtype == tp.float32


@pytest.mark.accuracy
@pytest.mark.broad_except("float32")
@pytest.mark.parametrize("dtype", FLOATS)
def test_exponents_are_exact_for_any_bits(dtype, rng):
    info, values = np.finfo(dtype), random_bits(rng, 20000, dtype)
    subnormals = (random_bits(rng, 2000, f"u{info.bits // 8}") >> (info.nexp + 1)).view(dtype)
    values = np.concatenate([values, subnormals, -subnormals, edge_values(dtype)])
    check_exact("frexp", values)
    # To every part of the range, and most often to where subnormals round.
    targets = rng.integers(info.minexp - info.nmant - 3, info.minexp + 3, values.size)
    targets[::3] = rng.integers(info.minexp, info.maxexp + 3, targets[::3].size)
    with np.errstate(all="ignore"):
        exponents = (targets - np.frexp(values)[1]).astype("int32")
    exponents[:4] = [2**31 - 1, -(2**31), 5000, -5000]
    check_exact("ldexp", values, exponents)


@pytest.mark.accuracy
@pytest.mark.broad
@pytest.mark.parametrize("dtype", FLOATS)
def test_spacing_and_fmod_are_exact_for_any_bits(dtype, rng):
    values = random_bits(rng, (2, 5000), dtype)
    check_exact("spacing", values[0])
    check_exact("fmod", *values, may_flush=True)


@pytest.mark.accuracy
@pytest.mark.broad
@pytest.mark.parametrize("dtype", FLOATS)
def test_logaddexp2(dtype, rng):
    # Positive, since a result near zero has lost digits in NumPy too.
    a, b = np.concatenate([rng.uniform(0, 60, (2, 5000)), every_pair([1, np.inf, -np.inf])], 1)
    a, b = a.astype(dtype), b.astype(dtype)
    with tp.flags(host_fallback="allow" if lacks_arithmetic(dtype) else "raise"):
        exact = np.logaddexp2(a.astype("longdouble"), b.astype("longdouble"))
        assert_within_ulps(tp.logaddexp2(a, b), exact, dtype, 4, inputs=(a, b))


@pytest.mark.accuracy
@pytest.mark.broad
@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_complex_numbers_have_numpys_order(dtype, rng):
    a, b = every_pair(edge_values(dtype))
    for name in ("less", "less_equal", "greater", "greater_equal", "maximum", "minimum"):
        check_exact(name, a, b, zero_signs=False)
    values = (rng.integers(-9, 9, (3, 3000)) + 1j * rng.integers(-99, 99, (3, 3000))).astype(dtype)
    values[1, 700], values[2] = complex(1, np.nan), complex(-np.inf, -np.inf)
    for name in ("max", "min", "argmax", "argmin"):
        check_exact(name, values[0])
        with tp.flags(host_fallback="allow" if lacks_arithmetic(dtype) else "raise"):
            assert_same(getattr(tnp, name)(values, 1), getattr(np, name)(values, 1))


def test_tensorpys_own_rules_give_complex_numbers_no_order():
    z = tp.tensor([1 + 2j, 1 - 1j])
    for function in (tp.less, tp.maximum, tp.fmin):
        with pytest.raises(TypeError, match="not defined for complex64"):
            function(z, z)


@rows(
    """
    xp.emath.sqrt([4, 9.0]); xp.emath.sqrt(np.float32([-4, 9])); xp.emath.sqrt(-1)
    xp.emath.log([-1, 2]); xp.emath.log2([-4.0, 8]); xp.emath.log10(np.int8([-10, 100]))
    xp.emath.logn(2, [-4, 8]); xp.emath.power([-2, 4], 2); xp.emath.power([2, 4], [-1, 2])
    xp.emath.arccos([1, 2]); xp.emath.arcsin([0, 0.5]); xp.emath.arctanh([0.5, -2, 1j])
""".replace("; ", "\n")
)
def test_emath_leaves_the_real_numbers_only_if_it_must(row):
    with tp.Device(backend="cpu"):
        result = evaluate(row, tnp)
        assert type(evaluate(row, tp)) is tp.Tensor
    np.testing.assert_allclose(result.dataSync(), evaluate(row, np), rtol=1e-6, strict=True)
