"""Makes copies of the system's llvmpipe that do their arithmetic as other GPUs' drivers do.

Mesa's drivers share one compiler, and differ in a table of what it must rewrite for them. A copy
has AMD's or Intel's entries in that table, so its division and doubles are rewritten as theirs are.
"""

import re
import subprocess
import tarfile
import tempfile
from pathlib import Path

import unpack

SYSTEM_DRIVER = Path("/usr/lib/x86_64-linux-gnu/dri/swrast_dri.so")
HEADER = "src/compiler/nir/nir.h"
SCREEN = "src/gallium/drivers/llvmpipe/lp_screen.c"
TABLE_TYPE = "nir_shader_compiler_options"

_RECIPROCAL = "options.lower_fdiv = true;"
_INTEL_DOUBLES = "drcp dsqrt drsq dtrunc dfloor dceil dfract dround_even dmod dsub ddiv"
_INTEL = _RECIPROCAL + "".join(
    f"options.lower_doubles_options |= nir_lower_{name};" for name in _INTEL_DOUBLES.split()
)
# C statements that change the table.
CHANGES = {
    "like-amd": _RECIPROCAL,
    "like-intel": _INTEL,
    "like-arc": _INTEL + "options.lower_doubles_options |= nir_lower_fp64_full_software;",
}


def _read_source(folder: Path) -> dict[str, str]:
    archive = unpack.download_source(folder, "bookworm", "mesa")
    with tarfile.open(archive) as files:
        top = files.getnames()[0].partition("/")[0]
        files.extractall(folder, [files.getmember(f"{top}/{name}") for name in (HEADER, SCREEN)])
    return {name: (folder / top / name).read_text() for name in (HEADER, SCREEN)}


def _table_printer(source: dict[str, str], change: str) -> str:
    """A C program that writes the bytes of llvmpipe's table, before and after the change."""
    header = source[HEADER]

    def typedef(name: str) -> str:
        end = header.index(f"}} {name};")
        return f"{header[header.rindex('typedef ', 0, end) : end]}}} {name};\n"

    table = typedef(TABLE_TYPE)
    enums = sorted(set(re.findall(r"^\s+(nir_\w+) \w+;", table, re.MULTILINE)))
    values = source[SCREEN].partition("gallivm_nir_options = ")[2].partition("};")[0]
    write = "fwrite(&options, sizeof options, 1, stdout);"
    return "\n".join(
        [
            *(f"#include <{name}.h>" for name in ("stdbool", "stdint", "stdio")),
            "typedef void *nir_instr_filter_cb;",
            *(typedef(name) for name in enums if f"}} {name};" in header),
            table,
            f"static {TABLE_TYPE} options = {values}}};",
            f"int main(void) {{ {write} {change} {write} }}",
        ]
    )


def _patched(driver: bytes, printer: str, folder: Path) -> bytes:
    program = folder / "print_table"
    subprocess.run(["cc", "-xc", "-", "-o", program], input=printer, text=True, check=True)
    tables = subprocess.check_output([program])
    old, new = tables[: len(tables) // 2], tables[len(tables) // 2 :]
    if driver.count(old) != 1:
        raise RuntimeError(f"{SYSTEM_DRIVER} is not the Mesa of Debian 12")
    return driver.replace(old, new)


def variables(name: str) -> dict[str, str]:
    """The environment in which the system's Python runs on this copy, which is made if need be."""
    home = unpack.FOLDER / name
    if not (home / SYSTEM_DRIVER.name).exists():
        unpack.FOLDER.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=unpack.FOLDER) as scratch:
            source, driver = _read_source(Path(scratch)), SYSTEM_DRIVER.read_bytes()
            for each, change in CHANGES.items():
                patched = _patched(driver, _table_printer(source, change), Path(scratch))
                (unpack.FOLDER / each).mkdir(exist_ok=True)
                (unpack.FOLDER / each / SYSTEM_DRIVER.name).write_bytes(patched)
    # The copies have one build ID, so they would share compiled shaders.
    return {"LIBGL_DRIVERS_PATH": str(home), "MESA_SHADER_CACHE_DIR": str(home / "cache")}
