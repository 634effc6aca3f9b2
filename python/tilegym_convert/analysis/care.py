"""Decides where Triton's own operators would not do as cuTile's do, from what their operands may hold."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import libcst as cst

from .. import table
from .constants import BOOLEAN, OTHER, Number, is_float, is_rounded, is_typed_alike
from .functions import Function, OpCall
from .source import descendants
from .values import Type, Types, Value, type_named

Values = Mapping[cst.CSTNode, Value]
_FLOATS = {Type.SMALL_FLOAT, Type.FLOAT32, Type.FLOAT64}
_SMALL = {Type.SMALL_INTEGER, Type.SMALL_FLOAT}


@dataclass
class Care:
    """What a function's rewriting must add."""

    careful: set[cst.CSTNode] = field(default_factory=set)  # operations that must be a tg_ function
    wrapped: dict[cst.CSTNode, str] = field(default_factory=dict)  # templates over `{x}`, by expression


def _suits(number: Number, other: Value, types: Types) -> bool:
    """Whether Triton's operator gives a constant the type and value that cuTile does."""
    if Type.SMALL_FLOAT in types:  # it keeps six decimals of a bfloat16, and compares in float32
        return False
    if not is_float(number):
        return is_typed_alike(number) or Type.BOOLEAN not in types
    keeps_digits = Type.FLOAT64 in types or bool(other.numbers and not other.is_held)
    return is_typed_alike(number) and (is_rounded(number) or not keeps_digits)


def _is_plain(name: str, x: Value, y: Value) -> bool:
    for one, other in ((x, y), (y, x)):
        types = other.all_types if other.is_held else other.types
        types -= _FLOATS if name.startswith("bitwise") else set()
        if one.is_held and types & _SMALL:
            return False
        if Type.SMALL_FLOAT in types and one.types - {Type.FLOAT32, Type.FLOAT64}:  # bfloat16 would widen
            return False
        if not one.is_held and not all(_suits(n, other, types) for n in one.numbers - OTHER):
            return False
    return not (name == "where" and x.numbers and y.numbers and _may_be_mistyped(x, y))


def _may_be_mistyped(*values: Value) -> bool:
    return any(not all(map(is_typed_alike, value.numbers)) for value in values)


class _Planner:
    def __init__(self, function: Function, values: Values) -> None:
        self._function, self._source, self._values = function, function.source, values
        self.care = Care()

    def _value(self, node: cst.CSTNode) -> Value:
        return self._values.get(node, Value())

    def _wrap(self, node: cst.CSTNode, template: str) -> None:
        self.care.wrapped[node] = template.replace("{x}", self.care.wrapped.get(node, "{x}"))

    def visit(self, node: cst.CSTNode) -> None:
        function = self._function
        match node:
            case cst.Comparison():
                self._comparison(node)
            case cst.Attribute(attr=cst.Name(value="shape" | "strides")):
                self._sizes(node)
            case cst.While(test=test) | cst.UnaryOperation(operator=cst.Not(), expression=test):
                self._condition(test, is_result=False)
            case cst.BooleanOperation():
                is_result = not self._is_test(node)
                self._condition(node.left, is_result)
                self._condition(node.right, is_result)
            case cst.IfExp() if self._value(node.test).types or self._value(node.test).is_held:
                self._give_type(node.body)
                self._give_type(node.orelse)
            case cst.Return(value=cst.BaseExpression() as value):
                self._give_type(value)
            case cst.Assign() | cst.AnnAssign() if node.value and not function.assigns_constants(node):
                self._give_type(node.value, always=False)
            case cst.Call() if self._source.full_name(node.func) == "builtins.range":
                for argument in node.args:
                    numbers = self._value(argument.value).numbers
                    if any(isinstance(number, int) and not is_typed_alike(number) for number in numbers):
                        self._give_type(argument.value)
            case _ if operation := function.operation(node):
                self._operation(node, *operation)
            case cst.Call() if call := function.ops.get(node):
                self._conversion(call)

    def _round(self, operands: Sequence[cst.CSTNode]) -> None:
        if not any(self._value(operand).is_tuple for operand in operands):
            for operand in operands:
                if not all(map(is_rounded, self._value(operand).numbers)):
                    self._wrap(operand, "tg_float32({x})")

    def _mark_held(self, operands: Sequence[cst.CSTNode]) -> None:
        """Tells a tg_ function which operand must take the other's type, or may have to."""
        for one in operands:
            value = self._value(one)
            others = [self._value(other) for other in operands if other is not one]
            if value.is_held and value.numbers - BOOLEAN and any(o.types & _SMALL for o in others):
                self._wrap(one, f"tg_Held({{x}}, {self._source.line(one) if value.types else 0})")

    def _operation(self, node: cst.CSTNode, name: str, operands: Sequence[cst.CSTNode]) -> None:
        values, op = [self._value(operand) for operand in operands], table.OPS.get(name)
        if not isinstance(node, cst.AugAssign) and self._function.is_constant(node):
            self._round([] if name == "negative" else operands)
        elif op and len(values) == 2 and not any(value.is_tuple for value in values):
            call = self._function.ops.get(node) if isinstance(node, cst.Call) else None
            if not op.careful or (call and "flush_to_zero" in call.arguments) or not _is_plain(name, *values):
                self.care.careful.add(node)
                self._mark_held(operands)
        elif op and op.triton.startswith("tg_"):
            self.care.careful.add(node)

    def _comparison(self, node: cst.Comparison) -> None:
        operands = [node.left, *(part.comparator for part in node.comparisons)]
        if any(isinstance(part.operator, cst.Is | cst.IsNot) for part in node.comparisons):
            return
        values = [self._value(operand) for operand in operands]
        if self._function.is_constant(node):
            self._round(operands)
        elif any(value.is_tuple or value.numbers == OTHER for value in values):
            return
        elif not all(_is_plain("less", x, y) for x, y in pairwise(values)):
            self.care.careful.add(node)
            self._mark_held(operands)

    def _conversion(self, call: OpCall) -> None:
        """An op that makes a tile of a given type."""
        if "dtype" not in call.arguments:
            return
        given = [value for name, value in call.arguments.items() if name not in table.CONSTANT_PARAMETERS]
        if call.name == "bitcast":
            self._give_type(given[0])
            return
        types = type_named(table.VALUES.get(self._source.full_name(call.arguments["dtype"]) or ""))
        values = [self._value(value) for value in given]
        numbers = [number for value in values for number in value.numbers]
        # Triton's `full` would keep six decimals of a bfloat16 and all of a float64, and takes no 2.5 as 2.
        is_plain = types == {Type.FLOAT32} or (
            Type.SMALL_FLOAT not in types and not any(map(is_float, numbers))
        )
        if not is_plain or _may_be_mistyped(*values):
            self.care.careful.add(call.node)

    def _give_type(self, node: cst.CSTNode, always: bool = True) -> None:
        """Where Triton makes a run-time value of a constant. Its interpreter does so only in `name = ...`."""
        value = self._value(node)
        if isinstance(node, cst.Tuple):
            for element in node.elements:
                self._give_type(element.value)
        elif value.numbers - OTHER and not value.is_tuple and (always or _may_be_mistyped(value)):
            self._wrap(node, "tg_typed({x})")

    def _sizes(self, node: cst.Attribute) -> None:
        """Triton passes an array's extent or stride of 1 as a constant, and cuTile as an int32."""
        value, user = self._value(node), self._source.parent(node)
        if isinstance(user, cst.Subscript):
            user = self._source.parent(user)
        if not value.types or isinstance(user, cst.Assign | cst.Comparison | cst.ComparisonTarget):
            return
        owner = node.value.value if isinstance(node.value, cst.Name) else None
        may_be_tile = value.numbers and owner
        self._wrap(
            node, f"(tg_typed({{x}}) if tg_is_tuple({owner}) else {{x}})" if may_be_tile else "tg_typed({x})"
        )

    def _is_test(self, node: cst.CSTNode) -> bool:
        holder = self._source.parent(node)
        if isinstance(holder, cst.BooleanOperation):
            return self._is_test(holder)
        return isinstance(holder, cst.If | cst.IfExp) and holder.test is node

    def _condition(self, node: cst.CSTNode, is_result: bool) -> None:
        """Triton's `while`, `not`, `and` and `or` take no run-time numbers; the last two give an operand."""
        value = self._value(node)
        if value.numbers - BOOLEAN and not value.is_held:
            if is_result:
                self._wrap(node, "(not not {x})")
        elif value.all_types - {Type.BOOLEAN}:
            self._wrap(node, "tl.cast({x}, tl.int1)")


def plan(function: Function, values: Values) -> Care:
    planner = _Planner(function, values)
    for node in reversed(descendants(function.node.body)):  # inner wrappers first
        if isinstance(node, cst.BaseExpression | cst.BaseSmallStatement | cst.While):
            planner.visit(node)
    return planner.care
