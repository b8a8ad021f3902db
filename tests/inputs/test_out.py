"""`out=` on the elementwise functions."""

import numpy as np
import pytest
from support import assert_same, numbered, routed

import tensorpy as tp


@pytest.mark.broad
@routed
def test_out_is_returned_and_written_through():
    x, expected = tp.tensor(numbered(4, 6)), numbered(4, 6)
    out = x[::2]
    assert tp.add(x[1], 0.5, out=out) is out
    np.add(expected[1], 0.5, out=expected[::2])
    tp.negative(x[:, :4].T, out=(x[:, :4],))
    np.negative(expected[:, :4].T, out=expected[:, :4])
    tp.less(x[0], 0, out=x[3])
    np.less(expected[0], 0, out=expected[3])
    assert_same(x, expected)


@pytest.mark.parametrize(
    ("make_out", "error", "message"),
    [
        (
            lambda: tp.zeros(5),
            ValueError,
            r"shape \(6,\) cannot be stored in place in shape \(5,\)",
        ),
        (lambda: tp.zeros(6, tp.int32), TypeError, "float32 cannot be stored in place in int32"),
        (lambda: tp.broadcast_to(tp.zeros(1), 6), ValueError, "read-only"),
        (lambda: [0] * 6, TypeError, "out= takes a tensor or an array, not list"),
    ],
)
def test_an_unfit_out_is_refused(make_out, error, message):
    with pytest.raises(error, match=message):
        tp.sqrt(tp.ones(6), out=make_out())


def test_other_keywords_are_refused():
    with pytest.raises(TypeError, match="unexpected keyword argument 'axis'"):
        tp.sqrt(tp.ones(6), axis=0)
