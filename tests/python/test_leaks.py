"""No path through the extension keeps a reference or memory."""

import contextlib
import gc
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import pytest

from tilegym_c import Error, dispatch, ops

X, Y = np.ones((2, 4), np.float32), np.ones((2, 4), np.float32)
FROZEN = np.broadcast_to(X, X.shape)
SCALAR = np.float32(2)
REPEATS = 1000

CALLS: dict[str, Callable[[], Any]] = {
    "out": lambda: dispatch("add", X, FROZEN, out=Y),
    "allocated": lambda: dispatch("rms_norm", x=X, eps=SCALAR, want=["rstd"], stream=0),
    "partly allocated": lambda: dispatch("probe_echo", X, out=[Y, None], want="seen"),
    "workspace": lambda: dispatch("probe_workspace", X, backend="cpu"),
    "bad keyword": lambda: dispatch("add", X, X, out=Y, other=X),
    "bad attribute": lambda: dispatch("rms_norm", X, out=Y, eps=X),
    "bad output": lambda: dispatch("add", X, Y, out=FROZEN),
    "bad shape": lambda: dispatch("matmul", X, Y),
    "declined": lambda: dispatch("add", X, Y, backend="cuda"),
    "ops": ops,
}


def footprint() -> tuple[int, list[int]]:
    gc.collect()
    return sys.getallocatedblocks(), [sys.getrefcount(each) for each in (X, Y, FROZEN, SCALAR)]


@pytest.mark.usefixtures("probes")
@pytest.mark.parametrize("call", CALLS.values(), ids=list(CALLS))
def test_nothing_is_kept(call: Callable[[], Any]) -> None:
    def repeat() -> None:
        for _ in range(REPEATS):
            with contextlib.suppress(Error):
                call()

    repeat()
    blocks, references = footprint()
    repeat()
    later_blocks, later_references = footprint()
    assert later_references == references
    assert later_blocks - blocks < REPEATS / 2  # a leak is at least one block a call
