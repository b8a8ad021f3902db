"""ONNX's own node tests and light networks, as `tools/run_onnx_tests.py` runs them."""

import importlib
import re
from pathlib import Path

import numpy as np
import onnx
import pytest
from support import lacks_arithmetic

import tensorpy as tp
from tensorpy.onnx import InferenceSession

LIGHT = Path(onnx.__file__).parent / "backend" / "test" / "data" / "light"
# The node tests of what docs/onnx.md lists as not supported.
UNSUPPORTED = "ai_onnx_ml|adagrad|adam|momentum|dequantizepacked|image_decoder|tfidf|e8m0"
UNSUPPORTED += "|regex|string|strnorm"
# Compiling for them all takes minutes, which several workers can divide.
SHARES = 8


@pytest.fixture(scope="module")
def tool():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(Path(__file__).parents[2] / "tools")
        return importlib.import_module("run_onnx_tests")


def unexplained(tool, cases):
    failed = tool.failures(cases, tool.on_tensorpy, verbose=False)
    known = tool.KNOWN_DIFFERENCES.values()
    return {
        n: cause
        for n, cause in failed.items()
        if cause not in known and not re.search(UNSUPPORTED, n)
    }


@pytest.mark.broad
def test_every_node_test_on_numpy(tool):
    with tp.Device(backend="cpu"), np.errstate(all="ignore"):
        assert unexplained(tool, tool.node_tests()) == {}


@pytest.mark.gpu
@pytest.mark.broad
def test_some_node_tests_on_the_device(tool, doubles):
    assert unexplained(tool, tool.node_tests()[::60]) == {}


@pytest.mark.gpu
@pytest.mark.stress
@pytest.mark.thorough
@pytest.mark.parametrize("share", range(SHARES))
def test_every_node_test_on_the_device(tool, share):
    if lacks_arithmetic("float64"):
        pytest.skip("the count is for level gl")
    cases = tool.node_tests()
    first, end = (len(cases) * i // SHARES for i in (share, share + 1))
    assert unexplained(tool, cases[first:end]) == {}


@pytest.mark.stress
@pytest.mark.thorough
def test_fewer_node_tests_may_fail_than_fail_on_onnx_runtime(tool):
    plain = list(filter(tool.is_plain, tool.node_tests()))
    excused = "|".join([UNSUPPORTED, *tool.KNOWN_DIFFERENCES])
    ours = [case for case in plain if re.search(excused, case.name)]
    assert len(ours) < len(tool.failures(plain, tool.on_onnx_runtime, False))


@pytest.mark.stress
@pytest.mark.thorough
@pytest.mark.parametrize("path", sorted(LIGHT.glob("*.onnx")), ids=lambda path: path.stem)
def test_light_networks(path):
    session = InferenceSession(path)
    (given,) = session.get_inputs()
    count = np.prod(given.shape)
    x = (np.arange(count) / count).astype("float32").reshape(given.shape)
    expected = onnx.numpy_helper.to_array(
        onnx.load_tensor(path.with_name(f"{path.stem}_output_0.pb"))
    )
    np.testing.assert_allclose(session.run(None, {given.name: x})[0].numpy(), expected, 2e-3, 1e-7)
