"""The hand-over with PyTorch, CuPy and JAX themselves."""

import numpy as np
import pytest
from support import DTYPES, assert_bits, numbered, output_of, random_bits

import tensorpy as tp

pytestmark = pytest.mark.nvidia
# About 50 ms on an H100: far longer than a hand-over that did not wait.
DELAY_CYCLES = 10**8


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def cupy():
    return pytest.importorskip("cupy")


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_dtype_both_ways(rng, torch, cupy, dtype):
    values = random_bits(rng, (33, 70), dtype)
    x = tp.tensor(values)
    in_torch, in_cupy = torch.from_dlpack(tp.to_cuda(x)), cupy.from_dlpack(tp.to_cuda(x))
    assert in_torch.is_cuda
    assert_bits(in_torch.cpu().numpy(), values)
    assert_bits(in_cupy.get(), values)
    with tp.profile() as profile:
        results = tp.from_dlpack(in_torch.T[1::2]), tp.asarray(in_cupy[::-1, 3:])
        tp.synchronize(*results)
    assert (profile.uploaded_bytes, profile.downloaded_bytes) == (0, 0)
    assert_bits(results[0], values.T[1::2])
    assert_bits(results[1], values[::-1, 3:])


@pytest.mark.parametrize("shape", [(), (0, 3), (4, 5)])
def test_small_shapes_and_the_array_interface(torch, cupy, shape):
    values = numbered(*shape)
    exported = tp.to_cuda(values)
    for theirs in torch.from_dlpack(exported), torch.as_tensor(exported, device="cuda"):
        assert_bits(theirs.cpu().numpy(), values)
        assert_bits(tp.tensor(theirs), values)
    for theirs in cupy.from_dlpack(exported), cupy.asarray(exported):
        assert_bits(theirs.get(), values)
        assert_bits(tp.tensor(theirs), values)


@pytest.mark.parametrize("side_stream", [False, True])
def test_an_import_follows_the_producers_stream_and_is_a_snapshot(torch, side_stream):
    with torch.cuda.stream(torch.cuda.Stream() if side_stream else None):
        theirs = torch.zeros(2**22, device="cuda")
        for number in range(1, 4):
            torch.cuda._sleep(DELAY_CYCLES)
            theirs.fill_(number)
            ours = tp.from_dlpack(theirs)
            theirs.fill_(-1)
            assert_bits(ours, np.full(2**22, number, "float32"))


def test_memory_is_not_reused_while_a_stream_still_reads_it(torch):
    results = []
    with torch.cuda.stream(torch.cuda.Stream()):
        for number in range(4):
            theirs = torch.from_dlpack(tp.to_cuda(tp.full(2**22, float(number))))
            torch.cuda._sleep(DELAY_CYCLES)
            results.append(theirs.clone())
            del theirs
        for number, result in enumerate(results):
            assert_bits(result.cpu().numpy(), np.full(2**22, number, "float32"))


def test_more_than_the_bridge_holds(torch):
    count = 150 * 2**20 + 3
    theirs = torch.from_dlpack(tp.to_cuda(tp.arange(count, dtype="int32")))
    assert torch.equal(theirs, torch.arange(count, dtype=torch.int32, device="cuda"))
    assert tp.array_equal(tp.from_dlpack(theirs), tp.arange(count, dtype="int32"))


def test_a_texture_reaches_a_model_with_no_download(rng, torch, device):
    pixels = random_bits(rng, (48, 64, 4), "uint8")
    model = torch.nn.Sequential(torch.nn.Conv2d(3, 8, 3), torch.nn.ReLU()).cuda()
    with device.gl_context():
        image = tp.tensor(pixels).dataToGPU(layout="image")
        texture = tp.GPUData(texture=int(image.texture), texShape=(48, 64))
        with tp.profile() as profile:
            frame = tp.tensor(texture, dtype="uint8")[..., :3].transpose(2, 0, 1) * 0.25
            result = model(torch.from_dlpack(tp.to_cuda(frame[None])))
    assert profile.downloaded_bytes == 0
    frame = pixels[None, ..., :3].transpose(0, 3, 1, 2).astype("float32", order="C") * 0.25
    assert torch.equal(result, model(torch.from_numpy(frame).cuda()))


def test_jax_and_a_clean_exit():
    pytest.importorskip("jax")
    code = """
        import jax.numpy as jnp
        theirs = jnp.from_dlpack(tp.to_cuda(tp.arange(500.0)))
        with tp.profile() as profile:
            ours = tp.asarray(theirs)
        print(ours.tolist() == list(range(500)), profile.uploaded_bytes)
    """
    assert output_of(code, XLA_PYTHON_CLIENT_PREALLOCATE="false") == "True 0"
