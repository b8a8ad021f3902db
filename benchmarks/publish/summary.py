"""The page's first screen: a dozen rows that stand for the rest, and every loss."""

import textwrap
from collections import defaultdict
from collections.abc import Mapping, Sequence

from ..libraries import COMPILED_PEERS, EAGER_PEERS, GRAPH_TF32, NUMPY, PINNED
from ..report import RUNS
from ..results import Result
from .races import fastest_eager, rounded, short_name, speeds
from .tables import escaped, table, time_and_speed

HEADLINES = (
    "expression",
    "chained_ops",
    "stencil",
    "softmax",
    "add",
    "sum_all",
    "matmul",
    "sort",
    "fft2",
    "resnet_one",
    "minilm_batch",
    "upload",
)
# Smaller losses are counted, not named.
CLOSE = 0.05
PAGE_COLUMNS = 110

_EAGER = " or ".join(EAGER_PEERS)


def headlines(results: Mapping[str, Result]) -> list[Result]:
    return [results[name] for name in HEADLINES if name in results and fastest_eager(results[name])]


def summary(results: Mapping[str, Result]) -> str:
    rows = [
        [
            result.work,
            rounded(result.measurements[0].median),
            *(time_and_speed(result, peer) for peer in (fastest_eager(result), *COMPILED_PEERS)),
        ]
        for result in headlines(results)
    ]
    return table(["Work", "tensorpy, ms", _EAGER, *COMPILED_PEERS], rows)


def _bullet(title: str, items: Sequence[str]) -> str:
    text = f"- __{title}:__ {escaped('; '.join(items))}."
    # A line that began with a sign or a number could start another list.
    words = text.replace(" ", "\0").replace(";\0", "; ")
    lines = textwrap.wrap(words, PAGE_COLUMNS, break_long_words=False, break_on_hyphens=False)
    return "\n  ".join(lines).replace("\0", " ")


def _lost_to(peer: str, ratios: Sequence[tuple[float, str]]) -> str:
    clear = sorted((each for each in ratios if each[0] > 1 + CLOSE), reverse=True)
    items = [f"{work} ({rounded(ratio)}x)" for ratio, work in clear]
    if close := len(ratios) - len(clear):
        items.append(f"{close} by {CLOSE:.0%} or less")
    return _bullet(f"To {peer}", items)


def losses(results: Mapping[str, Result]) -> str:
    """For each peer, the rows where tensorpy takes longer. Then what missed, and what failed."""
    lost = defaultdict(list)
    missed, failed = [], []
    for result in results.values():
        work, eager = short_name(result), fastest_eager(result)
        for peer, speed in speeds(result).items():
            if speed < 1:
                name = work.removesuffix(", TF32 off") if peer == GRAPH_TF32 else work
                lost[_EAGER if peer == eager else peer].append((1 / speed, name))
        for verdict in result.verdicts:
            if verdict.target == RUNS:
                failed.append(f"{work} ({verdict.found})")
            elif verdict.met is False:
                missed.append(f"{work} ({verdict.target})")
    peers = [_EAGER, *COMPILED_PEERS, PINNED, NUMPY]
    bullets = [_lost_to(peer, lost[peer]) for peer in peers if lost[peer]]
    others = {"Missed targets": missed, "Not measured": failed}
    bullets += [_bullet(title, items) for title, items in others.items() if items]
    return "\n".join(bullets) or "None."
