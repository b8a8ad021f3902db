"""Promotion, casts, and every dtype's way to the device and back, bit for bit."""

import itertools

import numpy as np
import pytest
from numpy.exceptions import ComplexWarning
from support import (
    COMPLEX,
    DTYPES,
    FLOATS,
    MAIN_DTYPES,
    READERS,
    assert_bits,
    assert_same,
    compute,
    edge_values,
    kind_rank,
    lacks_arithmetic,
    promoted,
    random_bits,
    routed,
    whole_numbers,
    with_core,
)

import tensorpy as tp


def fragile_bits(rng, shape, dtype):
    """Random bits, among them those that a float instruction would change."""
    values = random_bits(rng, shape, dtype)
    if values.dtype.kind in "fc":
        info = np.finfo(dtype)
        words = values.reshape(-1).view(f"u{info.bits // 8}")
        sign, infinity = 1 << (info.bits - 1), ((1 << info.nexp) - 1) << info.nmant
        signalling_nan, subnormal = infinity | 1, 1
        fragile = [signalling_nan, subnormal, sign, sign | subnormal, sign | infinity | 0x55]
        words[::2] = np.resize(np.array(fragile, words.dtype), len(words[::2]))
    return values


@pytest.mark.broad_except("float32")
@routed
@pytest.mark.parametrize("dtype", DTYPES)
def test_every_reader_gives_back_the_same_bits(dtype, rng):
    for shape in [(), (0,), (1,), (3,), (5,), (17,), (33, 7), (4099,)]:
        values = fragile_bits(rng, shape, dtype)
        for reader in READERS.values():
            assert_bits(reader(tp.tensor(values)), values)


NARROW_AND_WIDE_IN_CORE = with_core(DTYPES, "bool", "float64")


@pytest.mark.broad_except("complex128")
@pytest.mark.parametrize("dtype", NARROW_AND_WIDE_IN_CORE)
def test_views_keep_every_bit(dtype, rng, routing):
    for shape in [(7, 9), (37, 41)]:
        values = fragile_bits(rng, shape, dtype)
        for reader in READERS.values():
            assert_bits(reader(tp.tensor(values)[::-2, 1:].T), values[::-2, 1:].T)


@pytest.mark.broad_except("bool")
@pytest.mark.parametrize("dtype", with_core(DTYPES, "float16"))
def test_writes_keep_every_bit(dtype, rng, routing):
    for size in (101, 1001):
        values, written = fragile_bits(rng, size, dtype), fragile_bits(rng, size // 3, dtype)
        x = tp.tensor(values)
        x[2::3] = tp.tensor(written)
        values[2::3] = written
        assert_bits(x, values)


@pytest.mark.broad_except("int32")
@pytest.mark.parametrize("dtype", with_core(DTYPES, "float32"))
def test_where_keeps_every_bit(dtype, rng, routing):
    for size in (101, 1001):
        a, b = fragile_bits(rng, (2, size), dtype)
        mask = random_bits(rng, size, bool)
        assert_bits(tp.where(*map(tp.tensor, (mask, a, b))), np.where(mask, a, b))


@pytest.mark.broad_except("int64")
@pytest.mark.parametrize("dtype", NARROW_AND_WIDE_IN_CORE)
def test_concat_keeps_every_bit(dtype, rng, routing):
    for rows in (3, 50):
        pieces = [fragile_bits(rng, (rows, columns), dtype) for columns in (5, 18)]
        assert_bits(tp.concat(map(tp.tensor, pieces), axis=1), np.concatenate(pieces, axis=1))


@pytest.mark.parametrize("dtype", [*FLOATS, *COMPLEX])
def test_uniforms_keep_every_bit(dtype, rng):
    values = fragile_bits(rng, 4, dtype)
    assert_bits(tp.broadcast_to(tp.tensor(values), (9, 4)), np.broadcast_to(values, (9, 4)))


@pytest.mark.core
@pytest.mark.parametrize(
    ("first", "second", "result"),
    [
        ("int32", "float32", "float32"),
        ("int64", "float32", "float32"),
        ("uint8", "float16", "float16"),
        ("int16", "float16", "float32"),
        ("int64", "complex64", "complex64"),
        ("float64", "complex64", "complex128"),
        ("uint8", "int8", "int16"),
        ("uint32", "int32", "int64"),
        ("bool", "uint16", "uint16"),
    ],
)
def test_documented_promotions(first, second, result):
    assert tp.result_type(first, second) == promoted(first, second) == result


@pytest.mark.core
@pytest.mark.parametrize("first", DTYPES)
def test_promotion_table(first):
    for second in DTYPES:
        x, y, expected = tp.ones(0, first), tp.ones(0, second), promoted(first, second)
        if expected is None:
            with pytest.raises(TypeError, match=r"add: .* both uint64 and int\d+"):
                x + y
            continue
        results = [x + y, tp.where(True, x, y), tp.concat([x, y]), x @ y]
        assert [result.dtype for result in results] == [expected] * len(results)
        assert tp.result_type(x, second) == expected
        assert (x == y).dtype == "bool"


SCALARS = {
    "bool": [True, np.True_],
    "int64": [3, np.int64(3), np.uint8(3)],
    "float32": [1.5, np.float64(1.5), np.float16(1.5)],
    "complex64": [2j, np.complex128(2j)],
}


@pytest.mark.core
@pytest.mark.parametrize("dtype", DTYPES)
def test_scalars_defer_to_a_tensor_within_their_kind(dtype):
    x = tp.ones(0, dtype)
    for default, scalars in SCALARS.items():
        expected = dtype if kind_rank(default) <= kind_rank(dtype) else default
        if (dtype, default) == ("float64", "complex64"):
            expected = "complex128"
        for scalar in scalars:
            assert (x * scalar).dtype == (scalar * x).dtype == expected
            assert tp.result_type(x, scalar) == expected


@pytest.mark.broad_except("float64")
@pytest.mark.parametrize(
    ("first", "second"),
    with_core(
        [
            ("int32", "float32"),
            ("uint8", "int8"),
            ("uint32", "int32"),
            ("bool", "int64"),
            ("uint8", "float16"),
            ("int16", "float16"),
            ("float32", "float64"),
            ("int64", "complex64"),
            ("float64", "complex64"),
        ],
        ("int32", "float32"),
    ),
)
def test_mixed_operands_are_cast_before_the_op(first, second, rng, routing):
    a, b = edge_values(first)[:, None], whole_numbers(rng, 9, second)
    dtype = promoted(first, second)
    result = compute(lambda: tp.tensor(a) + tp.tensor(b), falls_back=lacks_arithmetic(dtype))
    assert_same(result, a.astype(dtype) + b.astype(dtype))


def castable_values(rng, source, target):
    """C leaves a float undefined as an integer that cannot hold it, and so does NumPy."""
    values = np.concatenate([edge_values(source), random_bits(rng, 4000, source)])
    if values.dtype.kind in "iu":
        values[-2000:] >>= rng.integers(0, 8 * values.itemsize, 2000).astype(source)
    if values.dtype.kind not in "fc":
        return values
    with np.errstate(all="ignore"):
        scaled = rng.standard_normal(4000) * 2.0 ** rng.integers(-30, 64, 4000)
        values = np.concatenate([values, scaled.astype(source)])
        if np.dtype(target).kind not in "iu":
            return values
        whole, info = np.trunc(values.real.astype("float64")), np.iinfo(target)
        return values[(whole >= float(info.min)) & (whole < float(info.max + 1))]


CASTS = [
    (source, target)
    for source, target in itertools.permutations(DTYPES, 2)
    if {source, target} & {"float32", "int64"}
    or {source, target} <= {*MAIN_DTYPES, "float16", "float64", "uint64"}
    or {source, target} <= {"bool", "float64", *COMPLEX}
    or {source, target} in ({"int8", "uint32"}, {"int16", "uint8"})
]


@pytest.mark.broad_except(
    "complex128-float32",
    "float64",
    "int64-bool",
    "complex128-complex64",
    "float32-uint64",
    "uint64-bool",
    "uint64-uint8",
)
@pytest.mark.parametrize(
    ("source", "target"),
    with_core(CASTS, ("float32", "uint8"), ("int64", "float32"), ("float32", "float16")),
)
def test_cast_matches_numpy(source, target, rng, routing):
    values = castable_values(rng, source, target)
    drops_imaginary = source in COMPLEX and target not in ("bool", *COMPLEX)
    for part in (values, values[:101]):
        x = tp.tensor(part)

        def cast(x=x):
            if not drops_imaginary:
                return x.astype(target)
            with pytest.warns(ComplexWarning, match="drops the imaginary part"):
                return x.astype(target)

        with np.errstate(all="ignore"):
            expected = (part.real if drops_imaginary else part).astype(target)
        result = compute(cast, falls_back=lacks_arithmetic(source, target))
        assert_same(result, expected, inputs=[part])


@pytest.mark.broad_except("float32")
@routed
@pytest.mark.parametrize("dtype", ["float32", "int32"])
def test_cast_to_bool_compares_with_a_real_zero(dtype, rng):
    # Leaves memory that is not zero in the pool.
    tp.synchronize(tp.tensor(np.full(4, 7, dtype)) + 0)
    few = [0, -0.0, np.nan, 1e-45] if dtype == "float32" else [0, 256, -(2**31), 7]
    for values in (np.array(few, dtype), np.tile(np.array(few, dtype), 50)):
        assert_same(tp.tensor(values).astype(bool), values != 0)


def test_a_chain_of_casts_does_not_cancel(rng):
    values = rng.integers(2**24, 2**30, 1000).astype("int32")
    x = tp.tensor(values)
    assert_same(x.astype("float32").astype("int32"), values.astype("float32").astype("int32"))
    assert_same(x.astype("int8").astype("int32"), values.astype("int8").astype("int32"))


def test_astype_copies_unless_told_not_to():
    x = tp.tensor([1, 2, 3, 4, 5])
    assert x.astype("int64", copy=False) is x
    assert tp.astype(x, tp.int32, copy=False).dtype == "int32"
    copy = x.astype("int64")
    copy[:] = 0
    assert x.tolist() == [1, 2, 3, 4, 5]


@pytest.mark.parametrize("name", DTYPES)
def test_dtype_names_are_numpy_dtypes(name):
    assert getattr(tp, name) == np.dtype(name)
