"""Every public function, called rightly and wrongly, leaves reference counts as they were."""

import contextlib
import gc
import inspect
import sys
import warnings

import numpy as np
import pytest
from support import numbered

import tensorpy as tp

pytestmark = [pytest.mark.thorough, pytest.mark.stress]

ROUNDS = 12


def public_functions():
    for module in (tp, tp.linalg, tp.fft, tp.nn, tp.image):
        members = [getattr(module, name) for name in module.__all__]
        yield from (member for member in members if inspect.isroutine(member))
    yield from (member for _, member in inspect.getmembers(tp.Tensor, inspect.isroutine))


def call_everything(functions, values, others):
    for function in functions:
        x = tp.tensor(values)
        for arguments in [(x,), ([x, x],), (values,), (x, x), (x, x, x)] + [(x, o) for o in others]:
            try:
                function(*arguments)
            except (SystemError, AssertionError):
                raise
            except Exception:
                continue


@pytest.mark.parametrize("threshold", [0, 128], ids=["on the device", "forwarded"])
def test_no_function_keeps_or_drops_a_reference(device, threshold):
    functions = list(public_functions())
    assert len(functions) > 300
    values = numbered(4, 4) + np.eye(4, dtype="float32")
    others = [float("1.5"), 1, (2, 2), "text", None, [0, 1]]
    dtypes = [member for member in vars(tp).values() if isinstance(member, np.dtype)]
    classes = [member for member in vars(tp._core).values() if isinstance(member, type)]
    watched = [
        values,
        device,
        others[0],
        *others[2:4],
        others[5],
        NotImplemented,
        *dtypes,
        *classes,
    ]

    def state_after(rounds):
        for _ in range(rounds):
            call_everything(functions, values, others)
        gc.collect()
        # The interpreter's method cache keeps up to 4,096 of the names that C code looks up.
        (getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache)()
        counts = [sys.getrefcount(item) for item in watched]
        return tp.memory()[:2], counts, sys.getallocatedblocks(), sys.getrefcount(None)

    with contextlib.ExitStack() as stack:
        stack.enter_context(tp.flags(cpu_forward_threshold=threshold, host_fallback="allow"))
        stack.enter_context(warnings.catch_warnings(action="ignore"))
        state_after(ROUNDS // 2)
        before = state_after(1)
        after = state_after(ROUNDS)
    assert after[:2] == before[:2]
    # A fault shows once in each round at least. Less is the interpreter's caches, and this test.
    assert after[2] - before[2] < ROUNDS
    assert abs(after[3] - before[3]) < ROUNDS
