"""Time tensorpy beside each peer that is installed, and say which targets are met."""

import argparse
import sys
import time
import traceback
from pathlib import Path

import tensorpy as tp

from . import harness, report, settings
from .results import Result, Verdict
from .rows import ROWS

# Rows that are long, count instead of timing, or need another library.
NOT_ALONE = ("bounds", "crossover", "cuda", "growth", "memory", "new_shapes", "tfjs", "viewer")
# With no peer or NumPy between its rows, the card seldom idles.
ALONE_WARM_UP_SECONDS = 0.25
# A few percent between builds shows only in many samples.
ALONE_SAMPLING_SECONDS = 0.1


def _parse_arguments() -> argparse.Namespace:
    names = ", ".join(ROWS)
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("filters", nargs="*", metavar="ROW", help=f"part of a name: {names}")
    parser.add_argument(
        "--skip", action="append", default=[], metavar="ROW", help="leave out these rows"
    )
    parser.add_argument("--json", type=Path, metavar="FILE", help="also save the results here")
    parser.add_argument(
        "--numpy-once",
        action="store_true",
        help="take NumPy's time from the one run that gives the expected result",
    )
    parser.add_argument(
        "--alone",
        action="store_true",
        help="time only tensorpy, quickly and unchecked, for benchmarks.compare; "
        f"if no row is named, this leaves out {', '.join(NOT_ALONE)}",
    )
    arguments = parser.parse_args()
    for part in [*arguments.filters, *arguments.skip]:
        if not any(part in name for name in ROWS):
            parser.error(f"no row has {part!r} in its name; the rows are {names}")
    if arguments.json and not arguments.json.parent.is_dir():
        parser.error(f"cannot save {arguments.json}: {arguments.json.parent} is not a directory")
    return arguments


def _run(name: str) -> Result:
    """An error, in the row or in one of its peers, becomes a missed verdict."""
    harness.peer_failures.clear()
    try:
        result = ROWS[name]()
    except Exception as error:
        traceback.print_exc()
        failure = Verdict(report.RUNS, f"failed: {harness.summary_of(error)}", False)
        result = Result(name, verdicts=[failure])
    verdicts = list(result.verdicts)
    for peer, reason in harness.peer_failures.items():
        verdicts.append(Verdict(report.RUNS, f"{peer} failed: {reason}", False))
    return Result(result.work, result.measurements, verdicts)


def main() -> None:
    arguments = _parse_arguments()
    settings.times_numpy_once = arguments.numpy_once
    skipped = arguments.skip
    if arguments.alone:
        settings.with_peers = False
        settings.gpu_warm_up_seconds = ALONE_WARM_UP_SECONDS
        settings.gpu_sampling_seconds = ALONE_SAMPLING_SECONDS
        if not arguments.filters:
            skipped = [*skipped, *NOT_ALONE]
    print(f"tensorpy is from {Path(tp.__file__).resolve().parent}\n")
    start = time.perf_counter()
    results: dict[str, Result] = {}
    failed = []
    for name in ROWS:
        is_wanted = any(part in name for part in arguments.filters or [""])
        if not is_wanted or any(part in name for part in skipped):
            continue
        results[name] = _run(name)
        if any(verdict.target == report.RUNS for verdict in results[name].verdicts):
            failed.append(name)
        elapsed = time.perf_counter() - start
        print(f"[{name}, at {elapsed:.0f} s] {report.as_text(results[name])}", flush=True)
        # After each row, so that an interruption loses nothing.
        if arguments.json:
            arguments.json.write_text(report.as_json(results))
    if failed:
        sys.exit(f"These rows failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
