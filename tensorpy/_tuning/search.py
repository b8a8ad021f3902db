"""Finds the fastest choices, one at a time, by racing each candidate against the best so far."""

import contextlib
import math
import statistics
import time
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from .._core import DeviceError, Tensor, empty_cache
from .stored import Choices, open_with, tuning_of
from .workloads import WORKLOADS, Sized, WrongValuesError, size_for

# No workload starts later than this, which leaves the last one the rest of a minute.
_SECONDS = 53.0
# No race starts in this last part of the time, so that a winner can still be checked.
_CHECKING_SECONDS = 6.0
_ROUNDS = 6
# A winner's workloads must be surely faster by this much between them.
_MARGIN = 1.03
# To be so many times slower is no noise, and the rest of the race would only cost time.
_CLEAR_LOSS = 4.0
# No GPU that needs small submissions streams so fast. A race would not find those that do: they
# run large ones faster too, until one is too large.
_LARGE_BYTES_PER_SECOND = 100e9
# A shader that does not compile is a DeviceError.
FAILURES = (WrongValuesError, DeviceError, MemoryError, NotImplementedError)


class _Step(NamedTuple):
    changes: list[dict[str, Any]]  # each makes a candidate
    workloads: list[str]  # those that the changes bear on


def _each(name: str, *values: int) -> list[dict[str, Any]]:
    return [{name: value} for value in values]


# The group size comes after the tile, since only the largest tile needs the larger group. Wide
# layers come first, so that they win a tie: narrow ones may be padded.
_STEPS = [
    _Step(
        [
            {"prefer_fragment": False, "shared_memory": True},
            {"prefer_fragment": False, "shared_memory": False},
            {"prefer_fragment": True},
        ],
        ["row sums", "transpose", "sort", "matmul", "elementwise"],
    ),
    _Step(_each("matmul_blocks", 4, 2, 1), ["matmul", "convolution", "fft"]),
    _Step(
        _each("group_size", 256, 128),
        ["elementwise", "row sums", "cumsum", "sort", "softmax", "fft", "matmul"],
    ),
    _Step(_each("reduces_in_one_kernel", True, False), ["sum"]),
    _Step(
        [{"prefer_fragment": False, "layer_width": width} for width in (0, 64, 16, 4)],
        ["elementwise", "transpose", "row sums", "column sums", "matmul"],
    ),
]


class _OutOfTimeError(Exception):
    pass


def sure_ratio(ratios: Iterable[float]) -> float:
    """Of a candidate's times to the best one's. A gain counts only as far as every round but the
    worst shows it, while a loss counts in full."""
    ordered = sorted(ratios)
    median = statistics.median(ordered)
    return median if median > 1 else min(ordered[-2], 1)


class _Candidate:
    """A device that has been opened with some choices."""

    def __init__(self, choices: Choices | None) -> None:
        self.device = open_with(choices)
        self.key, self.choices = tuning_of(self.device)
        self.checked: set[str] = set()


class Search:
    """`show` takes the fraction of the time that has gone, and what is being done."""

    def __init__(self, show: Callable[[float, str], None], tell: Callable[[str], None]) -> None:
        self._start = time.monotonic()
        self._show, self._tell = show, tell
        self._sized: dict[str, Sized] = {}
        self._devices = contextlib.ExitStack()
        self._best = self._open(None)
        self.key, self.defaults = self._best.key, self._best.choices
        # Only choices that have given the right values for every workload get here.
        self.winners: Choices | None = None
        self._tried: set[Choices] = set()

    def run(self) -> bool:
        """Whether every choice had its turn. Raises one of FAILURES if the defaults fail."""
        had_turns = False
        with self._devices, contextlib.suppress(_OutOfTimeError):
            if not self._starts_with_large_submissions():
                self._start_from(self._best)
            # One choice can change which value of another is best.
            for _ in range(2):
                for step in _STEPS:
                    self._take(step)
                had_turns = True
        return had_turns

    def _start_from(self, candidate: _Candidate) -> None:
        for name in WORKLOADS:
            self._begin(f"sizing {name}")
            self._sized[name] = size_for(name, candidate.device)
            self._load(candidate, name)
            empty_cache()
        self._tried.add(candidate.choices)
        self._best, self.winners = candidate, candidate.choices

    def _starts_with_large_submissions(self) -> bool:
        """This comes first, because small ones would distort a large GPU's sizes and races."""
        if self.defaults.large_submissions:
            return False
        self._begin("timing memory")
        sized = size_for("elementwise", self._best.device)
        tensors = sized.upload(self._best.device)
        rate = 2 * tensors[0].nbytes / min(sized.seconds(tensors) for _ in range(_ROUNDS))
        is_large = rate >= _LARGE_BYTES_PER_SECOND
        self._tell(f"large_submissions={is_large}: memory streams at {rate / 1e9:.1f} GB/s")
        if not is_large:
            return False
        candidate = self._open(self.defaults._replace(large_submissions=True))
        try:
            self._start_from(candidate)
        except FAILURES as error:
            self._drop(candidate.choices, error)
            candidate.device.close()
            return False
        return True

    def _open(self, choices: Choices | None) -> _Candidate:
        candidate = _Candidate(choices)
        self._devices.callback(candidate.device.close)
        return candidate

    def _begin(self, activity: str, spare_seconds: float = 0) -> None:
        elapsed = time.monotonic() - self._start
        if elapsed >= _SECONDS - spare_seconds:
            raise _OutOfTimeError
        self._show(elapsed / _SECONDS, activity)

    def _load(self, candidate: _Candidate, name: str) -> list[Tensor]:
        tensors = self._sized[name].upload(candidate.device)
        if name not in candidate.checked:
            self._sized[name].check(tensors)
            candidate.checked.add(name)
        return tensors

    def _ratio(self, candidate: _Candidate, leader: _Candidate, name: str) -> float:
        """The two take turns, so that a change in the clock or the load slows both."""
        sized = self._sized[name]
        inputs = self._load(candidate, name), self._load(leader, name)
        ratios: list[float] = []
        while len(ratios) < _ROUNDS:
            # The first sample of a turn pays for the change of context.
            ours, theirs = (min(sized.seconds(x), sized.seconds(x)) for x in inputs)
            ratios.append(ours / theirs)
            if min(ratios) > _CLEAR_LOSS:
                return min(ratios)
        return sure_ratio(ratios)

    def _beats(self, candidate: _Candidate, leader: _Candidate, step: _Step) -> bool:
        label = self._label(candidate.choices)
        ratios = {}
        for name in step.workloads:
            self._begin(f"{label}: {name}", _CHECKING_SECONDS)
            ratios[name] = self._ratio(candidate, leader, name)
            # Several devices are open, and each would keep its peak.
            empty_cache()
            if math.prod(ratios.values()) > _CLEAR_LOSS:
                break
        wins = math.prod(ratios.values()) < 1 / _MARGIN
        times = ", ".join(f"{name} {ratio:.2f}" for name, ratio in ratios.items())
        self._tell(f"{label}: {'faster' if wins else 'no gain'} ({times})")
        return wins

    def _label(self, choices: Choices) -> str:
        pairs = zip(Choices._fields, choices, self._best.choices, strict=True)
        return " ".join(f"{name}={new}" for name, new, old in pairs if new != old)

    def _drop(self, choices: Choices, error: Exception) -> None:
        # The second line has a compiler's first complaint.
        reason = " ".join(str(error).splitlines()[:2])
        self._tell(f"{self._label(choices)}: DROPPED ({reason})")

    def _take(self, step: _Step) -> None:
        leaders = [self._best]
        try:
            for change in step.changes:
                wanted = self._best.choices._replace(**change)
                if wanted not in self._tried and (winner := self._race(wanted, leaders[-1], step)):
                    leaders.append(winner)
        except _OutOfTimeError:
            self._adopt_one(leaders[:0:-1])
            raise
        self._adopt_one(leaders[:0:-1])
        for leader in leaders:
            if leader is not self._best:
                leader.device.close()

    def _race(self, wanted: Choices, leader: _Candidate, step: _Step) -> _Candidate | None:
        self._begin(self._label(wanted), _CHECKING_SECONDS)
        candidate = self._open(wanted)
        is_new = candidate.choices not in self._tried
        self._tried |= {wanted, candidate.choices}
        try:
            if is_new and self._beats(candidate, leader, step):
                return candidate
        except FAILURES as error:
            self._drop(candidate.choices, error)
        candidate.device.close()
        return None

    def _adopt_one(self, fastest_first: list[_Candidate]) -> None:
        """Takes the first that also gives the right values for the workloads that did not race."""
        for candidate in fastest_first:
            try:
                for name in WORKLOADS:
                    if name not in candidate.checked:
                        self._begin(f"{self._label(candidate.choices)}: checking {name}")
                        self._load(candidate, name)
                        empty_cache()
            except FAILURES as error:
                self._drop(candidate.choices, error)
            else:
                self._best, self.winners = candidate, candidate.choices
                return
