#!/usr/bin/env python3
"""Checks a built checkout against the layers that docs/architecture.md draws, and prints each fault.

It reads the project's file names, a line each, from its standard input.
"""

import argparse
import graphlib
import json
import os
import re
import subprocess
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

DRAWING = "docs/architecture.md"
PUBLIC, OPS, ROOT_FILE = "include/tilegym/", "src/ops/", "src/library.c"
SEAM = "tgi_parts"  # the one symbol that dispatch takes from above
# The ops' table is generated, so it has no file of its own in the project.
GENERATED = {"tables/tgi_builtin_table.c": OPS + "table.c"}
# What the layers above the library may use of it, besides tg_* functions.
SHARED = (PUBLIC, "src/base/", "src/measure/")
# Release 0.1 gave these headers their paths. They count as parts of the tile language's CUDA side.
COUNTED_AS = (r"^include/tilegym/hopper/(?!hopper\.h)", "include/tilegym/tile/cuda/")

MOST_FILES = 20
LISTS_OF_LIKE_THINGS = (
    "docs",
    "docs/ops",
    "tests/benchmark",
    "tests/ops/*",
    "tests/python",
    "tests/tile/ops",
)


@dataclass(frozen=True, order=True)
class Use:
    user: str
    used: str
    symbol: str = ""  # empty for an #include

    def __str__(self) -> str:
        return f"{self.user} " + (f"uses {self.symbol} of " if self.symbol else "includes ") + self.used


# ---- What the project holds ----


def read_layers() -> list[str]:
    """From the top down: the paths that start the lines of the page's first drawing."""
    drawing = Path(DRAWING).read_text(encoding="utf-8").split("```")[1]
    return re.findall(r"^\s*((?:include|src|tools)/\S*)", drawing, re.MULTILINE)


def read_objects(build: Path) -> list[tuple[str, str]]:
    """Each source that the build compiles, with its object."""
    objects = []
    for entry in json.loads((build / "compile_commands.json").read_bytes()):
        source = GENERATED.get(os.path.relpath(entry["file"], build), os.path.relpath(entry["file"]))
        (output,) = re.findall(r" -o (\S+)", entry["command"])
        objects.append((source, os.path.join(entry["directory"], output)))
    return objects


def included(sources: set[str], layers: list[str]) -> Iterator[Use]:
    programs = [layer for layer in layers if layer.startswith("tools/")]
    for source in sources:
        text = Path(source).read_text(encoding="utf-8")
        for mark, name in re.findall(r'^\s*#\s*include\s*(["<])(.*?)[">]', text, re.MULTILINE):
            near = [*map(str, Path(source).parents), *programs] if mark == '"' else []
            roots = [*near, "include", "src"]
            places = (os.path.normpath(os.path.join(root, name)) for root in roots)
            if header := next((place for place in places if place in sources), None):
                yield Use(source, header)


def target_of(object_path: str) -> str:
    return object_path.rpartition("CMakeFiles/")[2].partition(".dir/")[0]


def linked(source_of: dict[str, str]) -> Iterator[Use]:
    if missing := next((path for path in source_of if not os.path.exists(path)), None):
        sys.exit(f"{source_of[missing]} has not been compiled: build everything first")
    listing = subprocess.check_output(["nm", "--extern-only", "--portability", "-A", *source_of], text=True)
    definers, wanted = defaultdict(set), set()
    for path, symbol, kind in re.findall(r"^(.*): (\S+) (\S)", listing, re.MULTILINE):
        if kind in "Uwv":
            wanted.add((path, symbol))
        elif kind in "TDBRC":
            definers[symbol].add(path)
    programs = set(map(target_of, definers["main"]))  # what one defines serves that program alone
    for user, symbol in wanted:
        for definer in definers[symbol]:
            if target_of(definer) not in programs or target_of(definer) == target_of(user):
                yield Use(source_of[user], source_of[definer], symbol)


# ---- The rules ----


def wrong_ways(uses: list[Use], layers: list[str]) -> Iterator[str]:
    def depth(path: str) -> int:
        return layers.index(max((layer for layer in layers if path.startswith(layer)), key=len))

    for use in uses:
        is_public = use.symbol.startswith("tg_") or use.used.startswith(PUBLIC)
        enters_library = depth(use.user) < depth(ROOT_FILE) <= depth(use.used)
        if depth(use.used) < depth(use.user):
            yield f"{use}, which is in a higher layer"
        elif use.user.startswith(OPS) and not (is_public or use.used.startswith(OPS)):
            yield f"{use}, but an op may use only what a plugin has"
        elif enters_library and not (is_public or use.used.startswith(SHARED)):
            yield f"{use}, which is private to the library"


def circles(uses: list[Use]) -> Iterator[str]:
    """Among the files and subfolders of each folder. A source and its header count as one."""
    graph: dict[str, dict[str, Use]] = defaultdict(dict)
    for use in uses:
        paths = (Path(re.sub(*COUNTED_AS, path)) for path in (use.user, use.used))
        user, used = ((*path.parent.parts, path.stem + ".*") for path in paths)
        if user != used:
            length = next(i for i in range(len(user)) if user[i] != used[i]) + 1
            graph["/".join(user[:length])].setdefault("/".join(used[:length]), use)
    while True:
        try:
            graphlib.TopologicalSorter(graph).prepare()
            return
        except graphlib.CycleError as error:
            circle = error.args[1][::-1]
            steps = [graph[circle[i]].pop(circle[i + 1]) for i in range(len(circle) - 1)]
            yield "\n    ".join([f"a circle: {' -> '.join(circle)}", *map(str, steps)])


def crowded_folders(files: list[str]) -> Iterator[str]:
    for folder, count in Counter(map(os.path.dirname, files)).items():
        if count > MOST_FILES and not any(fnmatch(folder, each) for each in LISTS_OF_LIKE_THINGS):
            yield f"{folder or '.'} has {count} files; only a list of like things may pass {MOST_FILES}"


def unbuilt_tests(files: list[str], objects: list[tuple[str, str]], skipped: list[str]) -> Iterator[str]:
    built = {source for source, path in objects if target_of(path).startswith("test_")}
    for file in files:
        if fnmatch(file, "*/test_*.c") and file not in built and not file.startswith(tuple(skipped)):
            yield f"{file} is part of no test program, so it never runs"


def faults(files: list[str], build: Path, skipped: list[str]) -> Iterator[str]:
    layers, objects = read_layers(), read_objects(build)
    code = [file for file in files if re.search(r"\.(c|cc|h|cu|cuh)$", file)]
    sources = {file for file in code if file.startswith(tuple(layers))}
    for file in code:
        if file.startswith(("include/", "src/")) and file not in sources:
            yield f"{file} is in none of the layers of {DRAWING}"
    source_of = {
        path: source for source, path in objects if source in sources or source in GENERATED.values()
    }
    uses = sorted({*included(sources, layers), *linked(source_of)})
    uses = [use for use in uses if not (use.symbol == SEAM and use.user.startswith("src/dispatch/"))]
    yield from wrong_ways(uses, layers)
    yield from circles(uses)
    yield from crowded_folders(files)
    yield from unbuilt_tests(files, objects, skipped)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build folder")
    parser.add_argument("--skip", action="append", default=[], help="a folder of tests that it leaves out")
    args = parser.parse_args()
    found = list(faults(sys.stdin.read().splitlines(), args.build, args.skip))
    print("\n".join(found) or "ok: the layers point one way, and every test is built")
    return int(bool(found))


if __name__ == "__main__":
    sys.exit(main())
