"""Tables of short programs, each run once with NumPy as `np` and once with tensorpy.numpy."""

import ast
import copy
import io
import math
import pickle
import warnings

import numpy
import pytest

import tensorpy.numpy
from support import assert_same

MODULES = {"numpy": numpy, "copy": copy, "io": io, "math": math, "pickle": pickle}


def run(program, np, **names):
    """The value of the program's last expression."""
    *statements, last = ast.parse(program).body
    scope = {"np": np, **MODULES, **names}
    exec(compile(ast.Module(statements, []), "<program>", "exec"), scope)
    return eval(compile(ast.Expression(last.value), "<program>", "eval"), scope)


def assert_alike(ours, theirs):
    """Our array where NumPy has an array, our scalar where it has one, and else an equal value."""
    if isinstance(theirs, numpy.ndarray | numpy.generic):
        assert isinstance(ours, tensorpy.Tensor)
        assert isinstance(ours, tensorpy.numpy.ndarray) == isinstance(theirs, numpy.ndarray)
        assert_same(ours, theirs)
    elif isinstance(theirs, tuple | list):
        assert type(ours) is type(theirs)
        for pair in zip(ours, theirs, strict=True):
            assert_alike(*pair)
    else:
        assert ours == theirs
        assert isinstance(theirs, type) or type(ours) is type(theirs)


def check_program(row, **names):
    """A row that ends in `-> SomeError` must raise that with both."""
    program, _, error = row.partition(" -> ")
    if error:
        for np in numpy, tensorpy.numpy:
            with pytest.raises(eval(error)):
                run(program, np, **names)
        return
    with warnings.catch_warnings(action="ignore"):
        expected = run(program, numpy, **names)
    assert_alike(run(program, tensorpy.numpy, **names), expected)
