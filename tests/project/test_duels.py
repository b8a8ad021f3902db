"""The NPBench runner and the cliff finder: what they accept, and how they sum up."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from benchmarks import npbench
from benchmarks.cliffs import cases, finder
from benchmarks.duel import Outcome
from benchmarks.harness import WrongResultError

PROGRAMS = {
    "right": "x[1:] += 1",
    "wrong": "x[1:] += len(np.__name__)",
    "endless": "while np.__name__ != 'numpy': pass",
}


def run(module, *arguments, saved):
    command = [sys.executable, "-m", module, *map(str, arguments), "--json", saved]
    process = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert saved.exists(), process.stderr
    return process.returncode, json.loads(saved.read_text())["cases"]


@pytest.mark.broad
def test_npbench_tells_right_from_wrong_and_stops_a_long_run(tmp_path):
    folder = tmp_path / "npbench/benchmarks"
    folder.mkdir(parents=True)
    (tmp_path / "bench_info").mkdir()
    for name, line in PROGRAMS.items():
        (folder / f"{name}.py").write_text("import numpy as np\nmake = np.ones")
        (folder / f"{name}_numpy.py").write_text(f"import numpy as np\ndef f(x):\n    {line}")
        info = {"relative_path": ".", "module_name": name, "func_name": "f"}
        info |= {"parameters": {"M": {"n": 4}}, "input_args": ["x"], "array_args": ["x"]}
        info["init"] = {"func_name": "make", "input_args": ["n"], "output_args": ["x"]}
        (tmp_path / f"bench_info/{name}.json").write_text(json.dumps({"benchmark": info}))
    status, (endless, right, wrong) = run(
        "benchmarks.npbench", tmp_path, "--limit", 1, saved=tmp_path / "saved.json"
    )
    assert status == 1
    assert "tensorpy" in endless["stopped"]
    assert len(right["ms"]) == 2
    assert "relative error" in wrong["faults"]["tensorpy"]
    assert "tensorpy" not in wrong["ms"]


def test_a_stopped_peer_gives_a_bound_and_a_stopped_tensorpy_no_ratio():
    outcomes = [
        Outcome("slow peer", {"tensorpy": 1, "CuPy": 8}, stopped=["CuPy"]),
        Outcome("even", {"tensorpy": 2, "CuPy": 1}),
        Outcome("slow", {"tensorpy": 8, "CuPy": 1}, stopped=["tensorpy"]),
    ]
    text = npbench.summary(outcomes, "CuPy")
    assert "mean of 2: at least 2.00 times" in text
    assert "Not compared: slow." in text


@pytest.mark.broad
def test_a_cliff_is_repeated_by_its_number(tmp_path):
    arguments = ("--seed", 3, "--power", 14, "--seconds", 600, 5)
    status, (case,) = run("benchmarks.cliffs", *arguments, saved=tmp_path / "saved.json")
    assert (status, case["name"], len(case["ms"])) == (0, f"5: {cases.draw(3, 5, 14)}", 2)


def test_numpy_can_run_every_expression():
    for family in cases.FAMILIES:
        shape = (120,) if family.ranks == (1,) else (4, 4)
        for expression in family.expressions:
            for dtype in set(family.dtypes):
                case = cases.Case(expression, dtype, shape, "stepped", 0)
                with np.errstate(all="ignore"):
                    assert np.asarray(case.bound(np, *case.inputs())()).dtype != object


@pytest.mark.parametrize("dtype", ["float32", "uint8"])
def test_one_wrong_element_fails_a_case(dtype):
    case = cases.Case("a + b", dtype, (50,), "dense", 0)
    expected = case.bound(np, *case.inputs())()
    actual = expected.copy()
    actual[7] += 1
    with pytest.raises(WrongResultError):
        finder.check(case, actual, expected)
