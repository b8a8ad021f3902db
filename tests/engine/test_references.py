"""Every public function leaves reference counts as they were."""

import pytest
from support import output_of
from support.faults import IMPORT_PATH

pytestmark = [pytest.mark.thorough, pytest.mark.stress]


@pytest.mark.parametrize("threshold", [0, 128], ids=["on the device", "forwarded"])
def test_no_function_keeps_or_drops_a_reference(threshold):
    """Blocks are counted for a whole process, so it has one with no other test's libraries."""
    output_of(f"{IMPORT_PATH}; from support.references import check; check({threshold})", 600)
