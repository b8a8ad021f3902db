"""What the build says when something is missing. `make test-dist` tries the rest."""

import os
import subprocess
import sys
from pathlib import Path


def build(folder, **variables):
    command = [sys.executable, "setup.py", "-q", "build_ext", "-b", folder, "-t", folder]
    root = Path(__file__).parents[2]
    finished = subprocess.run(
        command, cwd=root, env=os.environ | variables, capture_output=True, text=True
    )
    assert finished.returncode == 1
    assert "Traceback" not in finished.stderr
    return finished.stderr


def test_missing_headers_are_named_with_their_package(tmp_path):
    (tmp_path / "epoxy").mkdir()
    (tmp_path / "epoxy" / "egl.h").write_text("#include <absent.h>\n")
    message = build(tmp_path, CPPFLAGS=f"-I{tmp_path}")
    assert "Building tensorpy needs libepoxy's headers" in message
    assert "apt install libepoxy-dev" in message


def test_a_missing_compiler_is_named(tmp_path):
    assert "needs a C compiler" in build(tmp_path, CC=str(tmp_path / "cc"))
