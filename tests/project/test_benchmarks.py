"""The benchmark's own machinery: checks, failing rows, saved results and publishing."""

import json
import sys
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest

from benchmarks import __main__ as runner
from benchmarks import compare, harness, libraries, report, settings
from benchmarks.harness import WrongResultError, check
from benchmarks.libraries import CUPY, GRAPH, GRAPH_TF32, JAX, PYTORCH
from benchmarks.publish import __main__ as publisher
from benchmarks.results import Measurement, Result, at_most, faster, within

PAGE = """before
<!-- results: summary -->
<!-- end of results -->
<!-- results: losses -->
<!-- end of results -->
<!-- results: gpu -->
old GPU table
<!-- end of results -->
between
<!-- results: llvmpipe -->
old software table
<!-- end of results -->
after
"""


@pytest.fixture(autouse=True)
def restored_settings(monkeypatch):
    for name in ("with_peers", "times_numpy_once", "gpu_warm_up_seconds", "gpu_sampling_seconds"):
        monkeypatch.setattr(settings, name, getattr(settings, name))


def timed(work, ours, judge, factor, others=(), device="A GPU"):
    sides = {"tensorpy": ours, PYTORCH: 4.0, CUPY: 2.0, **dict(others)}
    times = [Measurement.of(name, device, "ms", [ms, ms, 2 * ms]) for name, ms in sides.items()]
    return Result(work, times, [judge(factor, times)])


def doubling(*also):
    values = np.linspace(1, 2, 16, dtype=np.float32)
    return Result("double", harness.time_everywhere(lambda xp, x: x + x, values, also=also))


def run(monkeypatch, program, *arguments):
    monkeypatch.setattr(sys, "argv", ["program", *map(str, arguments)])
    program.main()


@pytest.mark.parametrize("wrong", [2.0, np.nan])
def test_a_wrong_value_is_found_anywhere(wrong):
    expected = np.ones(200_001)
    with pytest.raises(WrongResultError):
        check("a library", np.append(expected[:-1], wrong), expected, tolerance=1e-5)


def test_a_failing_row_does_not_stop_the_others(monkeypatch, tmp_path):
    rows = {"broken": lambda: 1 / 0, "sound": lambda: timed("add", 1.0, faster, 2)}
    monkeypatch.setattr(runner, "ROWS", rows)
    with pytest.raises(SystemExit, match="failed: broken"):
        run(monkeypatch, runner, "--json", tmp_path / "rows.json")
    broken, ours, *peers = json.loads((tmp_path / "rows.json").read_text())
    assert "ZeroDivisionError" in broken["verdicts"][0]["found"]
    fields = [ours[key] for key in ("work", "library", "median", "spread", "device")]
    assert fields == ["add", "tensorpy", 1.0, [1.0, 2.0], "A GPU"]
    assert [peer["library"] for peer in peers] == [PYTORCH, CUPY]


def test_saved_results_come_back_whole():
    results = {"a": timed("a", 1.0, faster, 2), "b": Result("b", [], [at_most(1, "kernel", 2)])}
    assert list(report.from_json(report.as_json(results)).values()) == list(results.values())


def test_a_failing_peer_is_reported_in_its_row(monkeypatch, tmp_path):
    roughly = replace(libraries.numpy(), download=lambda x: x * 1.001)
    peers = {
        JAX: replace(libraries.numpy(), name=JAX, prepare=lambda work, xp: 1 / 0),
        GRAPH: replace(roughly, name=GRAPH),
        GRAPH_TF32: replace(roughly, name=GRAPH_TF32, min_tolerance=libraries.TF32_TOLERANCE),
    }
    monkeypatch.setattr(libraries, "find", peers.get)
    monkeypatch.setattr(runner, "ROWS", {"first": lambda: doubling(*peers), "second": doubling})
    with pytest.raises(SystemExit, match=r"failed: first$"):
        run(monkeypatch, runner, "--json", tmp_path / "rows.json")
    first, second = report.load(tmp_path / "rows.json").values()
    assert [each.library for each in first.measurements] == ["tensorpy", GRAPH_TF32]
    raised, wrong = (verdict.found for verdict in first.verdicts)
    assert raised.startswith("jax.jit failed: ZeroDivisionError")
    assert wrong.startswith("CUDA graph failed: WrongResultError")
    assert not second.verdicts


def test_work_that_writes_its_input_is_still_checked():
    def fill_only_in_numpy(xp, x):
        if xp is np:
            x[:] = 1
        return x

    with pytest.raises(WrongResultError):
        harness.time_everywhere(fill_only_in_numpy, np.zeros(4, np.float32), writes_inputs=True)


@pytest.mark.parametrize(("named", "rows"), [([], ["add"]), (["growth"], ["growth_add"])])
def test_alone_times_only_tensorpy(named, rows, monkeypatch, tmp_path):
    monkeypatch.setattr(runner, "ROWS", {"add": doubling, "growth_add": doubling})
    run(monkeypatch, runner, *named, "--alone", "--json", tmp_path / "rows.json")
    records = json.loads((tmp_path / "rows.json").read_text())
    assert [(each["row"], each["library"]) for each in records] == [(rows[0], "tensorpy")]


def test_builds_are_compared_by_their_best_runs(monkeypatch, tmp_path, capsys):
    def saved(file, **rows):
        results = {name: timed(name, ms, faster, 1) for name, ms in rows.items()}
        (tmp_path / file).write_text(report.as_json(results))
        return tmp_path / file

    old = saved("old.json", noisy=1.0, slower=1.0, gone=1.0)
    new = saved("1.json", noisy=1.5, slower=1.04), saved("2.json", noisy=1.02, slower=1.05)
    with pytest.raises(SystemExit, match=r"not timed: slower gone$"):
        run(monkeypatch, compare, "--old", old, "--new", *new)
    assert "1.020" in capsys.readouterr().out
    with pytest.raises(SystemExit, match=r"not timed: noisy slower gone$"):
        run(monkeypatch, compare, "--old", old, "--new", *new, "--by", "median")
    run(monkeypatch, compare, "--old", old, "--new", old)


def test_publishing_rewrites_only_the_regions_with_results(monkeypatch, tmp_path):
    page, first, second = (tmp_path / name for name in ("performance.md", "1.json", "2.json"))
    page.write_text(PAGE)
    others = {JAX: 0.5, GRAPH: 0.99, GRAPH_TF32: 0.25}
    won, lost = timed("x < y", 1.0, faster, 2, others), timed("sort", 8.0, within, 3)
    first.write_text(report.as_json({"add": timed("stale", 9.0, faster, 2), "sort": lost}))
    second.write_text(report.as_json({"add": won}))
    run(monkeypatch, publisher, first, second, "--docs", tmp_path)

    text = page.read_text()
    assert text.startswith("before\n")
    assert text.endswith(PAGE[PAGE.index("between") :])
    assert "old GPU table" not in text
    assert "stale" not in text
    assert "| 4.00 | 2.00 |  |  |  | 4.00x the time of CuPy | within 3x: __missed__ |" in text
    assert "| x < y | 1.00 | 2.00 (2.00x) | 0.500 (__0.50x__) |" in text
    assert [line for line in text.splitlines() if line.startswith("- ")] == [
        "- __To PyTorch eager or CuPy:__ sort (4.00x).",
        "- __To jax.jit:__ x < y (2.00x).",
        "- __To CUDA graph:__ 1 by 5% or less.",
        "- __To CUDA graph, TF32 on:__ x < y (4.00x).",
        "- __Missed targets:__ sort (within 3x).",
    ]
    chart = ElementTree.parse(tmp_path / "images" / "performance.svg")
    styles = {each.text: each.get("class") for each in chart.iter()}
    assert (styles["2.00x"], styles["0.250x"]) == ("end won", "end lost")
    assert "x < y" in styles


def test_software_results_leave_the_first_screen_alone(monkeypatch, tmp_path):
    page, rows = tmp_path / "performance.md", tmp_path / "rows.json"
    page.write_text(PAGE)
    rows.write_text(report.as_json({"add": timed("add", 1.0, faster, 2, device="llvmpipe")}))
    run(monkeypatch, publisher, rows, "--docs", tmp_path)
    assert page.read_text().startswith(PAGE[: PAGE.index("between")])
    assert "old software table" not in page.read_text()
    assert not (tmp_path / "images").exists()


@pytest.mark.parametrize("text", ["", "{}", "[]", '[{"work": "add"}]'])
def test_other_files_are_refused(text, monkeypatch, tmp_path):
    (tmp_path / "performance.md").write_text(PAGE)
    (tmp_path / "rows.json").write_text(text)
    with pytest.raises(SystemExit, match="2"):
        run(monkeypatch, publisher, tmp_path / "rows.json", "--docs", tmp_path)
    assert (tmp_path / "performance.md").read_text() == PAGE
