"""Python's operators and conversions, and mixing tensors with NumPy's own objects."""

import operator

import numpy as np
import pytest
from support import assert_same, numbered, routed, with_core

import tensorpy as tp

# Distinct, positive and small: every operator is defined on them and tells the two sides apart.
LEFT = np.array([1, 2, 3, 4, 5, 6, 7, 8], "int32")
RIGHT = np.array([8, 2, 1, 2, 4, 4, 1, 2], "int32")
IN_PLACE = ["add", "sub", "mul", "floordiv", "mod", "pow", "and", "or", "xor", "lshift", "rshift"]
COMPARISONS = ["lt", "le", "eq", "ne", "gt", "ge"]


def python_operator(name):
    return getattr(operator, f"__{name}__")


@pytest.mark.broad_except("add")
@pytest.mark.parametrize("name", with_core(IN_PLACE + COMPARISONS, "sub"))
def test_binary_operator_with_every_kind_of_operand(name, routing):
    apply = python_operator(name)
    x, y = tp.tensor(LEFT), tp.tensor(RIGHT)
    cases = [((x, y), (LEFT, RIGHT)), ((x, RIGHT), (LEFT, RIGHT)), ((LEFT, y), (LEFT, RIGHT))]
    for scalar in (3, np.int64(3), np.uint8(3)):
        cases += [((x, scalar), (LEFT, 3)), ((scalar, y), (3, RIGHT))]
    for given, modelled in cases:
        result = apply(*given)
        assert isinstance(result, tp.Tensor)
        assert_same(result, apply(*modelled))


def test_true_division_of_integers_gives_the_default_float():
    x, y = tp.tensor(LEFT), tp.tensor(RIGHT)
    assert_same(x / y, (LEFT / RIGHT).astype("float32"))
    assert_same(2 / y, (2 / RIGHT).astype("float32"))


def test_divmod():
    quotient, remainder = divmod(tp.tensor(-LEFT), tp.tensor(RIGHT))
    assert_same(quotient, -LEFT // RIGHT)
    assert_same(remainder, -LEFT % RIGHT)


@pytest.mark.parametrize("name", ["neg", "pos", "abs", "invert"])
def test_unary_operator(name):
    apply = python_operator(name)
    assert_same(apply(tp.tensor(LEFT - 4)), apply(LEFT - 4))


def test_lists_are_operands():
    assert_same([1.5, 2.5] - tp.tensor([1, 1]), np.array([0.5, 1.5], "float32"))


@pytest.mark.parametrize("name", with_core([*IN_PLACE, "truediv"], "sub"))
def test_in_place_operator_writes_through_to_views(name, routing):
    apply = python_operator(f"i{name}")
    dtype = "float32" if name == "truediv" else "int32"
    expected = LEFT.astype(dtype)
    x = tp.tensor(expected)
    view = x[...]
    assert apply(x, tp.tensor(RIGHT.astype(dtype))) is x
    assert_same(view, apply(expected, RIGHT.astype(dtype)))


def test_in_place_matmul():
    values = numbered(3, 3)
    x = tp.tensor(values)
    row = x[1]
    x @= x
    assert_same(row, (values @ values)[1])


def test_in_place_keeps_the_dtype_of_its_target():
    x = tp.tensor(LEFT.astype("int8"))
    x += tp.tensor(RIGHT * 100)
    assert_same(x, (LEFT + RIGHT * 100).astype("int8"))


def test_in_place_refuses_a_result_that_does_not_fit():
    x = tp.tensor(LEFT)
    with pytest.raises(TypeError, match="float32 cannot be stored in place in int32"):
        x /= 2
    with pytest.raises(ValueError, match=r"\(2, 8\) cannot be stored in place in shape \(8,\)"):
        x += tp.ones((2, 8), "int32")
    assert_same(x, LEFT)


def test_an_array_in_place_with_a_tensor_stays_an_array():
    total = before = LEFT.copy()
    total += tp.tensor(RIGHT)
    assert total is before
    assert_same(total, LEFT + RIGHT)


def test_scalar_powers_that_numpy_makes_exact():
    values = np.array([-0.0, 0, 4, 9, 2.25, -1, np.inf, 1e10], "float32")
    with np.errstate(invalid="ignore"):
        assert_same(tp.tensor(values) ** 2, values**2)
        assert_same(tp.tensor(values[:-1]) ** 0.5, values[:-1] ** 0.5)


def test_integers_to_a_negative_scalar_power_are_refused():
    with pytest.raises(ValueError, match="negative integer powers"):
        tp.tensor(LEFT) ** -1


@pytest.mark.parametrize("scalar", [256, -1, np.int64(300), 2**70])
def test_a_scalar_that_the_dtype_cannot_hold_is_refused(scalar):
    with pytest.raises(OverflowError):
        tp.ones(5, "uint8") + scalar


@routed
@pytest.mark.parametrize("name", COMPARISONS)
def test_comparing_with_a_scalar_that_the_dtype_cannot_hold(name):
    values = np.array([0, 1, 44, 254, 255], "uint8")
    compare = python_operator(name)
    for scalar in (-1, 300, 2**70):
        assert_same(compare(tp.tensor(values), scalar), compare(values, scalar))
        assert_same(compare(scalar, tp.tensor(values)), compare(scalar, values))


def test_other_objects_get_their_turn():
    class Other:
        def __radd__(self, tensor):
            return "reflected"

    x = tp.ones(2)
    assert x + Other() == "reflected"
    assert operator.eq(x, None) is False
    with pytest.raises(TypeError, match="unsupported operand"):
        x - "text"
    with pytest.raises(TypeError, match="unhashable"):
        hash(x)


def test_one_element_converts_to_python_numbers():
    x = tp.tensor([0, 2**62 + 1, 2, 3, 4])
    assert (bool(x[0]), bool(x[1]), int(x[1]), x[1:2].item()) == (False, True, *[2**62 + 1] * 2)
    assert (float(x[2]), complex(tp.tensor(1 + 2j)), "abcd"[x[3]]) == (2.0, 1 + 2j, "d")
    assert [type(tp.tensor(value).item()) for value in (True, 1, 1.0)] == [bool, int, float]


@pytest.mark.parametrize(
    ("convert", "error"),
    [(bool, ValueError), (tp.Tensor.item, ValueError), (int, TypeError), (float, TypeError)],
)
def test_many_elements_do_not_convert_to_a_number(convert, error):
    with pytest.raises(error, match=r"one element, not shape \(2,\)"):
        convert(tp.ones(2))


def test_iteration_gives_rows():
    values = numbered(3, 4)
    assert [row.tolist() for row in tp.tensor(values)] == values.tolist()
    with pytest.raises(TypeError, match="0-d"):
        iter(tp.tensor(1))


@pytest.mark.broad
@routed
def test_a_tensor_of_negative_integer_exponents_truncates():
    base = tp.tensor([[1], [-1], [0], [2], [-7]], dtype="int32")
    exponent = tp.tensor([-3, -2, 2], dtype="int32")
    expected = [[1, 1, 1], [-1, 1, 1], [0, 0, 0], [0, 0, 4], [0, 0, 49]]
    assert_same(base**exponent, np.array(expected, "int32"))


def test_a_numpy_scalar_is_weak_on_the_left_of_a_comparison():
    assert_same(np.float64(0.1) == tp.full(9, 0.1), np.ones(9, bool))
    assert_same(np.int64(0) < tp.ones(9, "uint64"), np.ones(9, bool))


def test_membership_and_ranges():
    x = tp.arange(12)
    assert (7 in x.reshape(3, 4), 12 in x.reshape(3, 4)) == (True, False)
    assert_same(x + range(12), 2 * np.arange(12))
