"""`with profile() as p`: what the ops in a block cost."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from . import _core


class Kernel(NamedTuple):
    """One run of a shader."""

    name: str
    ms: float


class Profile:
    """The work that a block of code has queued. Lazy results count where they are computed."""

    def __init__(self) -> None:
        self._counters = _core.Counters()

    def _total(self, position: int) -> int:
        _core.drain()
        return self._counters.totals()[position]

    @property
    def kernels(self) -> list[Kernel]:
        """Each shader run, in order."""
        _core.drain()
        return [Kernel(*pair) for pair in self._counters.kernels()]

    @property
    def compiles(self) -> int:
        """Shaders that had to be compiled."""
        return self._total(0)

    @property
    def host_ops(self) -> int:
        """Ops that NumPy ran, whether forwarded or fallen back."""
        return self._total(1)

    @property
    def uploaded_bytes(self) -> int:
        """Bytes sent to the device, not counting uniforms."""
        return self._total(2)

    @property
    def downloaded_bytes(self) -> int:
        """Bytes read from the device."""
        return self._total(3)

    def __repr__(self) -> str:
        kernels = self.kernels
        times: defaultdict[str, list[float]] = defaultdict(list)
        for name, ms in kernels:
            times[name].append(ms)
        rows = sorted(times.items(), key=lambda row: -sum(row[1]))
        rows.append(("total", [kernel.ms for kernel in kernels]))
        return "\n".join(
            [
                f"{'kernel':<10}{'runs':>8}{'ms':>12}",
                *(f"{name:<10}{len(runs):>8}{sum(runs):>12.3f}" for name, runs in rows),
                f"compiles: {self.compiles}, host ops: {self.host_ops}, "
                f"uploaded: {self.uploaded_bytes:,} B, downloaded: {self.downloaded_bytes:,} B",
            ]
        )


@contextmanager
def profile() -> Iterator[Profile]:
    """Record the work of this thread or asyncio task. Each kernel runs alone, to be timed."""
    result = Profile()
    token = _core.current_counters.set(result._counters)
    try:
        yield result
    finally:
        _core.current_counters.reset(token)
