"""Tensors print as NumPy's arrays do, and read only the elements that are shown."""

import numpy as np
import pytest
from support import numbered, random_values, with_core

import tensorpy as tp

CASES = [
    ((), "float32"),
    ((0,), "float32"),
    ((2, 3), "int32"),
    ((40,), "float64"),
    ((2, 2, 3), "complex64"),
    ((1000,), "uint8"),
    ((1001,), "bool"),
    ((50, 60), "float32"),
    ((500, 3), "float32"),
    ((7, 2, 100), "float32"),
]


@pytest.mark.parametrize(("shape", "dtype"), with_core(CASES, ((50, 60), "float32")), ids=str)
def test_layout_is_that_of_numpy(shape, dtype, rng, routing):
    values = random_values(rng, shape, dtype)
    x = tp.tensor(values)
    assert str(x) == str(values)
    body = np.array2string(values, separator=", ", prefix="Tensor(", suffix=",")
    assert repr(x).startswith(f"Tensor({body},")
    assert repr(x).endswith(f"dtype={dtype})")
    assert (f"shape={shape}" in repr(x)) == (values.size > 1000)


def test_repr_examples():
    assert repr(tp.tensor(2.5)) == "Tensor(2.5, dtype=float32)"
    assert repr(tp.tensor([[1, 2], [3, 4]])) == "Tensor([[1, 2],\n        [3, 4]], dtype=int64)"
    assert repr(tp.zeros((0, 3))) == "Tensor([], shape=(0, 3), dtype=float32)"


def test_hidden_elements_do_not_change_the_layout():
    values = np.ones(2000, "float32")
    values[1000] = 1e30
    assert str(tp.tensor(values)) == str(values)


@pytest.mark.parametrize(
    "options", [{"edgeitems": 1}, {"threshold": 5000}, {"precision": 2, "linewidth": 30}], ids=str
)
def test_print_options_are_followed(options, rng):
    values = random_values(rng, (50, 60))
    with np.printoptions(**options):
        assert str(tp.tensor(values)) == str(values)


@pytest.mark.gpu
@pytest.mark.parametrize("show", [repr, str])
def test_only_the_shown_elements_are_read(show):
    x = tp.tensor(numbered(500, 600))
    with tp.profile() as profile:
        show(x)
    assert profile.downloaded_bytes == 6 * 6 * 4


def test_format():
    assert f"{tp.tensor(1 / 3):.2f} {tp.tensor([1, 2])}" == "0.33 [1 2]"


def test_a_disposed_tensor_still_prints():
    x = tp.ones((2, 3))
    x.dispose()
    assert repr(x) == str(x) == "Tensor(<disposed>, shape=(2, 3), dtype=float32)"
