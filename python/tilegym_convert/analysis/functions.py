"""Kernels and their helpers: which values are constants, and what is called with what."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import IntEnum
from itertools import combinations

import libcst as cst

from .. import table
from .limits import MAX_DEPTH
from .source import Refusal, Source, descendants, walk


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


@dataclass(eq=False)
class Function:
    """A function that runs on the device."""

    source: Source
    node: cst.FunctionDef
    is_kernel: bool
    kinds: dict[str, Kind] = field(default_factory=dict)
    ops: dict[cst.Call, OpCall] = field(default_factory=dict)
    calls: dict[cst.Call, HelperCall] = field(default_factory=dict)
    passed: dict[str, list[tuple[Function, cst.BaseExpression]]] = field(default_factory=dict)  # by callers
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
        for statement in descendants(self.node.body):
            if isinstance(statement, cst.AssignTarget | cst.AugAssign | cst.AnnAssign | cst.For):
                for name in walk(statement.target, cst.Name):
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
        return all(map(self.is_constant, node.children))

    def may_be_number(self, node: cst.CSTNode, seen: frozenset[str] = frozenset()) -> bool:
        """Whether a condition may be a run-time number, and not a boolean."""
        if self.is_constant(node) or isinstance(node, cst.Comparison | cst.BooleanOperation):
            return False
        if isinstance(node, cst.UnaryOperation):
            return not isinstance(node.operator, cst.Not)
        if not isinstance(node, cst.Name):
            return True
        if parameter := self.parameters.get(node.value):  # a helper's may be a constant, and must stay one
            annotation = parameter.annotation and self.source.full_name(parameter.annotation.annotation)
            return self.is_kernel and annotation != "builtins.bool"
        values = map(self.assigned_value, () if node.value in seen else self.targets[node.value])
        return any(not value or self.may_be_number(value, seen | {node.value}) for value in values)

    def may_write(self, node: cst.CSTNode) -> bool:
        """Whether evaluating a piece of this function may change an array."""
        calls = list(walk(node, cst.Call))
        helpers = [f for call in calls if call in self.calls for f in self.calls[call].callee.reachable()]
        reached = [*(self.ops.get(call) for call in calls), *(op for f in helpers for op in f.ops.values())]
        return any(call and call.op.writes for call in reached)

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
