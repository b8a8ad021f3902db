"""The file that keeps a tuning, and how it reaches a device."""

import contextlib
import itertools
import json
import os
import re
import warnings
from pathlib import Path

import numpy as np
import pytest

import tensorpy as tp
from tensorpy._tuning import stored
from tensorpy._tuning.stored import Choices, open_with, path_of, store, tuning_of
from tensorpy._tuning.workloads import WORKLOADS, Sized

pytest_plugins = ["support.gl_fixtures"]
pytestmark = pytest.mark.gpu


def opened_tuning(open_device=tp.Device):
    with contextlib.closing(open_device()) as device:
        return tuning_of(device)


class Cache:
    """An empty cache folder, and a tuning that is not the default."""

    def __init__(self):
        self.key, self.defaults = opened_tuning()
        self.path = Path(path_of(self.key))
        blocks = 2 if self.defaults.matmul_blocks == 4 else 4
        self.other = self.defaults._replace(matmul_blocks=blocks)


@pytest.fixture
def cache(tmp_path, monkeypatch, device):
    """The default device opens first, so that no other test gets this one's tuning."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    with warnings.catch_warnings(action="error"):
        yield Cache()


def test_the_suite_has_a_cache_of_its_own(device):
    assert Path(path_of(tuning_of(device)[0])).is_relative_to(Path(__file__).parents[2] / "build")


def test_opening_a_device_writes_nothing(cache):
    assert not cache.path.parent.exists()


def test_a_tuning_lasts_until_its_file_is_deleted(cache):
    store(cache.key, cache.other)
    assert opened_tuning() == (cache.key, cache.other)
    assert opened_tuning(lambda: open_with(None))[1] == cache.defaults
    assert list(cache.path.parent.iterdir()) == [cache.path]
    cache.path.unlink()
    assert opened_tuning()[1] == cache.defaults


def test_a_shared_device_takes_the_tuning(cache, new_host):
    new_host(own_device=False)
    store(cache.key, cache.other)
    assert opened_tuning(tp.Device.from_current_context) == (cache.key, cache.other)


@pytest.mark.parametrize("field", stored.Key._fields)
def test_each_driver_has_a_file_of_its_own(cache, field):
    store(cache.key._replace(**{field: "other"}), cache.other)
    assert opened_tuning()[1] == cache.defaults


@pytest.mark.parametrize("value", [None, "", "relative"])
def test_the_folder_is_in_the_home_by_default(cache, monkeypatch, value):
    monkeypatch.setenv("HOME", "/home/someone")
    monkeypatch.delenv("XDG_CACHE_HOME")
    if value is not None:
        monkeypatch.setenv("XDG_CACHE_HOME", value)
    assert path_of(cache.key) == f"/home/someone/.cache/tensorpy/{cache.path.name}"


def written(content):
    return lambda path: path.write_bytes(content)


def edited(*names, to):
    def edit(path):
        content = inner = json.loads(path.read_text())
        for name in names[:-1]:
            inner = inner[name]
        inner[names[-1]] = to
        path.write_text(json.dumps(content))

    return edit


def replaced(make):
    return lambda path: (path.unlink(), make(path))


DAMAGE = {
    "empty": (written(b""), "Expecting value"),
    "truncated": (lambda path: os.truncate(path, 100), "line"),
    "not utf-8": (written(b"\xff\xfe{}"), "utf-8"),
    "nested": (written(b"[" * 16000), "recursion|Expecting value"),
    "huge": (lambda path: os.truncate(path, 2**32), "small, ordinary file"),
    "folder": (replaced(os.mkdir), "small, ordinary file"),
    "pipe": (replaced(os.mkfifo), "small, ordinary file"),
    "list": (written(b"[]"), "not in format"),
    "later": (edited("format", to=stored.FORMAT + 1), "not in format"),
    "foreign": (edited("device", "driver", to="9.9"), "another device or driver"),
    "no choices": (edited("choices", to=None), "choices must be"),
    "few choices": (edited("choices", to={"group_size": 128}), "choices must be"),
    "unknown choice": (edited("choices", "fused_fma", to=True), "choices must be"),
    "zero": (edited("choices", "group_size", to=0), "group_size must be one of .*, not 0"),
    "odd": (edited("choices", "matmul_blocks", to=3), "matmul_blocks must be"),
    "negative": (edited("choices", "layer_width", to=-4), "layer_width must be"),
    "wrapping": (edited("choices", "group_size", to=2**32 + 128), "group_size must be"),
    "float": (edited("choices", "group_size", to=128.0), "group_size must be"),
    "text": (edited("choices", "shared_memory", to="false"), "shared_memory must be"),
    "bool": (edited("choices", "matmul_blocks", to=True), "matmul_blocks must be"),
    "container": (edited("choices", "layer_width", to=[4]), "layer_width must be"),
}


@pytest.mark.parametrize("name", DAMAGE)
def test_a_damaged_or_foreign_file_is_ignored_with_one_warning(cache, name):
    damage, cause = DAMAGE[name]
    store(cache.key, cache.other)
    damage(cache.path)
    with pytest.warns(RuntimeWarning, match=f"{re.escape(str(cache.path))}: .*({cause})") as caught:
        assert opened_tuning()[1] == cache.defaults
    assert len(caught) == 1


def test_a_warning_that_is_an_error_leaves_no_device_open(cache):
    def gl_threads():
        names = [path.read_text() for path in Path("/proc/self/task").glob("*/comm")]
        return names.count("tensorpy-gl\n")

    store(cache.key, cache.other)
    cache.path.write_text("")
    before = gl_threads()
    with pytest.raises(RuntimeWarning):
        tp.Device()
    assert 0 < gl_threads() <= before


def test_an_interrupted_store_leaves_the_old_file_alone(cache, monkeypatch):
    def interrupt(descriptor):
        raise KeyboardInterrupt

    store(cache.key, cache.other)
    monkeypatch.setattr(os, "fsync", interrupt)
    with pytest.raises(KeyboardInterrupt):
        store(cache.key, cache.defaults)
    assert list(cache.path.parent.iterdir()) == [cache.path]
    assert opened_tuning()[1] == cache.other


AS_FRAGMENTS = {"shared_memory": False, "reduces_in_one_kernel": False, "layer_width": 0}


@pytest.mark.parametrize(
    ("settings", "narrowed"),
    [
        ({}, AS_FRAGMENTS),
        ({"BACKEND": "buffer"}, {"prefer_fragment": False}),
        ({"LEVEL": "es30"}, AS_FRAGMENTS | {"group_size": 128}),
    ],
)
def test_a_device_takes_only_what_it_can_do(monkeypatch, settings, narrowed):
    for name, value in ({"BACKEND": "texture", "LEVEL": "gl"} | settings).items():
        monkeypatch.setenv(f"TENSORPY_{name}", value)
    wanted = Choices(True, True, True, 16, 256, 2, True)
    assert opened_tuning(lambda: open_with(wanted))[1] == wanted._replace(**narrowed)


@pytest.mark.broad
def test_a_file_that_asks_for_fragments_and_shared_memory_sorts_rightly(cache, rng):
    store(cache.key, Choices(True, True, True, 4, 256, 4))
    values = rng.standard_normal((3, 4501)).astype("float16")
    with contextlib.closing(tp.Device()) as device:
        assert (tp.sort(tp.tensor(values, device=device)).dataSync() == np.sort(values)).all()


def covering_choices():
    """Every pair of allowed values that can be in effect together is in one of these."""
    possible = [
        choices
        for choices in itertools.starmap(Choices, itertools.product(*stored.ALLOWED.values()))
        if not (choices.prefer_fragment and (choices.layer_width or choices.shared_memory))
        and choices.shared_memory >= choices.reduces_in_one_kernel
    ]
    pairs = {choices: set(itertools.combinations(enumerate(choices), 2)) for choices in possible}
    missing = set().union(*pairs.values())
    while missing:
        best = max(possible, key=lambda choices: len(pairs[choices] & missing))
        missing -= pairs[best]
        yield best


@pytest.mark.thorough
@pytest.mark.parametrize(
    "choices", list(covering_choices()), ids=lambda choices: "-".join(map(str, choices))
)
def test_what_a_file_may_hold_gives_right_values(choices):
    with contextlib.closing(open_with(choices)) as device:
        for name, workload in WORKLOADS.items():
            sized = Sized(name, workload.min_size)
            sized.check(sized.upload(device))
