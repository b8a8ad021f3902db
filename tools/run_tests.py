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
    # Mesa then refuses what ES 3.0 lacks, instead of giving a later version.
    "strict_es30": {"MESA_GLES_VERSION_OVERRIDE": "3.0"},
}
USUAL = [
    "default",
    "texture,gl,generic",
    "texture,es31,generic,min_limits",
    "texture,es30,strict_es30,min_limits",
    "buffer,gl",
    "buffer,es31,min_limits",
    "cpu",
]
FURTHER = ["texture,es31", "texture,es30", "buffer,es31", "texture,gl,min_limits"]
SCOPES = {"whole": "", "quick": "not thorough", "core": "core and not thorough"}


def environment(configuration: str) -> dict[str, str]:
    """The caller's, with only this configuration's settings, so that its name is true."""
    controlled = {name for variables in SETTINGS.values() for name in variables}
    result = {name: value for name, value in os.environ.items() if name not in controlled}
    for setting in configuration.split(","):
        result |= SETTINGS[setting]
    return result


def passes(configuration: str, scope: str, pytest_arguments: list[str]) -> bool:
    """Prints one line, after pytest's own report if it failed."""
    process = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-m", SCOPES[scope], *pytest_arguments],
        cwd=ROOT,
        env=environment(configuration),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )
    passed = process.returncode == 0
    totals = process.stdout.strip().rpartition("\n")[2]
    line = f"{'ok' if passed else 'FAILED':<8}{configuration:<37}{scope:<7}{totals}\n"
    print(line if passed else process.stdout + line, end="", flush=True)
    return passed


def worker_arguments(jobs: int) -> list[str]:
    workers = min(len(os.sched_getaffinity(0)) // jobs, MAX_WORKERS)
    return ["-n", str(workers)] if workers > 1 and importlib.util.find_spec("xdist") else []


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--all", action="store_true", help="the whole suite on every configuration")
    parser.add_argument("--jobs", type=int, default=1, help="configurations to run at once")
    parser.add_argument(
        "--only",
        action="append",
        choices=USUAL + FURTHER,
        metavar="CONFIGURATION",
        help=f"run just this one (may be repeated): {'  '.join(USUAL + FURTHER)}",
    )
    options, pytest_arguments = parser.parse_known_args()
    if options.jobs < 1:
        parser.error("--jobs must be at least 1")
    configurations = options.only or (USUAL + FURTHER if options.all else USUAL)
    arguments = [*worker_arguments(options.jobs), *pytest_arguments]

    def run(configuration: str) -> bool:
        scope = "whole" if options.all else "quick" if configuration == "default" else "core"
        return passes(configuration, scope, arguments)

    with ThreadPoolExecutor(options.jobs) as pool:
        outcomes = dict(zip(configurations, pool.map(run, configurations), strict=True))
    if failed := [configuration for configuration, passed in outcomes.items() if not passed]:
        sys.exit(f"Failed on: {'  '.join(failed)}")


if __name__ == "__main__":
    main()
