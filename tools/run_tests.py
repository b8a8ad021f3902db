"""Runs the quick tests on the default configuration, and their core on the others.

Arguments that are not listed here go to pytest.
"""

import argparse
import importlib.util
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import sanitizers

ROOT = Path(__file__).resolve().parent.parent
# Each worker opens its own devices, and past this many they only contend.
WORKERS = min(len(os.sched_getaffinity(0)), 8)

# A configuration's name is a list of these.
SETTINGS: dict[str, dict[str, str]] = {
    "default": {},
    **{backend: {"TENSORPY_BACKEND": backend} for backend in ("texture", "buffer", "cpu")},
    **{level: {"TENSORPY_LEVEL": level} for level in ("gl", "es31", "es30")},
    "min_limits": {"TENSORPY_MIN_LIMITS": "1"},
    # llvmpipe then runs the kernels that hardware runs.
    "generic": {"_TENSORPY_GENERIC_TUNING": "1"},
    # The same, with the choices for a GPU other than NVIDIA's.
    "unmeasured": {"_TENSORPY_GENERIC_TUNING": "unmeasured"},
    # Mesa then refuses what ES 3.0 lacks, instead of giving a later version.
    "strict_es30": {"MESA_GLES_VERSION_OVERRIDE": "3.0"},
    # Mesa's GL on Vulkan, whose compiler regroups what llvmpipe's leaves alone.
    "zink": {
        "GALLIUM_DRIVER": "zink",
        "MESA_LOADER_DRIVER_OVERRIDE": "zink",
        "LIBGL_ALWAYS_SOFTWARE": "1",
        "TENSORPY_DEVICE": "zink",
    },
    # These run a build of their own: AddressSanitizer with UBSan, and ThreadSanitizer.
    **{name: {} for name in sanitizers.SANITIZERS},
}
SCOPES = {
    "whole": "",
    "values": "not stress",
    "broad": "not thorough",
    "quick": "not thorough and (core or not broad)",
    "core": "core and not thorough",
    "quick-core": "core and not thorough and not broad",
    "core-and-accuracy": "(core or accuracy) and not thorough",
    "checked": "(stress or not thorough) and not unsanitized",
    "threads": "threads and not thorough and not unsanitized",
}
# configuration: its scope in (`make test`, `make test-ci`, `make test-all`)
PLAN = {
    "default": ("quick", "broad", "whole"),
    "zink": (None, "core-and-accuracy", "core-and-accuracy"),
    "texture,gl,generic": ("quick-core", "core", "values"),
    "texture,es31,unmeasured,min_limits": ("quick-core", "core", "broad"),
    "texture,es30,strict_es30,min_limits": ("quick-core", "core", "broad"),
    "buffer,gl": ("quick-core", "core", "core"),
    "buffer,es31,min_limits": ("quick-core", "core", "broad"),
    "cpu": ("core", "core", "broad"),
    "texture,es31,generic,min_limits": (None, None, "broad"),
    "texture,es31": (None, None, "core"),
    "texture,es30": (None, None, "core"),
    "buffer,es31": (None, None, "core"),
    "texture,gl,min_limits": (None, None, "core"),
    "asan": (None, None, "checked"),
    "asan,generic": (None, None, "core"),
    "tsan": (None, None, "threads"),
    "tsan,generic,es31,min_limits": (None, None, "threads"),
}
TEST, CI, ALL = range(3)


class Outcome(NamedTuple):
    passed: bool
    seconds_by_file: Counter[str]


def environment(configuration: str) -> dict[str, str]:
    """The caller's, with only this configuration's settings, so that its name is true."""
    controlled = {name for variables in SETTINGS.values() for name in variables}
    result = {name: value for name, value in os.environ.items() if name not in controlled}
    # Hundreds of interpreters start, and each would compile the package again.
    result.pop("PYTHONDONTWRITEBYTECODE", None)
    # The threads of NumPy's BLAS spin after each call.
    result["OPENBLAS_NUM_THREADS"] = "1"
    for setting in configuration.split(","):
        result |= SETTINGS[setting]
    return result


def seconds_by_file(junit_report: Path) -> Counter[str]:
    seconds: Counter[str] = Counter()
    # A pytest that crashed has written none.
    if junit_report.exists():
        for case in ElementTree.parse(junit_report).iter("testcase"):
            seconds[case.get("file", "")] += float(case.get("time", 0))
    return seconds


def run(configuration: str, scope: str, pytest_arguments: list[str], folder: Path) -> Outcome:
    """Prints one line, after pytest's own report if it failed."""
    sanitizer = next((name for name in sanitizers.SANITIZERS if name in configuration), None)
    junit_report = folder / f"{configuration}.xml"
    # A comma would end the path in a sanitizer's options.
    log = folder / configuration.replace(",", "-")
    variables = environment(configuration)
    if sanitizer:
        variables |= sanitizers.environment(sanitizer, log)
    # This family of report names the file of each test.
    reporting = ["-q", f"--junitxml={junit_report}", "-o", "junit_family=xunit1"]
    process = subprocess.run(
        [sys.executable, "-m", "pytest", *reporting, "-m", SCOPES[scope], *pytest_arguments],
        cwd=sanitizers.build(sanitizer) if sanitizer else ROOT,
        env=variables,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )
    reports = sanitizers.read_reports(log)
    passed = process.returncode == 0 and not reports
    totals = process.stdout.strip().rpartition("\n")[2]
    line = f"{'ok' if passed else 'FAILED':<8}{configuration:<37}{scope:<19}{totals}\n"
    print(line if passed else process.stdout + reports + line, end="", flush=True)
    return Outcome(passed, seconds_by_file(junit_report))


def print_times(outcomes: list[Outcome], elapsed: float) -> None:
    times = os.times()
    processor = times.children_user + times.children_system
    print(f"\n{elapsed:.0f} s, and {processor:.0f} s of processor time. The slowest files:")
    seconds = sum((outcome.seconds_by_file for outcome in outcomes), Counter())
    for name, total in seconds.most_common(5):
        print(f"{total:6.0f} s  {name}")


def run_together(scopes: dict[str, str], jobs: int, arguments: list[str]) -> dict[str, Outcome]:
    """Runs each configuration's scope, so many at a time, with a share of the workers for each."""
    workers = WORKERS // max(min(jobs, len(scopes)), 1)
    if workers > 1 and importlib.util.find_spec("xdist"):
        # Neighbouring tests share shaders and fixtures, and this keeps them on one worker.
        arguments = ["-n", str(workers), "--dist=worksteal", *arguments]
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(jobs) as pool:
        outcomes = pool.map(lambda name: run(name, scopes[name], arguments, Path(folder)), scopes)
        return dict(zip(scopes, outcomes, strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    for name, plan in {"ci": CI, "all": ALL}.items():
        explanation = f"the plan of `make test-{name}`"
        parser.add_argument(
            f"--{name}", dest="plan", action="store_const", const=plan, help=explanation
        )
    parser.set_defaults(plan=TEST)
    parser.add_argument("--scope", choices=SCOPES, help="run this part of the suite instead")
    parser.add_argument("--jobs", type=int, default=WORKERS, help="configurations to run at once")
    parser.add_argument(
        "--only",
        action="append",
        choices=PLAN,
        metavar="CONFIGURATION",
        help=f"run just this one (may be repeated): {'  '.join(PLAN)}",
    )
    options, pytest_arguments = parser.parse_known_args()
    if options.jobs < 1:
        parser.error("--jobs must be at least 1")
    scopes = {name: options.scope or row[options.plan] or row[ALL] for name, row in PLAN.items()}
    configurations = options.only or [name for name in PLAN if PLAN[name][options.plan]]
    for name in sanitizers.SANITIZERS:
        if any(name in configuration for configuration in configurations):
            sanitizers.build(name)
    # The first is the longest by far, so it has all the workers. Each worker collects the whole
    # suite, so the rest cost less side by side than in turn.
    started, outcomes = time.monotonic(), {}
    for group in (configurations[:1], configurations[1:]):
        chosen = {name: scopes[name] for name in group}
        outcomes |= run_together(chosen, options.jobs, pytest_arguments)
    print_times(list(outcomes.values()), time.monotonic() - started)
    if failed := [name for name, outcome in outcomes.items() if not outcome.passed]:
        sys.exit(f"Failed on: {'  '.join(failed)}")


if __name__ == "__main__":
    main()
