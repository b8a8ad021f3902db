"""A page with TensorFlow.js in headless Chromium, driven by the DevTools protocol over pipes."""

import json
import os
import select
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..processes import ROOT, TIMEOUT_SECONDS, UnavailableError, output_of

TFJS_VERSION = "4.22.0"
TFJS_DIRECTORY = ROOT / "build" / f"tfjs-{TFJS_VERSION}"
TFJS_BUNDLES = {
    "@tensorflow/tfjs-core": "dist/tf-core.min.js",
    "@tensorflow/tfjs-backend-webgl": "dist/tf-backend-webgl.min.js",
}
CHROMIUM_FLAGS = [
    "--headless",
    "--remote-debugging-pipe",
    # WebGL on the system's EGL driver, which tensorpy uses too, instead of SwiftShader.
    "--use-gl=angle",
    "--use-angle=gl-egl",
    "--ignore-gpu-blocklist",
    # TF.js polls for data() on a timer.
    "--disable-background-timer-throttling",
    "--disable-renderer-backgrounding",
    # The browser's own traffic would compete for the cores.
    "--no-first-run",
    "--no-startup-window",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-extensions",
    "--disable-quic",
    "--disable-sync",
    # Chromium refuses to start its sandbox as root.
    *(["--no-sandbox"] if os.geteuid() == 0 else []),
]
# Chromium takes commands from descriptor 3 and answers on 4.
_ON_STANDARD_STREAMS = ["sh", "-c", 'exec "$@" 3<&0 4>&1 0</dev/null 1>&2', "sh"]

# Runs JavaScript in the page, and gives its value once that has settled.
Evaluate = Callable[[str], Any]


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


class _DevTools:
    """One command at a time. Messages are JSON, and end with a zero byte."""

    def __init__(self, process: subprocess.Popen[bytes], log: Path) -> None:
        self._process, self._log = process, log
        self._received = bytearray()

    def _next_message(self) -> dict[str, Any]:
        answers = self._process.stdout
        searched = 0
        while (end := self._received.find(0, searched)) < 0:
            searched = len(self._received)
            if not select.select([answers], [], [], TIMEOUT_SECONDS)[0]:
                raise TimeoutError(f"Chromium gave no answer in {TIMEOUT_SECONDS} s")
            if not (more := os.read(answers.fileno(), 2**20)):
                raise RuntimeError(f"Chromium ended:\n{self._log.read_text()}")
            self._received += more
        message = json.loads(self._received[:end])
        del self._received[: end + 1]
        return message

    def call(self, method: str, session: str | None = None, **params: Any) -> dict[str, Any]:
        command = {"id": 0, "method": method, "params": params}
        if session:
            command["sessionId"] = session
        self._process.stdin.write(json.dumps(command).encode() + b"\0")
        self._process.stdin.flush()
        while "id" not in (message := self._next_message()):
            pass  # an event
        if "error" in message:
            raise RuntimeError(f"Chromium refused {method}: {message['error']}")
        return message["result"]


def _open_page(tools: _DevTools) -> Evaluate:
    target = tools.call("Target.createTarget", url="about:blank")
    session = tools.call("Target.attachToTarget", **target, flatten=True)["sessionId"]

    def evaluate(script: str) -> Any:
        answer = tools.call(
            "Runtime.evaluate", session, expression=script, awaitPromise=True, returnByValue=True
        )
        if "exceptionDetails" in answer:
            raise RuntimeError(f"the TF.js page failed: {answer['exceptionDetails']['exception']}")
        return answer["result"].get("value")

    return evaluate


@contextmanager
def tfjs_page(environment: Mapping[str, str]) -> Iterator[Evaluate]:
    """A blank page that has loaded TF.js, in a browser with a new profile."""
    chromium, bundles = _program("chromium"), _tfjs_bundles()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        command = [*_ON_STANDARD_STREAMS, chromium, *CHROMIUM_FLAGS, f"--user-data-dir={profile}"]
        log, pipe = Path(profile, "errors.log"), subprocess.PIPE
        with log.open("w") as errors:
            process = subprocess.Popen(
                command, stdin=pipe, stdout=pipe, stderr=errors, env={**os.environ, **environment}
            )
        with process:
            try:
                evaluate = _open_page(_DevTools(process, log))
                for bundle in bundles:
                    evaluate(f"{bundle.read_text()}\n;undefined")
                yield evaluate
            finally:
                process.terminate()
