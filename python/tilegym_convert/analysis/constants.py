"""Which constant numbers an expression may hold, to find the few that Triton would change."""

import contextlib
import ctypes
import math
import operator
from collections.abc import Callable
from enum import Enum
from itertools import product

import libcst as cst

from .. import table
from .functions import Function
from .source import Source, code


class Unknown(Enum):
    """A constant whose value is not in this file."""

    INTEGER = 0
    FLOAT = 1


Number = int | float | Unknown

_OPERATORS: dict[type[cst.BaseBinaryOp], Callable[..., int | float]] = {
    cst.Add: operator.add,
    cst.Subtract: operator.sub,
    cst.Multiply: operator.mul,
    cst.Divide: operator.truediv,
    cst.Power: lambda x, y: x**y if abs(x) < 2**64 and abs(y) <= 64 else math.pow(x, y),
    cst.LeftShift: lambda x, y: x << min(y, 128),
}
_FUNCTIONS: dict[str | None, Callable[..., int | float]] = {
    "builtins.float": float,
    **{f"math.{name}": getattr(math, name) for name in ("sqrt", "exp", "log", "log2")},
}


def may_be_float(function: Function, node: cst.CSTNode) -> bool:
    """A constant that reads a variable or a global always counts."""
    is_named = any(name.value not in function.parameters for name in function.source.reads(node))
    numbers = _possible(function.source, function, node)
    return any(is_named or _is_float(number) for number in numbers)


def may_lose_digits(function: Function, node: cst.CSTNode) -> bool:
    """Triton makes a bfloat16 constant from its first six decimals, so 1e-7 becomes 0."""
    return any(
        number is Unknown.FLOAT or (isinstance(number, float) and not _survives_six_decimals(number))
        for number in _possible(function.source, function, node)
    )


def may_turn_unsigned(function: Function, node: cst.CSTNode) -> bool:
    """Given no type, these are uint32 in Triton and int64 in cuTile."""
    numbers = _possible(function.source, function, node)
    return any(isinstance(number, int) and 2**31 <= number < 2**32 for number in numbers)


def may_be_negative_zero(function: Function, node: cst.CSTNode) -> bool:
    return any(str(number) == "-0.0" for number in _possible(function.source, function, node))


def _survives_six_decimals(number: float) -> bool:
    def in_bfloat16(value: float) -> float:
        fraction, exponent = math.frexp(value)
        return math.ldexp(round(fraction * 256), exponent - 8)

    single = ctypes.c_float(number).value
    return not math.isfinite(single) or in_bfloat16(single) == in_bfloat16(round(single, 6))


def _is_float(number: Number) -> bool:
    return number is Unknown.FLOAT or isinstance(number, float)


def _apply(
    compute: Callable[..., int | float] | None, operands: list[set[Number]], gives_float: bool
) -> set[Number]:
    results: set[Number] = set()
    for numbers in product(*operands):
        result: Number = Unknown.FLOAT if gives_float or any(map(_is_float, numbers)) else Unknown.INTEGER
        if compute and not any(isinstance(number, Unknown) for number in numbers):
            with contextlib.suppress(ArithmeticError, TypeError, ValueError):
                result = compute(*numbers)
        results.add(result)
    return results


def _possible(
    source: Source, function: Function | None, node: cst.CSTNode, within: tuple[cst.CSTNode, ...] = ()
) -> set[Number]:
    """Empty for a run-time value. `function` is None for host code, which may compute anything."""

    def of(part: cst.CSTNode) -> set[Number]:
        return _possible(source, function, part, (*within, node))

    name = source.full_name(node) or ""
    if node in within or name in table.VALUES:
        constant = getattr(math, name.rpartition(".")[2], None)  # pi, e, inf or nan
        return {constant} if isinstance(constant, float) else set()
    match node:
        case cst.Integer() | cst.Float():
            return {node.evaluated_value}
        case cst.Name(value="True" | "False" | "None") | cst.Comparison() | cst.SimpleString():
            return set()
        case cst.Name() if function and node.value in function.parameters:
            return _possible_in_parameter(function, node.value)
        case cst.Name() if function and node.value in function.targets:
            values = map(function.assigned_value, function.targets[node.value])
            return {n for value in values if value and node.value in function.constants for n in of(value)}
        case cst.Name() if (value := source.followed(node)) is not node:
            return _possible(source, None, value, (*within, node))
        case cst.Tuple():
            return {number for element in node.elements for number in of(element.value)}
        case cst.Subscript():
            return of(node.value)
        case cst.IfExp():
            return of(node.body) | of(node.orelse)
        case cst.BooleanOperation():
            return of(node.left) | of(node.right)
        case cst.UnaryOperation():
            negate = operator.neg if isinstance(node.operator, cst.Minus) else None
            return _apply(negate, [of(node.expression)], False)
        case cst.BinaryOperation():
            gives_float = isinstance(node.operator, cst.Divide)
            return _apply(_OPERATORS.get(type(node.operator)), [of(node.left), of(node.right)], gives_float)
        case cst.Attribute() | cst.Call() if function and not function.is_constant(node):
            return set()
        case cst.Attribute() if function:
            return set() if node.attr.value == "dtype" else {Unknown.INTEGER}
        case cst.Call(args=[cst.Arg(value=cst.SimpleString() as text)]) if code(node.func) == "float":
            return _apply(lambda: float(text.raw_value), [], True)
        case cst.Call() if source.full_name(node.func) in ("builtins.int", "builtins.len"):
            return {Unknown.INTEGER}
        case cst.Call() if function or source.full_name(node.func) in _FUNCTIONS:
            called = source.full_name(node.func)
            gives_float = called in (*_FUNCTIONS, "cuda.tile.truediv", "cuda.tile.pow")
            return _apply(_FUNCTIONS.get(called), [of(argument.value) for argument in node.args], gives_float)
    return {Unknown.FLOAT}


def _possible_in_parameter(function: Function, name: str) -> set[Number]:
    source, parameter = function.source, function.parameters[name]
    found = set() if parameter.default is None else _possible(source, None, parameter.default)
    for caller, value in function.passed.get(name, []):
        found |= _possible(source, caller, value)
    if parameter.annotation and function.is_marked_constant(parameter):
        is_integer = code(source.followed(parameter.annotation.annotation)).endswith(("[int]", "[bool]"))
        found.add(Unknown.INTEGER if is_integer else Unknown.FLOAT)
    return found
