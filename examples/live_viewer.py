"""Grow a Gray-Scott reaction-diffusion pattern on the GPU and draw it, with no download."""

import argparse
import itertools
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import moderngl
import numpy as np
from numpy.typing import NDArray
from PIL import Image

import tensorpy as tp

SIZE = 1024
STEPS_PER_FRAME = 8

FOOD_DIFFUSION = 0.21
GROWTH_DIFFUSION = 0.105
FEED_RATE = 0.037
# By distance from the centre, where the rim is 1: holes, a maze, worms, spots, and nothing.
KILL_RATES = {0.0: 0.0578, 0.45: 0.0595, 0.72: 0.0625, 0.92: 0.066, 1.0: 0.08}
SEED_SIZE = 8
SEEDED_FRACTION = 0.1

BACKGROUND = (0.02, 0.025, 0.07, 1)
# Also by distance from the centre.
TINTS = {
    0.0: (1.0, 0.85, 0.45),
    0.35: (1.0, 0.5, 0.18),
    0.6: (0.92, 0.16, 0.42),
    0.77: (0.42, 0.25, 0.95),
    0.9: (0.05, 0.8, 0.95),
}

VERTEX_SHADER = """#version 330
out vec2 place;
void main() {
    place = 2 * vec2(gl_VertexID & 1, gl_VertexID >> 1);
    gl_Position = vec4(2 * place - 1, 0, 1);
}"""
FRAGMENT_SHADER = """#version 330
uniform sampler2D picture;
in vec2 place;
out vec4 colour;
void main() { colour = texture(picture, vec2(place.x, 1 - place.y)); }"""


class Dish(NamedTuple):
    """Tensors or NumPy arrays. The two chemicals have a border of one cell that never changes."""

    food: Any
    growth: Any
    decay_rate: Any
    tint: Any


def seeded_dish(xp: ModuleType, size: int) -> Dish:
    across = np.linspace(-1, 1, size)
    radius = np.hypot(across[:, None], across)
    blocks = np.random.default_rng(0).random((size // SEED_SIZE + 1,) * 2) < SEEDED_FRACTION
    block_of_cell = np.arange(size) // SEED_SIZE
    seeds = np.pad(blocks[block_of_cell][:, block_of_cell], 1)
    kill_rate = np.interp(radius, list(KILL_RATES), list(KILL_RATES.values()))
    rgb = [np.interp(radius, list(TINTS), part) for part in zip(*TINTS.values(), strict=True)]
    tint = np.stack([*rgb, np.zeros_like(radius)], axis=-1)
    fields = (1 - 0.5 * seeds, 0.25 * seeds, FEED_RATE + kill_rate, tint)
    return Dish(*(xp.asarray(field.astype(np.float32)) for field in fields))


def laplacian(x: Any) -> Any:
    return x[:-2, 1:-1] + x[2:, 1:-1] + x[1:-1, :-2] + x[1:-1, 2:] - 4 * x[1:-1, 1:-1]


def step(dish: Dish) -> None:
    food, growth = dish.food[1:-1, 1:-1], dish.growth[1:-1, 1:-1]
    eaten = food * growth * growth
    food += FOOD_DIFFUSION * laplacian(dish.food) - eaten + FEED_RATE * (1 - food)
    growth += GROWTH_DIFFUSION * laplacian(dish.growth) + eaten - dish.decay_rate * growth


def paint(xp: ModuleType, dish: Dish) -> Any:
    """RGBA from 0 to 1: the growth as a glossy relief, lit from the top left."""
    height = dish.growth
    slope = height[2:, 1:-1] - height[:-2, 1:-1] + height[1:-1, 2:] - height[1:-1, :-2]
    body = xp.clip(3.6 * height[1:-1, 1:-1] - 0.12, 0, 1)
    diffuse = body * body * (1 + 2.5 * slope)
    gloss = body * xp.square(xp.maximum(5.5 * slope, 0))
    background = xp.asarray(BACKGROUND, xp.float32)
    return xp.clip(background + diffuse[:, :, None] * dish.tint + gloss[:, :, None], 0, 1)


class Viewer:
    """The simulation, on a device that shares textures with the current context."""

    def __init__(self, context: moderngl.Context, size: int) -> None:
        if size > (limit := context.info["GL_MAX_TEXTURE_SIZE"]):
            sys.exit(f"--size {size} is over this driver's limit of {limit}")
        self.context = context
        self.device = tp.Device.from_current_context()
        with self.device:
            self.dish = seeded_dish(tp, size)
        self.texture = context.texture((size, size), 4)
        program = context.program(VERTEX_SHADER, FRAGMENT_SHADER)
        self.triangle = context.vertex_array(program, [])

    def advance(self, steps: int) -> None:
        with self.device:
            for _ in range(steps):
                step(self.dish)
            out = tp.GPUData(texture=self.texture.glo, texShape=self.texture.size)
            paint(tp, self.dish).dataToGPU(layout="image", out=out)

    def draw(self) -> None:
        self.context.clear(*BACKGROUND)
        # GL shows another context's writes only after the texture is bound again.
        self.texture.use()
        self.triangle.render(vertices=3)

    def screenshot(self) -> NDArray[np.uint8]:
        self.draw()
        _, _, width, height = viewport = self.context.viewport
        pixels = np.frombuffer(self.context.fbo.read(viewport), np.uint8)
        return pixels.reshape(height, width, 3)[::-1]

    def close(self) -> None:
        self.device.close()


# A context, and an iterator that yields whenever that is ready for another frame.
Surface = tuple[moderngl.Context, Iterator[None]]


@contextmanager
def offscreen(size: int) -> Iterator[Surface]:
    # By their versioned names, as the plain ones come only with development packages.
    libraries = {"libgl": "libOpenGL.so.0", "libegl": "libEGL.so.1"}
    context = moderngl.create_context(standalone=True, backend="egl", **libraries)
    try:
        side = min(size, context.info["GL_MAX_RENDERBUFFER_SIZE"])
        context.framebuffer(context.renderbuffer((side, side))).use()
        yield context, itertools.repeat(None)
    finally:
        context.release()


@contextmanager
def window(size: int) -> Iterator[Surface]:
    import glfw  # here, so that a headless machine needs no window system

    def frames() -> Iterator[None]:
        while not glfw.window_should_close(handle):
            width, height = glfw.get_framebuffer_size(handle)
            side = min(width, height)
            context.viewport = ((width - side) // 2, (height - side) // 2, side, side)
            yield
            glfw.swap_buffers(handle)
            glfw.poll_events()

    glfw.ERROR_REPORTING = "raise"
    try:
        glfw.init()
        glfw.window_hint(glfw.CONTEXT_VERSION_MAJOR, 3)
        glfw.window_hint(glfw.CONTEXT_VERSION_MINOR, 3)
        glfw.window_hint(glfw.OPENGL_PROFILE, glfw.OPENGL_CORE_PROFILE)
        handle = glfw.create_window(size, size, "tensorpy: reaction and diffusion", None, None)
    except glfw.GLFWError as error:
        sys.exit(f"cannot open a window; try --headless: {error}")
    try:
        glfw.make_context_current(handle)
        glfw.swap_interval(1)
        context = moderngl.create_context()
        yield context, frames()
    finally:
        glfw.terminate()


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"must be a positive whole number, not {text!r}")
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=positive, default=SIZE, help="cells a side")
    parser.add_argument("--frames", type=positive, help="default: until the window closes")
    parser.add_argument("--steps", type=positive, default=STEPS_PER_FRAME, help="in each frame")
    parser.add_argument("--headless", action="store_true", help="draw without a window")
    parser.add_argument("--screenshot", type=Path, metavar="FILE", help="save the last frame")
    arguments = parser.parse_args()
    if arguments.headless and arguments.frames is None:
        parser.error("--headless needs --frames, as there is no window to close")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    with (
        (offscreen if arguments.headless else window)(arguments.size) as (context, frames),
        closing(Viewer(context, arguments.size)) as viewer,
    ):
        print(f"device:  {viewer.device.name}, {viewer.device.backend} backend")
        drawn, start = 0, time.perf_counter()
        for _ in itertools.islice(frames, arguments.frames):
            viewer.advance(arguments.steps)
            viewer.draw()
            drawn += 1
        context.finish()
        print(f"frames:  {drawn} in {time.perf_counter() - start:.2f} s")
        if arguments.screenshot:
            try:
                Image.fromarray(viewer.screenshot()).save(arguments.screenshot)
            except (OSError, ValueError) as error:
                sys.exit(f"cannot write {arguments.screenshot}: {error}")


if __name__ == "__main__":
    try:
        main()
    except tp.DeviceError as error:
        sys.exit(f"tensorpy: {error}")
