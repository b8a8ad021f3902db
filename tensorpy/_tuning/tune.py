"""`python -m tensorpy --tune`."""

import shutil
import signal
import sys

from .search import FAILURES, Search
from .stored import path_of, store
from .workloads import only_on_device

_BAR_WIDTH = 20


def _draw(text: str) -> None:
    """Replaces the terminal's current line. A line that wrapped could not be replaced."""
    if sys.stderr.isatty():
        fitting = text[: shutil.get_terminal_size().columns - 1]
        print(f"\r\x1b[K{fitting}", end="", file=sys.stderr, flush=True)


def _show_progress(fraction: float, activity: str) -> None:
    _draw(f"[{'#' * round(fraction * _BAR_WIDTH):<{_BAR_WIDTH}}] {activity}")


def _tell(line: str) -> None:
    _draw("")
    print(line, flush=True)


def _fail(message: str) -> int:
    _draw("")
    print(message, file=sys.stderr)
    return 1


def _search_and_store() -> int:
    try:
        search = Search(_show_progress, lambda line: _tell(f"  {line}"))
        _tell(f"Tuning {', '.join(search.key)}")
        _tell(f"Defaults: {search.defaults}")
        _tell("In brackets, a candidate's times over those of the best before it:")
        is_complete = search.run()
    except (*FAILURES, ValueError) as error:
        return _fail(f"Cannot tune this device: {error}")
    if search.winners is None:
        return _fail("Cannot tune this device: the time ran out before the defaults were checked")
    if not is_complete:
        _tell("The time ran out. Another run may get further, since drivers keep their shaders.")
    _tell(f"Winners: {search.winners}")
    try:
        store(search.key, search.winners)
    except OSError as error:
        return _fail(
            f"Cannot write {path_of(search.key)}: {error}. XDG_CACHE_HOME chooses another folder."
        )
    _tell(f"Stored in {path_of(search.key)}. Delete that file to go back to the defaults.")
    return 0


def tune() -> int:
    """Returns the exit status."""
    try:
        with only_on_device():
            return _search_and_store()
    except KeyboardInterrupt:
        _fail("Interrupted.")
        return 128 + signal.SIGINT
