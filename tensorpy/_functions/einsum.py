"""Einstein summation, as diagonal views, sums and pairwise matrix products."""

import itertools
import math
import operator
import string
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from .. import _core
from .._core import Tensor, asarray, permute_dims, reshape
from .factors import factors_of, summed_in
from .hosting import replaced
from .results import check_cast, store

__all__ = ["einsum", "einsum_path"]

# A letter, or the place of an axis within the ellipsis, counted from the right.
_Label = str | int
# In this order, the numbers of the sublist form sort as NumPy sorts them.
_LETTERS = string.ascii_uppercase + string.ascii_lowercase


class _Term(NamedTuple):
    """A tensor, with a different label for each axis."""

    tensor: Tensor
    labels: list[_Label]

    def arranged(self, labels: Sequence[_Label]) -> Tensor:
        """With its axes in this order, and one of length 1 for each label that it lacks."""
        order = [self.labels.index(label) for label in labels if label in self.labels]
        key = tuple(slice(None) if label in self.labels else None for label in labels)
        return permute_dims(self.tensor, order)[(*key, ...)]


def _spell(sublist: Any) -> str:
    try:
        numbers = [item if item is ... else operator.index(item) for item in sublist]
    except TypeError:
        raise TypeError(
            f"einsum: subscripts are a string, or lists of integers and ..., not {sublist!r}"
        ) from None
    if any(number is not ... and not 0 <= number < len(_LETTERS) for number in numbers):
        raise ValueError(f"einsum: the subscripts {numbers} must be from 0 to {len(_LETTERS) - 1}")
    return "".join("..." if number is ... else _LETTERS[number] for number in numbers)


def _split_arguments(arguments: Sequence[Any]) -> tuple[str, Sequence[Any]]:
    if len(arguments) < 2:
        raise ValueError("einsum: needs subscripts and at least one operand")
    if isinstance(arguments[0], str):
        return arguments[0].replace(" ", ""), arguments[1:]
    subscripts = ",".join(map(_spell, arguments[1::2]))
    if len(arguments) % 2:
        subscripts += "->" + _spell(arguments[-1])
    return subscripts, arguments[:-1:2]


def _parse(term: str, ellipsis_rank: int) -> list[_Label]:
    before, ellipsis, after = term.partition("...")
    if not set(before + after) <= set(_LETTERS):
        raise ValueError(f"einsum: the subscripts {term!r} must be letters and at most one '...'")
    return [*before, *(range(-ellipsis_rank, 0) if ellipsis else ()), *after]


def _input_labels(terms: Sequence[str], tensors: Sequence[Tensor]) -> list[list[_Label]]:
    if len(terms) != len(tensors):
        raise ValueError(f"einsum: subscripts for {len(terms)} operands, but {len(tensors)} given")
    inputs = []
    for term, tensor in zip(terms, tensors, strict=True):
        labels = _parse(term, tensor.ndim - len(term.replace("...", "")))
        if len(labels) != tensor.ndim:
            raise ValueError(f"einsum: the subscripts {term!r} do not fit the shape {tensor.shape}")
        inputs.append(labels)
    return inputs


def _output_labels(term: str | None, inputs: Sequence[Sequence[_Label]]) -> list[_Label]:
    counts = Counter(itertools.chain(*inputs))
    ellipsis_rank = sum(isinstance(label, int) for label in counts)
    if term is None:
        once = [label for label in counts if isinstance(label, str) and counts[label] == 1]
        term = "..." + "".join(sorted(once))
    labels = _parse(term, ellipsis_rank)
    if ellipsis_rank and "..." not in term:
        raise ValueError(f"einsum: the output {term!r} lacks the '...' that an operand has")
    for label in labels:
        if label not in counts:
            raise ValueError(f"einsum: the output subscript {label!r} is in no operand")
        if labels.count(label) > 1:
            raise ValueError(f"einsum: the output repeats the subscript {label!r}")
    return labels


def _measure(inputs: Sequence[Sequence[_Label]], tensors: Sequence[Tensor]) -> dict[_Label, int]:
    lengths: dict[_Label, int] = {}
    for labels, tensor in zip(inputs, tensors, strict=True):
        own: dict[_Label, int] = {}
        for label, length in zip(labels, tensor.shape, strict=True):
            known = own.setdefault(label, length)
            if known == length and 1 not in (length, lengths.get(label, 1)):
                known = lengths[label]
            if known != length:
                name = repr(label if isinstance(label, str) else "...")
                shapes = ", ".join(str(tensor.shape) for tensor in tensors)
                raise ValueError(f"einsum: {name} is both {known} and {length} long in {shapes}")
            if lengths.get(label, 1) == 1:
                lengths[label] = length
    return lengths


def _as_term(tensor: Tensor, labels: Sequence[_Label]) -> _Term:
    """Takes the diagonals of repeated labels, and drops axes of length 1, which broadcast."""
    offset, strides = _core.layout(tensor)
    lengths: dict[_Label, int] = {}
    steps: dict[_Label, int] = {}
    for label, length, stride in zip(labels, tensor.shape, strides, strict=True):
        if length != 1:
            lengths[label] = length
            steps[label] = steps.get(label, 0) + stride
    view = _core.strided(tensor, list(lengths.values()), list(steps.values()), offset)
    return _Term(view, list(lengths))


def _keep(term: _Term, kept: Collection[_Label]) -> _Term:
    """Sums over every other label."""
    axes = tuple(axis for axis, label in enumerate(term.labels) if label not in kept)
    if not axes:
        return term
    total = _core.sum(term.tensor, axes, term.tensor.dtype)
    return _Term(total, [label for label in term.labels if label in kept])


def _contract(a: _Term, b: _Term, kept: Collection[_Label], lengths: dict[_Label, int]) -> _Term:
    a, b = _keep(a, {*kept, *b.labels}), _keep(b, {*kept, *a.labels})
    batch = [label for label in a.labels if label in b.labels and label in kept]
    inner = [label for label in a.labels if label not in kept]
    rows = [label for label in a.labels if label not in b.labels]
    columns = [label for label in b.labels if label not in a.labels]
    if not inner or not (rows or columns):
        # These fuse, into the sum or into what follows.
        labels = a.labels + columns
        return _keep(_Term(a.arranged(labels) * b.arranged(labels), labels), kept)
    batch_shape = [lengths[label] for label in batch]
    m, k, n = (math.prod(lengths[label] for label in part) for part in (rows, inner, columns))
    left = reshape(a.arranged(batch + rows + inner), (*batch_shape, m, k))
    right = reshape(b.arranged(batch + inner + columns), (*batch_shape, k, n))
    labels = batch + rows + columns
    return _Term(reshape(left @ right, [lengths[label] for label in labels]), labels)


def _contract_all(terms: list[_Term], output: list[_Label], lengths: dict[_Label, int]) -> _Term:
    """Greedily takes the pair whose product saves the most memory, outer products last."""

    def kept_by(pair: tuple[int, int]) -> set[_Label]:
        return set(output).union(*(term.labels for i, term in enumerate(terms) if i not in pair))

    def cost(pair: tuple[int, int]) -> tuple[bool, int, int]:
        a, b = (terms[i] for i in pair)
        labels = {*a.labels, *b.labels}
        size = math.prod(lengths[label] for label in labels & kept_by(pair))
        work = math.prod(lengths[label] for label in labels)
        return set(a.labels).isdisjoint(b.labels), size - a.tensor.size - b.tensor.size, work

    while len(terms) > 1:
        first, second = pair = min(itertools.combinations(range(len(terms)), 2), key=cost)
        terms[first] = _contract(terms[first], terms[second], kept_by(pair), lengths)
        del terms[second]
    return _keep(terms[0], output)


def einsum(
    *operands: Any,
    out: Tensor | None = None,
    optimize: Any = False,
    dtype: DTypeLike | None = None,
    order: str | None = "K",
    casting: Any = None,
) -> Tensor:
    """Sum products over the axes that the subscripts name, as in `einsum("ij,jk->ik", a, b)`.

    The operands are always contracted in pairs, in a greedy order, whatever `optimize` is.
    `casting` is by default "safe" under NumPy's rules, and otherwise "unsafe".
    """
    if order is not None and str(order).upper() not in ("C", "F", "A", "K"):
        raise ValueError(f"einsum: order must be 'C', 'F', 'A' or 'K', not {order!r}")
    if out is not None and not isinstance(out, Tensor | np.ndarray):
        raise TypeError(f"einsum: out= takes a tensor or an array, not {type(out).__name__}")
    if casting is None:
        casting = "safe" if _core.follows_numpy() else "unsafe"
    subscripts, arrays = _split_arguments(operands)
    tensors = factors_of("einsum", *arrays)
    left, arrow, right = subscripts.partition("->")
    inputs = _input_labels(left.split(","), tensors)
    output = _output_labels(right if arrow else None, inputs)
    lengths = _measure(inputs, tensors)
    typed = tensors if out is None else [*tensors, out.dtype]
    result = _core.result_type(*(typed if dtype is None else [dtype]))
    if dtype is not None or casting in ("no", "equiv"):
        for tensor in tensors:
            check_cast("einsum", tensor.dtype, result, casting)
    working = summed_in(result) if len(tensors) > 1 else result
    terms = [
        _as_term(asarray(tensor, working), labels)
        for tensor, labels in zip(tensors, inputs, strict=True)
    ]
    total = asarray(_contract_all(terms, output, lengths).arranged(output), result)
    if order in ("F", "f") and len(tensors) > 1:
        total = _core.tensor(total.T).T
    return store("einsum", total, out, casting=casting)  # type: ignore[no-any-return]


def einsum_path(*operands: Any, optimize: Any = "greedy", einsum_call: bool = False) -> Any:
    """The order of contractions that NumPy would choose for these shapes, and its report."""
    shaped = replaced(operands, lambda x: np.broadcast_to(np.zeros((), x.dtype), x.shape))
    in_numpy: Any = np.einsum_path
    return in_numpy(*shaped, optimize=optimize, einsum_call=einsum_call)
