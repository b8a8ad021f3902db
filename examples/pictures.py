"""Photographs as people save them."""

import sys
from pathlib import Path

import numpy as np
from PIL import Image

import tensorpy as tp


def read_photo(path: Path) -> Image.Image:
    """Upright and in 8-bit RGB, with white behind whatever is transparent."""
    try:
        pixels = tp.image.read(path, device=tp.Device(backend="cpu")).dataSync()
        if pixels.itemsize > 2:
            raise ValueError("it has no fixed white; save it with 8 or 16 unsigned bits")
    except (OSError, ValueError) as error:
        sys.exit(f"cannot read {path} as an image: {error}")
    photo = Image.fromarray((pixels >> 8 * (pixels.itemsize - 1)).astype(np.uint8))
    white = Image.new("RGBA", photo.size, "white")
    return Image.alpha_composite(white, photo.convert("RGBA")).convert("RGB")
