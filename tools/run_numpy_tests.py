"""Runs NumPy's own tests, from where they are installed, against tensorpy.numpy.

Arguments that name one of the files pick it, and the rest go to pytest. Forwarding is off, so small
arrays are computed on the GPU too. It fails if fewer than 90% pass of the tests that count: those
that use only numeric dtypes and public names, and that NumPy does not skip itself.
"""

import builtins
import functools
import inspect
import os
import re
import sys
import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Generator
from pathlib import Path
from types import ModuleType
from typing import Any

os.environ.setdefault("TENSORPY_CPU_FORWARD_THRESHOLD", "0")
# Some factorisations, and functions that call Python are on the host, and the docs say so.
os.environ.setdefault("TENSORPY_HOST_FALLBACK", "allow")

import numpy
import pytest

import tensorpy
import tensorpy.numpy as ours
from tensorpy._functions.hosting import replaced
from tensorpy.numpy._names import REFUSED

ROOT = Path(numpy.__file__).parent
FILES = [
    *(f"lib/tests/test_{name}.py" for name in ("function_base", "shape_base", "arraysetops")),
    *(f"lib/tests/test_{name}.py" for name in ("nanfunctions", "histograms", "index_tricks")),
    *(f"lib/tests/test_{name}.py" for name in ("twodim_base", "arraypad", "type_check")),
    *(str(path.relative_to(ROOT)) for path in sorted(ROOT.glob("linalg/tests/test_*.py"))),
    *(str(path.relative_to(ROOT)) for path in sorted(ROOT.glob("fft/tests/test_*.py"))),
    *("_core/tests/test_numeric.py", "_core/tests/test_indexing.py"),
]
REQUIRED = 0.9
PATHS = {str(ROOT / file) for file in FILES}
REFUSAL = re.compile(
    r"values \(dtype .*\) are not supported|masked array|is not a number or an"
    r"|needs more than 64 bits"
)
PASSED, FAILED, PRIVATE, NOT_NUMERIC, SKIPPED = KINDS = (
    *("passed", "failed", "private", "not numeric", "skipped"),
)

TOLERANT = {"array", "asarray", "ones", "zeros", "full", "arange"}

is_collecting = True
# By test file: the private names of NumPy's that it has imported.
private_names: dict[str, set[str]] = defaultdict(set)


def reading(function: Callable[..., Any]) -> Callable[..., Any]:
    """NumPy's assertions know only its own arrays, so they get the values."""

    def read(x: tensorpy.Tensor) -> Any:
        return x.dataSync() if isinstance(x, ours.ndarray) else x.dataSync()[()]

    @functools.wraps(function)
    def assertion(*args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        return function(*replaced(args, read), **replaced(kwargs, read))

    return assertion


def tolerant(own: Callable[..., Any], in_numpy: Callable[..., Any]) -> Callable[..., Any]:
    """A table of cases may hold an array of objects, which must not keep its file from loading."""

    @functools.wraps(own)
    def make(*args: Any, **kwargs: Any) -> Any:
        try:
            return own(*args, **kwargs)
        except (OverflowError, TypeError) as error:
            if not (is_collecting and is_refusal(error)):
                raise
        return reading(in_numpy)(*args, **kwargs)

    return make


class Swapped(ModuleType):
    """One of NumPy's modules, with ours in place of each of its public members."""

    def __init__(self, real: ModuleType, user: str) -> None:
        super().__init__(real.__name__)
        self._real, self._user = real, user

    def __getattr__(self, name: str) -> Any:
        member = getattr(self._real, name)
        if isinstance(member, ModuleType) and member.__name__.startswith("numpy"):
            return member if name in REFUSED else Swapped(member, self._user)
        if self._real.__name__.startswith("numpy.testing"):
            compares = re.fullmatch(r"assert_\w*(equal|close|less|ulp|nulp|compare)", name)
            return reading(member) if compares else member
        for place in (
            "",
            "linalg.",
            "fft.",
            *["random."] * (self._real is not numpy),
            "lib.stride_tricks.",
            "emath.",
        ):
            if name not in REFUSED and find(numpy, place + name) is member and name[0] != "_":
                own = find(ours, place + name, Missing(name))
                is_tolerant = is_collecting and name in TOLERANT
                # As NumPy's does, it stays a function when a test's class holds it.
                return staticmethod(tolerant(own, member)) if is_tolerant else own
        is_public = "._" not in f"{self._real.__name__}.{name}" and name not in REFUSED
        if not is_public:
            private_names[self._user].add(name)
        return member


class Missing:
    """Fails the tests that use it, and not the whole file."""

    def __init__(self, name: str) -> None:
        self.__name__ = name

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError(f"tensorpy.numpy has no {self.__name__}")


def find(module: ModuleType, path: str, default: Any = Missing) -> Any:
    with warnings.catch_warnings(action="ignore"):
        return functools.reduce(
            lambda at, name: getattr(at, name, default), path.split("."), module
        )


def swapping(real_import: Callable[..., Any]) -> Callable[..., Any]:
    def swapped_import(name: str, globals: Any = None, *args: Any, **kwargs: Any) -> Any:
        module, user = real_import(name, globals, *args, **kwargs), (globals or {}).get("__file__")
        is_swapped = name.partition(".")[0] == "numpy" and user in PATHS
        return Swapped(module, user) if is_swapped else module

    return swapped_import


def left_out_by_source(item: Any) -> str | None:
    """The same whether the test passes or fails."""
    source = re.sub(r"#.*", "", inspect.getsource(item.function))
    words = set(re.findall(r"(?<![\w\"'])[A-Za-z_]\w*", source))
    if re.search(r"\b(np|numpy)\.(ma|char|strings|rec|recarray|matrix|asmatrix)\b", source):
        return NOT_NUMERIC
    used = words & private_names[item.module.__file__] - REFUSED.keys()
    return PRIVATE if used or re.search(r"\bnp(\.\w+)*\._[a-zA-Z]", source) else None


def is_refusal(error: BaseException | None) -> bool:
    if error is None:
        return False
    return bool(REFUSAL.search(str(error))) or is_refusal(error.__cause__ or error.__context__)


def pytest_configure(config: Any) -> None:
    for marker in "slow", "slow_pypy", "valgrind_error", "leaks_references", "thread_unsafe":
        config.addinivalue_line("markers", marker)
    builtins.__import__ = swapping(builtins.__import__)
    ours.ndarray.astype = tolerant(ours.ndarray.astype, numpy.ndarray.astype)


def pytest_collection_finish() -> None:
    global is_collecting
    is_collecting = False
    del ours.ndarray.astype


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: Any, call: Any) -> Generator[None, Any, Any]:
    report = yield
    if report.when != "call" and report.passed:
        return report
    kind = SKIPPED if report.skipped else left_out_by_source(item)
    if not kind and report.failed and call.excinfo and is_refusal(call.excinfo.value):
        kind = NOT_NUMERIC
    report.kind = kind or (PASSED if report.passed else FAILED)
    if kind and report.failed:
        report.outcome, report.longrepr = "skipped", (item.nodeid, 0, kind)
    return report


class Tally:
    def __init__(self) -> None:
        self.counts: dict[str, Counter[str]] = defaultdict(Counter)
        self.broken: list[str] = []

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            self.broken.append(report.nodeid)

    def pytest_runtest_logreport(self, report: Any) -> None:
        # A report with no kind is that of a worker that died.
        if kind := getattr(report, "kind", FAILED if report.failed else None):
            self.counts[report.nodeid.partition("::")[0]][kind] += 1


def main() -> int:
    picked = [file for file in FILES if any(f"{word}.py" in file for word in sys.argv[1:])]
    rest = [word for word in sys.argv[1:] if not any(f"{word}.py" in file for file in FILES)]
    # As a module, so that pytest-xdist's workers load it too.
    here = str(Path(__file__).parent)
    os.environ["PYTHONPATH"] = os.pathsep.join([here, os.environ.get("PYTHONPATH", "")])
    options = ["-p", Path(__file__).stem, "-p", "no:cacheprovider", "-c", os.devnull]
    options += ["--noconftest", f"--rootdir={ROOT}", "--assert=plain", "-q", "--tb=no", "-rN"]
    options += ["--continue-on-collection-errors", "--disable-warnings"]
    # It tests NumPy's LAPACK in a forked process, which would go on to run the other tests too.
    options += ["--deselect", "linalg/tests/test_linalg.py::test_xerbla_override"]
    tally = Tally()
    pytest.main([*options, *rest, *(str(ROOT / file) for file in picked or FILES)], [tally])
    total = sum(tally.counts.values(), Counter[str]())
    print(f"{'':<36}" + "".join(f"{kind:>13}" for kind in KINDS))
    for name, counts in [*sorted(tally.counts.items()), ("all", total)]:
        print(f"{name:<36}" + "".join(f"{counts[kind]:>13}" for kind in KINDS))
    share = total[PASSED] / max(total[PASSED] + total[FAILED], 1)
    print(f"NumPy {numpy.__version__}: {share:.1%} of the tests that count pass.")
    for file in tally.broken:
        print(f"{file} could not be imported.")
    return share < REQUIRED or bool(tally.broken)


if __name__ == "__main__":
    sys.exit(main())
