"""Turn MuJoCo's colour and depth into a policy's observation without reading the frame back."""

import argparse
import asyncio
import os
import sys
import time
from collections.abc import AsyncIterator
from contextlib import closing
from pathlib import Path
from types import ModuleType
from typing import Any

# MuJoCo reads this as it is imported.
os.environ.setdefault("MUJOCO_GL", "egl")

import mujoco
import numpy as np
from numpy.typing import NDArray
from PIL import Image

import tensorpy as tp

SCENE = Path(__file__).with_name("robot_arm.xml")
FRAMES_PER_SECOND = 30
HEIGHT, WIDTH = 480, 640
DOWNSAMPLING = 2
# ImageNet's, which pretrained vision models expect.
COLOUR_MEAN = np.array([0.485, 0.456, 0.406], np.float32)
COLOUR_DEVIATION = np.array([0.229, 0.224, 0.225], np.float32)
# The distances, in metres, that the observation shows as 0 and 1.
NEAREST, FARTHEST = 0.7, 2.5
# Each joint swings about an angle, in radians.
REST_ANGLES = np.array([0.0, 0.3, -0.1, 0.9])
SWINGS = np.array([0.7, 0.2, 0.25, 0.4])
SWING_SPEEDS = np.array([2.0, 3.0, 2.5, 4.0])


def observe(xp: ModuleType, colour: Any, depth: Any, near: float, far: float) -> Any:
    """Normalised R, G, B and distance, of shape (4, rows, columns), with the top row first.

    `xp` is tensorpy or NumPy. MuJoCo's depth runs from 1 at the `near` plane to 0 at the `far` one.
    """
    rgb = (colour.astype(xp.float32) / 255 - COLOUR_MEAN) / COLOUR_DEVIATION
    metres = near * far / (near + depth * (far - near))
    distance = xp.clip((metres - NEAREST) / (FARTHEST - NEAREST), 0, 1)
    upright = xp.concat([rgb, distance[:, :, None]], axis=2)[::-1]
    blocks = upright.reshape(HEIGHT // DOWNSAMPLING, DOWNSAMPLING, -1, DOWNSAMPLING, 4)
    return blocks.mean(axis=(1, 3)).transpose(2, 0, 1)


class Robot:
    """The simulation, its camera, and a device that shares the camera's renderbuffers."""

    def __init__(self) -> None:
        self.model = mujoco.MjModel.from_xml_path(str(SCENE))
        self.state = mujoco.MjData(self.model)
        self.near = self.model.vis.map.znear * self.model.stat.extent
        self.far = self.model.vis.map.zfar * self.model.stat.extent
        self.scene = mujoco.MjvScene(self.model, maxgeom=100)
        self.camera = mujoco.MjvCamera()
        self.camera.type = mujoco.mjtCamera.mjCAMERA_FIXED
        self.camera.fixedcamid = self.model.camera("overseer").id
        self.viewport = mujoco.MjrRect(0, 0, WIDTH, HEIGHT)

        self.gl = mujoco.GLContext(WIDTH, HEIGHT)
        self.gl.make_current()
        self.renderer = mujoco.MjrContext(self.model, mujoco.mjtFontScale.mjFONTSCALE_100)
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self.renderer)
        self.device = tp.Device.from_current_context()

    def move(self) -> None:
        self.state.ctrl = REST_ANGLES + SWINGS * np.sin(SWING_SPEEDS * self.state.time)
        steps = round(1 / FRAMES_PER_SECOND / self.model.opt.timestep)
        mujoco.mj_step(self.model, self.state, steps)

    def render(self) -> None:
        options, everything = mujoco.MjvOption(), mujoco.mjtCatBit.mjCAT_ALL
        mujoco.mjv_updateScene(
            self.model, self.state, options, None, self.camera, everything, self.scene
        )
        mujoco.mjr_render(self.viewport, self.scene, self.renderer)

    def observation(self) -> tp.Tensor:
        # The renderbuffers are multisampled, and the image is only a corner of them.
        corner = (HEIGHT, WIDTH)
        colour = tp.GPUData(renderbuffer=self.renderer.offColor, texShape=corner, channels="RGB")
        depth = tp.GPUData(renderbuffer=self.renderer.offDepthStencil, texShape=corner)
        with self.device:
            return observe(tp, tp.tensor(colour), tp.tensor(depth), self.near, self.far)

    def close(self) -> None:
        self.device.close()
        self.renderer.free()
        self.gl.free()


async def observations(robot: Robot, frames: int) -> AsyncIterator[NDArray[np.float32]]:
    """Each observation is computed and downloaded while the next frame is simulated and drawn."""
    in_flight = None
    for _ in range(frames):
        robot.move()
        robot.render()
        previous, in_flight = in_flight, robot.observation().data()
        if previous is not None:
            yield await previous
    if in_flight is not None:
        yield await in_flight


def as_picture(observation: NDArray[np.float32]) -> Image.Image:
    """Colour beside distance, in which nearer is brighter."""
    rgb = observation[:3].transpose(1, 2, 0) * COLOUR_DEVIATION + COLOUR_MEAN
    nearness = np.broadcast_to(1 - observation[3, :, :, None], rgb.shape)
    return Image.fromarray(np.round(255 * np.hstack([rgb, nearness])).astype(np.uint8))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=60, help=f"{FRAMES_PER_SECOND} to a second")
    parser.add_argument("-o", "--output", type=Path, help="save the last observation as a picture")
    arguments = parser.parse_args()
    if arguments.frames < 1:
        parser.error(f"--frames must be at least 1, not {arguments.frames}")
    return arguments


async def main() -> None:
    arguments = parse_arguments()
    with closing(Robot()) as robot:
        print(f"device:       {robot.device.name}, {robot.device.backend} backend")
        start = time.perf_counter()
        async for observation in observations(robot, arguments.frames):
            latest = observation  # where a policy would choose its action
        print(f"frames:       {arguments.frames} in {time.perf_counter() - start:.2f} s")
    print(f"observation:  {latest.dtype} {latest.shape}, from {WIDTH}x{HEIGHT} colour and depth")
    if arguments.output:
        try:
            as_picture(latest).save(arguments.output)
        except (OSError, ValueError) as error:
            sys.exit(f"cannot write {arguments.output}: {error}")


if __name__ == "__main__":
    try:
        asyncio.run(main())
    except tp.DeviceError as error:
        sys.exit(f"tensorpy: {error}")
