"""Installs what pyproject.toml asks for, and makes this checkout importable.

`pip install -e .[EXTRA]` would do both, but would compile the extension again for each extra.
"""

import argparse
import subprocess
import sys
import sysconfig
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def main() -> None:
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())
    extras = settings["project"]["optional-dependencies"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("extra", nargs="?", choices=extras, help="default: what the build needs")
    extra = parser.parse_args().extra
    if sys.prefix == sys.base_prefix:
        parser.error("run this with a virtual environment's Python")

    base = [*settings["build-system"]["requires"], *settings["project"]["dependencies"]]
    requirements = extras[extra] if extra else sorted(set(base))
    print("Installing", ", ".join(requirements), flush=True)
    Path(sysconfig.get_path("purelib"), "tensorpy-checkout.pth").write_text(f"{ROOT}\n")
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    sys.exit(subprocess.run([*pip, *requirements]).returncode)


if __name__ == "__main__":
    main()
