"""The benchmark's own machinery: checks, failing rows, saved results and publishing."""

import json
import sys
from xml.etree import ElementTree

import numpy as np
import pytest

from benchmarks import __main__ as runner
from benchmarks import report
from benchmarks.harness import WrongResultError, check
from benchmarks.publish import __main__ as publisher
from benchmarks.publish.races import races
from benchmarks.results import Measurement, Result, at_most, faster, within

PAGE = """before
<!-- results: gpu -->
old GPU table
<!-- end of results -->
between
<!-- results: llvmpipe -->
old software table
<!-- end of results -->
after
"""


def timed(work, ours, judge, factor):
    sides = {"tensorpy": ours, "PyTorch": 4.0, "CuPy": 2.0}
    times = [Measurement.of(name, "A GPU", "ms", [ms, ms, 2 * ms]) for name, ms in sides.items()]
    return Result(work, times, [judge(factor, times)])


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
    assert [peer["library"] for peer in peers] == ["PyTorch", "CuPy"]


def test_saved_results_come_back_whole():
    results = {"a": timed("a", 1.0, faster, 2), "b": Result("b", [], [at_most(1, "kernel", 2)])}
    assert list(report.from_json(report.as_json(results)).values()) == list(results.values())


def test_speeds_are_relative_to_the_faster_peer():
    assert races(timed("a", 0.5, faster, 3))[0][1:] == ("CuPy", 4, 3)
    assert races(timed("a", 8.0, within, 1.25))[0][1:] == ("CuPy", 0.25, 0.8)


def test_publishing_rewrites_only_the_regions_with_results(monkeypatch, tmp_path):
    page, first, second = (tmp_path / name for name in ("performance.md", "1.json", "2.json"))
    page.write_text(PAGE)
    won, lost = timed("x < y", 1.0, faster, 2), timed("sort", 8.0, within, 3)
    first.write_text(report.as_json({"compare": timed("stale", 9.0, faster, 2), "sort": lost}))
    second.write_text(report.as_json({"compare": won}))
    run(monkeypatch, publisher, first, second, "--docs", tmp_path)

    text = page.read_text()
    assert text.startswith("before\n")
    assert text.endswith(PAGE[PAGE.index("between") :])
    assert "old GPU table" not in text
    assert "stale" not in text
    assert "| 4.00 | 2.00 | 4.00x the time of CuPy | within 3x: __missed__ |" in text
    chart = ElementTree.parse(tmp_path / "images" / "performance.svg")
    styles = {each.text: each.get("class") for each in chart.iter()}
    assert (styles["2.00x"], styles["0.250x"]) == ("end won", "end lost")
    assert {"x < y", "missed"} <= styles.keys()


@pytest.mark.parametrize("text", ["", "{}", "[]", '[{"work": "add"}]'])
def test_other_files_are_refused(text, monkeypatch, tmp_path):
    (tmp_path / "performance.md").write_text(PAGE)
    (tmp_path / "rows.json").write_text(text)
    with pytest.raises(SystemExit, match="2"):
        run(monkeypatch, publisher, tmp_path / "rows.json", "--docs", tmp_path)
    assert (tmp_path / "performance.md").read_text() == PAGE
