#!/usr/bin/env python3
"""What one call costs the Python thread: tilegym against a Triton launch and torch.add, in one run.

Each adds two vectors so short that the GPU outruns the host. Contenders take turns, and the median round
counts. A round is too short to fill the GPU's queue. Without a GPU, this times host tensors and no Triton.
"""

import argparse
import json
import statistics
import timeit
from pathlib import Path
from typing import Any

import torch

import tilegym_c.torch as tg
from tilegym_c import dispatch

ELEMENTS, ROUNDS, CALLS = 1024, 101, 200

STATEMENTS = {
    "tilegym, out=": "dispatch('add', a, b, out=y)",
    "tilegym, allocating": "y = dispatch('add', a, b)",
    "operator, allocating": "y = tg.add(a, b)",
    "operator, recording": "y = tg.add(learnt, b).detach()",
    "torch.add, out=": "torch.add(a, b, out=y)",
    "torch.add, allocating": "y = torch.add(a, b)",
    "torch.add, recording": "y = torch.add(learnt, b).detach()",
}
TRITON_STATEMENT = f"triton_add[(1,)](a, b, y, {ELEMENTS}, BLOCK={ELEMENTS})"


def check(statement: str, names: dict[str, Any]) -> None:
    """Also compiles, so that no round does."""
    names["y"].fill_(float("nan"))
    exec(statement, names)
    torch.testing.assert_close(names["y"], names["a"] + names["b"], rtol=0, atol=0)


def measure(on_gpu: bool) -> dict[str, float]:
    """Microseconds per call."""
    a, b, y = (torch.randn(ELEMENTS, device="cuda" if on_gpu else "cpu") for _ in range(3))
    names = {"a": a, "b": b, "y": y, "torch": torch, "dispatch": dispatch, "tg": tg}
    names["learnt"] = a.clone().requires_grad_()
    statements = dict(STATEMENTS)
    if on_gpu:
        from triton_add import triton_add

        names["triton_add"] = triton_add
        statements["Triton"] = TRITON_STATEMENT
    for statement in statements.values():
        check(statement, names)

    timers = [(name, timeit.Timer(statement, globals=names)) for name, statement in statements.items()]
    rounds: dict[str, list[float]] = {name: [] for name in statements}
    for _ in range(ROUNDS):
        timers.reverse()
        for name, timer in timers:
            if on_gpu:
                torch.cuda.synchronize()
            rounds[name].append(1e6 * timer.timeit(CALLS) / CALLS)
    return {name: statistics.median(times) for name, times in rounds.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", type=Path, help="write the figures to this file too")
    arguments = parser.parse_args()

    on_gpu = torch.cuda.is_available()
    device = torch.cuda.get_device_name() if on_gpu else "the host"
    microseconds = measure(on_gpu)
    print(f"{device}, PyTorch {torch.__version__}")
    for name, cost in microseconds.items():
        share = f"  {cost / microseconds['Triton']:.2f} of Triton" if on_gpu else ""
        print(f"{name:22} {cost:6.2f} us{share}")
    if arguments.json:
        figures = {"version": 1, "device": device, "torch": torch.__version__, "microseconds": microseconds}
        arguments.json.write_text(json.dumps(figures, indent=1) + "\n")


if __name__ == "__main__":
    main()
