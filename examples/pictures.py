"""Photographs as people save them."""

import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps


def read_photo(path: Path) -> Image.Image:
    """Upright and in 8-bit RGB, with white behind whatever is transparent."""
    try:
        with Image.open(path) as saved:
            if saved.mode == "F" or (saved.mode, saved.format) == ("I", "TIFF"):
                raise ValueError("it has no fixed white; save it with 8 or 16 unsigned bits")
            photo = ImageOps.exif_transpose(saved)
        if photo.mode.startswith("I"):
            # Pillow's conversion would clip 16 bits at 255.
            photo = Image.fromarray((np.asarray(photo) >> 8).astype(np.uint8))
        white = Image.new("RGBA", photo.size, "white")
        return Image.alpha_composite(white, photo.convert("RGBA")).convert("RGB")
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        sys.exit(f"cannot read {path} as an image: {error}")
