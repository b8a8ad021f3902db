"""From a camera's frames to the centres of red objects and the normals of surfaces.

Only the centres leave the GPU. The frames are drawn here; a robot's would come from its camera,
as arrays or as textures.
"""

import numpy as np

import tensorpy as tp
from tensorpy import image, ndimage

ROWS, COLUMNS, FOCAL_LENGTH = 480, 640, 500.0
# Each ball's row, column, radius in pixels, and colour.
BALLS = [
    (120, 160, 40, (220, 20, 30)),
    (300, 450, 60, (200, 30, 20)),
    (330, 200, 50, (20, 60, 220)),
]


def capture() -> tuple[tp.Tensor, tp.Tensor]:
    """An NV12 frame with some red noise, and the depth in metres of a wall that leans away."""
    rows, columns = np.indices((ROWS, COLUMNS), np.float32)
    picture = np.full((ROWS, COLUMNS, 3), 128, np.uint8)
    picture[np.random.default_rng(0).random((ROWS, COLUMNS)) < 0.01] = 255, 0, 0
    for row, column, radius, colour in BALLS:
        picture[np.hypot(rows - row, columns - column) < radius] = colour
    depth = 2 / (1 + 0.75 * (rows - ROWS / 2) / FOCAL_LENGTH)
    return image.convert(picture, "rgb", "nv12"), tp.tensor(depth)


def red_centres(frame: tp.Tensor) -> list[tuple[float, float]]:
    hue, saturation, value = tp.unstack(image.convert(frame, "nv12", "hsv"), axis=-1)
    is_red = ((hue < 10) | (hue > 170)) & (saturation > 150) & (value > 80)
    objects = ndimage.binary_opening(is_red, iterations=2)
    labels, count = ndimage.label(objects)
    return ndimage.center_of_mass(objects, labels, tp.arange(1, count + 1))


def normals(depth: tp.Tensor) -> tp.Tensor:
    """Unit vectors that face the camera, with x to the right, y down and z ahead."""
    rows, columns = tp.indices(depth.shape, "float32")
    rays = (columns - COLUMNS / 2) / FOCAL_LENGTH, (rows - ROWS / 2) / FOCAL_LENGTH
    points = tp.stack([rays[0] * depth, rays[1] * depth, depth], axis=-1)
    down, across = (
        ndimage.correlate1d(points, [-1, 0, 1], axis, mode="nearest") for axis in (0, 1)
    )
    vectors = tp.linalg.cross(down, across)
    return vectors / tp.linalg.vector_norm(vectors, axis=-1, keepdims=True)


def main() -> None:
    frame, depth = capture()
    with tp.profile() as profile:
        surfaces = normals(depth)
        for row, column in red_centres(frame):
            print(f"a red object at row {row:.0f}, column {column:.0f}")
        tp.synchronize(surfaces)
    print(f"normals of shape {surfaces.shape} are on the GPU")
    print(f"{profile.downloaded_bytes} bytes were downloaded")


if __name__ == "__main__":
    main()
