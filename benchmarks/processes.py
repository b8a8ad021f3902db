"""Work that runs in another process."""

import os
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TIMEOUT_SECONDS = 300


class UnavailableError(Exception):
    """This machine lacks something that a row needs."""


def output_of(command: Sequence[str], environment: Mapping[str, str]) -> str:
    process = subprocess.run(
        command,
        env={**os.environ, **environment},
        cwd=ROOT,
        capture_output=True,
        text=True,
        timeout=TIMEOUT_SECONDS,
    )
    if process.returncode != 0:
        raise RuntimeError(f"{command[0]} failed ({process.returncode}):\n{process.stderr}")
    return process.stdout
