"""Which numbers a constant may be, as far as the file shows."""

import contextlib
import ctypes
import math
import operator
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import cache
from itertools import product

import libcst as cst

from .. import table
from .source import Source, code


class Unknown(Enum):
    """A constant whose value is not in this file, or does not matter."""

    BOOLEAN = 0
    INTEGER = 1
    FLOAT = 2
    OTHER = 3  # a type, a mode, None


@dataclass(frozen=True)
class Formula:
    """An integer that follows from a kernel's constant parameters."""

    text: str


Number = int | float | Formula | Unknown
Numbers = frozenset[Number]

BOOLEAN: Numbers = frozenset({Unknown.BOOLEAN})
INTEGER: Numbers = frozenset({Unknown.INTEGER})
OTHER: Numbers = frozenset({Unknown.OTHER})
ANY_NUMBER: Numbers = frozenset({Unknown.INTEGER, Unknown.FLOAT})

_MOST_NUMBERS = 16  # more than these, and they count as unknown
_LONGEST_CHAIN = 100  # of globals and operators that lead to a number
_LONGEST_FORMULA = 200
# A formula is worked out even if the kernel skips its branch, so none may divide by zero.
_FORMULAS = {
    **{"add": "({} + {})", "sub": "({} - {})", "mul": "({} * {})", "negative": "(-{})"},
    **{"floordiv": "({} // ({} or 1))", "mod": "({} % ({} or 1))", "cdiv": "(-(-{} // ({} or 1)))"},
    **{"minimum": "min({}, {})", "maximum": "max({}, {})", "int": "{}"},
    **{"bitwise_lshift": "({} << max({}, 0))", "bitwise_rshift": "({} >> max({}, 0))"},
}
_OPERATIONS: dict[str, Callable[..., int | float]] = {
    **{name: getattr(operator, name) for name in ("add", "sub", "mul", "truediv", "floordiv", "mod")},
    **{name: getattr(math, name) for name in ("sqrt", "exp", "log", "log2")},
    **{"negative": operator.neg, "minimum": min, "maximum": max, "abs": abs, "float": float, "int": int},
    "pow": lambda x, y: x**y if abs(y) <= 64 else math.pow(x, y),
    "bitwise_lshift": lambda x, y: x << min(y, 128),
}


def is_float(number: Number) -> bool:
    return number is Unknown.FLOAT or isinstance(number, float)


def is_known(number: Number) -> bool:
    return isinstance(number, int | float)


def in_float32(number: Number) -> Number:
    """cuTile rounds every float constant to float32, and again after each step of arithmetic."""
    return ctypes.c_float(number).value if isinstance(number, float) and not math.isnan(number) else number


def is_rounded(number: Number) -> bool:
    """Whether rounding to float32 is known to change nothing."""
    return number is not Unknown.FLOAT and in_float32(number) in (number,)


def is_typed_alike(number: Number) -> bool:
    """Whether Triton, left to itself, makes the same run-time value of a constant as cuTile does.

    It makes uint32 of some integers and float64 of very large and very small floats, and drops the sign of 0.
    """
    if isinstance(number, Formula | Unknown):
        return number in (Unknown.BOOLEAN, Unknown.OTHER)
    if isinstance(number, int):
        return not 2**31 <= number < 2**32
    return str(number) in ("0.0", "inf", "-inf", "nan") or 2**-126 <= abs(number) < 2**127


def few(numbers: Iterable[Number]) -> Numbers:
    """Keeps the work on a file small, whatever arithmetic it holds."""

    def blurred(number: Number) -> Number:
        return (
            number if isinstance(number, Unknown) else Unknown.FLOAT if is_float(number) else Unknown.INTEGER
        )

    found = frozenset(blurred(n) if isinstance(n, int) and abs(n) >= 2**64 else n for n in numbers)
    return found if len(found) <= _MOST_NUMBERS else frozenset(map(blurred, found))


def _computed(name: str, operands: Sequence[Number]) -> Number:
    if name in _OPERATIONS and all(map(is_known, operands)):
        with contextlib.suppress(ArithmeticError, TypeError, ValueError):
            if isinstance(result := _OPERATIONS[name](*operands), int | float):
                return result
    if name == "mul" and 0 in operands and not any(map(is_float, operands)):
        return 0
    if name in _FORMULAS and all(isinstance(number, int | Formula) for number in operands):
        text = _FORMULAS[name].format(*(n.text if isinstance(n, Formula) else n for n in operands))
        return Formula(text) if len(text) <= _LONGEST_FORMULA else Unknown.INTEGER
    gives = table.OPS[name].gives if name in table.OPS else name
    if gives == "boolean":
        return Unknown.BOOLEAN
    if name in ("int", "floor", "ceil"):
        return Unknown.INTEGER
    may_be_fraction = name == "pow" and not (isinstance(operands[1], int) and operands[1] >= 0)
    if (gives == "float" and name != "pow") or may_be_fraction or any(map(is_float, operands)):
        return Unknown.FLOAT
    is_logic = name.startswith("bitwise") and set(operands) == BOOLEAN
    return Unknown.BOOLEAN if is_logic else Unknown.INTEGER


def computed(name: str, operands: Sequence[Numbers]) -> Numbers:
    """The results of an op of table.OPS, or of `int` or `float`."""
    found = {_computed(name, numbers) for numbers in product(*operands)}
    if name == "pow" and Unknown.FLOAT in found and not any(all(map(is_float, each)) for each in operands):
        found.add(Unknown.INTEGER)
    return few(found)


def literal(source: Source, node: cst.CSTNode) -> Numbers | None:
    """The value of what is written out, or has a name such as `math.pi` or `ct.float32`."""
    if (name := source.full_name(node) or "") in table.VALUES:
        constant = getattr(math, name.rpartition(".")[2], None)
        return frozenset({constant}) if isinstance(constant, float) else OTHER
    match node:
        case cst.Integer() | cst.Float():
            return few({node.evaluated_value})
        case cst.Name(value="True" | "False"):
            return BOOLEAN
        case cst.Name(value="None") | cst.SimpleString():
            return OTHER
        case cst.Call(args=[cst.Arg(value=cst.SimpleString() as text)]) if code(node.func) == "float":
            with contextlib.suppress(ValueError):
                return frozenset({float(text.raw_value)})
    return None


@cache
def on_host(source: Source, node: cst.CSTNode, depth: int = 0) -> Numbers:
    """What host code, such as the definition of a global, may give."""

    def of(*parts: cst.CSTNode) -> Numbers:
        return few(number for part in parts for number in on_host(source, part, depth + 1))

    if numbers := literal(source, node):
        return numbers
    if depth > _LONGEST_CHAIN:
        return ANY_NUMBER
    match node:
        case cst.Name() if (value := source.followed(node)) is not node:
            return of(value)
        case cst.Tuple() if node.elements:
            return of(*(element.value for element in node.elements))
        case cst.IfExp():
            return of(node.body, node.orelse)
        case cst.Comparison():
            return BOOLEAN
        case cst.UnaryOperation() | cst.BinaryOperation() if operation := table.operation(node):
            return computed(operation[0], [of(operand) for operand in operation[1]])
        case cst.Call(args=[argument]):
            module, _, name = (source.full_name(node.func) or "").rpartition(".")
            if module in ("builtins", "math") and name in ("int", "float", "sqrt", "exp", "log", "log2"):
                return computed(name, [of(argument.value)])
    return ANY_NUMBER
