"""Results as Markdown: a table of times against peers, and one of everything else."""

from collections.abc import Iterator, Sequence

from ..libraries import COMPILED_PEERS, EAGER_PEERS, NUMPY, TFJS
from ..results import Measurement, Result, Verdict
from .races import fastest_eager, races, rounded, speeds

_COLUMNS = (*EAGER_PEERS, *COMPILED_PEERS, TFJS, NUMPY)
_ESCAPES = str.maketrans({"|": r"\|", "*": r"\*", "\n": " "})


def escaped(text: str) -> str:
    return text.translate(_ESCAPES)


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(map(escaped, row))} |" for row in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def _with_spread(each: Measurement) -> str:
    low, high = map(rounded, each.spread)
    return f"{rounded(each.median)} ({low}\N{EN DASH}{high})"


def time_and_speed(result: Result, peer: str | None) -> str:
    """The peer's time, and tensorpy's speed as a multiple of the peer's, in bold if it is less."""
    speed = speeds(result).get(peer)
    if speed is None:
        return ""
    ms = next(each.median for each in result.measurements if each.library == peer)
    return f"{rounded(ms)} (__{speed:.2f}x__)" if speed < 1 else f"{rounded(ms)} ({speed:.2f}x)"


def is_known(verdict: Verdict) -> bool:
    """It was judged, or is a finding with no target."""
    return verdict.met is not None or not verdict.target


def _marked(text: str, verdict: Verdict) -> str:
    return f"{text}: __missed__" if verdict.met is False else text


def _target(verdict: Verdict) -> str:
    return _marked("faster" if verdict.target == "1x faster" else verdict.target, verdict)


def _is_against_peers(result: Result) -> bool:
    return bool(races(result) or fastest_eager(result))


def _time_row(result: Result, columns: Sequence[str]) -> list[str]:
    ours, *others = result.measurements
    times = {each.library: rounded(each.median) for each in others}
    times |= {peer: time_and_speed(result, peer) for peer in COMPILED_PEERS if peer in times}
    cells = [times.pop(column, "") for column in columns]
    verdicts = races(result)
    found = [
        *(each.found for each in verdicts),
        *(f"{name}: {ms} ms" for name, ms in times.items()),
    ]
    targets = "<br>".join(map(_target, verdicts))
    return [result.work, _with_spread(ours), *cells, "<br>".join(found), targets]


def _time_table(results: Sequence[Result]) -> str:
    present = {each.library for result in results for each in result.measurements}
    columns = [peer for peer in _COLUMNS if peer in present]
    header = ["Work", "tensorpy, ms", *columns, "Result", "Target"]
    return table(header, [_time_row(result, columns) for result in results])


def _finding(verdict: Verdict) -> str:
    text = f"{verdict.target} ({verdict.found})" if verdict.target else verdict.found
    return _marked(text, verdict)


def _other_rows(results: Sequence[Result]) -> Iterator[list[str]]:
    for result in results:
        timed = races(result)
        findings = [
            _finding(each) for each in result.verdicts if each not in timed and is_known(each)
        ]
        untabled = [] if _is_against_peers(result) else result.measurements
        times = [f"{each.library}: {_with_spread(each)}" for each in untabled]
        if findings or times:
            yield [result.work, "<br>".join(findings), "<br>".join(times)]


def tables(results: Sequence[Result]) -> str:
    timed = [result for result in results if _is_against_peers(result)]
    parts = [_time_table(timed)] if timed else []
    if others := list(_other_rows(results)):
        parts.append(table(["Work", "Target (result)", "Time, ms"], others))
    return "\n\n".join(parts)
