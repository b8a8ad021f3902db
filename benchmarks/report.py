"""Results as text and as JSON."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from . import libraries
from .results import Measurement, Result, Verdict, comparison

# The target of the verdict that says that a row, or a peer in it, raised an error.
RUNS = "runs"

_OUTCOMES = {True: "met", False: "MISSED", None: "not judged"}


def _lines(result: Result) -> Iterator[str]:
    yield result.work
    for each in result.measurements:
        spread = "({:.3f} to {:.3f})".format(*each.spread)
        yield f"  {each.library:<22}{each.median:>10.3f} {each.unit}  {spread:<24}{each.device}"
    for each in result.measurements:
        if each.library in libraries.COMPILED_PEERS:
            yield f"  {comparison(result.measurements[0].median / each.median, each.library)}"
    for verdict in result.verdicts:
        judged = f"{_OUTCOMES[verdict.met]}: {verdict.target} ({verdict.found})"
        yield f"  {judged if verdict.target else verdict.found}"


def as_text(result: Result) -> str:
    return "\n".join(_lines(result)) + "\n"


def _records(name: str, result: Result) -> list[dict[str, Any]]:
    records = [asdict(each) for each in result.measurements]
    if not records:
        ours = libraries.ours()
        untimed = dict.fromkeys(["unit", "median", "spread"])
        records = [{"library": ours.name, "device": ours.device, **untimed}]
    records[0]["verdicts"] = [asdict(verdict) for verdict in result.verdicts]
    return [{"row": name, "work": result.work, **record} for record in records]


def as_json(results: Mapping[str, Result]) -> str:
    """A record for each library in each row. tensorpy's comes first, and holds the verdicts."""
    records = [record for name, result in results.items() for record in _records(name, result)]
    return json.dumps(records, indent=2) + "\n"


def from_json(text: str) -> dict[tuple[str, str], Result]:
    """The results by row and by tensorpy's device."""
    results: dict[tuple[str, str], Result] = {}
    for record in json.loads(text):
        if "verdicts" in record or not results:
            result = Result(record["work"], verdicts=[Verdict(**v) for v in record["verdicts"]])
            results[record["row"], record["device"]] = result
        if record["median"] is not None:
            fields = (record[key] for key in ("library", "device", "unit", "median"))
            result.measurements.append(Measurement(*fields, tuple(record["spread"])))
    return results


def load(file: Path) -> dict[tuple[str, str], Result]:
    try:
        return from_json(file.read_text())
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise ValueError(f"{file} does not hold results saved by --json: {error!r}") from error
