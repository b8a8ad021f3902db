"""Test data, comparisons with NumPy, and a model of the documented dtype rules."""

import asyncio
import gc
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest

import tensorpy as tp

SIGNED = ["int8", "int16", "int32", "int64"]
UNSIGNED = ["uint8", "uint16", "uint32", "uint64"]
INTEGERS = SIGNED + UNSIGNED
FLOATS = ["float16", "float32", "float64"]
COMPLEX = ["complex64", "complex128"]
DTYPES = ["bool", *INTEGERS, *FLOATS, *COMPLEX]
MAIN_DTYPES = ["float32", "int32", "int64", "uint8", "bool"]
# Data moves by the size of an element alone, and these have each size once.
DTYPE_OF_EACH_SIZE = ["uint8", "float16", "float32", "int64", "complex128"]
MIB = 2**20


def core(*values):
    """A row of a table that belongs to the core subset."""
    return pytest.param(*values, marks=pytest.mark.core)


def with_core(rows, *chosen):
    """The rows of a table, with the chosen ones in the core subset."""
    rows = list(rows)
    assert set(chosen) <= set(rows)
    return [
        core(*(row if isinstance(row, tuple) else [row])) if row in chosen else row for row in rows
    ]


def routed(test):
    """Puts a value test in the core subset, over the matrix of the `routing` fixture."""
    return pytest.mark.core(pytest.mark.usefixtures("routing")(test))


class IndexIds:
    """`indices[1:, ::2]` is a table row that holds that index and is named after it."""

    def __getitem__(self, key):
        return pytest.param(key, id=describe_index(key))


def describe_index(key):
    if isinstance(key, tuple):
        return ",".join(map(describe_index, key)) or "()"
    if isinstance(key, slice):
        parts = ("" if part is None else str(part) for part in (key.start, key.stop, key.step))
        return ":".join(parts).removesuffix(":")
    return "..." if key is Ellipsis else str(key)


indices = IndexIds()


# Data


def random_bits(rng, shape, dtype):
    """Any bit patterns: for floats, NaN payloads and subnormals too."""
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return np.asarray(rng.integers(0, 2, shape, dtype=bool))
    count = int(np.prod(shape))
    return np.frombuffer(bytearray(rng.bytes(count * dtype.itemsize)), dtype).reshape(shape)


def texture_bits(rng, shape, dtype):
    """Any bits that a texture is promised to keep: all but float16's signalling NaNs."""
    values = random_bits(rng, shape, dtype)
    if values.dtype == np.float16:
        values.view("uint16")[np.isnan(values)] |= 0x200
    return values


def random_values(rng, shape, dtype="float32"):
    """Integers of the whole range, or floats of moderate size."""
    dtype = np.dtype(dtype)
    if dtype.kind in "biu":
        return random_bits(rng, shape, dtype)
    values = rng.standard_normal(shape)
    if dtype.kind == "c":
        values = values + 1j * rng.standard_normal(shape)
    return np.asarray(values, dtype)


def whole_numbers(rng, shape, dtype="float32", bound=4):
    """Numbers so small that their sums and products are exact, in whatever order they are taken."""
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return random_bits(rng, shape, dtype)
    values = rng.integers(0 if dtype.kind == "u" else -bound, bound + 1, shape)
    if dtype.kind == "c":
        values = values + 1j * rng.integers(-bound, bound + 1, shape)
    return np.asarray(values, dtype)


def numbered(*shape, dtype="float32"):
    return np.arange(int(np.prod(shape))).reshape(shape).astype(dtype)


def edge_values(dtype):
    """Where arithmetic tends to go wrong. No subnormals, which a GPU may flush."""
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind in "iu":
        info = np.iinfo(dtype)
        near_powers = [
            2**n + step for n in (3, 4, 5, 6, 7, 8, 16, 24, 32, 53) for step in (-1, 0, 1)
        ]
        magnitudes = [0, 1, 2, 3, 5, 40, 700000001, 2**31 - 1, 2**31, 2**63, *near_powers]
        values = {*magnitudes, *(-m for m in magnitudes), info.min + 1, info.max - 1}
        values |= {info.min, info.max}
        return np.array(sorted(v for v in values if info.min <= v <= info.max), dtype)
    info = np.finfo(dtype)
    if dtype.kind == "c":
        parts = np.array([0.0, -0.0, 1, -2.5, 0.5, np.inf, -np.inf, np.nan], info.dtype)
        return np.stack(every_pair(parts), axis=-1).view(dtype).ravel()
    magnitudes = [0, 0.1, 0.5, 1, 1 + info.eps, 1.5, 2, 2.5, 3, 5, 8, 80, 500, 1e5, 1e10, np.inf]
    magnitudes += [info.max, info.smallest_normal, 1 / info.eps + 1, 0.5 / info.eps + 0.5]
    magnitudes += [0.5 - info.eps / 4]
    with np.errstate(over="ignore"):
        positive = np.array(magnitudes, dtype)
    return np.concatenate([positive, -positive, np.array([np.nan], dtype)])


def every_pair(values):
    return np.repeat(values, len(values)), np.tile(values, len(values))


# Comparisons


def read(value):
    return value.dataSync() if isinstance(value, tp.Tensor) else np.asarray(value)


async def awaited(readback):
    return await readback


READERS = {
    "dataSync": lambda x: x.dataSync(),
    "result": lambda x: x.data().result(),
    "await": lambda x: asyncio.run(awaited(x.data())),
    "asarray": np.asarray,
    "asarray of a readback": lambda x: np.asarray(x.data()),
    "numpy": lambda x: x.numpy(),
}


def components(array):
    """The elements in a row, complex ones as two floats each."""
    flat = np.ascontiguousarray(array).reshape(-1)
    return flat.view(flat.real.dtype) if flat.dtype.kind == "c" else flat


def require(right, actual, expected, inputs=()):
    """Fails with the first few wrong elements, and the inputs that gave them."""
    wrong = np.flatnonzero(~right)
    lines = [f"{wrong.size} of {right.size} elements are wrong"]
    for position in wrong[:6] * actual.size // max(right.size, 1):
        given = ", ".join(repr(np.broadcast_to(x, actual.shape).flat[position]) for x in inputs)
        lines.append(
            f"[{position}] ({given}): {actual.flat[position]!r}, not {expected.flat[position]!r}"
        )
    if wrong.size:
        raise AssertionError("\n".join(lines))


def read_like(value, shape, dtype):
    actual = read(value)
    assert (value.shape, value.dtype) == (actual.shape, actual.dtype) == (shape, dtype)
    return actual


def assert_bits(value, expected):
    """The same shape, dtype and bytes."""
    expected = np.asarray(expected)
    actual = read_like(value, expected.shape, expected.dtype)
    require(components(actual).view("u1") == components(expected).view("u1"), actual, expected)


def assert_same(value, expected, *, zero_signs=True, may_flush=False, inputs=()):
    """The same shape, dtype and values. One NaN is as good as another."""
    expected = np.asarray(expected)
    actual = read_like(value, expected.shape, expected.dtype)
    got, wanted = components(actual), components(expected)
    if wanted.dtype.kind == "b":
        # A true bool must be exactly 1.
        got, wanted = got.view("u1"), wanted.view("u1")
    right = got == wanted
    if wanted.dtype.kind == "f":
        if may_flush:
            right |= is_flushed(got, wanted)
        if zero_signs:
            right &= np.signbit(got) == np.signbit(wanted)
        right |= np.isnan(got) & np.isnan(wanted)
    require(right, actual, expected, inputs)


def is_flushed(got, wanted):
    """Float16 computes in float32, where its subnormals are ordinary numbers."""
    smallest = np.finfo(np.promote_types(got.dtype, "float32")).smallest_normal
    return (got == 0) & (np.abs(wanted) < smallest)


def assert_within_ulps(value, exact, dtype, ulps, *, inputs=()):
    """Compares with a more precise result. A complex error counts against the magnitude."""
    exact, info = np.asarray(exact), np.finfo(dtype)
    actual = read_like(value, exact.shape, np.dtype(dtype))
    with np.errstate(all="ignore"):
        rounded = exact.astype(dtype)
        below_largest = np.nextafter(info.max, info.dtype.type(0))
        unit = np.spacing(np.minimum(np.abs(rounded), below_largest)).astype(np.float64)
        right = (np.abs(actual - exact) <= ulps * unit) | (actual == rounded)
        if actual.dtype.kind == "f":
            right |= is_flushed(actual, rounded)
            right &= (exact != 0) | ((actual == 0) & (np.signbit(actual) == np.signbit(exact)))
    require(right | (np.isnan(actual) & np.isnan(exact)), actual, exact, inputs)


# The documented rules


def kind_rank(dtype):
    return {"b": 0, "i": 1, "u": 1, "f": 2, "c": 3}[np.dtype(dtype).kind]


def promoted(first, second):
    """The dtype of two arrays together, or None if there is none."""
    low, high = sorted([np.dtype(first), np.dtype(second)], key=kind_rank)
    if kind_rank(low) == kind_rank(high) or low.kind == "f":
        result = np.promote_types(low, high)
        return result if kind_rank(result) == kind_rank(high) else None
    return np.dtype("float32") if high == "float16" and low.itemsize > 1 else high


def on_gpu():
    return tp.default_device().backend != "cpu"


def lacks_arithmetic(*dtypes):
    """ES has no doubles, and emulated ones count as absent."""
    has_double = any(np.dtype(dtype) in ("float64", "complex128") for dtype in dtypes)
    return has_double and "float64" not in tp.__array_namespace_info__().dtypes()


def compute(function, *, falls_back):
    """Calls `function`. Work that the device lacks must be refused first, and is then allowed."""
    if not falls_back:
        return function()
    with pytest.raises(NotImplementedError, match="host_fallback is 'raise'"):
        function()
    with tp.flags(host_fallback="allow"):
        return function()


# Counters and processes


def profiled(function):
    """The profile of calling `function` and computing the tensor that it returns."""
    # Or a `synchronize()` would also compute the lazy tensors that earlier tests left in cycles.
    gc.collect()
    with tp.profile() as profile:
        result = function()
        tp.synchronize(*([] if result is None else [result]))
    return profile


def kernel_names(function):
    return [kernel.name for kernel in profiled(function).kernels]


def run_python(code, seconds=120, /, **variables):
    """Runs code in a new interpreter that has `tp` and `np`. A variable set to None is removed."""
    search_path = [str(Path(tp.__file__).parents[1]), os.environ.get("PYTHONPATH")]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, search_path))}
    return subprocess.run(
        [sys.executable, "-c", "import numpy as np, tensorpy as tp\n" + textwrap.dedent(code)],
        env={name: value for name, value in (environment | variables).items() if value is not None},
        capture_output=True,
        text=True,
        timeout=seconds,
    )


def output_of(code, seconds=120, /, **variables):
    finished = run_python(code, seconds, **variables)
    assert finished.returncode == 0, finished.stderr
    return finished.stdout.strip()
