"""Installs dist/ and this repository as a user would, each in a new environment, and tries them.

The other Pythons come from the path as `python3.N`, or else from micromamba.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
PYTHONS = [line.split()[-1] for line in PROJECT["classifiers"] if ":: Python :: 3." in line]
OLDEST_NUMPY = PROJECT["dependencies"][0].replace(">=", "==")
# What depends most on the versions of Python and NumPy. On the cpu backend these take seconds.
TESTS = [
    *("bad_input", "creation", "creation_rules", "dtypes", "exchange", "fft", "flags", "linalg"),
    *("introspection", "manipulation", "methods", "numpy_functions", "operators", "printing"),
    *("products", "readback", "reductions", "searching", "sorting", "statistics", "views"),
]
DASK_BY_ENTRY_POINT = """
import dask, dask.array as da
with dask.config.set({"array.backend": "tensorpy"}):
    total = da.ones(1000, chunks=300).sum().compute()
assert (type(total).__name__, float(total)) == ("Tensor", 1000)
"""
# A program that names everything public. A name that a checker cannot see is an error.
WRITE_TYPED_PROGRAM = """
import types, tensorpy as tp
print("from typing import assert_type\\nimport tensorpy as tp\\nx = tp.ones((3, 3, 3))")
for call in "sum(x)", "nn.conv2d(x, x)", "linalg.svd(x).U", "exp(x).mean() @ x":
    print(f"assert_type(tp.{call}, tp.Tensor)")
for name in tp.__all__:
    member = getattr(tp, name)
    inner = member.__all__ if isinstance(member, types.ModuleType) else []
    print(f"print(tp.{name}", *(f"tp.{name}.{one}" for one in inner), sep=", ", end=")\\n")
"""


def run(*command: str | Path, folder: Path, **changes: str) -> str:
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    finished = subprocess.run(
        command, cwd=folder, env=variables | changes, capture_output=True, text=True
    )
    if finished.returncode != 0:
        sys.exit(f"{finished.stdout}{finished.stderr}Failed: {' '.join(map(str, command))}")
    return finished.stdout


def find_python(version: str, folder: Path) -> str | Path:
    if sys.version.startswith(f"{version}."):
        return sys.executable
    # A version manager's shim may be on the path and yet not run.
    found = shutil.which(f"python{version}")
    if found and subprocess.run([found, "-V"], capture_output=True).returncode == 0:
        return found
    if not shutil.which("micromamba"):
        sys.exit(f"Put python{version} or micromamba on the path.")
    prefix = folder / "python"
    create = "micromamba", "create", "-y", "-p", prefix, "-c", "conda-forge"
    run(*create, f"python={version}", folder=folder)
    return prefix / "bin" / "python"


class Environment:
    def __init__(self, folder: Path, python: str | Path) -> None:
        self.folder = folder
        run(python, "-m", "venv", "venv", folder=folder)

    def python(self, *arguments: str | Path, **variables: str) -> str:
        return run(self.folder / "venv/bin/python", *arguments, folder=self.folder, **variables)

    def install(self, *requirements: str | Path) -> None:
        # Debugging information would only slow the build.
        self.python("-m", "pip", "install", "--no-compile", *requirements, CPPFLAGS="-g0")

    def try_as_a_user(self, *requirements: str | Path) -> None:
        self.install(*requirements)
        installed = {line.split("=")[0].split()[0] for line in self.freeze()}
        if {name.replace("_", "-") for name in installed} != {"numpy", PROJECT["name"]}:
            sys.exit(f"NumPy should be the only dependency, and these came: {installed}")
        print(" ", self.python("-m", "tensorpy").splitlines()[0], flush=True)
        self.install("pillow")
        for name in ("photo.py", "pictures.py"):
            shutil.copy(ROOT / "examples" / name, self.folder)
        self.python("photo.py", ROOT / "docs/images/photo.jpg", "-o", "edges.png")
        print(f"  the photo example wrote {(self.folder / 'edges.png').stat().st_size:,} bytes")

    def freeze(self) -> list[str]:
        return self.python("-m", "pip", "freeze").splitlines()

    def run_tests(self) -> None:
        self.install("pytest")
        shutil.copytree(ROOT / "tests", self.folder / "tests")
        shutil.copy(ROOT / "pyproject.toml", self.folder)
        pytest = "-m", "pytest", "-q", "-m", "not thorough"
        files = [str(next(self.folder.glob(f"tests/*/test_{name}.py"))) for name in TESTS]
        print(" ", self.python(*pytest, *files, TENSORPY_BACKEND="cpu").splitlines()[-1])
        on_gpu = self.python(*pytest, "tests/engine/test_readback.py")
        print(" ", on_gpu.splitlines()[-1], flush=True)


def check_wheel(folder: Path) -> None:
    (wheel,) = ROOT.glob("dist/*.whl")
    with zipfile.ZipFile(wheel) as archive:
        missing = {"LICENSE", "LICENSE.libepoxy"} - {Path(name).name for name in archive.namelist()}
    if missing:
        sys.exit(f"The wheel lacks {missing}")
    environment = Environment(folder, sys.executable)
    environment.try_as_a_user(wheel)
    mapped = environment.python("-c", "import tensorpy; print(open('/proc/self/maps').read())")
    if not all(".libs/" in line for line in mapped.splitlines() if "libepoxy" in line):
        sys.exit("The wheel loaded the system's libepoxy")
    environment.install("dask[array]", "mypy", "pyright[nodejs]")
    environment.python("-c", DASK_BY_ENTRY_POINT)
    (folder / "typed.py").write_text(environment.python("-c", WRITE_TYPED_PROGRAM))
    environment.python("-m", "mypy", "--strict", "typed.py")
    environment.python("-m", "pyright", "--pythonpath", folder / "venv/bin/python", "typed.py")
    print("  Dask finds its backend, and mypy and pyright every public name")


def check_sdist(folder: Path) -> None:
    environment = Environment(folder, find_python(PYTHONS[-1], folder))
    environment.try_as_a_user(*ROOT.glob("dist/*.tar.gz"))
    environment.run_tests()


def check_git(folder: Path) -> None:
    environment = Environment(folder, find_python(PYTHONS[0], folder))
    commit = run("git", "rev-parse", "HEAD", folder=ROOT).strip()
    environment.try_as_a_user(f"git+{ROOT.as_uri()}@{commit}", OLDEST_NUMPY)
    environment.run_tests()


def main() -> None:
    checks = {"wheel": check_wheel, "sdist": check_sdist, "git": check_git}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=checks)
    for name in parser.parse_args().only or checks:
        print(name, flush=True)
        with tempfile.TemporaryDirectory() as folder:
            checks[name](Path(folder))


if __name__ == "__main__":
    main()
