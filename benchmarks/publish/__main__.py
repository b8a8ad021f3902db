"""Rewrite the tables of docs/performance.md, and its chart, from saved results.

A later file's row replaces an earlier one's. Tables for which no file has results stay as they
are, but the chart shows only what is given.
"""

import argparse
from pathlib import Path

from .. import report
from ..processes import ROOT
from ..results import Result
from .chart import draw
from .tables import is_known, tables


def _replace_region(page: str, region: str, text: str) -> str:
    start, end = f"<!-- results: {region} -->\n", "<!-- end of results -->"
    before, _, rest = page.partition(start)
    _, has_end, after = rest.partition(end)
    if not has_end:
        raise ValueError(f"the page lacks {start.strip()} or the {end} after it")
    return f"{before}{start}\n{text}\n\n{end}{after}"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.publish", description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help="saved by --json")
    parser.add_argument("--docs", type=Path, default=ROOT / "docs", metavar="DIRECTORY")
    arguments = parser.parse_args()

    regions: dict[str, dict[str, Result]] = {"gpu": {}, "llvmpipe": {}}
    titles = {}
    for file in arguments.files:
        try:
            saved = report.from_json(file.read_text())
        except (OSError, ValueError, KeyError, TypeError) as error:
            parser.error(f"{file} does not hold results saved by --json: {error!r}")
        for (name, device), result in saved.items():
            if result.measurements or any(map(is_known, result.verdicts)):
                region = "llvmpipe" if "llvmpipe" in device else "gpu"
                regions[region][name] = result
                titles[region] = device.split(" (")[0].split("/")[0]
    found = {region: list(rows.values()) for region, rows in regions.items() if rows}
    if not found:
        parser.error("the files hold no row that was run")

    page, chart = arguments.docs / "performance.md", arguments.docs / "images" / "performance.svg"
    try:
        text = page.read_text()
        for region, results in found.items():
            text = _replace_region(text, region, tables(results))
    except (OSError, ValueError) as error:
        parser.error(f"cannot rewrite {page}: {error}")
    page.write_text(text)
    chart.parent.mkdir(exist_ok=True)
    chart.write_text(draw({titles[region]: results for region, results in found.items()}))


if __name__ == "__main__":
    main()
