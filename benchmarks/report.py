"""Results as text and as JSON."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict

from .results import Result

_OUTCOMES = {True: "met", False: "MISSED", None: "not judged"}


def _lines(result: Result) -> Iterator[str]:
    yield result.work
    for each in result.measurements:
        spread = "({:.3f} to {:.3f})".format(*each.spread)
        yield f"  {each.library:<22}{each.median:>10.3f} {each.unit}  {spread:<24}{each.device}"
    for verdict in result.verdicts:
        yield f"  {_OUTCOMES[verdict.met]}: {verdict.target} ({verdict.found})"


def as_text(result: Result) -> str:
    return "\n".join(_lines(result)) + "\n"


def as_json(results: Sequence[Result]) -> str:
    return json.dumps([asdict(result) for result in results], indent=2) + "\n"
