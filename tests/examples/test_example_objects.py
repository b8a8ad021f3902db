"""examples/find_objects.py."""

import runpy
from pathlib import Path

import numpy as np
import pytest

import tensorpy as tp

EXAMPLE = Path(__file__).parents[2] / "examples" / "find_objects.py"


@pytest.mark.broad
def test_the_red_balls_and_the_wall_are_found_with_few_bytes_downloaded():
    example = runpy.run_path(str(EXAMPLE))
    frame, depth = example["capture"]()
    with tp.profile() as profile:
        centres, normals = example["red_centres"](frame), example["normals"](depth)
    assert profile.downloaded_bytes < 200
    np.testing.assert_allclose(centres, [(120, 160), (300, 450)], rtol=0, atol=0.5)
    np.testing.assert_allclose(normals, np.broadcast_to([0, -0.6, -0.8], normals.shape), atol=1e-3)
