"""tensorpy's speed beside each peer's. It is a multiple, so a loss is below 1."""

import re

from ..libraries import EAGER_PEERS, TENSORPY
from ..results import Result, Verdict


def speeds(result: Result) -> dict[str, float]:
    medians = {each.library: each.median for each in result.measurements}
    ours = medians.pop(TENSORPY, None)
    return {peer: ms / ours for peer, ms in medians.items()} if ours else {}


def fastest_eager(result: Result) -> str | None:
    found = speeds(result)
    return min((peer for peer in EAGER_PEERS if peer in found), key=found.get, default=None)


def races(result: Result) -> list[Verdict]:
    """The verdicts of `results.within` and `results.faster` that had a peer."""
    pattern = r"[\d.]+x (faster than|the time of) .+"
    return [verdict for verdict in result.verdicts if re.fullmatch(pattern, verdict.found)]


def short_name(result: Result) -> str:
    return result.work.split(";")[0].replace(", float32", "")


def rounded(number: float) -> str:
    """Three significant digits, and no exponent."""
    return f"{number:,.0f}" if number >= 100 else f"{number:#.3g}".rstrip(".")
