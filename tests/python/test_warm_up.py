import numpy as np
import pytest

import tilegym_c

A, B = np.ones((2, 8), np.float32), np.ones((4, 8), np.float32)


def test_it_takes_a_call_as_dispatch_does_and_runs_nothing():
    out = np.zeros((2, 4), np.float32)
    assert tilegym_c.warm_up("M=1..64", "matmul", A, B, trans_b=True, out=out) is None
    assert not out.any()


@pytest.mark.parametrize(
    ("arguments", "error", "text"),
    [
        (("rows=1..4", "matmul", A, B.T), tilegym_c.NotFoundError, 'no extent "rows"; it has M K N'),
        (("batch=4..1", "softmax", A), tilegym_c.ArgumentError, 'got "batch=4..1"'),
        (("matmul", A, B.T), tilegym_c.ArgumentError, "expected ranges and then an op's name"),
        (("M=1\0..4", "matmul", A, B.T), tilegym_c.ArgumentError, "expected ranges"),
        (("M=1..4", "matmul", A, B), tilegym_c.ShapeError, "input b"),
    ],
)
def test_bad_arguments_are_named(arguments, error, text):
    with pytest.raises(error, match=text):
        tilegym_c.warm_up(*arguments)
