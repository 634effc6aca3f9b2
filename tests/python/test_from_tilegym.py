"""Runs each line of docs/from-tilegym.md against the op's definition in PyTorch."""

import math
import re
from pathlib import Path
from typing import Any

import pytest
import torch
import torch.utils.checkpoint
from tilegym_definitions import DEFINITIONS

import tilegym_c.torch as tg

PAGE = (Path(__file__).parents[2] / "docs" / "from-tilegym.md").read_text()
CALLS, GAPS = PAGE.split("## Gaps\n")
LINES = {
    name: (arguments.split(", "), call)
    for name, arguments, call in re.findall(r"^\| `([\w.]+)(?:\(\))?\((.+?)\)` \| `(.+?)`", CALLS, re.M)
}


def test_every_line_is_read_and_has_a_definition() -> None:
    assert len(LINES) == CALLS.count("\n| `")
    assert LINES.keys() == DEFINITIONS.keys()
    assert LINES.keys().isdisjoint(re.findall(r"^\| `([\w.]+)`", GAPS, re.M))


def moved(value: Any, device: str) -> Any:
    if isinstance(value, list):
        return [moved(each, device) for each in value]
    return value.to(device) if torch.is_tensor(value) else value


@pytest.mark.parametrize("op", LINES)
def test_line(device: str, op: str) -> None:
    (names, call), (*arguments, definition) = LINES[op], DEFINITIONS[op]
    scope = dict(zip(names, moved(arguments, device), strict=True))
    got, expected = eval(call, {"math": math, "torch": torch, "tg": tg, **scope}), definition(*arguments)
    if op == "dropout":  # the masks differ
        got, expected = got.unique(), expected.unique()
    got, expected = ([y] if torch.is_tensor(y) else y for y in (got, expected))
    roundings = {torch.float16: 4e-3, torch.bfloat16: 1e-2}
    tolerance = roundings.get(expected[0].dtype, 2e-5)
    got, expected = (
        [y.view(torch.uint8) if y.itemsize == 1 else y for y in each] for each in (got, expected)
    )
    torch.testing.assert_close(got, expected, rtol=tolerance, atol=tolerance, check_device=False)
