"""Where one of NumPy's functions means more than ours of the same name, or something else."""

from collections.abc import Callable
from typing import Any

from .. import _core, linalg
from .._core import Tensor
from .._functions.results import ABSENT


def _pinv(x: Any, /, rcond: Any = None, hermitian: bool = False, *, rtol: Any = ABSENT) -> Tensor:
    """NumPy's cutoff is 1e-15, unless `rtol=None` asks for the standard's."""
    if rtol is ABSENT:
        return linalg.pinv(x, 1e-15 if rcond is None else rcond, hermitian)
    return linalg.pinv(x, rcond, hermitian, rtol=rtol)


def _real(x: Tensor, /) -> Tensor:
    return _core.real(x) if x.dtype.kind == "c" else x


CONVENTIONS: dict[str, Callable[..., Any]] = {
    "real": _real,
    "linalg.pinv": _pinv,
}
