"""The hand-over to and from CUDA, beside the way through the host."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import tensorpy as tp

from .. import libraries
from ..harness import check, measure
from ..libraries import EAGER_PEERS, Library
from ..results import Measurement, Result, Verdict
from .registry import long_vector, row

TARGET_MS = 1.5


def _timed(name: str, peer: Library, move: Callable[[], Any]) -> Measurement:
    def sample_seconds() -> float:
        start = time.perf_counter()
        moved = move()
        peer.synchronize()
        tp.synchronize()
        elapsed = time.perf_counter() - start
        del moved
        return elapsed

    return measure(replace(libraries.ours(), name=name), sample_seconds)


def _hand_over(to_cuda: bool) -> Result:
    work = "256 MiB " + ("to" if to_cuda else "from") + " CUDA"
    target = f"under {TARGET_MS} ms"
    peer = next(filter(None, map(libraries.find, EAGER_PEERS)), None)
    if peer is None or tp.default_device().software:
        return Result(work, [], [Verdict(target, "needs " + " or ".join(EAGER_PEERS), None)])
    values = long_vector()
    ours, theirs = tp.tensor(values), peer.upload(values)
    if to_cuda:
        direct = _timed("tensorpy", peer, lambda: peer.xp.from_dlpack(tp.to_cuda(ours)))
        by_host = _timed("by the host", peer, lambda: peer.upload((ours + 0).numpy()))
        check("tensorpy", peer.download(peer.xp.from_dlpack(tp.to_cuda(ours))), values, 0)
    else:
        direct = _timed("tensorpy", peer, lambda: tp.from_dlpack(theirs))
        by_host = _timed("by the host", peer, lambda: tp.tensor(peer.download(theirs)))
        check("tensorpy", tp.from_dlpack(theirs).dataSync(), values, 0)
    verdict = Verdict(target, f"{direct.median:.2f} ms", direct.median < TARGET_MS)
    return Result(f"{work} ({peer.name})", [direct, by_host], [verdict])


@row
def to_cuda() -> Result:
    return _hand_over(to_cuda=True)


@row
def from_cuda() -> Result:
    return _hand_over(to_cuda=False)
