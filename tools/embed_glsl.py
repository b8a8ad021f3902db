"""Turns the GLSL sources into C, so that the extension needs no data files.

A kernel file becomes one string, `tp_glsl_<stem>`. A file with `//: name` lines is instead a set of
snippets, `tp_glsl_<name>`, whose `${placeholders}` C fills in. The library is split into its
top-level definitions, so that each shader can be given only those that it names.
"""

import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path

GPU_DIRECTORY = Path(__file__).resolve().parent.parent / "src" / "gpu"
LIBRARY_DIRECTORY = GPU_DIRECTORY / "shader" / "library"
DEFINED_NAME = re.compile(r"struct\s+(\w+)|(\w+)\s*(?:\[\w*\]\s*)?[(=]")
SNIPPET_HEAD = re.compile(r"^//: (\w+)\n", re.MULTILINE)
COMMENT_OR_BLANK_LINE = re.compile(r"^(//.*)?\n", re.MULTILINE)


def definitions(path: Path) -> Iterator[tuple[str, str]]:
    """The name and text of each function, constant and struct in a library file."""
    text = ""
    for line in path.read_text().splitlines():
        code = line.split("//")[0].rstrip()
        if not code:
            continue
        text += code + "\n"
        if text.count("{") == text.count("}") and code.endswith((";", "}")):
            match = DEFINED_NAME.search(text)
            if match is None:
                raise ValueError(f"{path}: no name in {text!r}")
            yield match[1] or match[2], text
            text = ""
    if text:
        raise ValueError(f"{path}: unfinished definition {text!r}")


def strings(path: Path) -> Iterator[tuple[str, str]]:
    """The name and text of a kernel file, or of each snippet in it, without their comments."""
    whole, *parts = SNIPPET_HEAD.split(path.read_text())
    if not parts:
        yield path.stem, whole
    for name, text in zip(parts[::2], parts[1::2], strict=True):
        yield name, COMMENT_OR_BLANK_LINE.sub("", text)


def c_string(text: str) -> str:
    return "\n".join(json.dumps(line) for line in text.splitlines(keepends=True))


def write_if_changed(path: Path, text: str) -> None:
    if not path.exists() or path.read_text() != text:
        path.write_text(text)


def embed(directory: Path) -> Path:
    """Writes glsl_sources.h and glsl_sources.c into `directory`, and returns the latter."""
    library: dict[str, str] = {}
    library_files = sorted(LIBRARY_DIRECTORY.rglob("*.glsl"))
    for path in library_files:
        for name, text in definitions(path):
            if library.setdefault(name, text) is not text:
                raise ValueError(f"{path}: {name} is defined twice")
    other_files = sorted(set(GPU_DIRECTORY.rglob("*.glsl")) - set(library_files))
    kernels = [each for path in other_files for each in strings(path)]

    header = [
        "#pragma once",
        "typedef struct { const char *name, *text; } TpGlslDefinition;",
        f"enum {{ TP_GLSL_DEFINITION_COUNT = {len(library)} }};",
        "extern const TpGlslDefinition tp_glsl_library[TP_GLSL_DEFINITION_COUNT]; /* by name */",
        *(f"extern const char tp_glsl_{name}[];" for name, _ in kernels),
    ]
    source = [
        '#include "glsl_sources.h"',
        "const TpGlslDefinition tp_glsl_library[] = {",
        *(f'{{"{name}", {c_string(library[name])}}},' for name in sorted(library)),
        "};",
        *(f"const char tp_glsl_{name}[] = {c_string(text)};" for name, text in kernels),
    ]
    directory.mkdir(parents=True, exist_ok=True)
    write_if_changed(directory / "glsl_sources.h", "\n".join(header) + "\n")
    write_if_changed(directory / "glsl_sources.c", "\n".join(source) + "\n")
    return directory / "glsl_sources.c"


if __name__ == "__main__":
    embed(Path(sys.argv[1]))
