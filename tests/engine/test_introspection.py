"""What editors, notebooks and the curious see: docstrings, signatures and shaders."""

import inspect
import pickle
import re
from types import ModuleType

import numpy as np
import pytest
from support import run_python

import tensorpy as tp


def public_members(owner, prefix):
    is_module = isinstance(owner, ModuleType)
    for name in owner.__all__ if is_module else vars(owner):
        member = getattr(owner, name)
        # Of the special methods, those that C defines by name; Python documents its slots itself.
        if name.startswith("_") and not inspect.ismethoddescriptor(member):
            continue
        if callable(member) or inspect.isdatadescriptor(member):
            yield f"{prefix}.{name}", member
        if is_module and isinstance(member, ModuleType | type):
            yield from public_members(member, f"{prefix}.{name}")


MEMBERS = {
    name: member
    for name, member in public_members(tp, "tp")
    # CPython's own, of named tuples.
    if not name.endswith(("Info.__reduce__", "Info.__replace__"))
}


def has_signature(member):
    try:
        inspect.signature(member)
    except ValueError:
        return False
    return True


def test_everything_public_has_a_docstring():
    assert {"tp.sum", "tp.Tensor.shape", "tp.Device.__exit__", "tp.nn.conv2d"} <= set(MEMBERS)
    assert [name for name, member in MEMBERS.items() if not member.__doc__] == []


def test_every_public_function_has_a_signature():
    functions = {name: f for name, f in MEMBERS.items() if inspect.isroutine(f) or f is tp.Device}
    assert [name for name, function in functions.items() if not has_signature(function)] == []
    assert str(inspect.signature(tp.add)).startswith("(x1, x2, /, out=None, *, where=True, ")


@pytest.mark.gpu
def test_print_shaders_prints_each_once_with_numbered_lines(capfd):
    with tp.Device() as device:
        x = tp.tensor(np.arange(500, dtype="float32"))
        (-x).dataSync()
        with tp.flags(print_shaders=True):
            for _ in range(2):
                (-x).dataSync()
        abs(x).dataSync()
    device.close()
    heading, *lines = capfd.readouterr().err.splitlines()
    assert re.fullmatch(r"// tensorpy shader \d+: map", heading)
    assert [int(line[:4]) for line in lines] == list(range(1, len(lines) + 1))
    assert lines[0].startswith("   1  #version")
    assert any("negative" in line for line in lines)


@pytest.mark.gpu
def test_print_shaders_from_the_environment():
    code = "x = tp.ones(500); (x + x).dataSync(); (x * x).dataSync()"
    printed = run_python(code, TENSORPY_PRINT_SHADERS="1").stderr
    assert re.findall(r"// tensorpy shader (\d+)", printed)[:2] == ["1", "2"]


@pytest.mark.parametrize("function", [tp.flip, tp.linalg.norm, tp.random.Generator.normal])
def test_functions_written_in_python_look_like_functions(function):
    assert inspect.isfunction(function)
    assert inspect.getfile(function).endswith(".py")
    assert function.__code__.co_name == function.__name__
    assert inspect.getfullargspec(function).args[0] in inspect.signature(function).parameters
    assert pickle.loads(pickle.dumps(function)) is function
