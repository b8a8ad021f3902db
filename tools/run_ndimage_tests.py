"""Runs SciPy's own tests of ndimage, from where they are installed, against tensorpy.ndimage.

Arguments go to pytest. Forwarding is off and fallbacks raise. It fails if fewer than 90% pass of
the tests that count: those that call tensorpy's functions and no other of ndimage's.
"""

import functools
import os
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Generator
from pathlib import Path
from typing import Any

os.environ.setdefault("TENSORPY_CPU_FORWARD_THRESHOLD", "0")
os.environ.setdefault("TENSORPY_HOST_FALLBACK", "raise")

import pytest
import scipy.ndimage
from scipy._lib._array_api import xp_capabilities_table

import tensorpy.ndimage
from tensorpy._functions.hosting import replaced

FOLDER = Path(scipy.ndimage.__file__).parent / "tests"
FILES = [
    "datatypes",
    "filters",
    "fourier",
    "interpolation",
    "measurements",
    "morphology",
    "splines",
]
REQUIRED = 0.9
PASSED, FAILED, OTHER, SKIPPED = KINDS = "passed", "failed", "not ours", "skipped"

called: set[str] = set()


def swapped(name: str) -> Callable[..., Any]:
    """SciPy's assertions know only NumPy's arrays, so they get the values."""
    function = getattr(tensorpy.ndimage, name, getattr(scipy.ndimage, name))

    @functools.wraps(getattr(scipy.ndimage, name))
    def call(*args: Any, **kwargs: Any) -> Any:
        called.add(name)
        return replaced(function(*args, **kwargs), lambda x: x.dataSync().copy()[()])

    return call


def pytest_configure() -> None:
    for name in scipy.ndimage.__all__:
        theirs, ours = getattr(scipy.ndimage, name), swapped(name)
        # The tests look each function up here.
        xp_capabilities_table[ours] = xp_capabilities_table.get(theirs)
        setattr(scipy.ndimage, name, ours)


def pytest_runtest_setup() -> None:
    called.clear()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport() -> Generator[None, Any, Any]:
    report = yield
    if report.skipped:
        report.kind = SKIPPED
    elif report.when == "call" and not (called and called <= set(tensorpy.ndimage.__all__)):
        report.kind, report.outcome = OTHER, "passed"
    elif report.when == "call" or report.failed:
        report.kind = PASSED if report.passed else FAILED
    return report


class Tally:
    def __init__(self) -> None:
        self.counts: dict[str, Counter[str]] = defaultdict(Counter)

    def pytest_runtest_logreport(self, report: Any) -> None:
        # A failure with no kind is that of a worker that died.
        if kind := getattr(report, "kind", FAILED if report.failed else None):
            self.counts[Path(report.nodeid.partition("::")[0]).name][kind] += 1


def main() -> int:
    # As a module, so that pytest-xdist's workers load it too.
    here = str(Path(__file__).parent)
    os.environ["PYTHONPATH"] = os.pathsep.join([here, os.environ.get("PYTHONPATH", "")])
    options = ["-p", Path(__file__).stem, "-p", "no:cacheprovider", "-c", os.devnull, "-q"]
    options += [f"--rootdir={FOLDER.parents[1]}", f"--confcutdir={FOLDER.parents[1]}"]
    options += ["--tb=no", "-rN", "--disable-warnings"]
    tally = Tally()
    files = [str(FOLDER / f"test_{name}.py") for name in FILES]
    status = pytest.main([*options, *sys.argv[1:], *files], [tally])
    total = sum(tally.counts.values(), Counter[str]())
    print(f"{'':<24}" + "".join(f"{kind:>10}" for kind in KINDS))
    for name, counts in [*sorted(tally.counts.items()), ("all", total)]:
        print(f"{name:<24}" + "".join(f"{counts[kind]:>10}" for kind in KINDS))
    share = total[PASSED] / max(total[PASSED] + total[FAILED], 1)
    print(f"SciPy {scipy.__version__}: {share:.1%} of the tests that count pass.")
    return share < REQUIRED or status > pytest.ExitCode.TESTS_FAILED


if __name__ == "__main__":
    sys.exit(main())
