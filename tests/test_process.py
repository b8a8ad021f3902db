"""What only a whole process shows: import, a missing driver, fork and exit."""

from textwrap import dedent

import pytest
from support import output_of, run_python

NO_DRIVER = {"__EGL_VENDOR_LIBRARY_FILENAMES": "/nonexistent"}


def test_import_starts_no_thread_and_loads_no_driver():
    code = """
        import os
        print(len(os.listdir("/proc/self/task")), "libEGL" in open("/proc/self/maps").read())
    """
    assert output_of(code, OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1") == "1 False"


def test_without_a_driver_the_error_says_so_and_the_cpu_backend_works():
    code = """
        for _ in range(2):
            try:
                tp.ones(3)
            except tp.DeviceError as error:
                print(error)
        with tp.Device(backend="cpu"):
            print(tp.ones(3).sum())
    """
    first, second, total = output_of(code, TENSORPY_BACKEND="texture", **NO_DRIVER).splitlines()
    assert "no EGL driver" in first
    assert (second, total) == (first, "3.0")


@pytest.mark.gpu
@pytest.mark.core
def test_a_forked_child_is_told_to_spawn_and_keeps_its_results():
    code = """
        import os, sys
        x = tp.tensor(np.arange(9, dtype="f4")) + 1
        result, unread = x.dataSync(), x + 1
        if os.fork() == 0:
            for work in (lambda: x + 1, unread.dataSync, lambda: tp.ones(9), tp.Device):
                try:
                    work()
                except tp.DeviceError as error:
                    print("spawn" in str(error))
            print(result.sum(), x.dataSync().sum())
            sys.exit(0)
        print(os.wait()[1], unread.dataSync().sum())
    """
    assert output_of(code).splitlines() == [*["True"] * 4, "45.0 45.0", "0 54.0"]


def test_a_child_forked_before_the_first_op_can_compute():
    code = """
        import os, sys
        if os.fork() == 0:
            print(tp.ones(9).tolist() == [1] * 9)
            sys.exit(0)
        print(os.wait()[1])
    """
    assert output_of(code).split() == ["True", "0"]


ENDINGS = {
    "work in flight": "readback = x.data()",
    "a pending callback": "x.data().add_done_callback(lambda done: done.result())",
    "a busy daemon thread": """
        import threading
        started = threading.Event()
        def spin():
            while True:
                (x + 1).dataSync()
                started.set()
        threading.Thread(target=spin, daemon=True).start()
        started.wait()
    """,
}


@pytest.mark.gpu
@pytest.mark.parametrize("ending", ENDINGS)
def test_exit_is_clean(ending):
    start = """
        import warnings
        warnings.filterwarnings("ignore", "tensorpy found no GPU")
        x = tp.tensor(np.ones((300, 300), "f4"))
        for _ in range(20):
            x = x + 1
            x[0] = 0
    """
    finished = run_python(dedent(start) + dedent(ENDINGS[ending]))
    assert (finished.returncode, finished.stderr) == (0, "")


def test_threads_that_write_separate_rows_lose_nothing():
    code = """
        import sys
        from concurrent.futures import ThreadPoolExecutor
        sys.setswitchinterval(1e-5)
        x = tp.zeros((4, 30_000), "int32")
        def wrong_reads(row):
            wrong = 0
            for step in range(40):
                x[row] = np.full(30_000, step, "int32")
                seen = x.dataSync()
                wrong += (seen[row] != step).any() or (seen != seen[:, :1]).any()
            return wrong
        print(sum(ThreadPoolExecutor(4).map(wrong_reads, range(4))))
    """
    assert output_of(code) == "0"


@pytest.mark.gpu
def test_exit_does_not_run_work_that_nobody_can_read():
    # All of these would take llvmpipe far longer than run_python allows.
    code = """
        x = a = tp.tensor(np.eye(1536, dtype="f4"))
        for _ in range(450):
            x = x @ a
        print("queued")
    """
    assert output_of(code) == "queued"
