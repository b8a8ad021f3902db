"""Comparing two dtypes that no dtype of the device holds both of. The engine calls this."""

from typing import Any

from .. import _core
from .._core import Tensor, asarray
from .._functions.arguments import device_of
from .._functions.doubles import KEY_OF_NAN, ordered_keys


def _keys_of(x: Tensor) -> list[Tensor]:
    parts = (_core.real(x), _core.imag(x)) if x.dtype.kind == "c" else (x,)
    return [ordered_keys(part) for part in parts]


def compare_by_integers(op: str, a: Any, b: Any, /) -> Tensor:
    compare = getattr(_core, op)
    device = device_of(a, b)
    x, y = (
        v if isinstance(v, Tensor) else asarray(float(v), _core.float64, device=device)
        for v in (a, b)
    )
    if {x.dtype.kind, y.dtype.kind} == {"i", "u"}:
        result: Tensor = compare(asarray(x, _core.uint64), asarray(y, _core.uint64))
        return _core.where((x < 0) | (y < 0), compare(y < 0, x < 0), result)
    (left, *left_imag), (right, *right_imag) = _keys_of(x), _keys_of(y)
    result = compare(left, right)
    if left_imag or right_imag:
        by_imag = compare(*(keys[0] if keys else 0 for keys in (left_imag, right_imag)))
        result = _core.where(left == right, by_imag, result)
    for keys in (left, right, *left_imag, *right_imag):
        result = _core.where(keys == KEY_OF_NAN, op == "not_equal", result)
    return result
