"""The README's example, as it is written."""

import re
from pathlib import Path

import pytest
from support import output_of


@pytest.mark.gpu
def test_the_example_runs():
    readme = (Path(__file__).parents[1] / "README.md").read_text()
    [example] = re.findall(r"```python\n(.*?)```", readme, re.DOTALL)
    check = """
values = x.dataSync()
assert (counts.dataSync() == (abs(values[1:] - values[:-1]) > 0.5).sum(axis=0)).all()
assert np.allclose(pending.result()[0], values @ values[0], rtol=1e-4)
print(texture > 0)
"""
    assert output_of(example + check).endswith("True")
