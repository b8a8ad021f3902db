"""NPBench's programs, with `import tensorpy.numpy as np` in place of NumPy's import.

    python -m benchmarks.npbench CHECKOUT [--size S] [NAME ...]

CHECKOUT is a clone of spcl/npbench. As for its other frameworks, NumPy makes the inputs, which are
uploaded. A result is right if it has NumPy's dtype and shape and passes NPBench's own test.
"""

import argparse
import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import tensorpy as tp
import tensorpy.numpy

IMPORT = "import numpy as np"
# NPBench's test: each element is close, or else the norm of the error is small.
RELATIVE, ABSOLUTE, OF_NORM = 1e-5, 1e-8, 1e-5


class Program:
    def __init__(self, description: Path, size: str) -> None:
        self.name = description.stem
        self.info = json.loads(description.read_text())["benchmark"]
        self.folder = description.parents[1] / "npbench/benchmarks" / self.info["relative_path"]
        self.values = dict(self.info["parameters"][size])
        if init := self.info.get("init"):
            made = self._function("", init["func_name"], IMPORT)(
                *(self.values[name] for name in init["input_args"])
            )
            names = init["output_args"]
            self.values |= zip(names, made if len(names) > 1 else [made], strict=True)

    def _function(self, suffix: str, name: str, line: str) -> Callable[..., Any]:
        path = self.folder / f"{self.info['module_name']}{suffix}.py"
        scope: dict[str, Any] = {}
        exec(compile(path.read_text().replace(IMPORT, line), path, "exec"), scope)
        return scope[name]

    def run(self, xp: Any) -> tuple[list[Any], float]:
        """What the program returns, then its array arguments; and the seconds that it took."""
        function = self._function("_numpy", self.info["func_name"], f"import {xp.__name__} as np")
        arrays = {name: xp.array(self.values[name]) for name in self.info["array_args"]}
        arguments = [(self.values | arrays)[name] for name in self.info["input_args"]]
        start = time.perf_counter()
        returned = function(*arguments)
        results = [*(returned if isinstance(returned, tuple) else [returned]), *arrays.values()]
        tp.synchronize(*(x for x in results if isinstance(x, tp.Tensor)))
        seconds = time.perf_counter() - start
        return [np.asarray(x) for x in results if x is not None], seconds


def difference(ours: Any, theirs: Any) -> str | None:
    if (ours.dtype, ours.shape) != (theirs.dtype, theirs.shape):
        return f"{ours.dtype}{ours.shape} in place of {theirs.dtype}{theirs.shape}"
    if np.allclose(theirs, ours, RELATIVE, ABSOLUTE):
        return None
    error = np.linalg.norm(theirs - ours) / np.linalg.norm(theirs)
    return None if error < OF_NORM else f"a relative error of {error:.2g}"


def check(program: Program) -> bool:
    expected, their_seconds = program.run(np)
    try:
        with tp.profile() as profile:
            actual, seconds = program.run(tensorpy.numpy)
    except Exception as error:
        print(f"{program.name:<26}{error!r}", flush=True)
        return False
    faults = [*filter(None, (difference(*pair) for pair in zip(actual, expected, strict=True)))]
    print(
        f"{program.name:<26}{their_seconds:>10.3f}{seconds:>12.3f}{profile.host_ops:>10}  "
        + ("; ".join(faults) or "right"),
        flush=True,
    )
    return not faults


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("checkout", type=Path)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--size", default="S", choices=["S", "M", "L", "paper"])
    options = parser.parse_intermixed_args()
    found = {path.stem: path for path in sorted(options.checkout.glob("bench_info/*.json"))}
    if not found:
        parser.error(f"{options.checkout} is no checkout of NPBench")
    if unknown := set(options.names) - found.keys():
        parser.error(f"NPBench has no {', '.join(sorted(unknown))}")
    tp.set_flags(host_fallback="allow")
    print(f"{'':<26}{'NumPy, s':>10}{'first run':>12}{'host ops':>10}")
    outcomes = [check(Program(found[name], options.size)) for name in options.names or found]
    print(f"{sum(outcomes)} of {len(outcomes)} give NumPy's result.")
    return not all(outcomes)


if __name__ == "__main__":
    sys.exit(main())
