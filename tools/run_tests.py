"""Runs the quick tests on the default configuration, and their core on the others.

Arguments that are not listed here go to pytest.
"""

import argparse
import importlib.util
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import sanitizers

ROOT = Path(__file__).resolve().parent.parent
# Each worker opens its own devices, and past this many they only contend.
MAX_WORKERS = 8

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
    # These run a build of their own: AddressSanitizer with UBSan, and ThreadSanitizer.
    **{name: {} for name in sanitizers.SANITIZERS},
}
SCOPES = {
    "whole": "",
    "values": "not stress",
    "quick": "not thorough",
    "core": "core and not thorough",
    "checked": "(stress or not thorough) and not unsanitized",
    "threads": "threads and not thorough and not unsanitized",
}
# configuration: (its scope in `make test`, and in `make test-all`)
PLAN = {
    "default": ("quick", "whole"),
    "texture,gl,generic": ("core", "values"),
    "texture,es31,unmeasured,min_limits": ("core", "quick"),
    "texture,es30,strict_es30,min_limits": ("core", "quick"),
    "buffer,gl": ("core", "core"),
    "buffer,es31,min_limits": ("core", "quick"),
    "cpu": ("core", "quick"),
    "texture,es31,generic,min_limits": (None, "quick"),
    "texture,es31": (None, "core"),
    "texture,es30": (None, "core"),
    "buffer,es31": (None, "core"),
    "texture,gl,min_limits": (None, "core"),
    "asan": (None, "checked"),
    "asan,generic": (None, "core"),
    "tsan": (None, "threads"),
    "tsan,generic,es31,min_limits": (None, "threads"),
}


def environment(configuration: str) -> dict[str, str]:
    """The caller's, with only this configuration's settings, so that its name is true."""
    controlled = {name for variables in SETTINGS.values() for name in variables}
    result = {name: value for name, value in os.environ.items() if name not in controlled}
    for setting in configuration.split(","):
        result |= SETTINGS[setting]
    return result


def passes(configuration: str, scope: str, pytest_arguments: list[str]) -> bool:
    """Prints one line, after pytest's own report if it failed."""
    sanitizer = next((name for name in sanitizers.SANITIZERS if name in configuration), None)
    process = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-m", SCOPES[scope], *pytest_arguments],
        cwd=sanitizers.build(sanitizer) if sanitizer else ROOT,
        env=environment(configuration) | (sanitizers.environment(sanitizer) if sanitizer else {}),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )
    reports = sanitizers.take_reports(sanitizer) if sanitizer else ""
    passed = process.returncode == 0 and not reports
    totals = process.stdout.strip().rpartition("\n")[2]
    line = f"{'ok' if passed else 'FAILED':<8}{configuration:<37}{scope:<9}{totals}\n"
    print(line if passed else process.stdout + reports + line, end="", flush=True)
    return passed


def worker_arguments(jobs: int) -> list[str]:
    workers = min(len(os.sched_getaffinity(0)) // jobs, MAX_WORKERS)
    return ["-n", str(workers)] if workers > 1 and importlib.util.find_spec("xdist") else []


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--all", action="store_true", help="the plan of `make test-all`")
    parser.add_argument("--scope", choices=SCOPES, help="run this part of the suite instead")
    parser.add_argument("--jobs", type=int, default=1, help="configurations to run at once")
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
    scopes = {name: options.scope or plan[options.all] or plan[1] for name, plan in PLAN.items()}
    configurations = options.only or [name for name in PLAN if PLAN[name][options.all]]
    for name in sanitizers.SANITIZERS:
        if any(name in configuration for configuration in configurations):
            sanitizers.build(name)
    arguments = [*worker_arguments(options.jobs), *pytest_arguments]

    def run(configuration: str) -> bool:
        return passes(configuration, scopes[configuration], arguments)

    with ThreadPoolExecutor(options.jobs) as pool:
        outcomes = dict(zip(configurations, pool.map(run, configurations), strict=True))
    if failed := [configuration for configuration, passed in outcomes.items() if not passed]:
        sys.exit(f"Failed on: {'  '.join(failed)}")


if __name__ == "__main__":
    main()
