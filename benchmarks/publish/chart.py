"""An SVG of tensorpy's speed as a multiple of each peer's, on a logarithmic scale."""

import math
from collections.abc import Iterator, Sequence
from html import escape

from ..libraries import GRAPH, GRAPH_TF32, JAX
from ..results import Result
from .races import fastest_eager, rounded, short_name, speeds

WIDTH, ROW_HEIGHT = 900, 18
PLOT_LEFT, PLOT_RIGHT = 290, 740
# Longer bars are cut off, and end in a point.
SLOWEST, FASTEST = 1 / 16, 16
TICKS = {2.0**n: f"{2**n}x" if n >= 0 else f"1/{2**-n}" for n in range(-4, 5)}
# Outlines around a point: a diamond, a square and a triangle.
MARKS = {JAX: "m0 -5l5 5-5 5-5-5z", GRAPH: "m-4 -4h8v8h-8z", GRAPH_TF32: "m0 -5l5 9h-10z"}
# Middle tones, which show on white and on black, whatever theme the page around has.
STYLE = (
    "text{font:12px sans-serif;fill:#747d88}.title{font-weight:bold;font-size:14px}"
    ".end{text-anchor:end}.middle{text-anchor:middle}.won{fill:#3b8bdd}.lost{fill:#e0622b}"
    ".grid{stroke:#747d88;stroke-opacity:.25}"
    ".even{stroke:#747d88}.mark{fill:#ffd23f;stroke:#222}"
)


def _x(speed: float) -> int:
    fraction = math.log(min(max(speed, SLOWEST), FASTEST) / SLOWEST, FASTEST / SLOWEST)
    return round(PLOT_LEFT + fraction * (PLOT_RIGHT - PLOT_LEFT))


def _text(x: int, y: int, text: str, style: str = "") -> str:
    attribute = f' class="{style}"' if style else ""
    return f'<text x="{x}" y="{y + 4}"{attribute}>{escape(text)}</text>'


def _bar(start: int, end: int, y: int, style: str, point: int = 0) -> str:
    return f'<path class="{style}" d="M{start} {y - 6}H{end}l{point} 6 {-point} 6H{start}z"/>'


def _mark(x: int, y: int, peer: str) -> str:
    return f'<path class="mark" d="M{x} {y}{MARKS[peer]}"/>'


def _row(y: int, result: Result) -> Iterator[str]:
    found, eager = speeds(result), fastest_eager(result)
    speed = found[eager]
    yield _text(PLOT_LEFT - 12, y, short_name(result), "end")
    point = 6 * ((speed > FASTEST) - (speed < SLOWEST))
    style = "won" if speed >= 1 else "lost"
    yield _bar(_x(1), _x(speed), y, style, point)
    for peer in filter(found.__contains__, MARKS):
        yield _mark(_x(found[peer]), y, peer)
        if found[peer] < SLOWEST:
            yield _text(PLOT_LEFT + 10, y, f"1/{1 / found[peer]:.0f}, off the scale", "lost")
    yield _text(PLOT_RIGHT + 55, y, f"{rounded(speed)}x", f"end {style}")
    yield _text(PLOT_RIGHT + 62, y, eager)


def _axis(top: int, rows: int) -> Iterator[str]:
    height = ROW_HEIGHT * rows
    for speed, name in TICKS.items():
        yield _text(_x(speed), top, name, "middle")
        style = "even" if speed == 1 else "grid"
        yield f'<path class="{style}" d="M{_x(speed)} {top + ROW_HEIGHT // 2}v{height}"/>'


def _legend(y: int) -> Iterator[str]:
    yield _text(PLOT_LEFT - 22, y, "tensorpy's speed as a multiple of", "end")
    yield _bar(PLOT_LEFT - 8, PLOT_LEFT, y, "lost")
    yield _bar(PLOT_LEFT, PLOT_LEFT + 8, y, "won")
    yield _text(PLOT_LEFT + 14, y, "the faster eager peer")
    for offset, peer in zip((180, 260, 380), MARKS, strict=True):
        yield _mark(PLOT_LEFT + offset, y, peer)
        yield _text(PLOT_LEFT + offset + 12, y, peer)


def draw(title: str, results: Sequence[Result]) -> str:
    """Each result must have an eager peer."""
    top = 38
    parts = [
        *_legend(12),
        _text(PLOT_LEFT - 22, top, title, "title end"),
        *_axis(top, len(results)),
    ]
    for number, result in enumerate(results, 1):
        parts.extend(_row(top + number * ROW_HEIGHT, result))
    size = f'width="{WIDTH}" viewBox="0 0 {WIDTH} {top + ROW_HEIGHT * (len(results) + 1)}"'
    start = f'<svg xmlns="http://www.w3.org/2000/svg" {size}><style>{STYLE}</style>'
    return "\n".join([start, *parts, "</svg>\n"])
