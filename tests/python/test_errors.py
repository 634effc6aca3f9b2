"""Calls that are refused."""

import pickle
import re
from pathlib import Path
from typing import Any

import numpy as np
import pytest

import tilegym_c
from tilegym_c import (
    ArgumentError,
    DTypeError,
    NotFoundError,
    OverlapError,
    ShapeError,
    UnsupportedError,
    dispatch,
)

X = np.ones((2, 4), np.float32)

REFUSALS: list[tuple[tuple[Any, ...], dict[str, Any], type[Exception], str]] = [
    ((), {}, ArgumentError, "expected the name of an op"),
    ((X, X), {}, ArgumentError, "expected the name of an op, got array"),
    (("add\0", X, X), {}, ArgumentError, "expected the name of an op"),
    (("sofmax", X), {}, NotFoundError, "softmax"),
    (("add",), {}, ArgumentError, "add: expected at least one array"),
    (("add", X), {}, ArgumentError, "add"),
    (("rms_norm", X, X[0], X[0], 1e-6), {}, ArgumentError, "expected at most 3 inputs, got 4"),
    (("add", X, X), {"b": X}, ArgumentError, "add: b is given both"),
    (("add", X, [1.0]), {}, ArgumentError, "add: b: expected an array with __dlpack__, got list"),
    (("add", X, 1.0), {}, ArgumentError, "got float"),
    (("add", X, X[:, :3]), {}, ShapeError, "3"),
    (("softmax", np.ones((1,) * 9, np.float32)), {}, ShapeError, "x: expected at most 8 axes, got 9"),
    (("softmax", X.astype(np.float64)), {}, DTypeError, "f64"),
    (("softmax", X.astype(np.uint16)), {}, DTypeError, "softmax: x: expected f32"),
    (("softmax", X.astype(X.dtype.newbyteorder())), {}, ArgumentError, "byte"),
    (("softmax", np.frombuffer(bytes(17), np.float32, offset=1)), {}, ArgumentError, "align"),
    (("rms_norm", X), {"wieght": X}, NotFoundError, "'wieght'; the op has: x weight bias eps"),
    (("rms_norm", X), {"want": ("lse",)}, NotFoundError, "no output 'lse'; the op has: y rstd"),
    (("rms_norm", X), {"want": 1}, ArgumentError, "want: expected names"),
    (("rms_norm", X), {"eps": -1.0}, ArgumentError, "eps"),
    (("rms_norm", X), {"eps": "small"}, ArgumentError, "eps"),
    (("rms_norm", X), {"eps": [1]}, ArgumentError, "eps: expected a bool"),
    (("rms_norm", X), {"eps": X}, ArgumentError, "eps: expected a bool"),
    (("probe_echo", X), {"count": 2**63}, ArgumentError, "got 9223372036854775808"),
    (("probe_echo", X), {"count": 1.5}, ArgumentError, "count"),
    (("probe_echo", X), {"mode": "third"}, ArgumentError, "third"),
    (("softmax", X), {"out": (X, X)}, ArgumentError, "out: expected at most 1"),
    (("softmax", X), {"out": X[0].copy()}, ShapeError, "softmax"),
    (("softmax", X), {"out": np.broadcast_to(X, X.shape)}, ArgumentError, "y: the array is read-only"),
    (("softmax", X[:, :3]), {"out": X[:, 1:]}, OverlapError, "softmax"),
    (("softmax", X), {"backend": "cdua"}, NotFoundError, "cdua"),
    (("softmax", X), {"backend": ["cpu"]}, ArgumentError, "backend: expected a comma list"),
    (("softmax", X), {"backend": "cuda"}, UnsupportedError, "cuda"),
    (("softmax", X), {"stream": "main"}, ArgumentError, "stream: expected a CUDA stream"),
    (("softmax", X), {"stream": -1}, ArgumentError, "got -1"),
    (("softmax", X), {"stream": 2**64}, ArgumentError, "stream"),
]


@pytest.mark.usefixtures("probes")
@pytest.mark.parametrize(("args", "named", "kind", "text"), REFUSALS, ids=[row[3] for row in REFUSALS])
def test_refusal(args: tuple[Any, ...], named: dict[str, Any], kind: type[Exception], text: str) -> None:
    with pytest.raises(kind, match=re.escape(text)):
        dispatch(*args, **named)
    assert (X == 1).all()


BUILT_INS = {
    "NOT_FOUND": (NotFoundError, LookupError),
    "ARGUMENT": (ArgumentError, TypeError),
    "SHAPE": (ShapeError, ValueError),
    "DTYPE": (DTypeError, TypeError),
    "DEVICE": (tilegym_c.DeviceError, ValueError),
    "OVERLAP": (OverlapError, ValueError),
    "UNSUPPORTED": (UnsupportedError, NotImplementedError),
    "COMPILE": (tilegym_c.CompileError, RuntimeError),
    "OUT_OF_MEMORY": (tilegym_c.OutOfMemoryError, MemoryError),
    "RUNTIME": (tilegym_c.DriverError, RuntimeError),
    "PLUGIN": (tilegym_c.PluginError, ImportError),
    "IO": (tilegym_c.FileError, OSError),
}


def test_every_status_in_the_header_has_its_class() -> None:
    header = (Path(__file__).parents[2] / "include/tilegym/tilegym.h").read_text()
    statuses = dict(re.findall(r"TG_ERR_(\w+) = (\d+)", header))
    assert statuses.keys() == BUILT_INS.keys()
    for name, (kind, built_in) in BUILT_INS.items():
        error = pickle.loads(pickle.dumps(kind("why")))  # as multiprocessing passes it on
        assert (error.status, str(error)) == (int(statuses[name]), "why")
        assert isinstance(error, tilegym_c.Error)
        assert isinstance(error, built_in)
