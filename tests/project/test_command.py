"""`python -m tensorpy`, and the traps that it explains, on imitated machines."""

import os
import re

import pytest
from support import run_python

import tensorpy as tp
from tensorpy import _traps

COMMAND = "import runpy; runpy.run_module('tensorpy', run_name='__main__')"
MESA = {"usr/share/glvnd/egl_vendor.d/50_mesa.json": "libEGL_mesa.so.0"}
NVIDIA = {"dev/nvidiactl": ""}
NODE = {"dev/dri/renderD128": ""}


def card(vendor, kind="0x030000"):
    return {"sys/bus/pci/devices/0/class": kind, "sys/bus/pci/devices/0/vendor": vendor}


@pytest.fixture
def traps(tmp_path, monkeypatch):
    """Of a machine with Mesa and these files."""

    def find(files, gpus=(), has_library=True, permitted=True, **variables):
        for name, text in (MESA | files).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text + "\n")
        monkeypatch.setattr(_traps, "_loads", lambda library: has_library)
        # The tests may run as root, whom no mode stops.
        monkeypatch.setattr(_traps, "_may_use", lambda node: permitted)
        return _traps.find_traps(gpus, tmp_path, variables)

    return find


@pytest.mark.gpu
def test_each_device_is_described_and_tested():
    finished = run_python(COMMAND)
    assert (finished.returncode, finished.stderr) == (0, "")
    for device in tp.devices():
        assert f"{device.position}: {device.name}" in finished.stdout
    assert finished.stdout.count("self-test  passed in") == len(tp.devices())
    assert re.search(r"level +(gl|es3.)\n +limits +[\d,]+ MiB.*dtypes +bool", finished.stdout, re.S)
    assert ("compute in software" in finished.stdout) == all(d.software for d in tp.devices())


@pytest.mark.gpu
@pytest.mark.parametrize("variable", ["TENSORPY_DEVICE", "TENSORPY_BACKEND"])
def test_a_setting_that_would_stop_every_program_fails(variable):
    finished = run_python(COMMAND, **{variable: "nonesuch"})
    assert finished.returncode == 1
    assert re.search(f"default device does not open: {variable}.*nonesuch", finished.stdout)


@pytest.mark.gpu
def test_a_wrong_result_fails_the_self_test():
    sabotage = "tp.Tensor.sum = lambda x, axis=None: tp.sum(x, axis) + 1\n"
    finished = run_python(sabotage + COMMAND, TENSORPY_LEVEL="es30", TENSORPY_BACKEND=None)
    assert finished.returncode == 1
    assert "FAILED: sum, exp in a sum, sin in a sum differed from NumPy" in finished.stdout
    assert "float64 and complex128 compute in NumPy" in " ".join(finished.stdout.split())


def test_no_driver_at_all(tmp_path):
    finished = run_python(COMMAND, __EGL_VENDOR_LIBRARY_FILENAMES=str(tmp_path / "absent.json"))
    assert (finished.returncode, finished.stderr) == (1, "")
    assert "There is no device: no EGL driver was found" in finished.stdout
    assert "EGL finds no vendor file" in finished.stdout


@pytest.mark.parametrize(
    ("files", "gpus"),
    [
        ({}, []),
        (card("0x8086", kind="0x020000"), []),
        (NVIDIA | NODE | card("0x10de"), ["NVIDIA H100"]),
        (NODE | card("0x1002"), ["AMD Radeon"]),
    ],
)
def test_a_sound_machine_has_no_traps(traps, files, gpus):
    assert traps(files, gpus) == []


@pytest.mark.parametrize(
    ("files", "options", "advice"),
    [
        (NVIDIA, {"has_library": False}, "NVIDIA_DRIVER_CAPABILITIES=all"),
        (NVIDIA, {}, "no vendor file .* Save this as .*10_nvidia.json: .*libEGL_nvidia.so.0"),
        (NVIDIA, {"gpus": ["Intel UHD"]}, "no vendor file"),
        (
            NVIDIA | {"usr/local/nvidia/share/glvnd/egl_vendor.d/n.json": "libEGL_nvidia.so.0"},
            {},
            "Set __EGL_VENDOR_LIBRARY_FILENAMES=/usr/local/nvidia/.*/n.json",
        ),
        (NVIDIA | {"etc/glvnd/egl_vendor.d/n.json": "libEGL_nvidia.so.0"}, {}, "nvidia-smi"),
        (card("0x10de", kind="0x030200"), {}, "--gpus all"),
        (card("0x1002"), {}, "An AMD GPU is present.* --device /dev/dri"),
        (NODE, {"permitted": False}, f"no permission .*renderD128.* --group-add {os.getegid()}"),
        (NODE | card("0x8086"), {}, "renderD128 is present, but Mesa does not compute on it"),
        ({}, {"LIBGL_ALWAYS_SOFTWARE": "1"}, "LIBGL_ALWAYS_SOFTWARE is set"),
        ({}, {"__EGL_VENDOR_LIBRARY_DIRS": "/elsewhere"}, "EGL finds no vendor file"),
    ],
)
def test_each_trap_is_explained(traps, files, options, advice):
    (trap,) = traps(files, **options)
    assert re.search(advice, trap)


def test_conda_is_suspected_when_mesa_does_not_load(traps):
    assert "libstdc++" in traps(NODE, CONDA_PREFIX="/conda")[-1]
