#!/usr/bin/env python3
"""Times the common ops on each peer, and on tilegym where it imports, in one run.

    python3 peers.py [--only REGEX] [--backend LIST] [--json FILE]

method.py gives the method. It needs a CUDA GPU and PyTorch.
"""

import argparse
import json
import re
import statistics
import sys

import torch

from cases.attention import attention_cases
from cases.products import gemm_cases, serving_cases
from cases.rows import row_cases
from method import copy_bandwidth, measure, print_heading, print_row


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", default="", help="run the cases whose name matches this regex")
    parser.add_argument("--backend", default="hopper,cuda", help="tilegym's backends, in order of preference")
    parser.add_argument("--json", help="write every figure to this file")
    parser.add_argument(
        "--serving", type=int, metavar="SEED", help="time 40 random products of open models instead"
    )
    args = parser.parse_args()
    torch._dynamo.config.recompile_limit = 64
    results, copy = [], copy_bandwidth()
    print_heading(copy)
    fixed = (*gemm_cases(), *attention_cases(), *row_cases())
    for case in fixed if args.serving is None else serving_cases(40, args.serving):
        if not re.search(args.only, case.name):
            continue
        row = measure(case, args.backend)
        results.append(row)
        print_row(row)
        torch.cuda.empty_cache()
    if speedups := [row["speedup"] for row in results if row["speedup"]]:
        print(
            f"speedup over the best peer on {len(speedups)} of {len(results)} cases: "
            f"geometric mean {statistics.geometric_mean(speedups):.3f}, lowest {min(speedups):.3f}"
        )
    if args.json:
        with open(args.json, "w") as file:
            json.dump(
                {
                    "gpu": torch.cuda.get_device_name(),
                    "torch": torch.__version__,
                    "backend": args.backend,
                    "copy_tbps": copy,
                    "results": results,
                },
                file,
                indent=1,
            )
    return int(any("tilegym" in row["failed"] for row in results))


if __name__ == "__main__":
    sys.exit(main())
