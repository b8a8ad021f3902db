"""`python -m tensorpy --tune` and `--report`."""

import contextlib
import re
import sys
import types

import pytest
from support import run_python

import tensorpy as tp
from tensorpy import __main__ as command
from tensorpy._tuning import search, stored, workloads

pytestmark = pytest.mark.gpu

DEFAULTS = stored.Choices(False, True, False, 16, 128, 1)
# What the imitated GPU likes: the time of a run is halved for each.
LIKED = {"matmul_blocks": 4, "layer_width": 4, "reduces_in_one_kernel": True, "group_size": 256}


class Imitation:
    """Every workload is one small shader, with imitated times. `fault` may spoil its result."""

    def __init__(self):
        self.now = self.seconds_each = 0
        self.longest = 1
        self.fault = lambda name, choices, result: result

    def workload(self, name):
        def compute(x):
            if not isinstance(x, tp.Tensor):
                return 1 - x
            return self.fault(name, stored.tuning_of(x.device)[1], 1 - x)

        return workloads.Workload(compute, lambda size: [(size,)], 64, 64)

    def seconds(self, tensors):
        self.now += self.seconds_each
        choices = stored.tuning_of(tensors[0].device)[1]._asdict()
        return self.longest * 0.5 ** sum(choices[name] == value for name, value in LIKED.items())


@pytest.fixture
def imitation(monkeypatch, tmp_path, device):
    imitated = Imitation()
    settings = {"TENSORPY_LEVEL": "gl", "TENSORPY_BACKEND": "texture", "XDG_CACHE_HOME": tmp_path}
    for name, value in (settings | {"_TENSORPY_GENERIC_TUNING": "unmeasured"}).items():
        monkeypatch.setenv(name, str(value))
    for name in workloads.WORKLOADS:
        monkeypatch.setitem(workloads.WORKLOADS, name, imitated.workload(name))
    monkeypatch.setattr(workloads.Sized, "seconds", imitated.seconds)
    monkeypatch.setattr(search, "time", types.SimpleNamespace(monotonic=lambda: imitated.now))
    monkeypatch.setattr(search, "open_with", lambda choices: stored.open_with(choices or DEFAULTS))
    return imitated


@pytest.fixture
def run(monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["tensorpy", *arguments])
        return command.main(), *capsys.readouterr()

    return run


def choices_of_a_new_device():
    with contextlib.closing(tp.Device()) as device:
        return stored.tuning_of(device)[1]


def test_the_options_exclude_each_other(run, capsys):
    with pytest.raises(SystemExit, match="2"):
        run("--tune", "--report")
    assert "--report: not allowed with argument --tune" in capsys.readouterr().err


@pytest.mark.parametrize("option", ["--tune", "--report"])
@pytest.mark.parametrize(
    ("variable", "value", "cause"),
    [("TENSORPY_BACKEND", "cpu", "runs no kernels"), ("TENSORPY_DEVICE", "nonesuch", "nonesuch")],
)
def test_without_a_gpu_device_the_cause_is_given(run, monkeypatch, option, variable, value, cause):
    monkeypatch.setattr(command, "_check_devices", lambda: 0)
    monkeypatch.setenv(variable, value)
    status, out, err = run(option)
    assert status == 1
    assert re.search(f"(Cannot tune|no benchmark).*{cause}", out + err)


@pytest.mark.parametrize(
    ("ratios", "sure"),
    [
        ([0.8, 0.8, 0.7, 0.8, 0.9, 3.0], 0.9),
        ([0.5, 0.5, 0.5, 0.5, 1.1, 1.2], 1),
        ([0.5, 1.2, 1.2, 1.2, 1.3, 9.0], 1.2),
    ],
)
def test_noise_is_no_gain(ratios, sure):
    assert search.sure_ratio(ratios) == sure


def test_the_fastest_choices_are_stored(imitation, run, tmp_path):
    status, out, err = run("--tune")
    assert (status, err) == (0, "")
    assert choices_of_a_new_device() == DEFAULTS._replace(**LIKED)
    (path,) = (tmp_path / "tensorpy").iterdir()
    assert f"Winners: {DEFAULTS._replace(**LIKED)}\nStored in {path}." in out


@pytest.mark.broad
@pytest.mark.parametrize("is_right", [True, False])
def test_a_fast_gpu_gets_large_submissions(imitation, run, is_right):
    imitation.longest = 1e-9
    imitation.fault = lambda name, choices, result: (
        result if is_right or not choices.large_submissions else result + 1
    )
    status, out, _ = run("--tune")
    assert status == 0
    assert ("large_submissions=True: DROPPED" not in out) == is_right
    assert choices_of_a_new_device() == DEFAULTS._replace(**LIKED, large_submissions=is_right)


def reject(result):
    raise tp.DeviceError("the driver rejected a shader:\nout of registers\nline 1")


@pytest.mark.parametrize(
    ("workload", "spoil", "reason"),
    [
        ("matmul", lambda result: result + 1, "matmul differed from NumPy"),
        ("fft", lambda result: result + 1, "fft differed from NumPy"),
        ("matmul", reject, "the driver rejected a shader: out of registers"),
    ],
)
@pytest.mark.broad
def test_a_fast_candidate_that_fails_is_dropped(imitation, run, workload, spoil, reason):
    imitation.fault = lambda name, choices, result: (
        spoil(result) if (name, choices.layer_width) == (workload, 4) else result
    )
    status, out, _ = run("--tune")
    assert status == 0
    assert f"layer_width=4: DROPPED ({reason})" in out
    assert choices_of_a_new_device() == DEFAULTS._replace(**LIKED | {"layer_width": 16})


def test_defaults_that_are_wrong_store_nothing(imitation, run, tmp_path):
    imitation.fault = lambda name, choices, result: result + (name == "sort")
    status, _, err = run("--tune")
    assert (status, err) == (1, "Cannot tune this device: sort differed from NumPy\n")
    assert not (tmp_path / "tensorpy").exists()


def test_a_slow_device_keeps_the_winners_so_far(imitation, run):
    imitation.seconds_each = 0.1
    status, out, _ = run("--tune")
    assert status == 0
    assert imitation.now < 60
    assert "The time ran out" in out
    assert choices_of_a_new_device() == DEFAULTS._replace(matmul_blocks=4)


@pytest.mark.broad
def test_an_unwritable_folder_still_gets_the_winners_printed(imitation, run, tmp_path):
    (tmp_path / "tensorpy").touch()
    status, out, err = run("--tune")
    assert status == 1
    assert f"Winners: {DEFAULTS._replace(**LIKED)}" in out
    assert re.match(f"Cannot write {tmp_path}/tensorpy/tuning.*File exists.*XDG_CACHE_HOME", err)


def test_an_interruption_stores_nothing(imitation, run, tmp_path):
    def interrupt(name, choices, result):
        if choices.layer_width == 4:
            raise KeyboardInterrupt
        return result

    imitation.fault = interrupt
    status, _, err = run("--tune")
    assert (status, err) == (130, "Interrupted.\n")
    assert not (tmp_path / "tensorpy").exists()


def test_a_terminal_gets_a_progress_bar(imitation, run, monkeypatch):
    imitation.seconds_each = 0.07
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    _, out, err = run("--tune")
    assert re.search(r"\[ {20}\] timing memory.*\[#{10,} *\] group_size", err)
    assert err.endswith("\r\x1b[K")
    assert "\r" not in out


def test_a_report_names_a_wrong_result(imitation, run, monkeypatch):
    monkeypatch.setattr(command, "_check_devices", lambda: 0)
    imitation.fault = lambda name, choices, result: result + (name == "sort")
    status, out, _ = run("--report")
    assert status == 1
    assert re.findall(r"(\w+) +FAILED", out) == ["sort"]


@pytest.mark.thorough
def test_a_whole_run_and_its_report(tmp_path):
    def finished(option):
        code = f"import runpy, sys; sys.argv[1:] = [{option!r}]\n"
        code += "runpy.run_module('tensorpy', run_name='__main__')"
        process = run_python(code, XDG_CACHE_HOME=str(tmp_path), TENSORPY_DEVICE="0")
        assert (process.returncode, process.stderr) == (0, "")
        return process.stdout

    tuned = finished("--tune")
    assert "DROPPED" not in tuned
    assert re.search(r"=\w+: (faster|no gain) \(", tuned)
    report = finished("--report")
    assert re.fullmatch("```text\n[^`]*self-test[^`]*\n```\n", report)
    assert f"  tuned: {re.search('Winners: (.*)', tuned)[1]}\n" in report
    for name in workloads.WORKLOADS:
        assert re.search(rf"\n  {name} +[\dx, ]+( +\d+\.\d+){{3}}\n", report)
