"""Time tensorpy beside each peer that is installed, and say which targets are met."""

import argparse
from pathlib import Path

from . import report
from .rows import ROWS


def main() -> None:
    names = ", ".join(ROWS)
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("filters", nargs="*", metavar="ROW", help=f"part of a name: {names}")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also save the results here")
    arguments = parser.parse_args()
    for part in arguments.filters:
        if not any(part in name for name in ROWS):
            parser.error(f"no row has {part!r} in its name; the rows are {names}")
    if arguments.json and not arguments.json.parent.is_dir():
        parser.error(f"cannot save {arguments.json}: {arguments.json.parent} is not a directory")

    results = []
    for name, run in ROWS.items():
        if any(part in name for part in arguments.filters or [""]):
            results.append(run())
            print(report.as_text(results[-1]), flush=True)
            # After each row, so that a failure in a later one loses nothing.
            if arguments.json:
                arguments.json.write_text(report.as_json(results))


if __name__ == "__main__":
    main()
