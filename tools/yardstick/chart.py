#!/usr/bin/env python3
"""Draws the speedups that peers.py and specialists.py wrote: a line for each op, and a dot for each case.

    python3 chart.py FILE.json... --out FILE.svg

A case that is in several files gets the median of its speedups. It needs no GPU.
"""

import argparse
import json
import math
import statistics
import sys
from collections import defaultdict
from dataclasses import dataclass
from html import escape
from pathlib import Path

WIDTH, LEFT, RIGHT, TOP, LINE = 760, 190, 670, 84, 22
FASTER, SLOWER, INK, GRID = "#1a7f37", "#cf222e", "#24292f", "#d8dee4"
TICKS = (0.125, 0.25, 0.5, 0.75, 1, 1.5, 2, 3, 4, 6, 8, 16, 32)


@dataclass
class Figures:
    gpu: str
    speedups: dict[str, dict[str, float]]  # by op, then by case
    failed: set[str]  # the cases on which tilegym failed in any run


def read_figures(paths: list[Path]) -> Figures:
    gpus, failed = set(), set()
    runs: dict[str, list[float]] = defaultdict(list)
    for path in paths:
        try:
            document = json.loads(path.read_bytes())
            gpus.add(str(document["gpu"]))
            for row in document["results"]:
                if "tilegym" in row["failed"]:
                    failed.add(row["case"])
                elif row["speedup"]:
                    runs[row["case"]].append(float(row["speedup"]))
        except (ValueError, KeyError, TypeError) as error:
            raise ValueError(f"{path} is not what peers.py or specialists.py writes: {error!r}") from error
    if len(gpus) > 1:
        raise ValueError(f"the files are from different GPUs: {', '.join(sorted(gpus))}")
    speedups: dict[str, dict[str, float]] = defaultdict(dict)
    for case, each in runs.items():
        if case not in failed:
            speedups[case.split("/")[0]][case] = statistics.median(each)
    if not speedups:
        raise ValueError("no case has a time for both tilegym and a peer")
    return Figures(gpus.pop(), speedups, failed)


def label(x: float, y: float, text: str, anchor: str = "start", size: int = 13) -> str:
    return f'<text x="{x:.1f}" y="{y}" text-anchor="{anchor}" font-size="{size}">{escape(text)}</text>'


def draw(figures: Figures) -> str:
    everything = [speedup for cases in figures.speedups.values() for speedup in cases.values()]
    low, high = math.log(min(*everything, 0.75) / 1.05), math.log(max(*everything, 1.5) * 1.05)
    bottom = TOP + LINE * len(figures.speedups)
    height = bottom + 52

    def place(speedup: float) -> float:
        return LEFT + (RIGHT - LEFT) * (math.log(speedup) - low) / (high - low)

    failures = f" tilegym failed on {len(figures.failed)} more." if figures.failed else ""
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" '
        f'viewBox="0 0 {WIDTH} {height}" font-family="sans-serif" fill="{INK}">',
        '<rect width="100%" height="100%" fill="white"/>',
        label(16, 28, f"tilegym against the best peer, on {figures.gpu}", size=17),
        label(16, 50, f"Each dot is one of {len(everything)} cases.{failures}"),
        label(WIDTH - 16, TOP - 10, "geometric mean", "end"),
        label((LEFT + RIGHT) / 2, bottom + 40, "speedup: the best peer's time over tilegym's", "middle"),
    ]
    for tick in (tick for tick in TICKS if low <= math.log(tick) <= high):
        parts.append(f'<path d="M{place(tick):.1f} {TOP}V{bottom}" stroke="{INK if tick == 1 else GRID}"/>')
        parts.append(label(place(tick), bottom + 18, f"{tick:g}", "middle"))
    for index, (op, cases) in enumerate(figures.speedups.items()):
        y = TOP + LINE * index + LINE // 2
        parts.append(f'<path d="M{LEFT} {y}H{RIGHT}" stroke="{GRID}" stroke-dasharray="1 3"/>')
        parts.append(label(LEFT - 12, y + 4, op, "end"))
        parts.append(label(WIDTH - 16, y + 4, f"{statistics.geometric_mean(cases.values()):.2f}", "end"))
        parts += [
            f'<circle cx="{place(speedup):.1f}" cy="{y}" r="5" fill="{FASTER if speedup >= 1 else SLOWER}" '
            f'opacity="0.7"><title>{escape(case)}: {speedup:.2f}</title></circle>'
            for case, speedup in cases.items()
        ]
    return "\n".join([*parts, "</svg>\n"])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE.json")
    parser.add_argument("--out", required=True, type=Path, help="write the chart to this file")
    args = parser.parse_args()
    try:
        args.out.write_text(draw(read_figures(args.files)), encoding="utf-8")
    except (OSError, ValueError) as error:
        sys.exit(f"chart.py: {error}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
