"""An op's declaration, with the rules that `tilegym_c.ops()` leaves out."""

import keyword
import re
from dataclasses import dataclass, replace
from typing import Any

import torch

from .. import _native
from .._libraries import DTYPE_NAMES
from .._registry import Op, Operand

Tensor = Any
Tensors = tuple[Tensor | None, ...]  # one for each input, or each output, of an op
Attrs = dict[str, Any]


def spelt(name: str) -> str:
    """As an argument's name. Neither Python nor PyTorch takes a keyword, such as `lambda`, for one."""
    return name + "_" * keyword.iskeyword(name)


@dataclass(frozen=True)
class Pattern:
    """A shape such as "[..., 2N]". Its axes are those after the "...", as Python spells them: "2*N"."""

    has_batch: bool
    axes: tuple[str, ...]

    @staticmethod
    def parse(text: str) -> "Pattern":
        parts = [part for part in text.replace(" ", "")[1:-1].split(",") if part]
        axes = (re.sub(r"\b(\d+)([A-Za-z_(])", r"\1*\2", part) for part in parts if part != "...")
        return Pattern("..." in parts, tuple(axes))


@dataclass(frozen=True)
class Slot:
    """An operand. The fields are those of tg_operand_spec, and of layout_model in layout.h."""

    name: str
    optional: bool
    dtypes: tuple[Any, ...]
    like: str | None
    pattern: Pattern
    broadcast: bool
    transposed_by: str | None
    when_given: tuple[str, Pattern] | None
    updates: str | None  # the input that an output must overwrite
    model: int
    fixed_axes: int
    in_place: str | None  # the inputs that an output may overwrite

    def pattern_in(self, given: dict[str, Tensor], attrs: Attrs) -> Pattern:
        """As it lies in a call with these inputs."""
        pattern = self.when_given[1] if self.when_given and self.when_given[0] in given else self.pattern
        if self.transposed_by and attrs[spelt(self.transposed_by)]:
            return Pattern(pattern.has_batch, (*pattern.axes[:-2], pattern.axes[-1], pattern.axes[-2]))
        return pattern


def _slot(operand: Operand, rules: tuple[Any, ...]) -> Slot:
    broadcast, transposed_by, other_input, other_shape, *rest = rules
    dtypes = tuple(getattr(torch, DTYPE_NAMES[name]) for name in operand.dtypes)
    pattern = Pattern.parse(operand.shape)
    when_given = (other_input, Pattern.parse(other_shape)) if other_input else None
    name, optional, like = operand.name, operand.optional, operand.like
    return Slot(name, optional, dtypes, like, pattern, broadcast, transposed_by, when_given, *rest)


class Schema:
    def __init__(self, op: Op) -> None:
        rules, self.backward, self.splits, self.counts_flops = _native.describe_rules(op.name)
        slots = [_slot(*both) for both in zip(op.inputs + op.outputs, rules, strict=True)]
        self.name, self.doc = op.name, op.doc
        self.attrs = [replace(attr, name=spelt(attr.name)) for attr in op.attrs]
        self.inputs, self.outputs = tuple(slots[: len(op.inputs)]), tuple(slots[len(op.inputs) :])
        self.defaults = {attr.name: attr.default for attr in self.attrs}
        self.updated = {output.updates for output in self.outputs if output.updates}

    def given(self, inputs: Tensors) -> dict[str, Tensor]:
        return {slot.name: each for slot, each in zip(self.inputs, inputs, strict=False) if each is not None}

    def with_defaults(self, attrs: Attrs) -> Attrs:
        return self.defaults | {name: value for name, value in attrs.items() if value is not None}
