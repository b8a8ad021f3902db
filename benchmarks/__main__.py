"""Time tensorpy beside each peer that is installed, and say which targets are met."""

import argparse
import sys
import traceback
from pathlib import Path

from . import harness, report
from .results import Result, Verdict
from .rows import ROWS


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
    arguments = parser.parse_args()
    for part in [*arguments.filters, *arguments.skip]:
        if not any(part in name for name in ROWS):
            parser.error(f"no row has {part!r} in its name; the rows are {names}")
    if arguments.json and not arguments.json.parent.is_dir():
        parser.error(f"cannot save {arguments.json}: {arguments.json.parent} is not a directory")
    return arguments


def main() -> None:
    arguments = _parse_arguments()
    harness.times_numpy_once = arguments.numpy_once
    results: dict[str, Result] = {}
    failed = []
    for name, run in ROWS.items():
        is_wanted = any(part in name for part in arguments.filters or [""])
        if not is_wanted or any(part in name for part in arguments.skip):
            continue
        try:
            results[name] = run()
        except Exception as error:
            traceback.print_exc()
            failed.append(name)
            results[name] = Result(name, verdicts=[Verdict("runs", f"failed: {error!r}", False)])
        print(report.as_text(results[name]), flush=True)
        # After each row, so that an interruption loses nothing.
        if arguments.json:
            arguments.json.write_text(report.as_json(results))
    if failed:
        sys.exit(f"These rows failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
