"""The interface, and what loading and running cost."""

import re

import ml_dtypes
import numpy as np
import onnx
import onnxruntime
import pytest
from support import run_python
from support.onnx_graphs import assert_close, check_model, one_node, parsed, reference

import tensorpy as tp
import tensorpy.numpy as tnp
from tensorpy.onnx import InferenceSession, backend
from tensorpy.onnx._program import Program

broad, gpu = pytest.mark.broad, pytest.mark.gpu

LINEAR = """(float[batch, 4] x) => (float[batch, 4] y, float[?, 4] same, int64[2] shape) {
    y = MatMul(x, w)  same = Identity(x)  shape = Shape(x)
}"""
BLOCK = """(float[N, 4, H, W] x) => (y) {
    a = Conv <pads = [1, 1, 1, 1]> (x, first)
    b = BatchNormalization(a, scale, bias, mean, variance)
    c = Softsign(b)
    d = Conv <pads = [1, 1, 1, 1]> (c, second, bias)
    e = Mul(d, gain)
    f = Add(e, c)
    y = Conv(f, second)
}"""


def normal(rng, *shape):
    return rng.standard_normal(shape, np.float32)


def block(rng):
    vectors = {
        name: rng.random(4, np.float32) + 1 for name in ("scale", "bias", "mean", "variance")
    }
    filters = {name: normal(rng, 4, 4, 3, 3) for name in ("first", "second")}
    return parsed(BLOCK, gain=normal(rng, 4, 1, 1), **vectors, **filters)


def profile_of(session, feeds):
    with tp.profile() as profile:
        tp.synchronize(*session.run(None, feeds))
    return profile


def test_the_interface_is_onnx_runtimes(rng, tmp_path):
    model, x = parsed(LINEAR, w=normal(rng, 4, 4)), normal(rng, 3, 4)
    onnx.helper.set_model_props(model, {"names": "cat, \N{SNOWMAN}"})
    onnx.save(model, tmp_path / "model.onnx")
    theirs = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    for source in model, model.SerializeToString(), tmp_path / "model.onnx":
        ours = InferenceSession(source, providers=["CPUExecutionProvider"])
        shape, y = ours.run(["shape", "y"], {"x": x})
        assert_close(y, theirs.run(["y"], {"x": x})[0])
        assert shape.tolist() == [3, 4] and len(ours.run([], input_feed={"x": x})) == 3
    pairs = zip(
        ours.get_inputs() + ours.get_outputs(),
        theirs.get_inputs() + theirs.get_outputs(),
        strict=True,
    )
    assert all((a.name, a.type, a.shape[1:]) == (b.name, b.type, b.shape[1:]) for a, b in pairs)
    assert [each.shape[0] for each in ours.get_outputs()] == ["batch", None, 2]
    assert ours.get_modelmeta().custom_metadata_map == theirs.get_modelmeta().custom_metadata_map


@broad
def test_feeds_as_users_have_them(rng, routing):
    w, x = normal(rng, 4, 4), normal(rng, 4, 4)
    session = InferenceSession(parsed(LINEAR, w=w))
    for given in x.tolist(), np.asfortranarray(x), x.astype(">f4"), tp.tensor(x.T).T, tnp.array(x):
        y = session.run(None, {"x": given})[0]
        assert type(y) is (tnp.ndarray if type(given) is tnp.ndarray else tp.Tensor)
        assert_close(y, x @ w)


@broad
def test_a_write_to_an_output_reaches_no_input_or_weight():
    text = "(float[200] x) => (a, b, w) { a = Identity(x)  b = Transpose(w) }"
    session, x = InferenceSession(parsed(text, w=np.ones(200, "float32"))), tp.ones(200)
    for _ in range(4):
        for output in session.run(None, {"x": x}):
            assert (output.numpy() == 1).all()
            output[:5] = 7


@broad
def test_a_model_on_another_device(rng):
    other, x = tp.Device(backend="cpu"), normal(rng, 1, 4, 5, 5)
    session = InferenceSession(model := block(rng), device=other)
    (y,) = session.run(None, {"x": x})
    assert y.device == session.device == other
    assert_close(y, reference(model, {"x": x})[0])


@gpu
@broad
def test_convolutions_take_in_what_follows_and_stay_nhwc(rng):
    model, pixels = block(rng), normal(rng, 2, 6, 7, 4)
    check_model(model, {"x": pixels.transpose(0, 3, 1, 2).copy()})
    profile = profile_of(InferenceSession(model), {"x": tp.tensor(pixels).transpose(0, 3, 1, 2)})
    assert [kernel.name for kernel in profile.kernels] == ["conv2d"] * 3
    assert (profile.uploaded_bytes, profile.downloaded_bytes, profile.host_ops) == (0, 0, 0)


@broad
def test_operators_on_nhwc_memory(rng):
    text = """(float[2, 4, 5, 6] x) => (a, b, c, d, e, f, g, h, k) {
        y = Conv(x, w)
        a = Concat <axis = 1> (y, x)
        b = Pad <mode = "edge"> (y, pads)
        c = Softmax <axis = 1> (y)
        d = ReduceMax <keepdims = 0> (y, axes)
        e = InstanceNormalization(y, v, v)
        f = Resize <mode = "cubic"> (y, , scales)
        g = Add(y, row)
        h = Flatten(y)
        k = Mul(y, wide)
    }"""
    weights = {"w": normal(rng, 4, 4, 1, 1), "v": normal(rng, 4), "row": normal(rng, 6)}
    weights |= {"pads": np.int64([0, 1, 2, 0, 1, 0, 0, 3]), "axes": np.int64([1, -1])}
    weights |= {"scales": np.float32([1, 1, 2, 0.5]), "wide": normal(rng, 3, 1, 1, 1, 1)}
    with tp.Device(backend="cpu"):
        check_model(parsed(text, **weights), {"x": normal(rng, 2, 4, 5, 6)})


@gpu
@broad
def test_shape_arithmetic_stays_on_the_host(rng):
    text = """(float[N, M] x) => (y) <int64 one = {1}, int64[1] two = {2}, int64[1] rest = {-1}> {
        n = Neg(x)  s = Shape(n)  m = Gather(s, one)  h = Div(m, two)
        t = Concat <axis = 0> (rest, h)  odd = Mod(m, two)  c = Cast <to = 9> (odd)
        y = If(c) <then_branch = a () => (p) { p = Identity(n) },
                   else_branch = b () => (q) { q = Reshape(n, t) }>
    }"""
    session = InferenceSession(parsed(text))
    for shape, result in [((3, 8), (6, 4)), ((2, 5), (2, 5))] * 3:
        feeds = {"x": tp.tensor(normal(rng, *shape))}
        profile = profile_of(session, feeds)
        assert (len(profile.kernels), profile.downloaded_bytes, profile.host_ops) == (1, 0, 0)
        assert_close(session.run(None, feeds)[0], -feeds["x"].numpy().reshape(result))


@gpu
@broad
def test_constants_are_folded_once(rng):
    text = "(float[8, 8] x) => (y) { t = Transpose(w)  s = Softmax(t)  y = Add(x, s) }"
    model, x = parsed(text, w=normal(rng, 8, 8)), normal(rng, 8, 8)
    check_model(model, {"x": x})
    assert len(profile_of(InferenceSession(model), {"x": tp.tensor(x)}).kernels) == 1


@broad
@pytest.mark.parametrize(
    "text",
    [
        # Each is a pattern that is rewritten, or one that must not be.
        *(
            f"m = ReduceMean <axes = [{axis}]> (x)  d = Sub(x, m)  p = Pow(d, {power})"
            f" v = ReduceMean <axes = [{axis}]> (p)  e = Add(v, half)  s = Sqrt(e)  z = Div(d, s)"
            f" g = Mul({scale}, z)  y = Add(g, row)"
            for axis, power, scale in [
                (-1, "two", "row"),
                (1, "two", "row"),
                (-1, "four", "row"),
                (-1, "two", "a"),
            ]
        ),
        *(
            f"{scores}  w = Softmax <axis = {axis}> (z)  y = MatMul(w, x)"
            for axis in (2, 1)
            for scores in [
                "p = Mul(x, half)  q = Mul(x, two)  z = MatMul(p, q)",
                "p = Mul(half, x)  q = Mul(x, row)  r = MatMul(p, q)  z = Add(a, r)",
                "p = MatMul(x, x)  q = Div(p, four)  z = Add(q, row)",
                "p = MatMul(x, x)  z = Mul(row, p)",
                "p = MatMul(a, b)  q = Mul(p, two)  z = Add(q, x)",
            ]
        ),
        "l = Relu(x)  m = Log(l)  p = MatMul(x, x)  s = Add(p, m)  z = Softmax(s)  n = IsNaN(z)"
        " w = Where(n, zero, z)  y = MatMul(w, x)",
        "p = MatMul(x, a)  q = MatMul(x, b)  r = MatMul(x, c)  z = Add(p, row)  s = Add(row, q)"
        " t = Add(r, row)  u = Sub(z, s)  y = Sum(u, t, p)",
    ],
)
def test_rewrites_keep_the_values(text, rng):
    numbers = {"zero": 0, "half": 0.5, "two": 2, "four": 4, "row": normal(rng, 4)}
    weights = {name: np.array(each, "float32") for name, each in numbers.items()}
    weights |= {name: normal(rng, 4, 4) for name in "abc"}
    x = normal(rng, 2, 4, 4)
    x[0, 0] = -1
    model = parsed(f"(float[2, 4, 4] x) => (y) {{ {text} }}", 13, **weights)
    with tp.Device(backend="cpu"):
        check_model(model, {"x": x})


@broad
@pytest.mark.parametrize("lengths", [(4, 1, 4), (1, 4, 4), (1, 1, 4), (1, 4, 1)])
def test_a_rewritten_layer_norm_broadcasts_as_its_nodes_do(lengths, rng):
    x, scale, bias = normal(rng, 2, lengths[0]), normal(rng, lengths[1]), normal(rng, lengths[2])
    text = """(float[2, N] x) => (y) {
        m = ReduceMean <axes = [-1]> (x)  c = Sub(x, m)  p = Pow(c, two)
        v = ReduceMean <axes = [-1]> (p)  e = Add(v, two)  s = Sqrt(e)  n = Div(c, s)
        t = Mul(n, scale)  y = Add(t, bias)
    }"""
    model = parsed(text, 13, scale=scale, bias=bias, two=np.array(2, "float32"))
    with tp.Device(backend="cpu"):
        check_model(model, {"x": x})


@gpu
@broad
@pytest.mark.parametrize(("dtype", "bits"), [(np.int8, 8), (ml_dtypes.int4, 4)])
def test_quantised_weights_keep_their_bits(dtype, bits, rng, fresh_device):
    weights = {"w": rng.integers(-8, 8, (256, 512)).astype(dtype), "scale": np.array(0.5, "f")}
    text = "(float[2, 256] x) => (y) { f = DequantizeLinear(w, scale)  y = MatMul(x, f) }"
    session, x = InferenceSession(parsed(text, **weights)), normal(rng, 2, 256)
    assert_close(session.run(None, {"x": x})[0], x @ weights["w"].astype("float32") / 2)
    assert 1 <= tp.memory().live_bytes / (256 * 512 * bits / 8) < 1.1


@gpu
@broad
def test_each_value_is_freed_after_its_last_use(fresh_device):
    layers = " ".join(f"a{i + 1} = MatMul(a{i}, w)" for i in range(20))
    model = parsed(f"(float[N, 16] a0) => (a20) {{ {layers} }}", w=np.eye(16, dtype="float32"))
    session, x = InferenceSession(model), tp.tensor(np.ones((2**14, 16), "float32"))
    for _ in range(4):
        assert (session.run(None, {"a0": x})[0].numpy() == 1).all()
    assert tp.memory().peak_bytes < 1.25 * 3 * x.nbytes


@broad
def test_an_exported_atan2_is_zero_at_the_origin():
    text = """(float[5] y, float[5] x) => (z) <float zero = {0}, float pi = {3.14159265}> {
        r = Div(y, x)  a = Atan(r)  up = Add(a, pi)  down = Sub(a, pi)  above = Greater(y, zero)
        turned = Where(above, up, down)  left = Less(x, zero)  z = Where(left, turned, a)
    }"""
    y, x = np.float32([[0, 1, -1, 2, 0], [0, -1, -1, 0, 3]])
    assert_close(InferenceSession(parsed(text)).run(None, {"y": y, "x": x})[0], np.arctan2(y, x))


@broad
def test_loops_functions_and_unsorted_nodes(rng):
    text = """(float[3] x, int64 n) => (y, rows) {
        y = Neg(last)
        last, rows = Loop(n, go, x) <body = b (int64 i, bool c, float[3] s)
            => (bool d, float[3] t, float[3] r) {
            t = own.Scaled <by = 2.0> (s, x)  r = Identity(s)  m = ReduceMax <keepdims = 0> (t)
            d = Less(m, limit)
        }>
    }
    <domain: "own", opset_import: ["": 21]>
    Scaled <by> (a, b) => (c) {
        k = Constant <value_float: float = @by> ()  p = Mul(a, k)  c = Add(p, b)
    }
    """
    model = parsed(text, go=np.array(True), limit=np.array(20, "float32"))
    for trips in 2, 50:
        check_model(model, {"x": np.float32([1, 0.5, -1]), "n": np.array(trips)})


@broad
def test_an_opset_before_7_is_converted(rng):
    text = "(float[2, 3] x, float[3] b) => (float[2, 3] y) { y = Add <broadcast = 1> (x, b) }"
    model, x, b = parsed(text, 6), normal(rng, 2, 3), normal(rng, 3)
    assert_close(InferenceSession(model).run(None, {"x": x, "b": b})[0], x + b)


@broad
def test_random_operators_move_on_unless_seeded():
    def draws(**seed):
        session = InferenceSession(one_node("RandomNormal", [], shape=[4000], scale=2.0, **seed)[0])
        return [session.run(None, {})[0].numpy() for _ in range(4)]

    free, seeded = draws(), draws(seed=3.0)
    assert len({each.tobytes() for each in free}) == 4
    assert len({each.tobytes() for each in seeded}) == 1
    assert all(abs(each.std() - 2) < 0.15 and abs(each.mean()) < 0.2 for each in free + seeded)


@broad
def test_the_backend(rng):
    w, x = normal(rng, 4, 4), normal(rng, 3, 4)
    outputs = backend.run_model(parsed(LINEAR, w=w), x)
    assert type(outputs[1]) is np.ndarray and (outputs["same"] == x).all()
    (y,) = backend.run_node(onnx.helper.make_node("Neg", ["x"], ["y"]), [x])
    assert (y == -x).all()
    assert backend.supports_device("CPU") and not backend.supports_device("CUDA")


@broad
@pytest.mark.parametrize("fed", [np.array, tp.tensor, tnp.array])
def test_runs_with_known_shapes_replay(fed, rng, routing, monkeypatch):
    session = InferenceSession(model := block(rng))
    programs, run = [], Program.run
    monkeypatch.setattr(Program, "run", lambda *given: programs.append(1) or run(*given))
    inputs = [normal(rng, 1, 4, side, 7) for side in (6, 5) * 5]
    results = [session.run(None, {"x": fed(x)})[0] for x in inputs]
    assert len(programs) == 4
    for x, y in zip(inputs, results, strict=True):
        assert_close(y, reference(model, {"x": x})[0])


@broad
def test_a_shape_from_values_is_never_frozen(routing):
    text = "(float[6] x, int64[2] s) => (a, b) { a = NonZero(x)  b = Reshape(x, s) }"
    session = InferenceSession(parsed(text))
    for count, shape in enumerate([[2, 3], [3, 2], [1, 6], [6, 1], [2, 3]]):
        feeds = {"x": (np.arange(6) < count).astype("float32"), "s": shape}
        for names, expected in (["a"], (1, count)), (["b"], tuple(shape)):
            assert session.run(names, feeds)[0].shape == expected


@broad
def test_gradients_reach_the_feeds_in_every_run(rng):
    session = InferenceSession(model := block(rng))
    x, direction = normal(rng, 2, 1, 4, 6, 7)
    cotangent = normal(rng, 1, 4, 4, 5)
    ends = [reference(model, {"x": x + step * direction})[0] for step in (1e-3, -1e-3)]
    slope = ((ends[0] - ends[1]) * cotangent).sum(dtype=float) / 2e-3
    gradient = tp.grad(lambda x: (session.run(None, {"x": x})[0] * cotangent).sum())
    for function in [gradient] * 3 + [tp.jit(gradient)] * 3:
        session.run(None, {"x": x})
        assert (function(tp.tensor(x)).numpy() * direction).sum() == pytest.approx(slope, 1e-2)


def command(*arguments):
    code = f"import runpy, sys; sys.argv[1:] = {list(map(str, arguments))}"
    return run_python(f"{code}; runpy.run_module('tensorpy.onnx', run_name='__main__')")


@broad
def test_the_command(rng, tmp_path):
    onnx.save(block(rng), path := tmp_path / "model.onnx")
    process = command(path, "--shape", "x=2x4x6x7")
    assert process.returncode == 0, process.stderr
    for part in "'x'  tensor(float)  ['N', 4, 'H', 'W']", "Later runs:":
        assert part in process.stdout
    # Which are the slowest differs from run to run.
    assert len(re.findall(r"ms  the \w+ node '[a-fy]'", process.stdout)) == 5
    assert "--shape sets the lengths" in command(path, "--shape", "N=2").stderr
    onnx.save(parsed("(float[2] x) => (y) { a = own.One(x)  y = own.Two(a) }"), path)
    process = command(path)
    assert process.returncode == 1 and "Inputs:" in process.stdout
    assert process.stderr.endswith("own.One (1); own.Two (1)\n")
