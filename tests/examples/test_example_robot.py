"""examples/robot_camera.py, against the pixels that MuJoCo itself reads back."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support import output_of

pytestmark = pytest.mark.gpu

ROOT = Path(__file__).resolve().parents[2]
EXAMPLE = ROOT / "examples" / "robot_camera.py"
FRAMES = 3

# In a process of its own, since MuJoCo chooses PyOpenGL's platform and ends the EGL display.
RECORD = """
import asyncio, contextlib, runpy, types

example = types.SimpleNamespace(**runpy.run_path("{example}"))
mujoco = example.mujoco
record = dict(observed=[], rendered_by_then=[], colour=[], expected=[])

class RecordingRobot(example.Robot):
    def render(self):
        super().render()
        colour = np.empty((example.HEIGHT, example.WIDTH, 3), np.uint8)
        depth = np.empty(colour.shape[:2], np.float32)
        self.renderer.readDepthMap = mujoco.mjtDepthMap.mjDEPTH_ZEROFAR
        mujoco.mjr_readPixels(colour, depth, self.viewport, self.renderer)
        record["colour"].append(colour)
        record["expected"].append(example.observe(np, colour, depth, self.near, self.far))

async def main(robot):
    async for observation in example.observations(robot, {frames}):
        record["observed"].append(observation)
        record["rendered_by_then"].append(len(record["colour"]))

with contextlib.closing(RecordingRobot()) as robot, tp.profile() as profile:
    asyncio.run(main(robot))
    np.savez(
        "{path}",
        **record,
        transfers=[profile.downloaded_bytes, profile.host_ops],
        camera_place=robot.state.cam_xpos[0],
        camera_axes=robot.state.cam_xmat[0].reshape(3, 3),
        field_of_view=robot.model.cam_fovy[0],
        distance_range=[example.NEAREST, example.FARTHEST],
    )
"""


@pytest.fixture(scope="module")
def record(tmp_path_factory):
    path = tmp_path_factory.mktemp("robot") / "record.npz"
    code = RECORD.format(example=EXAMPLE, frames=FRAMES, path=path)
    output_of(code, MUJOCO_GL="egl", PYOPENGL_PLATFORM=None)
    with np.load(path) as saved:
        return dict(saved)


def run_robot(*arguments, cwd):
    return subprocess.run(
        [sys.executable, EXAMPLE, *arguments],
        cwd=cwd,
        env={**os.environ, "PYTHONPATH": str(ROOT), "MUJOCO_GL": "egl"},
        capture_output=True,
        text=True,
        timeout=120,
    )


def test_observations_are_mujocos_own_pixels(record):
    observed, expected = record["observed"], record["expected"]
    assert (observed.shape, observed.dtype) == ((FRAMES, 4, 240, 320), np.float32)
    changes = np.abs(np.diff(expected, axis=0)).max(axis=(2, 3))
    assert (changes > 0.05).all(), "a stale frame must not pass, in any channel"
    np.testing.assert_allclose(observed, expected, rtol=0, atol=1e-5)


def test_only_observations_are_downloaded_and_each_after_the_next_render(record):
    assert record["transfers"].tolist() == [record["observed"].nbytes, 0]
    assert record["rendered_by_then"].tolist() == [*range(2, FRAMES + 1), FRAMES]


def test_distance_to_the_table_agrees_with_geometry(record):
    """Down the left edge, where the camera sees only the table, which is the plane z = 0."""
    rows, column = np.arange(100, 240), 5
    pixel = np.tan(np.radians(record["field_of_view"] / 2)) / 120
    in_camera = np.broadcast_arrays((column - 159.5) * pixel, (119.5 - rows) * pixel, -1)
    metres = -record["camera_place"][2] / (record["camera_axes"][2] @ in_camera)
    distances = np.interp(record["observed"][0, 3, rows, column], [0, 1], record["distance_range"])
    np.testing.assert_allclose(distances, metres, rtol=0.005)


@pytest.mark.broad
def test_the_saved_picture_is_the_last_frame_upright(record, tmp_path):
    finished = run_robot(f"--frames={FRAMES}", "--output=seen.png", cwd=tmp_path)
    assert finished.returncode == 0, finished.stderr
    assert "Exception" not in finished.stderr
    colour = Image.fromarray(record["colour"][-1][::-1]).reduce(2)
    nearness = 255 * (1 - record["expected"][-1, 3])
    with Image.open(tmp_path / "seen.png") as picture:
        left, right = np.hsplit(np.asarray(picture, float), 2)
    np.testing.assert_allclose(left, np.asarray(colour), rtol=0, atol=1)
    np.testing.assert_allclose(right[:, :, 0], nearness, rtol=0, atol=1)


@pytest.mark.broad_except("--frames=0")
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--frames=0", "--frames must be at least 1"),
        ("--frames=1 --output=no/a.png", "cannot write no/a.png"),
    ],
)
def test_bad_input_is_named(tmp_path, arguments, message):
    finished = run_robot(*arguments.split(), cwd=tmp_path)
    assert finished.returncode in (1, 2)
    assert message in finished.stderr
    assert "Traceback" not in finished.stderr
