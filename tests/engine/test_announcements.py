"""What users are told of work that leaves the GPU: fallbacks, and reads through `__array__`."""

import pickle

import numpy as np
import pytest

import tensorpy as tp

pytestmark = pytest.mark.gpu


def test_a_fallback_names_a_device_that_lacks_a_dtype():
    with tp.Device(level="es31") as device:
        x = tp.tensor(np.ones(9))
        with pytest.raises(NotImplementedError, match=r"<Device .*> cannot compute in float64"):
            x + x
    device.close()


@pytest.mark.parametrize(
    ("work", "message"),
    [
        (
            lambda x: tp.sin(tp.tensor(np.ones(9, complex))),
            "sin: tensorpy has no GPU version of this for complex128",
        ),
        (tp.linalg.eig, "eig: tensorpy has no GPU version"),
        (np.unwrap, "unwrap: tensorpy has no GPU version"),
    ],
)
def test_a_fallback_does_not_blame_the_device_for_what_tensorpy_lacks(work, message, monkeypatch):
    # As if a later NumPy had added it.
    monkeypatch.delattr(tp, tp.unwrap.__name__)
    with tp.flags(host_fallback="raise"), pytest.raises(NotImplementedError) as caught:
        work(tp.tensor(np.eye(9)))
    assert message in str(caught.value)
    assert "Device" not in str(caught.value)


IMPLICIT = [
    np.asarray,
    np.array,
    lambda x: np.array([x, x]),
    lambda x: np.zeros(9).__setitem__(..., x),
]


@pytest.mark.parametrize("read", IMPLICIT)
def test_implicit_reads_can_be_found(read):
    x = tp.tensor(np.arange(9, dtype=np.float32))
    read(x)
    with tp.flags(implicit_reads="warn"), pytest.warns(RuntimeWarning, match="__array__") as caught:
        read(x)
    assert caught[0].filename == __file__
    fresh = x + 1
    refusal = pytest.raises(RuntimeError, match=r"float32 tensor of shape \(9,\).*implicit_reads")
    with tp.flags(implicit_reads="raise"), tp.profile() as profile, refusal:
        read(fresh)
    assert profile.downloaded_bytes == 0


def test_explicit_reads_and_host_tensors_pass():
    x = tp.tensor(np.arange(9, dtype=np.float32))
    cpu = tp.Device(backend="cpu")
    with tp.flags(implicit_reads="raise"):
        arrays = [x.dataSync(), x.numpy(), np.asarray(x.data()), x.tolist()]
        arrays += [np.asarray(x.to_device(cpu)), pickle.loads(pickle.dumps(x)).dataSync()]
        assert float(x[2]) == 2
        assert "8." in repr(x)
        with tp.flags(cpu_forward_threshold=128):
            arrays.append(np.asarray(tp.tensor(np.arange(9))))
    for array in arrays:
        assert np.array_equal(array, np.arange(9))
