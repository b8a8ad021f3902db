"""Calls every public function, rightly and wrongly, and counts what is left behind."""

import gc
import inspect
import sys
import warnings
from array import array

import numpy as np

import tensorpy as tp
from support import numbered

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


def check(threshold):
    functions = list(public_functions())
    assert len(functions) > 300
    values = numbered(4, 4) + np.eye(4, dtype="float32")
    others = [float("1.5"), 1, (2, 2), "text", None, [0, 1]]
    dtypes = [member for member in vars(tp).values() if isinstance(member, np.dtype)]
    classes = [member for member in vars(tp._core).values() if isinstance(member, type)]
    watched = [
        values,
        tp.default_device(),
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
        counts += [*tp.memory()[:2], sys.getallocatedblocks(), sys.getrefcount(None)]
        # A list would keep a block for each number.
        return array("q", counts)

    tp.set_flags(cpu_forward_threshold=threshold, host_fallback="allow")
    warnings.simplefilter("ignore")
    state_after(ROUNDS // 2)
    before = state_after(1)
    *exact, blocks, nones = np.subtract(state_after(ROUNDS), before).tolist()
    assert not any(exact), exact
    # A fault shows once in each round at least. Less is the interpreter's caches.
    assert blocks < ROUNDS, blocks
    assert abs(nones) < ROUNDS, nones
