"""Picture files, by way of Pillow."""

import contextlib
import io
import os
import warnings
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._core import Device, Tensor
from .._functions.arithmetic import clip

_ORIENTATION = 0x0112


def read(path: str | os.PathLike[str], *, device: Device | None = None) -> Tensor:
    """A picture as a viewer shows it: (H, W) if grey, and otherwise RGB, or RGBA if it has alpha.

    Grey keeps 16 or 32 bits.
    """
    from PIL import Image

    # Pillow's warnings here are about damaged metadata, which a viewer passes over.
    with open(path, "rb") as file, warnings.catch_warnings(action="ignore", category=UserWarning):
        try:
            picture = Image.open(file)
            picture.load()
        except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
            raise ValueError(f"read: {os.fspath(path)} is no readable picture: {error}") from None
        orientation = 1
        with contextlib.suppress(Exception):
            orientation = picture.getexif()[_ORIENTATION]
    is_grey = Image.getmodebase(picture.mode) == "L"
    mode = "RGBA" if picture.has_transparency_data else "L" if is_grey else "RGB"
    pixels = np.asarray(picture if picture.mode[0] in "IF" else picture.convert(mode))
    # Pillow widens the 16 bits of a Netpbm file.
    pixels = pixels.astype(np.uint16) if (picture.mode, picture.format) == ("I", "PPM") else pixels
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    rows, columns = (-1 if orientation in turns else 1 for turns in ((3, 4, 7, 8), (2, 3, 6, 7)))
    return _core.tensor(pixels[::rows, ::columns], device=device)


def write(path: str | os.PathLike[str], x: ArrayLike) -> None:
    """Save grey, RGB or RGBA in the format of the path's suffix. Floats run from 0 to 1."""
    from PIL import Image

    x = _core.asarray(x)
    x = x[:, :, 0] if x.shape[2:] == (1,) else x
    if x.size == 0 or x.ndim < 2 or x.shape[2:] not in ((), (3,), (4,)):
        raise ValueError(f"write: a picture is (H, W), (H, W, 3) or (H, W, 4), not {x.shape}")
    if x.dtype.kind in "bf":
        values = x.astype(_core.float32)
        x = _core.round(clip(_core.where(values == values, values, 0), 0, 1) * 255).astype("uint8")
    if x.dtype != _core.uint8 and (x.dtype, x.ndim) != (_core.uint16, 2):
        raise TypeError(
            f"write: takes uint8, floats, bools or grey uint16, not {x.dtype} {x.shape}"
        )
    # Pillow takes the format from the name. A refusal then leaves an earlier file as it was.
    encoded = io.BytesIO()
    encoded.name = os.fspath(path)
    Image.fromarray(x.dataSync()).save(encoded)
    Path(path).write_bytes(encoded.getvalue())
