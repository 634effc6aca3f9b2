#!/usr/bin/env python3
"""Times products while another stream holds some SMs, as a collective does.

    python3 busy_gpu.py

Contenders take turns, and the median round counts. Besides PyTorch, it needs Triton.
"""

import statistics
import time

import torch
import triton
import triton.language as tl

from cases.products import gemm
from method import ROUNDS, capture, checked_tilegym, replay_ms

HOLD_NS, ROUND_MS = 60_000_000, 15


@triton.jit  # type: ignore[untyped-decorator]
def hold(nanoseconds: int) -> None:
    end = tl.extra.cuda.globaltimer() + nanoseconds
    now = end - 1
    while now < end:
        now = tl.extra.cuda.globaltimer()


def busy_us(graph: torch.cuda.CUDAGraph, repeats: int, held: int, other: torch.cuda.Stream) -> float:
    if held:
        with torch.cuda.stream(other):
            hold[(held,)](HOLD_NS, num_warps=32)  # each block takes registers that a product's would need
        time.sleep(0.002)
    ms = replay_ms(graph, repeats)
    if held and other.query():
        raise RuntimeError("the product ended only after the other stream's kernel")
    other.synchronize()
    return 1e3 * ms


def main() -> None:
    print(torch.cuda.get_device_name())
    other = torch.cuda.Stream()
    for size in (4096, 8192):
        case = gemm(size, size, size)
        sets = [case.inputs() for _ in range(4)]
        contenders = case.peers | {"tilegym": checked_tilegym(case, sets[0], "hopper,cuda")}
        graphs = {name: capture(fn, sets) for name, fn in contenders.items()}
        repeats = max(1, int(ROUND_MS / replay_ms(graphs["cublas"], 2)))
        for held in (0, 1, 16):
            rounds: dict[str, list[float]] = {name: [] for name in graphs}
            for turn in range(ROUNDS):
                for name in list(graphs)[:: 1 if turn % 2 else -1]:
                    rounds[name].append(busy_us(graphs[name], repeats, held, other) / len(sets))
            us = {name: statistics.median(times) for name, times in rounds.items()}
            cells = " | ".join(f"{name} {value:.1f}us" for name, value in us.items())
            print(f"{case.name} with {held:2} SMs held: {cells} | speedup {us['cublas'] / us['tilegym']:.3f}")


if __name__ == "__main__":
    main()
