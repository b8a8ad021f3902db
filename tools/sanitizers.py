"""Builds of the extension for the sanitizers, each in a tree of its own under build/."""

import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# name: (what to check, its runtime, the variables that hold its options)
SANITIZERS = {
    "asan": ("address,undefined", "libasan.so", ["ASAN_OPTIONS", "UBSAN_OPTIONS"]),
    "tsan": ("thread", "libtsan.so", ["TSAN_OPTIONS"]),
}
OPTIONS = {
    # The interpreter and the driver keep much at exit. The fault sweep counts our own blocks.
    "ASAN_OPTIONS": "detect_leaks=0:allocator_may_return_null=1:detect_stack_use_after_return=1",
    "UBSAN_OPTIONS": "print_stacktrace=1",
    "TSAN_OPTIONS": f"suppressions={ROOT / 'tools' / 'tsan.supp'}",
}


@cache
def build(name: str) -> Path:
    """A tree to run pytest in: the package with this build, and links to the rest."""
    base = ROOT / "build" / name
    tree = base / "tree"
    shutil.rmtree(base, ignore_errors=True)
    checks = f"-fsanitize={SANITIZERS[name][0]}"
    # CFLAGS would replace Python's own flags; CPPFLAGS adds to them.
    flags = {"CPPFLAGS": f"{checks} -fno-omit-frame-pointer -g1 -UNDEBUG", "LDFLAGS": checks}
    places = [f"--build-lib={tree}", f"--build-temp={base / 'objects'}"]
    command = [sys.executable, "setup.py", "--quiet", "build_ext", *places]
    subprocess.run(command, cwd=ROOT, env=os.environ | flags, check=True)
    unwanted = shutil.ignore_patterns("*.so", "__pycache__")
    shutil.copytree(ROOT / "tensorpy", tree / "tensorpy", ignore=unwanted, dirs_exist_ok=True)
    for entry in ROOT.iterdir():
        if entry.name not in ("tensorpy", "build") and not entry.name.startswith("."):
            (tree / entry.name).symlink_to(entry)
    return tree


def library_path(file_name: str) -> str:
    compiler = os.environ.get("CC", "cc").split()
    return subprocess.check_output([*compiler, f"-print-file-name={file_name}"], text=True).strip()


def environment(name: str, log: Path) -> dict[str, str]:
    """The interpreter is not built with the runtime, so it is preloaded.

    A process with something to report writes it to `log`, with its id as a suffix.
    """
    _, runtime, variables = SANITIZERS[name]
    return {
        # The runtime must find C++'s exception support when it starts.
        "LD_PRELOAD": f"{library_path(runtime)} {library_path('libstdc++.so.6')}",
        "PYTHONMALLOC": "malloc",
        **{variable: f"{OPTIONS[variable]}:log_path={log}" for variable in variables},
    }


def read_reports(log: Path) -> str:
    paths = sorted(log.parent.glob(f"{log.name}.[0-9]*"))
    return "".join(path.read_text(errors="replace") for path in paths)
