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


def is_known(verdict: Verdict) -> bool:
    """It was judged, or is a finding with no target."""
    return verdict.met is not None or not verdict.target


def _marked(text: str, verdict: Verdict) -> str:
    return f"{text}: __missed__" if verdict.met is False else text


def _target(verdict: Verdict) -> str:
    return _marked("faster" if verdict.target == "1x faster" else verdict.target, verdict)


def _time_row(result: Result, columns: Sequence[str]) -> list[str]:
    ours, *others = result.measurements
    times = {each.library: rounded(each.median) for each in others}
    cells = [times.pop(column, "") for column in columns]
    verdicts = [race.verdict for race in races(result)]
    found = [
        *(each.found for each in verdicts),
        *(f"{name}: {ms} ms" for name, ms in times.items()),
    ]
    targets = "<br>".join(map(_target, verdicts))
    return [result.work, _with_spread(ours), *cells, "<br>".join(found), targets]


def _time_table(results: Sequence[Result]) -> str:
    counts = Counter(each.library for result in results for each in result.measurements[1:])
    columns = [library for library, count in counts.items() if 3 * count >= len(results)]
    header = ["Work", "tensorpy, ms", *columns, "Result", "Target"]
    return _table(header, [_time_row(result, columns) for result in results])


def _finding(verdict: Verdict) -> str:
    text = f"{verdict.target} ({verdict.found})" if verdict.target else verdict.found
    return _marked(text, verdict)


def _other_rows(results: Sequence[Result]) -> Iterator[list[str]]:
    for result in results:
        timed = [race.verdict for race in races(result)]
        findings = [
            _finding(each) for each in result.verdicts if each not in timed and is_known(each)
        ]
        untabled = [] if timed else result.measurements
        times = [f"{each.library}: {_with_spread(each)}" for each in untabled]
        if findings or times:
            yield [result.work, "<br>".join(findings), "<br>".join(times)]


def tables(results: Sequence[Result]) -> str:
    timed = [result for result in results if races(result)]
    parts = [_time_table(timed)] if timed else []
    if others := list(_other_rows(results)):
        parts.append(_table(["Work", "Target (result)", "Time, ms"], others))
    return "\n\n".join(parts)
