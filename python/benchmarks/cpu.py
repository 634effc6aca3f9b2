#!/usr/bin/env python3
"""The `cpu` backend against PyTorch's CPU kernels and NumPy's BLAS, in f32 and at equal threads.

The two take turns, and each one's fastest call counts, since other work on the machine only ever adds time.
Set OMP_NUM_THREADS, which all three libraries follow.
"""

import argparse
import time
from collections.abc import Callable
from typing import Any

import numpy
import torch
from torch.nn import functional

from tilegym_c import dispatch

Call = Callable[[], Any]
ROW_SHAPES = [(32768, 32), (8192, 128), (4096, 200), (1024, 1024), (256, 4096), (16, 65536), (4096, 4096)]


def contenders(op: str, shape: tuple[int, ...]) -> tuple[Call, Call]:
    """Ours and the peer's. Both write to an output that is given, where the peer can."""
    if op == "matmul":
        m, n, k = shape
        a, b, c = (torch.randn(size).numpy() for size in ((m, k), (k, n), (m, n)))
        return lambda: dispatch(op, a, b, out=c), lambda: numpy.matmul(a, b, out=c)
    x, y = torch.randn(shape), torch.empty(shape)
    if op == "add":
        other = torch.randn(shape)
        return lambda: dispatch(op, x, other, out=y), lambda: torch.add(x, other, out=y)
    if op == "gelu":
        return lambda: dispatch(op, x, out=y), lambda: functional.gelu(x, out=y)
    if op == "softmax":
        return lambda: dispatch(op, x, out=y), lambda: torch.softmax(x, -1, out=y)
    weight = torch.randn(shape[-1])
    return lambda: dispatch(op, x, weight, out=y), lambda: functional.rms_norm(x, shape[-1:], weight, 1e-6)


def fastest(calls: tuple[Call, Call], seconds: float) -> list[float]:
    ours, peers = (torch.as_tensor(call()).clone() for call in calls)
    torch.testing.assert_close(ours, peers, rtol=1e-4, atol=1e-5 * float(peers.abs().max()))
    best, end = [float("inf")] * 2, time.perf_counter() + seconds
    while time.perf_counter() < end:
        for index, call in enumerate(calls):
            start = time.perf_counter()
            call()
            best[index] = min(best[index], time.perf_counter() - start)
    return best


def main() -> None:
    shapes: dict[str, list[tuple[int, ...]]] = {
        "matmul": [(1024, 1024, 1024), (1, 4096, 4096)],
        "softmax": list(ROW_SHAPES),
        "rms_norm": list(ROW_SHAPES),
        "gelu": [(256, 256), (1024, 1024), (4096, 4096)],
        "add": [(256, 256), (1024, 1024), (4096, 4096), (32768, 32)],
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--op", choices=list(shapes), help="only this one")
    parser.add_argument("--seconds", type=float, default=1, help="for each case")
    arguments = parser.parse_args()

    print(f"PyTorch {torch.__version__}, NumPy {numpy.__version__}, threads: {torch.get_num_threads()}")
    for op in [arguments.op] if arguments.op else shapes:
        for shape in shapes[op]:
            ours, peer = fastest(contenders(op, shape), arguments.seconds)
            size = " x ".join(map(str, shape))
            print(f"{op:9} {size:20} {1e6 * ours:9.1f} us, peer {1e6 * peer:9.1f} us: {peer / ours:.2f}")


if __name__ == "__main__":
    main()
