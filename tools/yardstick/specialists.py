#!/usr/bin/env python3
"""Times the ops that have specialist libraries, and tilegym where it has the op.

    python3 specialists.py [GROUP ...] [--backend LIST] [--json FILE]

method.py gives the method. Every peer is first checked against the case's float32 evaluation. A peer marked *
waits for the host, so no graph can hold it and its time includes its launches. Besides PyTorch, it needs
`pip install --no-deps liger-kernel fla-core einops`.
"""

import argparse
import json
import sys
from collections.abc import Callable, Iterator
from types import SimpleNamespace

import torch

from cases.case import Case, Function, Inputs, in_float32, relative_error
from cases.choosing import grouped_router_cases, hyper_cases, moe_training_cases, order_cases
from cases.convolution import conv_cases
from cases.delta_rule import delta_cases
from cases.gradients import attention_cases, product_cases
from cases.layers import activation_cases, norm_cases, rope_cases, scan_cases
from cases.losses import distillation_cases, logit_loss_cases
from cases.masked_attention import flex_cases
from cases.mla import mla_cases
from cases.moe import layer_cases, moe_cases, quantised_moe_cases, router_cases
from cases.paged import paged_cases
from cases.quantized import (
    fp4_cases,
    fp8_cases,
    int4_cases,
    int8_cases,
    mxfp4_cases,
    quantising_cases,
    rope_fp8_cases,
)
from cases.training import embedding_cases, fused_row_cases, loss_cases
from method import Row, as_tuple, capture, copy_bandwidth, measure, print_heading, print_row

MAX_PEER_ERROR = 3e-2
GROUPS: dict[str, Callable[[], Iterator[Case]]] = {
    "fp8": fp8_cases,
    "int4": int4_cases,
    "int8": int8_cases,
    "mxfp4": mxfp4_cases,
    "quantise": quantising_cases,
    "fp4": fp4_cases,
    "rope-fp8": rope_fp8_cases,
    "moe": moe_cases,
    "moe-layer": layer_cases,
    "quantised-moe": quantised_moe_cases,
    "mla": mla_cases,
    "paged": paged_cases,
    "router": router_cases,
    "delta": delta_cases,
    "rows": fused_row_cases,
    "conv": conv_cases,
    "flex": flex_cases,
    "loss": loss_cases,
    "embedding": embedding_cases,
    "logits": logit_loss_cases,
    "distill": distillation_cases,
    "norms": norm_cases,
    "activations": activation_cases,
    "rope": rope_cases,
    "scans": scan_cases,
    "order": order_cases,
    "grouped-router": grouped_router_cases,
    "moe-training": moe_training_cases,
    "hyper": hyper_cases,
    "products": product_cases,
    "attention": attention_cases,
}


def check_peers(case: Case) -> tuple[dict[str, dict[str, float]], dict[str, str]]:
    """Gives the error and peak memory of each peer that is right, and the reason for each that is not."""
    inputs, passed, failed = case.inputs(), {}, {}
    wanted = as_tuple((case.oracle or next(iter(case.peers.values())))(*in_float32(inputs)))
    for name, peer in case.peers.items():
        try:
            peer(*(t.clone() for t in inputs))  # compiles and tunes; Liger overwrites some inputs
            copies, before = [t.clone() for t in inputs], torch.cuda.memory_allocated()
            torch.cuda.reset_peak_memory_stats()
            results = as_tuple(peer(*copies))
            peak = torch.cuda.max_memory_allocated() - before
            errors = [relative_error(got, want) for got, want in zip(results, wanted, strict=True)]
            if not all(error < MAX_PEER_ERROR for error in errors):
                raise ArithmeticError(f"wrong result, relative errors {errors}")
            passed[name] = {"error": max(errors), "peak_mb": peak / 1e6}
        except Exception as error:  # one peer's failure is a result, not the end of the run
            failed[name] = f"{type(error).__name__}: {error}"[:200]
        copies, results = [], ()
    return passed, failed


def measure_special(case: Case, backend: str) -> Row:
    def capture_if_possible(fn: Function, sets: list[Inputs]) -> object:
        if any(fn is peer and name.endswith("*") for name, peer in case.peers.items()):
            return SimpleNamespace(replay=lambda: [fn(*inputs) for inputs in sets])
        return capture(fn, sets)

    checks, failed = check_peers(case)
    case.peers = {name: case.peers[name] for name in checks}
    if not checks:
        return {"case": case.name, "unit": "", "us": {}, "rate": {}, "failed": failed, "speedup": None}
    row = measure(case, backend, capture_if_possible)
    if case.moved and not case.flops:
        row["rate"] = {name: case.moved / us / 1e6 for name, us in row["us"].items()}
    return row | {"failed": failed | row["failed"], "checks": checks}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "groups", nargs="*", metavar="GROUP", help=f"any of {', '.join(GROUPS)}; all by default"
    )
    parser.add_argument("--backend", default="hopper,cuda", help="tilegym's backends, in order of preference")
    parser.add_argument("--json", help="write every figure to this file")
    args = parser.parse_args()
    if unknown := set(args.groups) - set(GROUPS):
        parser.error(f"no such group: {', '.join(unknown)}")
    torch._dynamo.config.recompile_limit, torch.backends.cudnn.benchmark = 64, True
    gpu, copy, results = torch.cuda.get_device_name(), copy_bandwidth(), []
    print_heading(copy)
    for case in (case for group in args.groups or GROUPS for case in GROUPS[group]()):
        results.append(row := measure_special(case, args.backend))
        print_row(row)
        torch.cuda.empty_cache()
        if args.json:
            with open(args.json, "w") as file:
                json.dump(
                    {"gpu": gpu, "torch": torch.__version__, "copy_tbps": copy, "results": results},
                    file,
                    indent=1,
                )
    return int(any(row["failed"] for row in results))


if __name__ == "__main__":
    sys.exit(main())
