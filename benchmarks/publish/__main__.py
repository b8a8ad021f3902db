"""Rewrite the chart, the summary, the losses and the tables of docs/performance.md.

A later file's row replaces an earlier one's. The llvmpipe table comes from llvmpipe's results and
all the rest from a GPU's; what no file has results for stays as it is.
"""

import argparse
from pathlib import Path

from .. import report
from ..processes import ROOT
from ..results import Result
from .chart import draw
from .summary import headlines, losses, summary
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
    for file in arguments.files:
        try:
            saved = report.load(file)
        except ValueError as error:
            parser.error(str(error))
        for (name, device), result in saved.items():
            if result.measurements or any(map(is_known, result.verdicts)):
                region = "llvmpipe" if "llvmpipe" in device else "gpu"
                regions[region][name] = result
                if region == "gpu":
                    card = device.split(" (")[0].split("/")[0]
    found = {region: tables(list(rows.values())) for region, rows in regions.items() if rows}
    if not found:
        parser.error("the files hold no row that was run")
    if on_gpu := regions["gpu"]:
        found |= {"summary": summary(on_gpu), "losses": losses(on_gpu)}

    page, chart = arguments.docs / "performance.md", arguments.docs / "images" / "performance.svg"
    try:
        text = page.read_text()
        for region, content in found.items():
            text = _replace_region(text, region, content)
    except (OSError, ValueError) as error:
        parser.error(f"cannot rewrite {page}: {error}")
    page.write_text(text)
    if on_gpu:
        chart.parent.mkdir(exist_ok=True)
        chart.write_text(draw(card, headlines(on_gpu)))


if __name__ == "__main__":
    main()
