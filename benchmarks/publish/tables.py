"""Results as Markdown: a table of times against peers, and one of everything else."""

from collections import Counter
from collections.abc import Iterator, Sequence

from ..results import Measurement, Result, Verdict
from .races import races, rounded

_ESCAPES = str.maketrans({"|": r"\|", "*": r"\*", "\n": " "})


def _table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [
        f"| {' | '.join(cell.translate(_ESCAPES) for cell in row)} |" for row in (header, *rows)
    ]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def _with_spread(each: Measurement) -> str:
    low, high = map(rounded, each.spread)
    return f"{rounded(each.median)} ({low}\N{EN DASH}{high})"


def _target(verdict: Verdict) -> str:
    target = "faster" if verdict.target == "1x faster" else verdict.target
    return f"{target}: __missed__" if verdict.met is False else target


def _time_row(result: Result, columns: Sequence[str]) -> list[str]:
    ours, *others = result.measurements
    times = {each.library: rounded(each.median) for each in others}
    cells = [times.pop(column, "") for column in columns]
    verdicts = [race.verdict for race in races(result)]
    found = [*(each.found for each in verdicts), *(f"{name}: {ms}" for name, ms in times.items())]
    targets = "<br>".join(map(_target, verdicts))
    return [result.work, _with_spread(ours), *cells, "<br>".join(found), targets]


def _time_table(results: Sequence[Result]) -> str:
    counts = Counter(each.library for result in results for each in result.measurements[1:])
    columns = [library for library, count in counts.items() if 3 * count >= len(results)]
    header = ["Work", "tensorpy, ms", *columns, "Result", "Target"]
    return _table(header, [_time_row(result, columns) for result in results])


def _other_rows(result: Result) -> Iterator[list[str]]:
    timed = [race.verdict for race in races(result)]
    lines = [
        [each.found, _target(each)]
        for each in result.verdicts
        if each not in timed and (each.met is not None or not each.target)
    ]
    if result.measurements and not timed:
        times = (
            f"{each.library}: {_with_spread(each)} {each.unit}" for each in result.measurements
        )
        lines.insert(0, ["<br>".join(times), ""])
    for number, line in enumerate(lines):
        yield [result.work if number == 0 else "", *line]


def tables(results: Sequence[Result]) -> str:
    timed = [result for result in results if races(result)]
    others = [row for result in results for row in _other_rows(result)]
    parts = [_time_table(timed)] if timed else []
    if others:
        parts.append(_table(["Work", "Result", "Target"], others))
    return "\n\n".join(parts)
