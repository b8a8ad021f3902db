"""What the first release pickled opens in every later one.

Commit a51e74d wrote released.pickle, so never write it again; a later format gets a file of its
own. It holds only built-in types: each pickle's bytes, beside what that release found in it.
"""

import pickle
from pathlib import Path

import numpy as np
import pytest

import tensorpy as tp

STORED = pickle.loads(Path(__file__).with_name("released.pickle").read_bytes())


def plain(value):
    if isinstance(value, tp.Tensor):
        return value.dtype.name, value.shape, value.dataSync().tobytes()
    return value.name if isinstance(value, np.dtype) else value


@pytest.mark.parametrize("case", STORED["tensors"])
def test_a_tensor_keeps_every_bit(case):
    in_each_protocol, expected = STORED["tensors"][case]
    assert {plain(pickle.loads(stored)) for stored in in_each_protocol} == {expected}


@pytest.mark.parametrize("name", STORED["records"])
def test_a_result_keeps_its_type_and_fields(name):
    stored, fields = STORED["records"][name]
    record = pickle.loads(stored)
    assert type(record).__name__ == name
    assert {field: plain(getattr(record, field)) for field in fields} == fields


@pytest.mark.parametrize("case", STORED["generators"])
def test_a_generator_goes_on_with_its_stream_and_its_children(case):
    stored, (own, of_next_child) = STORED["generators"][case]
    generator = pickle.loads(stored)
    assert plain(generator.random(4)) == own
    assert plain(generator.spawn(1)[0].random(4)) == of_next_child


@pytest.mark.parametrize("name", STORED["errors"])
def test_an_error_keeps_its_type_and_message(name):
    error = pickle.loads(STORED["errors"][name])
    assert (type(error), str(error)) == (getattr(tp, name), "the reason")
