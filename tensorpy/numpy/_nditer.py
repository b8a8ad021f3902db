"""`nditer`, an element at a time. NumPy's own iterator walks stand-ins, to choose the order."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

import tensorpy

from .._core import Tensor
from .._wrapping import under_numpy_rules
from ._memory import strides_of

_FLAGS = {"multi_index", "c_index", "f_index", "buffered", "refs_ok", "zerosize_ok", "reduce_ok"}
_WRITING = {"readwrite", "writeonly"}
_asarray, _zeros = under_numpy_rules(tensorpy.asarray), under_numpy_rules(tensorpy.zeros)
_broadcast_to = under_numpy_rules(tensorpy.broadcast_to)


def _stand_in(x: Tensor) -> Any:
    """An array with the same layout, whose elements nothing reads."""
    return np.lib.stride_tricks.as_strided(np.empty(1, x.dtype), x.shape, strides_of(x))


class nditer:
    """Visits the elements of arrays that broadcast together, as 0-d views on the GPU."""

    __module__ = "tensorpy.numpy"

    def __init__(
        self,
        op: Any,
        flags: Sequence[str] | None = None,
        op_flags: Any = None,
        op_dtypes: None = None,
        order: Any = "K",
        **others: Any,
    ) -> None:
        lacking = [*set(flags or ()) - _FLAGS, *others, *["op_dtypes"] * (op_dtypes is not None)]
        if lacking:
            raise NotImplementedError(
                f"nditer: {', '.join(lacking)} needs host memory; use numpy.nditer on x.dataSync()"
            )
        given = list(op) if isinstance(op, list | tuple) else [op]
        if not op_flags or isinstance(op_flags[0], str):
            op_flags = [op_flags or ()] * len(given)
        writes = [x is None or bool(_WRITING & {*f}) for x, f in zip(given, op_flags, strict=True)]
        if any(w and not isinstance(x, Tensor | None) for x, w in zip(given, writes, strict=True)):
            raise TypeError("nditer: an operand that is written must be an array on the GPU")
        arrays = [None if x is None else _asarray(x) for x in given]
        known = [x for x in arrays if x is not None]
        tracked = {*(flags or ()), "multi_index"} - {"buffered"}
        self._walk = np.nditer(list(map(_stand_in, known)), sorted(tracked), order=order)  # type: ignore[arg-type]
        dtype = np.result_type(*(x.dtype for x in known))
        self.operands = tuple(_zeros(self.shape, dtype) if x is None else x for x in arrays)
        self._sources = [
            x if written else _broadcast_to(x, x.shape)
            for x, written in zip(self.operands, writes, strict=True)
        ]
        self._has_started = False

    def __getattr__(self, name: str) -> Any:
        if name not in ("finished", "multi_index", "index", "iterindex", "itersize", "shape"):
            raise AttributeError(f"nditer: tensorpy's has no {name!r}")
        return getattr(self._walk, name)

    def __len__(self) -> int:
        return len(self.operands)

    def __getitem__(self, number: int) -> Any:
        x = self._sources[number]
        index = self.multi_index[len(self.shape) - x.ndim :]
        return x[*(i % length for i, length in zip(index, x.shape, strict=True)), ...]

    def __setitem__(self, number: int, value: Any) -> None:
        self[number][...] = value

    @property
    def value(self) -> Any:
        return self[0] if len(self) == 1 else tuple(self[i] for i in range(len(self)))

    def iternext(self) -> bool:
        return self._walk.iternext()

    def reset(self) -> None:
        self._walk.reset()
        self._has_started = False

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        if self.finished or (self._has_started and not self.iternext()):
            raise StopIteration
        self._has_started = True
        return self.value

    def close(self) -> None:
        """Writes have already reached the operands."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
