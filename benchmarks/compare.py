"""Compare tensorpy's times in two builds, row by row, from results saved by --json."""

import argparse
import statistics
import sys
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from . import report
from .libraries import TENSORPY

_STATISTICS = {"best": min, "median": statistics.median}


def _medians(files: Sequence[Path]) -> dict[str, list[float]]:
    """Each run's median for each of tensorpy's times. A row that failed has none."""
    medians = defaultdict(list)
    for file in files:
        for (name, _), result in report.load(file).items():
            if any(verdict.target == report.RUNS for verdict in result.verdicts):
                medians.setdefault(name, [])
            for each in result.measurements:
                if each.library.startswith(TENSORPY):
                    medians[name + each.library.removeprefix(TENSORPY)].append(each.median)
    return dict(medians)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.compare", description=__doc__)
    for side in "old", "new":
        parser.add_argument(
            f"--{side}", nargs="+", type=Path, required=True, metavar="FILE", help="one for a run"
        )
    parser.add_argument("--by", choices=_STATISTICS, default="best", help="which run counts")
    parser.add_argument(
        "--allow", type=float, default=3, metavar="PERCENT", help="how much slower a row may be"
    )
    return parser


def main() -> None:
    parser = _parser()
    arguments = parser.parse_args()
    try:
        old, new = _medians(arguments.old), _medians(arguments.new)
    except ValueError as error:
        parser.error(str(error))
    if not old | new:
        parser.error("the files hold no timed row")

    statistic, faults = _STATISTICS[arguments.by], []
    print(f"{'row':<36}{'old, ms':>10}{'new, ms':>10}{'new/old':>9}  spread of runs: old, new")
    for name in old | new:
        runs = old.get(name), new.get(name)
        if not all(runs):
            print(f"{name:<36}  NO TIME in the {'new' if runs[0] else 'old'} build")
            faults.append(name)
            continue
        before, after = map(statistic, runs)
        spreads = "".join(f"{max(side) / min(side) - 1:>7.1%}" for side in runs)
        is_slower = after > before * (1 + arguments.allow / 100)
        mark = "  SLOWER" if is_slower else ""
        print(f"{name:<36}{before:>10.4f}{after:>10.4f}{after / before:>9.3f}{spreads}{mark}")
        if is_slower:
            faults.append(name)
    if faults:
        sys.exit(f"More than {arguments.allow:g}% slower, or not timed: {' '.join(faults)}")
    print(f"No row is more than {arguments.allow:g}% slower.")


if __name__ == "__main__":
    main()
