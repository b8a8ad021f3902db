"""Every allocation fails in turn: the answer is right or a clean exception, and nothing leaks."""

import pytest
from support import output_of
from support.fault_sweep import PROGRAMS
from support.faults import IMPORT_PATH

pytestmark = [pytest.mark.gpu, pytest.mark.thorough, pytest.mark.stress]

# With no compute shaders and no lasting mappings, writes and transfers go other ways.
LEAST = {"TENSORPY_BACKEND": "texture", "TENSORPY_LEVEL": "es30", "TENSORPY_MIN_LIMITS": "1"}
SWEEPS = [pytest.param(program.__name__, {}, id=program.__name__) for program in PROGRAMS]
SWEEPS += [pytest.param(name, LEAST, id=f"{name}-es30") for name in ("writes", "transfers")]


@pytest.mark.parametrize(("program", "variables"), SWEEPS)
def test_each_allocation_may_fail(faults_library, program, variables):
    call = f"main({faults_library!r}, {program!r})"
    code = f"{IMPORT_PATH}; from support.fault_sweep import main; {call}"
    name, runs, exceptions = output_of(code, **variables).split()
    assert name == program
    assert int(runs) > int(exceptions) > 20
