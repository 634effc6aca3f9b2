"""What an expression in a device function may hold. The source has no types, so each is a set of candidates.

In cuTile a constant has no type until it meets a tile, or a run-time branch or a loop gives it one. Triton
makes an int32 or a float32 of it sooner: when it is assigned or returned. Here such a constant is "held".
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import reduce

from .constants import OTHER, Number, Numbers, Unknown, few, in_float32, is_float, is_known


class Type(IntEnum):
    """The types that the converter tells apart. Where two meet, the greater wins."""

    ARRAY = 0
    BOOLEAN = 1
    SMALL_INTEGER = 2  # under 32 bits, or unsigned
    INTEGER = 3
    SMALL_FLOAT = 4
    FLOAT32 = 5
    FLOAT64 = 6


Types = frozenset[Type]
ANY_TILE: Types = frozenset(Type) - {Type.ARRAY}


def type_named(name: str | None) -> Types:
    """From a value of table.VALUES, such as `tl.float16`."""
    if not name or not name.startswith("tl."):
        return ANY_TILE
    exact = {"int1": Type.BOOLEAN, "int32": Type.INTEGER, "int64": Type.INTEGER}
    exact |= {"float32": Type.FLOAT32, "float64": Type.FLOAT64}
    return frozenset({exact.get(name[3:], Type.SMALL_FLOAT if "float" in name else Type.SMALL_INTEGER)})


def default_type(number: Number) -> Type:
    return Type.FLOAT32 if is_float(number) else Type.BOOLEAN if number is Unknown.BOOLEAN else Type.INTEGER


@dataclass(frozen=True)
class Value:
    """A tuple's `types` and `numbers` are those of all its elements."""

    types: Types = frozenset()  # if cuTile may have given it a type
    numbers: Numbers = frozenset()  # if it may be a constant that has none yet
    is_held: bool = False
    is_tuple: bool = False
    elements: tuple[Value, ...] | None = None
    argument: str | None = None  # the kernel's parameter, if this is one, unchanged

    @property
    def all_types(self) -> Types:
        """With those that its constants get by default."""
        return (self.types - {Type.ARRAY}) | {default_type(number) for number in self.numbers - OTHER}

    def held(self) -> Value:
        """After Triton has made a run-time value of it."""
        if self.elements is not None:
            return tuple_of(element.held() for element in self.elements)
        return replace(self, is_held=bool(self.numbers - OTHER), argument=None)

    def typed(self) -> Value:
        """After cuTile has."""
        if self.elements is not None:
            return tuple_of(element.typed() for element in self.elements)
        return Value(self.types | self.all_types, self.numbers & OTHER, is_tuple=self.is_tuple)

    def element(self, index: Number | None = None) -> Value:
        if self.elements and isinstance(index, int) and -len(self.elements) <= index < len(self.elements):
            return self.elements[index]
        return replace(self, is_tuple=False, elements=None)


def _flat(values: list[Value]) -> Value:
    return Value(
        frozenset(found for value in values for found in value.types),
        few(number for value in values for number in value.numbers),
        any(value.is_held for value in values),
        any(value.is_tuple for value in values),
    )


def tuple_of(elements: Iterable[Value]) -> Value:
    """Tuples within tuples keep no elements of their own, so that a Value stays small."""
    listed = [replace(element, elements=None) for element in elements]
    return replace(_flat(listed), is_tuple=True, elements=tuple(listed))


def _pairs(x: Value, y: Value) -> list[tuple[Value, Value]]:
    is_alike = x.elements and y.elements and len(x.elements) == len(y.elements)
    return list(zip(x.elements or (), y.elements or (), strict=True)) if is_alike else []


def either(x: Value, y: Value) -> Value:
    """One of the two, chosen while the kernel compiles."""
    if x == y:
        return x
    pairs = _pairs(x, y)
    return tuple_of(either(*pair) for pair in pairs) if pairs else _flat([x, y])


def any_of(values: Iterable[Value]) -> Value:
    return reduce(either, values)


def merged(x: Value, y: Value) -> Value:
    """One of the two, chosen at run time. That gives it a type, unless both are the same constant."""
    if pairs := _pairs(x, y):
        return tuple_of(merged(*pair) for pair in pairs)
    same = {
        a if is_known(a) else b
        for a in x.numbers - OTHER
        for b in y.numbers - OTHER
        if default_type(a) == default_type(b)
        and (not is_known(a) or not is_known(b) or in_float32(a) == in_float32(b))
    }
    both = either(x, y)
    if not both.types and len(both.numbers) == 1 and not any(isinstance(n, Unknown) for n in both.numbers):
        return both.held()
    return either(both.typed(), Value(numbers=frozenset(same)).held()) if same else both.typed()


def common_types(x: Value, y: Value) -> Types:
    """The types of arithmetic on two values, where at least one has a type."""

    def with_constant(tile: Type, number: Number) -> Type:
        is_lower = tile < Type.SMALL_FLOAT if is_float(number) else tile == Type.BOOLEAN
        return default_type(number) if is_lower else tile

    xs, ys = x.types & ANY_TILE, y.types & ANY_TILE
    return frozenset(
        {max(a, b) for a in xs for b in ys}
        | {with_constant(a, number) for a in xs for number in y.numbers}
        | {with_constant(b, number) for b in ys for number in x.numbers}
    )
