"""The numbers behind a verdict that compares tensorpy's time with a peer's."""

import re
from typing import NamedTuple

from ..results import Result, Verdict


class Race(NamedTuple):
    """Speeds are multiples of the peer's, so a lost race is below 1."""

    verdict: Verdict
    peer: str
    speed: float
    wanted_speed: float


def races(result: Result) -> list[Race]:
    """From the verdicts of `results.within` and `results.faster`."""
    medians = {each.library: each.median for each in result.measurements}
    found = []
    for verdict in result.verdicts:
        target = re.fullmatch(r"(within )?([\d.]+)x( faster)?", verdict.target)
        peer = re.fullmatch(r"[\d.]+x (?:faster than|the time of) (.+)", verdict.found)
        if target and peer:
            speed, factor = medians[peer[1]] / result.measurements[0].median, float(target[2])
            found.append(Race(verdict, peer[1], speed, 1 / factor if target[1] else factor))
    return found


def rounded(number: float) -> str:
    """Three significant digits, and no exponent."""
    return f"{number:,.0f}" if number >= 100 else f"{number:#.3g}".rstrip(".")
