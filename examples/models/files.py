"""A model's files, from the Hugging Face hub or from a folder."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from huggingface_hub import hf_hub_download

import tensorpy as tp

T = TypeVar("T")


def load(repository: str, folder: Path | None, name: str, parse: Callable[[Path], T]) -> T:
    """Parses one file, or exits with the reason. A download shows its progress, and is kept."""
    # Both the hub's client and the parsers raise errors that share no narrower class.
    try:
        path = folder / name if folder else Path(hf_hub_download(repository, name))
    except Exception as error:
        sys.exit(f"cannot download {name} of {repository}; --weights reads a folder: {error}")
    try:
        return parse(path)
    except tp.DeviceError:
        raise
    except KeyError as error:
        sys.exit(f"{path} is not that of {repository}: it has no {error}")
    except Exception as error:
        sys.exit(f"cannot load {path}: {error}")
