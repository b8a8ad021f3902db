"""Using tensorpy while the process exits, and exiting after Ctrl-C."""

from pathlib import Path

import pytest
from support import output_of
from support.public_calls import public_calls

TESTS = str(Path(__file__).parents[1])


@pytest.mark.parametrize("backend", ["cpu", pytest.param(None, marks=pytest.mark.thorough)])
def test_every_function_works_for_the_first_time_in_a_del_at_exit(backend):
    rows = {name: arguments for name, (_, arguments) in public_calls().items()}
    spelled = repr(rows).replace("<class 'numpy.float32'>", "tp.float32")
    spelled = spelled.replace("dtype('float32')", "tp.float32")
    # Without the package around it, since pytest's imports could hide a missing one.
    code = f"""
        import os, runpy, sys
        calls = runpy.run_path({TESTS!r} + "/support/public_calls.py")
        functions, with_tensors = calls["functions_by_name"](), calls["with_tensors"]
        tp.set_default_device(tp.Device(backend={backend!r}))

        class Last:
            def __del__(self):
                failures = []
                for name, arguments in {spelled}.items():
                    try:
                        functions[name](*with_tensors(arguments))
                    except Exception as error:
                        failures.append((name, error))
                os.write(1, repr((sys.is_finalizing(), failures)).encode())

        last = Last()
    """
    assert output_of(code, TENSORPY_HOST_FALLBACK="allow") == "(True, [])"


def test_indexing_errors_warnings_and_callbacks_work_in_a_del_at_exit():
    code = """
        import os

        class Last:
            def __del__(self):
                seen = [x[[1, 2]].tolist(), x.__array_namespace__() is tp]
                try:
                    tp.sum(x, 3)
                except np.exceptions.AxisError:
                    seen.append("axis")
                seen.append(tp.tensor([1j]).astype("float32").tolist())
                (x * 2).data().add_done_callback(lambda read: seen.append(read.result().tolist()))
                os.write(1, repr(seen).encode())

        x, last = tp.tensor([5, 6, 7]), Last()
    """
    assert output_of(code) == "[[6, 7], True, 'axis', [0.0], [10, 12, 14]]"


@pytest.mark.gpu
def test_ctrl_c_anywhere_in_add_done_callback_loses_no_other_callback_and_lets_the_process_end():
    code = """
        import faulthandler, itertools, sys, threading
        faulthandler.dump_traceback_later(60, exit=True)
        x = tp.tensor(np.ones((256, 256), "float32"))

        def interrupted_at(step, readback):
            steps = itertools.count()

            def hook(frame, event, argument):
                # Python handles signals as a function begins and after a call of C.
                if event in ("call", "c_return") and next(steps) == step:
                    raise KeyboardInterrupt

            try:
                sys.setprofile(hook)
                readback.add_done_callback(id)
                sys.setprofile(None)
            except KeyboardInterrupt:
                return True
            return False

        for step in itertools.count():
            readback, called = (x @ x @ x).data(), threading.Event()
            was_interrupted = interrupted_at(step, readback)
            (x @ x @ x).data().add_done_callback(lambda _: called.set())
            called.wait()
            for thread in threading.enumerate():
                if thread is not threading.main_thread():
                    thread.join()
            if not was_interrupted:
                break
        print(step > 5)
    """
    assert output_of(code) == "True"
