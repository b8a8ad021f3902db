"""Where one of NumPy's functions means more than ours of the same name, or something else."""

from collections.abc import Callable
from functools import partial
from typing import Any

from .. import _core, linalg
from .._core import Tensor
from .._functions import scans
from .._functions.results import ABSENT


def _pinv(x: Any, /, rcond: Any = None, hermitian: bool = False, *, rtol: Any = ABSENT) -> Tensor:
    """NumPy's cutoff is 1e-15, unless `rtol=None` asks for the standard's."""
    if rtol is ABSENT:
        return linalg.pinv(x, 1e-15 if rcond is None else rcond, hermitian)
    return linalg.pinv(x, rcond, hermitian, rtol=rtol)


def _real(x: Tensor, /) -> Tensor:
    return _core.real(x) if x.dtype.kind == "c" else x


def _scan_past_nans(
    scan: Callable[..., Tensor], neutral: int, x: Tensor, /, axis: Any = None, dtype: Any = None
) -> Tensor:
    return scan(_core.where(_core.isnan(x), neutral, x) if x.dtype.kind in "fc" else x, axis, dtype)


CONVENTIONS: dict[str, Callable[..., Any]] = {
    "nancumsum": partial(_scan_past_nans, scans.cumsum, 0),
    "nancumprod": partial(_scan_past_nans, scans.cumprod, 1),
    "real": _real,
    "linalg.pinv": _pinv,
}
