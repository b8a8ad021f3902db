"""Writes the page that says where each of NumPy's names runs, and the stubs of tensorpy.numpy.

Which functions use the host comes from the tables that tests/engine/test_host_work.py checks.
"""

import inspect
import os
import re
import sys
import textwrap
import typing
from collections import defaultdict
from collections.abc import Iterator
from operator import attrgetter
from pathlib import Path
from types import ModuleType
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "tests"))
os.environ["TENSORPY_BACKEND"] = "cpu"

import numpy  # noqa: E402
from engine import test_host_work as tables  # noqa: E402

import tensorpy  # noqa: E402
import tensorpy.numpy  # noqa: E402
from tensorpy._routines import files  # noqa: E402
from tensorpy.numpy._names import OF_NUMPY, REFUSED  # noqa: E402

MODULES = ["", "linalg", "fft", "random", "emath", "lib.stride_tricks"]
HOMES = {"ndarray": "_array", "flatiter": "_flat", "nditer": "_nditer"}
GPU = "On the GPU"
MOSTLY = "On the GPU, but for some arguments, which follow `host_fallback`"
FALLBACK = "On the host, as `host_fallback` allows"
TRANSFER = "On the host: files and text, around a transfer"
NUMPYS = "On the host: NumPy's own objects, which need no values of an array"
INTRODUCTION = """\
<!-- Written by tools/list_numpy_names.py. -->
# NumPy's names

Where each public name of NumPy {version} runs in [`tensorpy.numpy`](tensorpy-numpy.md), on a GPU
with compute shaders and doubles. [Other devices](devices.md#what-falls-back-to-numpy) send more to
the host. `tensorpy` has each of these functions too, and `numpy.f(tensor)` reaches the same code.
"""
STUB_HEAD = """\
# Written by tools/list_numpy_names.py.
import tensorpy as _tp
from tensorpy.numpy import _typing
"""


def member_of(root: ModuleType, path: str) -> Any:
    return attrgetter(path.strip("."))(root) if path.strip(".") else root


def public_names(path: str) -> list[str]:
    module = member_of(numpy, path)
    names = getattr(module, "__all__", dir(module))
    return sorted((name for name in set(names) if name[0] != "_"), key=lambda n: (n.lower(), n))


def listed_in(*texts: str) -> list[Any]:
    names = (case.values[0] for case in tables.cases(*texts))
    return [tables.function_named(name) for name in names if not name.startswith("Tensor.")]


def place_of(path: str, name: str, on_gpu: list[Any], on_host: list[Any]) -> str:
    if not path and name in OF_NUMPY:
        return NUMPYS
    if member_of(tensorpy.numpy, f"{path}.{name}") is member_of(numpy, f"{path}.{name}"):
        return NUMPYS
    if not path and name in files.__all__:
        return TRANSFER
    function = getattr(member_of(tensorpy, path), name, None)
    if name in ("vectorize", "frompyfunc") or any(function is each for each in on_host):
        return MOSTLY if any(function is each for each in on_gpu) else FALLBACK
    return GPU


def page() -> Iterator[str]:
    on_gpu = listed_in(tables.QUEUED, tables.WAITING, tables.NUMBERS)
    on_host = listed_in(tables.FALLING_BACK)
    yield INTRODUCTION.format(version=".".join(numpy.__version__.split(".")[:2]))
    for path in MODULES:
        places = defaultdict(list)
        for name in public_names(path):
            if path or name not in REFUSED:
                places[place_of(path, name, on_gpu, on_host)].append(f"`{name}`")
        yield f"## {f'np.{path}'.strip('.')}\n"
        for place in GPU, MOSTLY, FALLBACK, TRANSFER, NUMPYS:
            if names := places[place]:
                yield textwrap.fill(f"**{place}** ({len(names)}): {', '.join(names)}", 110) + "\n"
    yield "## Refused\n\n| Names | Why, and what to use |\n|---|---|"
    for reason in dict.fromkeys(REFUSED.values()):
        names = [f"`{name}`" for name in REFUSED if REFUSED[name] == reason]
        yield f"| {', '.join(names)} | {reason.replace('numpy.{name}', 'NumPy')} |"


def declaration(path: str, name: str) -> str:
    ours = member_of(tensorpy.numpy, f"{path}.{name}")
    source = f"_tp.{path}.{name}".replace("..", ".")
    if not path and (name in OF_NUMPY or isinstance(ours, type(tensorpy.numpy.float32))):
        return f"from numpy import {name} as {name}"
    if not path and name == "lib":
        return "lib = _tp.lib"
    if isinstance(ours, ModuleType):
        return f"from . import {name} as {name}"
    if name in HOMES:
        return f"from .{HOMES[name]} import {name} as {name}"
    if isinstance(ours, tensorpy.ufunc):
        return f"{name}: _typing.Ufunc"
    if not inspect.isroutine(ours):
        return f"{name} = {source}"
    function = inspect.unwrap(member_of(tensorpy, f"{path}.{name}"))
    returned = inspect.formatannotation(inspect.signature(function).return_annotation)
    if typing.get_overloads(function):
        return f"{name}: _typing.Overloaded"
    if re.fullmatch(r"'?[\w.]*Tensor'?", returned) or inspect.isbuiltin(function):
        return f"{name} = _typing.giving_array({source})"
    return f"{name} = " + (f"_typing.giving_any({source})" if "Tensor" in returned else source)


def stub(path: str) -> Iterator[str]:
    yield STUB_HEAD
    names = [name for name in public_names(path) if path or name not in REFUSED]
    yield from sorted(
        (declaration(path, name) for name in names), key=lambda line: " as " not in line
    )


def outputs() -> dict[Path, Iterator[str]]:
    stubs = {"": "__init__", "linalg": "linalg", "fft": "fft", "emath": "emath"}
    return {
        ROOT / "docs/numpy-names.md": page(),
        **{ROOT / f"tensorpy/numpy/{file}.pyi": stub(path) for path, file in stubs.items()},
    }


if __name__ == "__main__":
    for file, lines in outputs().items():
        file.write_text("\n".join(lines) + "\n")
