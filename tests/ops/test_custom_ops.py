"""`tp.elementwise`: ops that users write in GLSL."""

import numpy as np
import pytest
from support import (
    assert_same,
    kernel_names,
    lacks_arithmetic,
    numbered,
    profiled,
    routed,
    whole_numbers,
)

import tensorpy as tp

pytestmark = pytest.mark.gpu

blend = tp.elementwise("a + (b - a) * t", "a, b, t")
collatz_steps = tp.elementwise(
    """
    int steps = 0;  // the count so far; "return" here is only a comment
    for (; n > 1; steps++) n = n % 2 == 0 ? n / 2 : 3 * n + 1;
    return steps;
    """,
    ["n"],
    dtype=tp.int32,
    out_dtype=tp.uint8,
)


@pytest.mark.broad
@routed
def test_it_broadcasts_tensors_arrays_and_scalars(rng):
    a, b = whole_numbers(rng, (5, 1)), whole_numbers(rng, 7, "int16")
    assert_same(blend(tp.tensor(a), b, 0.5), a + (b - a) * np.float32(0.5))


def test_scalars_alone_and_empty_inputs():
    assert_same(blend(1, 3, 0.25), np.float32(1.5))
    assert_same(blend(tp.zeros((0, 3)), 1, [1, 2, 3]), np.zeros((0, 3), "float32"))


def test_it_fuses_like_any_op(rng):
    values = whole_numbers(rng, (40, 40))
    x = tp.tensor(values)
    relu = tp.elementwise("max(x, 0.0)")

    def chain():
        return relu(blend(x, x.T + 1, 2)) - relu(x)

    assert kernel_names(chain) == ["map"]
    assert_same(chain(), np.maximum(2 * values.T + 2 - values, 0) - np.maximum(values, 0))
    assert kernel_names(lambda: relu(x).sum(axis=1)) == ["sum"]
    assert kernel_names(lambda: relu(x @ x)) == ["matmul"]
    assert_same(relu(x @ x), np.maximum(values @ values, 0), zero_signs=False)


def test_more_calls_than_one_kernel_takes():
    step = tp.elementwise("x + 1.0")
    x = tp.zeros(9)
    for _ in range(20):
        x = step(x)
    assert_same(x, np.full(9, 20, "float32"))


@pytest.mark.core
def test_more_inputs_than_one_shader_can_read():
    names = "abcdefghij"
    total = tp.elementwise(" + ".join(names), list(names))
    arrays = [numbered(6) * 2**n for n in range(len(names))]
    assert_same(total(*map(tp.tensor, arrays)), sum(arrays))


def test_statements_and_dtypes():
    assert_same(collatz_steps(tp.tensor([1, 2, 3, 6, 27, 6171])), np.uint8([0, 1, 7, 8, 111, 5]))
    assert int(collatz_steps(tp.full(3000, 27)).sum()) == 3000 * 111
    is_odd = tp.elementwise("(x & 1u) == 1u", dtype=tp.uint8, out_dtype=tp.bool)
    assert_same(is_odd(tp.arange(6)), np.arange(6) % 2 == 1)
    swap = tp.elementwise("x.yx")
    assert_same(swap(tp.full(6, 1 + 2j)), np.full(6, 2 + 1j, "complex64"))


@pytest.mark.broad
@pytest.mark.core
def test_a_loop_meets_only_the_values_that_it_is_given():
    # It would never end on 0, on 1 or on the negative number beside the view.
    powers = tp.elementwise("int n = 0; for (float y = 1.0; y < 100.0; y *= x) n++; return n;")
    x = tp.tensor(np.float32([2] * 29 + [-1] * 3))[:29]
    assert_same(powers(x), np.full(29, 7, "float32"))
    target, expected = tp.tensor(np.zeros(64, "float32")), np.zeros(64, "float32")
    target[3:61:2], expected[3:61:2] = powers(x), 7
    assert_same(target, expected)


def test_a_real_expression_has_no_imaginary_part():
    x = numbered(6)
    assert_same(tp.elementwise("x", out_dtype=tp.complex64)(x), x.astype("complex64"))
    assert_same(tp.elementwise("length(x)")(tp.full(6, 4j)), np.full(6, 4, "complex64"))


@pytest.mark.core
def test_doubles_need_desktop_gl():
    x = tp.tensor(numbered(6, dtype="float64") + 2.0**40)
    if lacks_arithmetic("float64"):
        with pytest.raises(NotImplementedError, match="cannot compute in float64"):
            blend(x, x, x)
    else:
        assert_same(tp.elementwise("x * 2.0")(x), np.asarray(x) * 2)


def test_names_that_kernels_use_are_free():
    op = tp.elementwise("WIDTH * VALUE + store", "WIDTH VALUE store")
    assert float(op(tp.ones(9), 2, 1).sum()) == 27


def test_out():
    x = tp.tensor(numbered(2, 6))
    row = x[1]
    assert blend(x[0], 0, 2, out=row) is row
    assert_same(x, np.stack([numbered(6), -numbered(6)]), zero_signs=False)


def test_defining_an_op_again_compiles_nothing():
    def run():
        return tp.elementwise("x * 3.0")(tp.ones(9))

    tp.synchronize(run())
    assert profiled(run).compiles == 0


@pytest.mark.core
@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("x + missing", r"at line 1:\n    x \+ missing\n.*missing"),
        ("float y = x; /* é\n*/\ny = y +* 2.0;\nreturn y;", r"at line 3:\n    y = y \+\* 2.0;"),
    ],
)
def test_a_compile_error_shows_the_line_at_the_call(source, message):
    x = tp.ones(9)
    op = tp.elementwise(source)
    for _ in range(2):
        with pytest.raises(ValueError, match=message):
            op(x)
    assert_same(x + 1, np.full(9, 2, "float32"))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: tp.elementwise("x", "x x"), ValueError, "repeat"),
        (lambda: tp.elementwise("x", ["x;"]), ValueError, "not a name"),
        (lambda: tp.elementwise("x", ""), ValueError, "1 to 10 inputs"),
        (lambda: tp.elementwise("1.0", "float")(1), ValueError, "at the names"),
        (lambda: tp.elementwise("#define y x\nx"), ValueError, "line 1 has a preprocessor"),
        (lambda: tp.elementwise("return x;\n} void f() {"), ValueError, "line 2 .* stray }"),
        (lambda: tp.elementwise("{}\n{\n{ return x; }"), ValueError, "line 2 .* never closed"),
        (lambda: tp.elementwise("x", dtype=tp.int64), TypeError, "no type for int64"),
        (lambda: tp.elementwise(b"x"), TypeError, "must be a str"),
        (lambda: blend(1, 2), TypeError, r"takes \(a, b, t\), not 2"),
        (lambda: blend(tp.ones(5), tp.ones(6), 1), ValueError, r"\(5,\) and \(6,\)"),
    ],
)
def test_bad_definitions_and_calls(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_the_cpu_backend_says_that_it_cannot():
    with pytest.raises(NotImplementedError, match="cannot run GLSL"):
        blend(tp.ones(5, device=tp.Device(backend="cpu")), 1, 1)


def test_a_list_beside_doubles_keeps_its_digits():
    if lacks_arithmetic("float64"):
        pytest.skip("the device has no doubles")
    x, tenths = np.zeros(6), [0.1 * i for i in range(6)]
    assert_same(tp.elementwise("a + b", "a, b")(tp.tensor(x), tenths), x + tenths)
    assert_same(tp.elementwise("x", dtype="float64")(tenths), x + tenths)
