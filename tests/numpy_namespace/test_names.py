"""Each of NumPy's public names works, or is refused with a reason."""

import contextlib
import importlib
import inspect
import pickle
import re
import subprocess
import sys
from operator import attrgetter
from pathlib import Path

import numpy
import pytest

import tensorpy as tp
import tensorpy.numpy as np
from tensorpy.numpy._names import OF_NUMPY, REFUSED

SUBMODULES = ["linalg", "fft", "random", "emath", "lib.stride_tricks"]


def public(module):
    return sorted(name for name in getattr(module, "__all__", dir(module)) if name[0] != "_")


@pytest.mark.parametrize("name", public(numpy))
def test_a_name_is_ours_or_numpys_or_refused(name):
    if name in REFUSED:
        with pytest.raises(AttributeError, match=rf"has no {name}: .*; \w+"):
            getattr(np, name)
    else:
        assert (getattr(np, name) is getattr(numpy, name)) == (name in OF_NUMPY)


@pytest.mark.parametrize("path", SUBMODULES)
def test_a_submodule_has_numpys_names(path):
    ours = importlib.import_module(f"tensorpy.numpy.{path}")
    theirs = eval(f"numpy.{path}")
    assert ours is eval(f"np.{path}")
    assert set(public(theirs)) - {"test"} <= set(dir(ours))


@pytest.mark.parametrize("name", ["testing", "typing", "exceptions", "dtypes", "polynomial"])
def test_numpys_own_modules_can_be_imported_through_ours(name):
    assert importlib.import_module(f"tensorpy.numpy.{name}") is getattr(numpy, name)


def test_what_holds_no_array_is_numpys_own():
    assert (np.dtype, np.errstate, np.issubdtype) == (numpy.dtype, numpy.errstate, numpy.issubdtype)


def test_each_function_is_in_tensorpy_too():
    functions = {name for name in public(np) if not isinstance(getattr(np, name), type)}
    assert functions - OF_NUMPY <= set(tp.__all__)


def test_functions_and_classes_are_pickled_by_name():
    for member in np.sum, np.add, np.histogram, np.linalg.norm, np.ndarray, np.float32:
        assert pickle.loads(pickle.dumps(member)) is member


def test_importing_tensorpy_loads_none_of_the_less_common_code():
    program = "import sys, tensorpy; tensorpy.zeros; print(*sys.modules)"
    printed = subprocess.run([sys.executable, "-c", program], capture_output=True, check=True)
    assert not {b"tensorpy.numpy", b"tensorpy._routines", b"asyncio"} & set(printed.stdout.split())


def declared_functions():
    """NumPy's functions that we have, where this NumPy says what their parameters are."""
    for path in ["", *SUBMODULES]:
        ours, theirs = (attrgetter(path)(root) if path else root for root in (np, numpy))
        for name in public(theirs):
            own = None if name in REFUSED and not path else getattr(ours, name, None)
            member = getattr(theirs, name)
            if own is not member and inspect.isroutine(own) and callable(member):
                with contextlib.suppress(ValueError):
                    yield pytest.param(own, inspect.signature(member), id=f"{path}.{name}")


@pytest.mark.parametrize(("function", "theirs"), list(declared_functions()))
def test_a_function_takes_each_of_numpys_arguments_where_numpy_does(function, theirs):
    ours, place = inspect.signature(function), 0
    for name, parameter in theirs.parameters.items():
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            continue
        landed = set()
        if parameter.kind is not parameter.KEYWORD_ONLY:
            place += 1
            landed.add(list(ours.bind_partial(*range(place)).arguments)[-1])
        if parameter.kind is not parameter.POSITIONAL_ONLY:
            landed |= set(ours.bind_partial(**{name: 0}).arguments)
        assert len(landed) == 1 or landed == {"args", "kwargs"}, name


def test_the_page_of_names_and_the_stubs_cover_the_namespace():
    """tools/list_numpy_names.py writes them."""
    package = Path(np.__file__).parent
    page = (Path(__file__).parents[2] / "docs/numpy-names.md").read_text()
    for path, stub in {"": "__init__", "linalg": "linalg", "fft": "fft", "emath": "emath"}.items():
        names = {
            name
            for name in public(getattr(np, path, np))
            if hasattr(getattr(numpy, path, numpy), name)
        }
        declared = re.findall(
            r"^(?:from \S+ import )?(\w+)", (package / f"{stub}.pyi").read_text(), re.MULTILINE
        )
        # They are written with the newest NumPy that Python 3.11 has, which lacks these.
        names -= {"minmax", "top_k"}
        assert names <= set(declared) & set(re.findall(r"`(\w+)`", page))
