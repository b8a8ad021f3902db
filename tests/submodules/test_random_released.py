"""The numbers that the first release drew from a seed are drawn by every later one.

Commit a51e74d gave these figures, so never write them again.
"""

import zlib

import numpy as np
import pytest
from support import lacks_arithmetic

import tensorpy as tp
import tensorpy.numpy as tnp

SEED = 1234
# For n = 5 and then 1000, the last float or a checksum of the integers. Then the next integer.
RELEASED = {
    "random(n)": (0.5075153, 0.04392093, 799087),
    'random(n, "float16")': (0.5073242, 0.04345703, 799087),
    'random(n, "float64")': (0.507515359794747, 0.0439209735150117, 799087),
    "uniform(-2, 7, n)": (2.567638, -1.604712, 799087),
    'uniform(0, np.arange(n), dtype="float64")': (2.03006143917899, 43.8770525414967, 799087),
    "standard_normal(n)": (-0.6397004, 0.8777696, 799087),
    'standard_normal(n, "float64")': (-0.315813056231566, 0.137242645158601, 255254),
    "normal(3, np.arange(n))": (0.4411986, 879.8918, 799087),
    "exponential(2, n)": (1.356457, 6.250727, 799087),
    'exponential(2, n, dtype="float64")': (1.35645660583755, 6.25072663276835, 799087),
    "integers(1000, size=n)": (1717135908, 2108040914, 799087),
    "integers(-5, 2**40, n)": (2625259033, 1975045250, 255254),
    'integers(np.arange(n), n, dtype="int16", endpoint=True)': (3270395670, 3154326978, 799087),
    'integers(2**64, size=n, dtype="uint64")': (1709561243, 1783547528, 255254),
    "permutation(n)": (50302636, 2806165819, 799087),
    "permutation(np.arange(2 * n).reshape(2, n), 1)": (83677273, 3679568302, 799087),
    "choice(99, n)": (54918241, 718839049, 799087),
    "choice(2**40, n)": (1410658940, 715378185, 255254),
    "choice([5, 7, 9], n, p=[0.2, 0.5, 0.3])": (1120082892, 4287061248, 799087),
    "choice(2 * n, n, replace=False)": (787917202, 118426879, 255254),
    "choice(99 * n, n, replace=False)": (2469683277, 3641133822, 255254),
    "choice(n, n, False, np.arange(1, n + 1) / (n * (n + 1) / 2))": (
        3352415521,
        1414210863,
        799087,
    ),
    "spawn(2)[1].integers(1000, size=n)": (559246803, 361309428, 60525),
}
SINGLES = [
    0.057721742515847496,
    -0.1729604205601465,
    2.7677129038248127,
    3.5225460793842416,
    956,
    636,
]


def check(call, rng):
    *summaries, following = RELEASED[call]
    for n, expected in zip((5, 1000), summaries, strict=True):
        values = eval(f"rng.{call}", {"np": np, "rng": rng, "n": n}).dataSync().ravel()
        if values.dtype.kind != "f":
            assert zlib.crc32(values.tobytes()) == expected
        else:
            assert values[-1] == pytest.approx(expected, 1e-13 if values.itemsize == 8 else 1e-5)
    assert rng.integers(2**20) == following


@pytest.mark.parametrize("call", RELEASED)
@pytest.mark.parametrize("backend", ["cpu", pytest.param(None, marks=pytest.mark.broad)])
def test_the_released_stream(call, backend):
    with tp.Device(backend=backend) if backend else tp.default_device():
        falls_back = "float64" in call and lacks_arithmetic("float64")
        with tp.flags(host_fallback="allow" if falls_back else "raise"):
            check(call, tp.random.default_rng(SEED))


@pytest.mark.parametrize("call", RELEASED)
def test_both_namespaces_have_that_stream(call):
    with tp.Device(backend="cpu"), tp.flags(default_float="float32"):
        check(call, tnp.random.default_rng(SEED))


@pytest.mark.parametrize("size", [None, 1])
@pytest.mark.parametrize("make", [tnp.random.default_rng, tnp.random.RandomState])
def test_single_numbers_are_of_that_stream(make, size):
    rng = make(SEED)
    integers = getattr(rng, "integers", None) or rng.randint
    with tp.Device(backend="cpu"):
        floats = [rng.random(size), rng.normal(1, 2, size), rng.exponential(3, size)]
        drawn = [
            *floats,
            rng.uniform(2, 5, size),
            integers(1000, size=size),
            rng.choice(1000, size),
        ]
    np.testing.assert_allclose(np.ravel([np.asarray(x) for x in drawn]), SINGLES, rtol=1e-13)
