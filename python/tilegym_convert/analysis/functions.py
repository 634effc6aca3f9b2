"""Kernels and their helpers: which values are constants, and what is called with what."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from itertools import combinations

import libcst as cst

from .. import table
from .limits import MAX_DEPTH
from .source import Refusal, Source, children, descendants, walk


class Kind(IntEnum):
    """What a parameter holds. Where callers differ, the greatest counts."""

    CONSTANT = 0
    TILE = 1
    ARRAY_OR_SCALAR = 2


@dataclass
class OpCall:
    """A call of one of cuTile's functions or methods, with its arguments by parameter."""

    node: cst.Call
    name: str
    arguments: dict[str, cst.BaseExpression]
    is_method: bool

    @property
    def op(self) -> table.Op:
        return table.OPS[self.name]


@dataclass
class HelperCall:
    node: cst.Call
    callee: Function
    arguments: dict[str, cst.BaseExpression]


def _targets(node: cst.CSTNode) -> Iterator[cst.Name]:
    for statement in descendants(node):
        if isinstance(statement, cst.AssignTarget | cst.AugAssign | cst.AnnAssign | cst.For):
            yield from walk(statement.target, cst.Name)


@dataclass(eq=False)
class Function:
    """A function that runs on the device."""

    source: Source
    node: cst.FunctionDef
    is_kernel: bool
    kinds: dict[str, Kind] = field(default_factory=dict)
    ops: dict[cst.Call, OpCall] = field(default_factory=dict)
    calls: dict[cst.Call, HelperCall] = field(default_factory=dict)
    constants: set[str] = field(default_factory=set)
    refusals: list[Refusal] = field(default_factory=list)
    refused_lines: set[int] = field(default_factory=set)
    also_on_host: bool = False
    call_depth: int = 0
    call_count: int = 0  # with those that its helpers make

    def __post_init__(self) -> None:
        self.name = self.node.name.value
        self.parameters = {
            p.name.value: p for p in (*self.node.params.posonly_params, *self.node.params.params)
        }
        self.targets: dict[str, list[cst.Name]] = {}
        for name in _targets(self.node.body):
            self.targets.setdefault(name.value, []).append(name)

    def refuse(self, node: cst.CSTNode, reason: str) -> None:
        self.refusals.append(self.source.refusal(node, reason))
        self.refused_lines.add(self.source.line(node))

    def reachable(self) -> list[Function]:
        """This function, then all that it calls."""
        found = [self]
        for function in found:
            found += [
                c for c in dict.fromkeys(call.callee for call in function.calls.values()) if c not in found
            ]
        return found

    def all_refusals(self) -> list[Refusal]:
        return sorted({refusal for function in self.reachable() for refusal in function.refusals})

    def is_local(self, name: str) -> bool:
        return name in self.parameters or name in self.targets

    def is_fixed_parameter(self, node: cst.CSTNode) -> bool:
        return isinstance(node, cst.Name) and node.value in self.parameters.keys() - self.targets

    def is_marked_constant(self, parameter: cst.Param) -> bool:
        annotation = parameter.annotation
        return bool(annotation and self.source.full_name(annotation.annotation) == "cuda.tile.Constant")

    def kind_of(self, node: cst.BaseExpression) -> Kind:
        if self.is_constant(node):
            return Kind.CONSTANT
        return (
            max(Kind.TILE, self.kinds.get(node.value, Kind.TILE)) if isinstance(node, cst.Name) else Kind.TILE
        )

    def is_constant(self, node: cst.CSTNode) -> bool:
        """Whether Triton will know an expression's value while it compiles."""
        if isinstance(node, cst.Name):
            return node.value in self.constants or not self.is_local(node.value)
        if isinstance(node, cst.Attribute):
            if node.attr.value == "shape":
                return self.kind_of(node.value) != Kind.ARRAY_OR_SCALAR
            return node.attr.value in ("dtype", "ndim") or self.is_constant(node.value)
        if isinstance(node, cst.Call):
            if call := self.ops.get(node):
                return bool(call.op.folded) and all(map(self.is_constant, call.arguments.values()))
            name = self.source.full_name(node.func)
            is_cast = name in ("builtins.int", "builtins.float")
            return name == "builtins.len" or (is_cast and all(self.is_constant(a.value) for a in node.args))
        return all(map(self.is_constant, children(node)))

    def operation(self, node: cst.CSTNode) -> tuple[str, list[cst.BaseExpression]] | None:
        """The name and operands of arithmetic, whether it is written as an operator or as a call."""
        if not isinstance(node, cst.Call):
            return table.operation(node)
        if call := self.ops.get(node):
            is_arithmetic = call.op.folded or call.name in ("where", "matmul")
            operands = [call.arguments[name] for name in "xy" if name in call.arguments]
            return (call.name, operands) if is_arithmetic else None
        module, _, name = (self.source.full_name(node.func) or "").rpartition(".")
        is_cast = module == "builtins" and name in ("int", "float") and len(node.args) == 1
        return (name, [node.args[0].value]) if is_cast else None

    def assigned_in(self, node: cst.CSTNode) -> set[str]:
        return {name.value for name in _targets(node)}

    def assigns_constants(self, node: cst.Assign | cst.AnnAssign) -> bool:
        return self.assigned_in(node) <= self.constants

    def changed_parameters(self) -> list[str]:
        """Those that a branch or a loop assigns. Triton must have them as run-time values from the start."""

        def is_nested(target: cst.Name) -> bool:
            return any(
                isinstance(node, cst.If | cst.For | cst.While) for node in self.source.ancestors(target)
            )

        return [name for name in self.parameters if any(map(is_nested, self.targets.get(name, [])))]

    def find_constants(self) -> None:
        """Triton makes a run-time value of whatever is assigned, unless it is declared constant, once."""
        self.constants = {
            n for n, kind in self.kinds.items() if kind == Kind.CONSTANT and n not in self.targets
        }
        count = None
        while count != len(self.constants):
            count = len(self.constants)
            for name in self.targets:
                if name not in self.constants and self._stays_constant(name):
                    self.constants.add(name)

    def assigned_value(self, target: cst.Name) -> cst.BaseExpression | None:
        """The right side of the plain assignment, to a name or a tuple, that binds `target`."""
        holder = self.source.parent(target)
        while isinstance(holder, cst.Element):
            holder = self.source.parent(self.source.parent(holder))
        if isinstance(holder, cst.AssignTarget):
            holder = self.source.parent(holder)
        return holder.value if isinstance(holder, cst.Assign | cst.AnnAssign) else None

    def _stays_constant(self, name: str) -> bool:
        values = [self.assigned_value(target) for target in self.targets[name]]
        return (
            name not in self.parameters
            and len(values) <= MAX_DEPTH  # as many as one `if` can choose between
            and all(value and self.is_constant(value) for value in values)
            and all(self._never_meet(*pair) for pair in combinations(self.targets[name], 2))
        )

    def _never_meet(self, first: cst.Name, second: cst.Name) -> bool:
        """Whether the first binding ends with its loop, or a constant `if` chooses between the two."""
        around_second = set(self.source.ancestors(second))
        for node in self.source.ancestors(first):
            if node in around_second:
                return isinstance(node, cst.If) and self.is_constant(node.test)
            if isinstance(node, cst.For | cst.While):
                return True
        return False
