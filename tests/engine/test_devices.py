"""Listing, choosing, switching and closing devices."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import MIB, assert_bits, assert_same, numbered, output_of, random_bits

import tensorpy as tp


@pytest.fixture(params=["cpu", pytest.param("texture", marks=pytest.mark.gpu)])
def other_device(request):
    opened = tp.Device(backend=request.param)
    yield opened
    opened.close()


@pytest.mark.core
def test_the_environment_chose_the_configuration_under_test(device):
    assert device.backend == (os.environ.get("TENSORPY_BACKEND") or "texture")
    if device.backend == "cpu":
        assert (device.name, device.level) == ("NumPy", None)
    else:
        best = next(info.level for info in tp.devices() if info.name == device.name)
        assert device.level == (os.environ.get("TENSORPY_LEVEL") or best)
    assert device.name in repr(device)


@pytest.mark.gpu
def test_devices_are_listed_hardware_first():
    listed = tp.devices()
    assert [info.position for info in listed] == list(range(len(listed)))
    assert [info.software for info in listed] == sorted(info.software for info in listed)
    assert listed[0].name
    assert listed[0].driver


@pytest.mark.gpu
def test_choice_by_index_or_part_of_a_name():
    info = tp.devices()[0]
    for which in (0, info.name[1:7].swapcase()):
        chosen = tp.Device(which)
        assert (chosen.name, chosen.software) == (info.name, info.software)
        assert_same(tp.ones(9, device=chosen), np.ones(9, "float32"))
        chosen.close()


@pytest.mark.gpu
def test_choice_by_the_environment(monkeypatch):
    info = tp.devices()[-1]
    for text in (str(info.position), info.name):
        monkeypatch.setenv("TENSORPY_DEVICE", text)
        assert tp.Device().name == info.name
    monkeypatch.setenv("TENSORPY_DEVICE", "abacus")
    with pytest.raises(ValueError, match="TENSORPY_DEVICE: no device has 'abacus'") as raised:
        tp.Device()
    assert info.name in str(raised.value)


@pytest.mark.gpu
def test_software_rendering_is_announced_once_unless_it_was_asked_for():
    code = """
        import warnings
        with warnings.catch_warnings(record=True, action="always") as caught:
            tp.Device(tp.devices()[-1].position)
            print(len(caught))
            tp.Device(), tp.Device()
        causes = ["found no GPU", "/dev/dri", "egl_vendor.d"]
        print(sum(all(cause in str(warning.message) for cause in causes) for warning in caught))
    """
    expected = ["0", "1" if tp.devices()[0].software else "0"]
    assert output_of(code, TENSORPY_DEVICE=None).split() == expected


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("which", "options", "error", "message"),
    [
        (31, {}, ValueError, "no device 31"),
        (-1, {}, ValueError, "no device -1"),
        ("abacus", {}, ValueError, "no device has 'abacus'"),
        ("l\0l", {}, ValueError, "null character"),
        (1.5, {}, TypeError, "an index or part of a name"),
        (None, {"backend": "cuda"}, ValueError, "'texture', 'buffer' or 'cpu', not 'cuda'"),
        (None, {"level": "es20"}, ValueError, "level must be"),
        (None, {"backend": "buffer", "level": "es30"}, ValueError, "needs compute shaders"),
    ],
)
def test_a_bad_choice_is_named(which, options, error, message):
    with pytest.raises(error, match=message):
        tp.Device(which, **options)


@pytest.mark.gpu
@pytest.mark.core
def test_min_limits_applies_to_devices_opened_afterwards():
    with tp.flags(min_limits=True):
        least = tp.Device(backend="texture", level="es30")
    assert least.max_bytes == 2048 * 2048 * 16
    with pytest.raises(MemoryError, match=f"limit of {64 * MIB}"):
        tp.zeros(64 * MIB + 1, "uint8", device=least)
    least.close()


def test_with_blocks_nest(device, other_device):
    with other_device as entered:
        assert entered is tp.default_device() is tp.zeros(1).device is other_device
        with device:
            assert tp.arange(3).device is device
        assert tp.tensor(1).device is other_device
    assert tp.default_device() is device


def test_a_with_block_belongs_to_its_thread(device, other_device):
    with ThreadPoolExecutor(1) as pool:
        pool.submit(int).result()
        with other_device:
            assert pool.submit(tp.default_device).result() is device


def test_set_default_device_holds_for_every_thread(device, other_device):
    tp.set_default_device(other_device)
    try:
        with ThreadPoolExecutor(1) as pool:
            assert pool.submit(tp.ones, 2).result().device is other_device
        with device:
            assert tp.ones(2).device is device
    finally:
        tp.set_default_device(device)


def test_closing_the_default_device_opens_a_new_one_next_time(device, other_device):
    tp.set_default_device(other_device)
    try:
        other_device.close()
        assert tp.default_device() is not other_device
        assert tp.ones(9).tolist() == [1] * 9
    finally:
        tp.set_default_device(device)


def test_results_stay_on_the_device_of_their_inputs(other_device):
    values = numbered(3, 3)
    x = tp.tensor(values, device=other_device)
    results = [x + values, x.mean(), x.copy(), tp.stack([values, x]), tp.clip(x, 1, 2), x[0, 0]]
    assert all(result.device is other_device for result in results)
    assert_same(results[0], 2 * values)


@pytest.mark.core
def test_to_device_copies_every_bit(device, other_device, rng):
    values = random_bits(rng, (9, 7), "float64")
    x = tp.tensor(values)
    moved = x.T.to_device(other_device)
    assert (moved.device, moved.to_device(device).device) == (other_device, device)
    assert x.to_device(device) is x
    x[...] = 0
    assert_bits(moved, values.T)
    assert_bits(moved.to_device(device), values.T)


MIXES = {
    "add": lambda x, y: x + y,
    "where": lambda x, y: tp.where(x, y, 0),
    "matmul": lambda x, y: x @ y,
    "concat": lambda x, y: tp.concat([x, y]),
    "write": lambda x, y: x.__setitem__(..., y),
}


@pytest.mark.parametrize("mix", MIXES)
def test_mixing_devices_names_both(mix, device, other_device):
    with pytest.raises(ValueError, match=r"different devices.*to_device") as raised:
        MIXES[mix](tp.ones(9), tp.ones(9, device=other_device))
    assert f"{device!r} and {other_device!r}" in str(raised.value)


@pytest.mark.core
def test_a_closed_device_refuses_work_and_leaves_the_others_alone(other_device):
    x, y = tp.tensor(numbered(9), device=other_device), tp.tensor(numbered(9))
    x.dataSync()
    other_device.close()
    other_device.close()
    assert "closed" in repr(other_device)
    for work in (lambda: x + 1, lambda: tp.ones(9, device=other_device), lambda: tp.synchronize(x)):
        with pytest.raises(tp.DeviceError, match="closed"):
            work()
    assert_same(x, numbered(9))
    tp.synchronize()
    assert_same(y + 1, numbered(9) + 1)


@pytest.mark.gpu
def test_values_left_on_a_closed_device_raise_rather_than_read_as_zeros(fresh_device):
    x = tp.tensor(numbered(9))
    lazy = x + 1
    fresh_device.close()
    for tensor in (x, lazy):
        with pytest.raises(tp.DeviceError, match="closed"):
            tensor.dataSync()


@pytest.mark.gpu
def test_a_closed_device_does_not_take_the_blame_for_a_missing_context(fresh_device):
    fresh_device.close()
    with ThreadPoolExecutor(1) as pool, pytest.raises(tp.DeviceError, match="no EGL or GLX"):
        pool.submit(tp.Device.from_current_context).result()


def test_a_tensor_keeps_its_device_open():
    x = tp.tensor(numbered(9), device=tp.Device())
    assert_same(x + 1, numbered(9) + 1)


def test_a_device_argument_must_be_a_device():
    with pytest.raises(TypeError, match=r"must be a tensorpy\.Device, not 'cuda'"):
        tp.zeros(3, device="cuda")
