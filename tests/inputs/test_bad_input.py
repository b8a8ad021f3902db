"""Bad input raises at the call, with a message that names the cause."""

import numpy as np
import pytest

import tensorpy as tp

pytestmark = pytest.mark.core

CASES = {
    "ragged": (lambda: tp.tensor([[1, 2], [3]]), ValueError, "ragged"),
    "objects": (lambda: tp.tensor(np.array([1, None])), TypeError, "object"),
    "None": (lambda: tp.tensor(None), TypeError, "object"),
    "strings": (lambda: tp.tensor(np.array(["a", "b"])), TypeError, "str.* not supported"),
    "dates": (lambda: tp.tensor(np.zeros(2, "M8[s]")), TypeError, "datetime64"),
    "records": (lambda: tp.tensor(np.zeros(2, "i4,f4")), TypeError, "not supported"),
    "masked": (lambda: tp.tensor(np.ma.array([1, 2], mask=[0, 1])), TypeError, "mask"),
    "string dtype": (lambda: tp.zeros(2, "U3"), TypeError, "zeros: .* not supported"),
    "unknown dtype": (lambda: tp.ones(2).astype("float33"), TypeError, "float33"),
    "integer overflow": (lambda: tp.tensor([1, 300], dtype="uint8"), OverflowError, "300"),
    "fill overflow": (lambda: tp.full(3, -1, "uint8"), OverflowError, "-1"),
    "fill shape": (lambda: tp.full(3, [1, 2]), ValueError, r"\(2,\) does not broadcast to \(3,\)"),
    "wrong shape": (lambda: tp.tensor([1, 2, 3], (2, 2)), ValueError, r"3 elements .* \(2, 2\)"),
    "negative length": (lambda: tp.zeros((2, -1)), ValueError, "negative"),
    "fractional length": (lambda: tp.zeros((2.5,)), TypeError, "integers"),
    "33 axes": (lambda: tp.zeros((1,) * 33), ValueError, "limit of 32"),
    "an array of 33 axes": (lambda: tp.tensor(np.zeros((1,) * 33)), ValueError, "limit of 32"),
    "too many elements": (lambda: tp.zeros((2**16, 2**15)), ValueError, "limit of 2147483647"),
    "a size that wraps": (lambda: tp.zeros((2**32, 2**32)), ValueError, "limit of 2147483647"),
    "a huge broadcast": (
        lambda: (tp.ones((2**16, 1)) + tp.ones(2**16)).dataSync(),
        ValueError,
        "limit of 2147483647",
    ),
    "a huge product": (
        lambda: tp.ones((2**16, 1)) @ tp.ones((1, 2**16)),
        ValueError,
        "limit of 2147483647",
    ),
    "no broadcast": (
        lambda: tp.ones((2, 3)) + tp.ones(4),
        ValueError,
        r"add: shapes \(2, 3\) and \(4,\) do not broadcast",
    ),
    "where shapes": (lambda: tp.where(tp.ones(2), tp.ones(3), 0), ValueError, "where: shapes"),
    "broadcast_to": (lambda: tp.broadcast_to(tp.ones(3), (3, 1)), ValueError, "does not broadcast"),
    "reshape size": (lambda: tp.ones(6).reshape(4, -1), ValueError, "6 elements"),
    "two unknowns": (lambda: tp.ones(6).reshape(-1, -1), ValueError, r"\(-1, -1\)"),
    "missing axis": (lambda: tp.permute_dims(tp.ones((2, 3)), [0]), ValueError, "every axis"),
    "repeated axis": (lambda: tp.ones((2, 3)).transpose(0, 0), ValueError, "repeated"),
    "mT of a vector": (lambda: tp.ones(3).mT, ValueError, "two axes"),
    "zero slice step": (lambda: tp.ones(3)[::0], ValueError, "step cannot be zero"),
    "zero arange step": (lambda: tp.arange(0, 5, 0), ValueError, "step must not be zero"),
    "endless arange": (lambda: tp.arange(np.inf), ValueError, "not finite"),
    "complex arange": (lambda: tp.arange(1j), TypeError, "real numbers"),
    "too few operands": (lambda: tp.add(tp.ones(2)), TypeError, "add.* 2 to 3 positional"),
    "a string operand": (lambda: tp.add(tp.ones(2), "1"), TypeError, "add: str"),
    "direct construction": (lambda: tp.Tensor(), TypeError, "cannot create"),
}


@pytest.mark.broad_except("ragged")
@pytest.mark.parametrize("case", CASES)
def test_the_message_names_the_cause(case):
    call, error, message = CASES[case]
    with pytest.raises(error, match=message):
        call()
    assert tp.ones(9).tolist() == [1] * 9


@pytest.mark.gpu
def test_a_tensor_over_the_limit_of_the_device_is_refused():
    with tp.flags(min_limits=True):
        least = tp.Device()
    count = least.max_bytes // 16 + 1
    half = tp.zeros(count // 2 + 1, "complex128", device=least)
    makers = [
        lambda: tp.zeros(count, "complex128", device=least),
        lambda: tp.tensor(np.broadcast_to(np.complex128(0), count), device=least),
        lambda: tp.broadcast_to(half, (2, half.size)).dataSync(),
        lambda: tp.concat([half, half]),
    ]
    for make in makers:
        with pytest.raises(MemoryError, match=f"limit of {least.max_bytes}"):
            make()
    assert tp.ones(9, device=least).tolist() == [1] * 9
    least.close()
