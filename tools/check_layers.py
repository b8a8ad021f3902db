"""Checks that the folders of src/ use one another in one direction, by includes and by calls, and
that the C has no `long`, which is 64 bits on Linux and 32 on Windows.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# Lowest first. A folder may use itself and those before it. A subfolder that is not listed belongs
# to its parent.
ORDER = [
    "core",
    *("gpu/api", "gpu/platform", "gpu/runtime", "gpu/memory", "gpu/transfer", "gpu/shader"),
    *("gpu/kernels", "gpu/kernels/map", "gpu/kernels/reduce", "gpu/kernels/scan"),
    *("gpu/kernels/sort", "gpu/kernels/search", "gpu/kernels/scatter", "gpu/kernels/concat"),
    *("gpu/kernels/matmul", "gpu/kernels/normalise", "gpu/kernels/fourier", "gpu/kernels/probe"),
    *("gpu/kernels/factorise", "gpu/kernels/image", "gpu/kernels/attend"),
    *("gpu/interop/gl", "gpu/interop/cuda", "gpu/device"),
    "graph",
    *("binding/base", "binding/types", "binding/dispatch", "binding/ops", "binding/interop"),
    *("binding/jit", "binding"),
]
# Headers: how the names of the only files that may include them begin.
CONFINED = {
    r"gpu/(?!api/).*|epoxy/.*": "gpu/",
    r"Python\.h|structmember\.h|numpy/.*": "binding/",
    r"(pthread|unistd|dlfcn|sched|signal|fcntl|time|process|tlhelp32)\.h|(sys|linux)/.*": "core/os",
    r"core/os/\w+\.h": r"core/os\.h",
    r"windows\.h|epoxy/wgl\.h": r"(core/os/|gpu/platform/\w+_)windows",
    r"epoxy/(egl|glx)\.h": r"gpu/platform/\w+_linux",
}
MAX_FILES = 25
SOURCE_SUFFIXES = {".c", ".h", ".glsl", ".py", ".pyi"}

INCLUDE = re.compile(r'^#include [<"](.*)[>"]', re.MULTILINE)
DEFINITION = re.compile(r"^(?!static)\w[^;(=\n]*\b(tp_\w+)\([^;{]*\{", re.MULTILINE)
COMMENT = re.compile(r"/\*.*?\*/", re.DOTALL)
COMMENT_OR_STRING = re.compile(
    r"""/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'])'""", re.DOTALL
)
# The type, its literals and limits, and the functions that give one.
LONG = re.compile(
    r"\b((?<!long )long(?! long)|(0x[\da-fA-F]+|\d+)[uU]?[lL][uU]?|atomic_u?long|U?LONG_M(AX|IN)"
    r"|NPY_U?LONG|PyLong_As(Unsigned)?Long(AndOverflow|Mask)?|strtou?l|labs|lround|lrint"
    r"|__builtin_(clz|ctz|popcount)l)\b"
)
# The formats of printf and of Python's C API that stand for one.
LONG_FORMAT = re.compile(r'(%l[diux])|(?:PyArg_Parse\w*|Py_BuildValue)\([^";]*"[^":;]*([lk])')


def folder_of(name: str) -> str:
    folder = Path(name).parent
    return next((str(each) for each in (folder, *folder.parents) if str(each) in ORDER), "")


def layering_faults(source: Path) -> Iterator[str]:
    files = {
        str(path.relative_to(source)): COMMENT.sub("", path.read_text())
        for path in sorted(source.rglob("*.[ch]"))
    }
    homes = {word: name for name, code in files.items() for word in DEFINITION.findall(code)}
    for name, code in files.items():
        if folder_of(name) not in ORDER:
            yield f"src/{name}: its folder is not in the table of {Path(__file__).name}"
            continue
        headers = INCLUDE.findall(code)
        # A header declares functions that are defined above it, as those of gpu/api all are.
        words = re.findall(r"\btp_\w+", code) if name.endswith(".c") else []
        used = {header: header for header in headers if header in files}
        used |= {word: homes[word] for word in words if word in homes}
        above = ORDER[ORDER.index(folder_of(name)) + 1 :]
        for what, home in used.items():
            if folder_of(home) in above:
                yield f"src/{name}: uses {what}, of {folder_of(home)}, which is above it"
        for pattern, prefix in CONFINED.items():
            for header in headers:
                if re.fullmatch(pattern, header) and not re.match(prefix, name):
                    yield f"src/{name}: includes {header}, which only src/{prefix}* may"


def uses_of_long(source: Path) -> Iterator[str]:
    for path in sorted(source.rglob("*.[ch]")):
        name, code = path.relative_to(source), path.read_text()
        words = [found[0] for found in LONG.finditer(COMMENT_OR_STRING.sub(" ", code))]
        words += ["".join(groups) for groups in LONG_FORMAT.findall(code)]
        for word in words:
            yield f"src/{name}: `{word}` has 32 bits on Windows; use int64_t or long long"


def crowded_folders(root: Path) -> Iterator[str]:
    for top in ("src", "tensorpy", "tests", "benchmarks", "examples", "tools"):
        paths = (root / top).rglob("*")
        folders = [path.parent for path in paths if path.suffix in SOURCE_SUFFIXES]
        for folder in sorted(set(folders)):
            if (count := folders.count(folder)) > MAX_FILES:
                yield f"{folder.relative_to(root)}: has {count} files; split it at {MAX_FILES}"


def main() -> None:
    root = Path(sys.argv[1]) if sys.argv[1:] else ROOT
    source = root / "src"
    if faults := [*layering_faults(source), *uses_of_long(source), *crowded_folders(root)]:
        sys.exit("\n".join(faults))


if __name__ == "__main__":
    main()
