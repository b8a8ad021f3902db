"""Products, diagonals and einsum. The values are whole numbers, so every result is exact."""

import numpy as np
import pytest
from numpy.exceptions import AxisError
from support import (
    DTYPES,
    assert_same,
    compute,
    core,
    lacks_arithmetic,
    numbered,
    profiled,
    whole_numbers,
)

import tensorpy as tp

thorough = pytest.mark.thorough


def check(rng, name, shapes, *, before=(), dtype="float32", **keywords):
    arrays = [whole_numbers(rng, shape, dtype) for shape in shapes]
    result = getattr(tp, name)(*before, *map(tp.asarray, arrays), **keywords)
    assert_same(result, getattr(np, name)(*before, *arrays, **keywords), zero_signs=False)


def broad(*values):
    return pytest.param(*values, marks=thorough)


@pytest.mark.broad_except("cross")
@pytest.mark.parametrize(
    ("name", "shapes", "keywords"),
    [
        ("matrix_transpose", [(2, 3, 5)], {}),
        core("tensordot", [(3, 4, 5), (4, 5, 2)], {}),
        ("tensordot", [(3, 4, 5), (4, 3, 2)], {"axes": ([1, 0], [0, -2])}),
        ("tensordot", [(3, 5), (7, 3)], {"axes": (0, 1)}),
        ("tensordot", [(3, 2), (5,)], {"axes": 0}),
        ("tensordot", [(3, 0), (0, 2)], {"axes": 1}),
        ("dot", [(7,), (7,)], {}),
        ("dot", [(3, 7), (7, 5)], {}),
        ("dot", [(2, 3, 7), (7,)], {}),
        ("dot", [(2, 3, 7), (4, 7, 5)], {}),
        ("dot", [(), (7, 5)], {}),
        ("inner", [(2, 3, 7), (5, 7)], {}),
        ("inner", [(7, 5), ()], {}),
        ("vdot", [(3, 4), (2, 6)], {}),
        ("vecdot", [(3, 1, 7), (5, 7)], {}),
        ("vecdot", [(7, 3), (7,)], {"axis": 0}),
        ("vecdot", [(3, 0), (0,)], {}),
        ("outer", [(2, 3), (5,)], {}),
        ("kron", [(2, 3), (4, 5)], {}),
        broad("kron", [(5,), (2, 1, 3)], {}),
        broad("kron", [(), (2, 3)], {}),
        ("kron", [(2, 0), (2, 3)], {}),
        ("cross", [(5, 3), (5, 3)], {}),
        broad("cross", [(3,), (3,)], {}),
        broad("cross", [(2, 1, 3), (5, 3)], {}),
        broad("cross", [(3, 5), (3, 5)], {"axis": 0}),
        broad("cross", [(3, 5), (2, 3, 5)], {"axisa": 0, "axisb": 1, "axisc": 1}),
        ("trace", [(5, 7)], {}),
        ("trace", [(5, 2, 7)], {"offset": -1, "axis1": 2, "axis2": 0}),
        ("trace", [(5, 7)], {"offset": 9}),
    ],
)
def test_products_match_numpy(rng, name, shapes, keywords):
    check(rng, name, shapes, **keywords)


@thorough
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(
    ("name", "before"), [("dot", ()), ("vecdot", ()), ("einsum", ("ij,kj->k",))]
)
def test_products_keep_the_dtype(rng, name, before, dtype):
    compute(
        lambda: check(rng, name, [(6, 6), (6, 6)], before=before, dtype=dtype),
        falls_back=lacks_arithmetic(dtype),
    )


@pytest.mark.parametrize("name", ["vdot", "vecdot", "dot"])
def test_only_the_vector_products_conjugate(rng, name):
    check(rng, name, [(9,), (9,)], dtype="complex64")


def test_float16_products_do_not_overflow_before_their_sum():
    a, b = np.full(6, 300, "float16"), np.array([300, -300, 300, -300, 1, 1], "float16")
    assert_same(tp.vecdot(a, b), np.float16(600))
    assert_same(tp.einsum("i,i", a, b), np.float16(600))


def test_scalars_take_the_dtype_of_the_tensor():
    x = numbered(5, dtype="int8")
    assert_same(tp.dot(tp.asarray(x), 2), x * 2)
    assert_same(tp.einsum(",i->i", 2, tp.asarray(x)), x * 2)


@pytest.mark.parametrize("offset", [-9, -2, 0, 1, 4, 2**70])
@pytest.mark.parametrize("axes", [(0, 1), (2, 0), (-1, -2)])
def test_diagonals_of_a_view(offset, axes):
    x = numbered(6, 7, 10)
    key = np.s_[1:, ::-1, ::2]
    expected = np.diagonal(x[key], min(offset, 99), *axes)
    assert_same(tp.diagonal(tp.asarray(x)[key], offset, *axes), expected)


@pytest.mark.parametrize("diagonal", [tp.diagonal, lambda x: tp.einsum("ii->i", x)])
def test_a_diagonal_writes_through(diagonal):
    x = tp.zeros((5, 5))
    diagonal(x)[...] = 1
    assert_same(x, np.eye(5, dtype="float32"))


def test_the_trace_of_small_integers_widens():
    x = np.full((5, 5), 100, "int8")
    assert_same(tp.trace(x), np.int64(500))
    assert_same(tp.trace(x, dtype=tp.float32), np.float32(500))


@pytest.mark.parametrize(
    ("subscripts", "shapes"),
    [
        core("ij,jk->ik", [(3, 5), (5, 7)]),
        ("ij, kj", [(3, 5), (7, 5)]),
        ("ba", [(3, 5)]),
        ("aB", [(3, 5)]),
        ("ii", [(5, 5)]),
        ("iji->j", [(5, 3, 5)]),
        ("ij->", [(3, 5)]),
        ("i,i", [(7,), (7,)]),
        ("i,j->ji", [(5,), (7,)]),
        ("ij,ij->i", [(3, 5), (3, 5)]),
        ("bhqd,bhkd->bhqk", [(2, 3, 4, 5), (2, 3, 6, 5)]),
        ("...ij,...jk", [(2, 1, 3, 5), (4, 5, 2)]),
        ("ij,jk->ik", [(3, 0), (0, 2)]),
        ("ij,jk,kl->il", [(3, 5), (5, 7), (7, 2)]),
        broad("i...i->...", [(3, 2, 4, 3)]),
        broad("...i,i...->i...", [(2, 5), (5, 3, 1)]),
        broad("ij,ij->j", [(1, 5), (3, 5)]),
        broad("ij,ij->ij", [(1, 5), (3, 1)]),
        broad("ijk,kl->lj", [(2, 1, 5), (5, 3)]),
        broad("abc,cd->d", [(2, 3, 5), (5, 3)]),
        broad("iij,jkk->ki", [(3, 3, 5), (5, 2, 2)]),
        broad("i,i,i->", [(7,), (7,), (7,)]),
        broad("bn,anm,bm->ba", [(2, 5), (3, 5, 4), (2, 4)]),
        broad("ab,cd,bc,da", [(2, 3), (4, 5), (3, 4), (5, 2)]),
        broad(",ij,->ji", [(), (2, 3), ()]),
        broad("i->i", [(1,)]),
    ],
)
def test_einsum_matches_numpy(rng, subscripts, shapes):
    check(rng, "einsum", shapes, before=(subscripts,), optimize=False)


def test_einsum_takes_lists_of_numbers(rng):
    a, b = whole_numbers(rng, (2, 3, 5)), whole_numbers(rng, (5, 7))
    for output in ([], [[30, ..., 0]]):
        arguments = (a, [..., 0, 1], b, [1, 30], *output)
        assert_same(tp.einsum(*arguments), np.einsum(*arguments), zero_signs=False)


def test_einsum_takes_a_dtype():
    x = np.full(6, 100, "int8")
    assert_same(tp.einsum("i,i", x, x, dtype=tp.float32), np.float32(60000))


@pytest.mark.gpu
def test_einsum_avoids_a_large_intermediate(fresh_device):
    a = tp.asarray(np.ones((4000, 8), "float32"))
    result = tp.einsum("ij,kj,kl->il", a, a, a)
    assert profiled(lambda: result).host_ops == 0
    assert_same(result, np.full((4000, 8), 32000, "float32"))
    assert tp.memory().peak_bytes < 4000 * 4000


def test_arrays_join_the_device_of_the_tensor():
    other = tp.Device(backend="cpu")
    x = tp.asarray(numbered(3, 3), device=other)
    for product in (tp.dot, tp.kron, tp.cross, tp.vecdot, lambda a, b: tp.einsum("ij,jk", a, b)):
        assert product(numbered(3, 3), x).device == other


@pytest.mark.parametrize(
    ("name", "before", "shapes", "keywords", "error", "message"),
    [
        ("matrix_transpose", (), [(3,)], {}, ValueError, "at least two axes"),
        ("tensordot", (), [(2, 3), (2, 3)], {"axes": 1}, ValueError, "summed axes differ"),
        ("tensordot", (), [(2, 1), (3, 2)], {"axes": 1}, ValueError, "summed axes differ"),
        ("tensordot", (), [(2,), (2,)], {}, ValueError, "cannot sum 2 axes"),
        ("tensordot", (), [(2, 2), (2, 2)], {"axes": ([0, 0], [0, 1])}, ValueError, "repeated"),
        ("tensordot", (), [(2,), (2,)], {"axes": (0, 0, 0)}, ValueError, "pair of lists"),
        ("tensordot", (), [(2,), (2,)], {"axes": 1.0}, TypeError, "takes integers"),
        ("dot", (), [(2, 3), (2, 3)], {}, ValueError, r"\(2, 3\)"),
        ("vecdot", (), [(2, 3), (2, 1)], {}, ValueError, "lengths differ"),
        ("vecdot", (), [(2, 3), (4, 3)], {}, ValueError, "do not broadcast"),
        ("vecdot", (), [(3,), ()], {}, AxisError, "out of bounds"),
        ("vdot", (), [(3,), (1,)], {}, ValueError, "differ in size"),
        ("cross", (), [(2,), (3,)], {}, ValueError, "length 3"),
        ("diagonal", (), [(3,)], {}, ValueError, "at least two axes"),
        ("trace", (), [(3, 3)], {"axis2": 0}, ValueError, "repeated"),
        ("einsum", ("i",), [], {}, ValueError, "at least one operand"),
        ("einsum", ("i,j",), [(2,)], {}, ValueError, "2 operands, but 1"),
        ("einsum", ("ij",), [(2,)], {}, ValueError, "do not fit"),
        ("einsum", ("...ij",), [(2,)], {}, ValueError, "do not fit"),
        ("einsum", ("i1",), [(2, 2)], {}, ValueError, "must be letters"),
        ("einsum", ("...i...",), [(2, 2)], {}, ValueError, "at most one"),
        ("einsum", ("i->j",), [(2,)], {}, ValueError, "'j' is in no operand"),
        ("einsum", ("i->ii",), [(2,)], {}, ValueError, "repeats"),
        ("einsum", ("...i->i",), [(2, 2)], {}, ValueError, "lacks the '...'"),
        ("einsum", ("ii",), [(1, 3)], {}, ValueError, "both 1 and 3"),
        ("einsum", ("ij,jk",), [(2, 3), (4, 5)], {}, ValueError, "'j' is both 3 and 4"),
    ],
)
def test_errors_name_the_cause(name, before, shapes, keywords, error, message):
    with pytest.raises(error, match=f"^{name}: .*{message}"):
        getattr(tp, name)(*before, *map(tp.ones, shapes), **keywords)
