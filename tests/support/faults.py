"""A driver and allocators that fail on demand. faults.c says what each setting does."""

import ctypes
import os
import shlex
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import tensorpy as tp

# A line after which another process can import the tests' modules.
IMPORT_PATH = f"import sys; sys.path.insert(0, {str(Path(__file__).parents[1])!r})"
DEFAULTS = dict.fromkeys(["first_failing", "last_failing", "capacity"], -1) | dict.fromkeys(
    """attempts starved_draws rejected_draws draws_until_reset reset_sets_errors reset_stops_fences
    refuses_robustness holding held live_blocks live_objects live_programs gpu_bytes peak_gpu_bytes
    rejected_reads reads_until_reset unflushed submissions canary_sightings
    holding_fences store_barriers fetch_barriers skipping kernels most_unflushed groups most_groups
    held_waits""".split(),  # noqa: SIM905
    0,
)


def compile_library(directory, name="faults", needs="-lepoxy"):
    if sys.platform == "win32":
        # tools/run_windows_tests.py has cross-built it.
        return str(Path(__file__).with_name(f"{name}.dll"))
    library = Path(directory, f"{name}.so")
    flags = ["-D_GNU_SOURCE", "-O1", "-shared", "-fPIC", "-o", library]
    source = Path(__file__).with_name(f"{name}.c")
    command = [*shlex.split(os.environ.get("CC", "cc")), *flags, source, needs, "-ldl"]
    # A preloaded sanitizer is not meant for the compiler.
    subprocess.run(command, check=True, env=os.environ | {"LD_PRELOAD": ""})
    return str(library)


def count_eventfds():
    """The only descriptors that the extension opens. The driver's come and go with its cache."""
    return sum("eventfd" in os.path.realpath(link) for link in Path("/proc/self/fd").iterdir())


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.001)


class Faults:
    """The library's variables as attributes. It watches the devices that open inside `with`."""

    def __init__(self, library):
        self.__dict__["library"] = ctypes.CDLL(library)

    def __getattr__(self, name):
        return ctypes.c_longlong.in_dll(self.library, name).value

    def __setattr__(self, name, value):
        ctypes.c_longlong.in_dll(self.library, name).value = value

    def __enter__(self):
        tp.default_device()
        for name, value in DEFAULTS.items():
            setattr(self, name, value)
        self.look_for("")
        self.rewrite_shaders({})
        self.library.install()
        return self

    def __exit__(self, *exception):
        self.library.uninstall()

    def reset_gpu(self):
        self.library.reset_gpu()

    def look_for(self, text):
        (ctypes.c_char * 64).in_dll(self.library, "canary").value = text.encode()

    def rewrite_shaders(self, replacements):
        """The driver gets each shader with the first occurrence of each key replaced."""
        texts = "".join(f"{old}\0{new}\0" for old, new in replacements.items())
        (ctypes.c_char * 2048).in_dll(self.library, "rewrites").raw = f"{texts}\0".encode()

    def replace_allocators(self):
        """Cannot be undone, so it is for a process of its own."""
        self.library.replace_allocators(os.fsencode(tp._core.__file__))

    @contextmanager
    def busy(self):
        """The default device is stuck in a kernel until the block ends."""
        operand = tp.tensor(range(100))
        self.holding = 1
        try:
            operand.sum()
            wait_until(lambda: self.held)
            yield
        finally:
            self.holding = 0

    @contextmanager
    def lagging(self):
        """The GPU takes commands, but says of none that it has finished until the block ends."""
        self.holding_fences = 1
        try:
            yield
        finally:
            self.holding_fences = 0

    @contextmanager
    def full_card(self, free_bytes=0):
        """Other programs have taken all but so much of the card."""
        tp.empty_cache()
        self.capacity = self.gpu_bytes + free_bytes
        try:
            yield
        finally:
            self.capacity = -1
