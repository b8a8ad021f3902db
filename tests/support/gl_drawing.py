"""The host's own drawing, and a frame's worth of exchanges that any kind of host can run."""

import numpy as np
from OpenGL import GL

import tensorpy as tp
from support import assert_bits, numbered
from support.gl_host import (
    ask,
    attached,
    delete,
    exported,
    generate,
    gl,
    is_es,
    make_buffer,
    make_renderbuffer,
    make_texture,
    read_buffer,
    write_buffer,
)

WHOLE_VIEWPORT = """
out vec2 place;
void main() {
  place = vec2(gl_VertexID & 1, gl_VertexID >> 1) * 2.0;
  gl_Position = vec4(place * 2.0 - 1.0, 0.0, 1.0);
}"""
SAMPLE = """
uniform sampler2D picture;
in vec2 place;
out vec4 colour;
void main() { colour = texture(picture, place); }"""


def make_program(fragment, vertex=WHOLE_VIEWPORT):
    version = "#version 300 es\n" if is_es() else "#version 330\n"
    header = version + "precision highp float; precision highp int; precision highp sampler2D;\n"
    program = gl.CreateProgram()
    for kind, text in [(gl.VERTEX_SHADER, vertex), (gl.FRAGMENT_SHADER, fragment)]:
        shader = gl.CreateShader(kind)
        GL.glShaderSource(shader, header + text)
        gl.CompileShader(shader)
        assert ask(gl.GetShaderiv, shader, gl.COMPILE_STATUS), GL.glGetShaderInfoLog(shader)
        gl.AttachShader(program, shader)
    gl.LinkProgram(program)
    assert ask(gl.GetProgramiv, program, gl.LINK_STATUS), GL.glGetProgramInfoLog(program)
    return program


def draw(program, target, *, texture=0, vertices=None, mode=gl.TRIANGLES, count=3):
    """`vertices` is a buffer with a vec2 for each."""
    vertex_array = generate(gl.GenVertexArrays)
    gl.BindVertexArray(vertex_array)
    if vertices is not None:
        gl.BindBuffer(gl.ARRAY_BUFFER, int(vertices))
        gl.VertexAttribPointer(0, 2, gl.FLOAT, False, 0, None)
        gl.EnableVertexAttribArray(0)
    gl.UseProgram(program)
    gl.BindTexture(gl.TEXTURE_2D, int(texture))
    gl.Viewport(0, 0, *target.size[::-1])
    with attached(target, gl.DRAW_FRAMEBUFFER):
        gl.DrawArrays(mode, 0, count)
    delete(gl.DeleteVertexArrays, vertex_array)


def clear(target, value, box=None):
    """Sets every sample of the colour or depth, within (x, y, width, height)."""
    with attached(target, gl.DRAW_FRAMEBUFFER):
        gl.Enable(gl.SCISSOR_TEST)
        gl.Scissor(*(box or (0, 0, *target.size[::-1])))
        if target.format.endswith("UI"):
            gl.ClearBufferuiv(gl.COLOR, 0, np.array(value, "uint32"))
        else:
            kind = gl.DEPTH if "DEPTH" in target.format else gl.COLOR
            gl.ClearBufferfv(kind, 0, np.array(value, "float32", ndmin=1))
        gl.Disable(gl.SCISSOR_TEST)


def exchange_everything():
    """Each kind of object, in and out, between the current context and the default device."""
    pixels = numbered(3, 5, 4, dtype="uint8")
    for make in (make_texture, make_renderbuffer):
        image = make("RGBA8", pixels)
        x = tp.tensor(image.data())
        assert_bits(x, pixels)
        (x + x).dataToGPU(layout="image", out=image.data())
        assert_bits(image.read(), pixels * 2)
    new = x.dataToGPU(layout="image")
    assert_bits(exported(new).read(), pixels)

    depth = make_renderbuffer("DEPTH32F_STENCIL8", size=(3, 5), samples=4)
    clear(depth, 0.25)
    assert_bits(tp.tensor(depth.data()), np.full((3, 5), 0.25, "float32"))

    buffer = make_buffer(pixels)
    live = tp.tensor(tp.GPUData(buffer=buffer, zeroCopy=True), pixels.shape, "uint8")
    write_buffer(buffer, pixels + 1)
    (live + x).dataToGPU(out=tp.GPUData(buffer=buffer))
    assert_bits(read_buffer(buffer), pixels.ravel() * 2 + 1)
    assert_bits(tp.tensor(tp.GPUData(buffer=buffer), dtype="uint8"), pixels.ravel() * 2 + 1)
