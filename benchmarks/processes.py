"""Work that runs in another process: a fresh Python, or TensorFlow.js in headless Chromium."""

import html
import json
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
TFJS_VERSION = "4.22.0"
TFJS_DIRECTORY = ROOT / "build" / f"tfjs-{TFJS_VERSION}"
TFJS_BUNDLES = {
    "@tensorflow/tfjs-core": "dist/tf-core.min.js",
    "@tensorflow/tfjs-backend-webgl": "dist/tf-backend-webgl.min.js",
}
CHROMIUM_FLAGS = [
    "--headless",
    # WebGL on the system's EGL driver, which tensorpy uses too, instead of SwiftShader.
    "--use-gl=angle",
    "--use-angle=gl-egl",
    "--ignore-gpu-blocklist",
    # The browser's own traffic would compete for the cores.
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    # Chromium refuses to start its sandbox as root.
    *(["--no-sandbox"] if os.geteuid() == 0 else []),
]
TIMEOUT_SECONDS = 300


class UnavailableError(Exception):
    """This machine lacks something that a row needs."""


def output_of(command: Sequence[str], environment: Mapping[str, str], stdin: str = "") -> str:
    process = subprocess.run(
        command,
        input=stdin,
        env={**os.environ, **environment},
        cwd=ROOT,
        capture_output=True,
        text=True,
        timeout=TIMEOUT_SECONDS,
    )
    if process.returncode != 0:
        raise RuntimeError(f"{command[0]} failed ({process.returncode}):\n{process.stderr}")
    return process.stdout


def _program(name: str) -> str:
    path = shutil.which(name)
    if path is None:
        raise UnavailableError(f"needs {name} on PATH")
    return path


def _tfjs_bundles() -> list[Path]:
    bundles = [TFJS_DIRECTORY / "node_modules" / name / path for name, path in TFJS_BUNDLES.items()]
    if not all(bundle.exists() for bundle in bundles):
        options = ["--no-save", "--ignore-scripts", "--no-audit", f"--prefix={TFJS_DIRECTORY}"]
        packages = [f"{name}@{TFJS_VERSION}" for name in TFJS_BUNDLES]
        output_of([_program("npm"), "install", *options, *packages], {})
    return bundles


def run_in_browser(script: str, environment: Mapping[str, str]) -> dict[str, Any]:
    """Runs `script` beside TF.js in a new profile. It must fill <output> with JSON as it loads."""
    chromium = _program("chromium")
    imports = "".join(f'<script src="{bundle.as_uri()}"></script>' for bundle in _tfjs_bundles())
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as directory:
        page = Path(directory, "page.html")
        page.write_text(f"<!doctype html><output></output>{imports}<script>{script}</script>")
        options = [*CHROMIUM_FLAGS, f"--user-data-dir={directory}", "--dump-dom"]
        document = output_of([chromium, *options, page.as_uri()], environment)
    output = re.search("<output>([^<]+)</output>", document)
    found = json.loads(html.unescape(output[1])) if output else {"error": "it gave no output"}
    if "error" in found:
        raise RuntimeError(f"the TF.js page failed: {found['error']}")
    return found
