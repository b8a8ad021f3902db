"""Drivers that list no devices or lack the usual EGL extensions, and what counts as software."""

import pytest
from support import output_of
from support.faults import compile_library

pytestmark = [pytest.mark.gpu, pytest.mark.mesa]

DEVICES = "EGL_EXT_platform_device"
SURFACELESS_DISPLAY = "EGL_MESA_platform_surfaceless"
NO_CONFIG = "EGL_KHR_no_config_context"
NO_SURFACE = "EGL_KHR_surfaceless_context"


@pytest.fixture(scope="module")
def plain_egl(tmp_path_factory):
    return compile_library(tmp_path_factory.mktemp("plain_egl"), "plain_egl")


@pytest.mark.parametrize(
    ("hidden", "uses_default_display", "surfaces"),
    [
        ([], False, 0),
        pytest.param([DEVICES], False, 0, marks=pytest.mark.broad),
        pytest.param([NO_CONFIG], False, 0, marks=pytest.mark.broad),
        pytest.param([NO_SURFACE], False, 2, marks=pytest.mark.broad),
        ([DEVICES, SURFACELESS_DISPLAY, NO_CONFIG, NO_SURFACE], True, 2),
    ],
)
def test_a_driver_with_fewer_extensions(plain_egl, hidden, uses_default_display, surfaces):
    code = f"""
        import ctypes
        library = ctypes.CDLL({plain_egl!r})
        count = lambda name: ctypes.c_long.in_dll(library, name).value
        listed = tp.devices()
        library.hide({" ".join(hidden).encode()})
        assert len(tp.devices()) == {1 if DEVICES in hidden else "len(listed)"}
        with tp.Device() as device, device.gl_context():
            assert tp.Device.from_current_context() is device
            exported = (tp.arange(200, dtype="int32") + 1).dataToGPU(layout="buffer")
            assert tp.tensor(exported).dataSync().tolist() == list(range(1, 201))
            while_open = count("live_surfaces")
        device.close()
        print(count("default_displays") > 0, while_open, count("live_surfaces"))
    """
    # Mesa's default display would otherwise be an X server's.
    printed = output_of(code, EGL_PLATFORM="surfaceless")
    assert printed == f"{uses_default_display} {surfaces} 0"


@pytest.mark.broad
@pytest.mark.parametrize(
    ("name", "software"),
    [
        ("D3D12 (Microsoft Basic Render Driver)", True),
        ("ANGLE (Google, Vulkan 1.3.0 (SwiftShader Device (Subzero)))", True),
        ("zink Vulkan 1.4(llvmpipe (LLVM 19.1.7, 256 bits) (MESA_LLVMPIPE))", True),
        ("D3D12 (AMD Radeon RX 6800)", False),
    ],
)
def test_software_under_another_layer_is_known_as_software(name, software):
    code = f"print([d.software for d in tp.devices() if d.name == {name!r}][-1])"
    assert output_of(code, force_gl_renderer=name) == str(software)
