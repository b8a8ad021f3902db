"""An SVG of tensorpy's speed as a multiple of the faster peer's, on a logarithmic scale."""

import math
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from html import escape

from ..libraries import TENSORPY
from ..results import Result
from .races import Race, races, rounded

WIDTH, ROW_HEIGHT = 900, 18
LABEL_CHARACTERS = 58
PLOT_LEFT, PLOT_RIGHT = 395, 700
# Longer bars are cut off, and end in a point.
SLOWEST, FASTEST = 1 / 8, 32
TICKS = {1 / 8: "1/8", 1 / 4: "1/4", 1 / 2: "1/2", **{2**n: f"{2**n}x" for n in range(6)}}
# Middle tones, which show on white and on black, whatever theme the page around has.
STYLE = (
    "text{font:12px sans-serif;fill:#747d88}.title{font-weight:bold;font-size:14px}"
    ".end{text-anchor:end}.middle{text-anchor:middle}.won{fill:#3b8bdd}.lost{fill:#e0622b}"
    ".missed{fill:#e0622b;font-weight:bold}.grid{stroke:#747d88;stroke-opacity:.25}"
    ".even{stroke:#747d88}.target{fill:#ffd23f;stroke:#222}"
)


def _x(speed: float) -> int:
    fraction = math.log(min(max(speed, SLOWEST), FASTEST) / SLOWEST, FASTEST / SLOWEST)
    return round(PLOT_LEFT + fraction * (PLOT_RIGHT - PLOT_LEFT))


def _text(x: int, y: int, text: str, style: str = "") -> str:
    attribute = f' class="{style}"' if style else ""
    return f'<text x="{x}" y="{y + 4}"{attribute}>{escape(text)}</text>'


def _bar(start: int, end: int, y: int, style: str, point: int = 0) -> str:
    return f'<path class="{style}" d="M{start} {y - 6}H{end}l{point} 6 {-point} 6H{start}z"/>'


def _target(x: int, y: int) -> str:
    return f'<path class="target" d="M{x} {y - 4}l4 4-4 4-4-4z"/>'


def _row(y: int, work: str, race: Race) -> Iterator[str]:
    label = textwrap.shorten(work.split(";")[0], LABEL_CHARACTERS, placeholder="…")
    yield _text(PLOT_LEFT - 12, y, label, "end")
    point = 6 * ((race.speed > FASTEST) - (race.speed < SLOWEST))
    style = "won" if race.speed >= 1 else "lost"
    yield _bar(_x(1), _x(race.speed), y, style, point)
    yield _target(_x(race.wanted_speed), y)
    yield _text(PLOT_RIGHT + 55, y, f"{rounded(race.speed)}x", f"end {style}")
    yield _text(PLOT_RIGHT + 62, y, race.peer.removeprefix(f"{TENSORPY}, "))
    if not race.verdict.met:
        yield _text(WIDTH - 2, y, "missed", "end missed")


def _panel(top: int, title: str, rows: Sequence[tuple[str, Race]]) -> Iterator[str]:
    yield _text(PLOT_LEFT - 22, top, title, "title end")
    height = ROW_HEIGHT * len(rows)
    for speed, name in TICKS.items():
        yield _text(_x(speed), top, name, "middle")
        style = "even" if speed == 1 else "grid"
        yield f'<path class="{style}" d="M{_x(speed)} {top + ROW_HEIGHT // 2}v{height}"/>'
    for number, (work, race) in enumerate(rows, 1):
        yield from _row(top + number * ROW_HEIGHT, work, race)


def _legend(y: int) -> Iterator[str]:
    yield _text(PLOT_LEFT - 22, y, "Speed as a multiple of the faster peer's", "end")
    for x, style, name in ((PLOT_LEFT, "lost", "slower"), (PLOT_LEFT + 90, "won", "faster")):
        yield _bar(x, x + 16, y, style)
        yield _text(x + 22, y, name)
    yield _target(PLOT_LEFT + 188, y)
    yield _text(PLOT_LEFT + 200, y, "target")


def draw(results_by_title: Mapping[str, Sequence[Result]]) -> str:
    parts, top = list(_legend(12)), 44
    for title, results in results_by_title.items():
        rows = [(result.work, race) for result in results for race in races(result)[:1]]
        if rows:
            parts.extend(_panel(top, title, sorted(rows, key=lambda row: -row[1].speed)))
            top += ROW_HEIGHT * (len(rows) + 2)
    size = f'width="{WIDTH}" viewBox="0 0 {WIDTH} {top - ROW_HEIGHT}"'
    start = f'<svg xmlns="http://www.w3.org/2000/svg" {size}><style>{STYLE}</style>'
    return "\n".join([start, *parts, "</svg>\n"])
