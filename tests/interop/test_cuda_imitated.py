"""The hand-over to CUDA with no NVIDIA driver: its errors, and its work on an imitation of one."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from support import output_of, run_python

import tensorpy as tp

HERE = Path(__file__).parent
COUNTERS = """
        import ctypes
        cuda = ctypes.CDLL("libcuda.so.1")
        blocks, resources, waits, refusals = (
            ctypes.c_int.in_dll(cuda, "imitated_" + name)
            for name in ("blocks", "resources", "context_waits", "refusals")
        )
"""


def search_path(folder):
    return os.pathsep.join(filter(None, [str(folder), os.environ.get("LD_LIBRARY_PATH")]))


@pytest.fixture(scope="session")
def imitation(tmp_path_factory):
    """The variables with which a process finds it."""
    folder = tmp_path_factory.mktemp("cuda")
    source, library = HERE.parent / "support" / "imitated_cuda.c", folder / "libcuda.so.1"
    subprocess.run(["cc", "-shared", "-fPIC", source, "-o", library, "-lepoxy"], check=True)
    return {"LD_LIBRARY_PATH": search_path(folder), "TEST_IMITATED_CUDA": "1"}


@pytest.mark.gpu
@pytest.mark.mesa
def test_the_suite_for_nvidia_passes_on_the_imitation(imitation):
    command = [sys.executable, "-m", "pytest", "-q", HERE / "test_cuda.py"]
    finished = subprocess.run(command, env=os.environ | imitation, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stdout + finished.stderr


@pytest.mark.gpu
@pytest.mark.mesa
def test_memory_is_reused_after_a_wait_and_is_bounded_and_freed(imitation):
    code = """
        x = tp.ones(1000)
        for _ in range(20):
            tp.to_cuda(x).__dlpack__()
        print(blocks.value, waits.value, resources.value)
        many = [tp.to_cuda(x) for _ in range(100)]
        print(blocks.value)
        del many
        print(blocks.value)
        tp.empty_cache()
        print(blocks.value, resources.value)
        tp.to_cuda(x)
        x.device.close()
        print(blocks.value, resources.value)
    """
    printed = output_of(COUNTERS + code, **imitation)
    assert printed.splitlines() == ["1 19 1", "100", "32", "0 0", "0 0"]


@pytest.mark.broad
@pytest.mark.gpu
@pytest.mark.mesa
@pytest.mark.core
def test_a_lack_of_memory_empties_the_pools_and_then_raises(imitation):
    code = """
        tp.to_cuda(tp.ones(1000))
        refusals.value = 1
        kept = tp.to_cuda(tp.ones(5000))
        print(blocks.value)
        refusals.value = 2
        try:
            tp.to_cuda(tp.ones(9000))
        except MemoryError as error:
            print(error)
        print(tp.from_dlpack(kept).dataSync().sum())
    """
    printed = output_of(COUNTERS + code, **imitation)
    assert printed.splitlines() == ["1", "CUDA error 2 in cuMemAlloc: out of memory", "5000.0"]


@pytest.mark.gpu
def test_a_driver_that_does_not_load_is_named(tmp_path):
    (tmp_path / "libcuda.so.1").write_text("not a library")
    finished = run_python("tp.to_cuda(tp.ones(9))", LD_LIBRARY_PATH=search_path(tmp_path))
    assert "DeviceError: CUDA needs libcuda.so.1, which comes with NVIDIA's" in finished.stderr


def test_the_cpu_backend_has_nothing_to_hand_over():
    with pytest.raises(tp.DeviceError, match="to_cuda: the cpu backend has no GPU memory"):
        tp.to_cuda(tp.ones(9, device=tp.Device(backend="cpu")))
