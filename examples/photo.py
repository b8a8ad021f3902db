"""Find the edges in a photograph on the GPU, and compare the result with NumPy's."""

import argparse
import statistics
import sys
import time
from collections.abc import Callable
from importlib.resources import files
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pictures import read_photo
from PIL import Image

import tensorpy as tp

# (R, G, B) times this matrix is sepia.
SEPIA = np.array([[0.393, 0.349, 0.272], [0.769, 0.686, 0.534], [0.189, 0.168, 0.131]], np.float32)
# Of the strongest edge.
THRESHOLD = 0.18
SOBEL_SIZE = 3
WARM_RUNS = 5


def find_edges(xp: ModuleType, photo: NDArray[np.uint8]) -> tuple[Any, Any, Any]:
    """The edge strength, the pixels over the threshold, and those in cyan on a sepia picture.

    `xp` is tensorpy or NumPy: the code is the same.
    """
    sepia = xp.clip(xp.asarray(photo).astype(xp.float32) @ xp.asarray(SEPIA), 0, 255)
    grey = sepia.mean(axis=2)

    # Sobel's filter smooths along one axis and takes a difference along the other.
    smooth_down = grey[:-2] + 2 * grey[1:-1] + grey[2:]
    smooth_across = grey[:, :-2] + 2 * grey[:, 1:-1] + grey[:, 2:]
    dx = smooth_down[:, 2:] - smooth_down[:, :-2]
    dy = smooth_across[2:] - smooth_across[:-2]
    magnitude = xp.sqrt(dx * dx + dy * dy)

    # The floor of one grey level keeps a blank image from dividing by zero.
    strength = magnitude / xp.maximum(magnitude.max(), 1)
    edges = strength > THRESHOLD
    cyan = xp.asarray([0, 255, 255], xp.uint8)
    picture = xp.where(edges[:, :, None], cyan, xp.round(sepia[1:-1, 1:-1]).astype(xp.uint8))
    return strength, edges, picture


def load(path: Path) -> NDArray[np.uint8]:
    photo = np.asarray(read_photo(path))
    height, width, _ = photo.shape
    if min(height, width) < SOBEL_SIZE:
        sys.exit(f"{path} is {width}x{height}; Sobel needs at least {SOBEL_SIZE}x{SOBEL_SIZE}")
    return photo


def save(picture: NDArray[np.uint8], path: Path) -> None:
    try:
        Image.fromarray(picture).save(path, "PNG")
    except OSError as error:
        sys.exit(f"cannot write {path}: {error}")


def milliseconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return (time.perf_counter() - start) * 1e3


def describe_times(xp: ModuleType, photo: NDArray[np.uint8]) -> str:
    """From the photo on the host to the picture on the host."""

    def work() -> NDArray[np.uint8]:
        return np.asarray(find_edges(xp, photo)[-1])

    first, *warm = (milliseconds(work) for _ in range(1 + WARM_RUNS))
    return f"{first:.1f} ms at first, {statistics.median(warm):.1f} ms warm"


def describe_device(device: tp.Device) -> str:
    note = "; software on the CPU, not a GPU, so expect no speed-up" if device.software else ""
    return f"{device.name}, {device.backend} backend{note}"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("image", nargs="?", type=Path, help="default: scikit-image's astronaut")
    parser.add_argument("-o", "--output", type=Path, default="edges.png", help="the PNG to write")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    path = arguments.image or Path(str(files("skimage") / "data" / "astronaut.png"))
    photo = load(path)
    print(f"photo:       {path.name}, {photo.shape[1]}x{photo.shape[0]}")
    print(f"device:      {describe_device(tp.default_device())}")
    print(f"tensorpy:    {describe_times(tp, photo)}, with upload and download")
    print(f"NumPy:       {describe_times(np, photo)}")

    with tp.profile() as profile:
        strength, edges, picture = find_edges(tp, photo)
        pixels = picture.dataSync()
    print(f"kernels:     {len(profile.kernels)}")

    numpy_strength, numpy_edges, numpy_pixels = find_edges(np, photo)
    strength_error = np.abs(strength.dataSync() - numpy_strength).max()
    differing = np.count_nonzero(edges.dataSync() != numpy_edges)
    level_error = np.abs(pixels.astype(int) - numpy_pixels).max()
    print(f"difference:  at most {strength_error:.1e} in edge strength (0 to 1)")
    print(f"             {differing} of {edges.size:,} thresholded pixels")
    print(f"             at most {level_error} in the picture (0 to 255)")

    save(pixels, arguments.output)
    print(f"wrote:       {arguments.output}")


if __name__ == "__main__":
    try:
        main()
    except tp.DeviceError as error:
        sys.exit(f"tensorpy: {error}")
