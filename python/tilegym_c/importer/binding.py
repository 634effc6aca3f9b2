"""How a kernel's parameters meet an op's operands, and what each compiled variant may assume."""

import ast
import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from .._registry import Op, Operand

ELEMENT_BYTES = {
    "f64": 8,
    "f32": 4,
    "f16": 2,
    "bf16": 2,
    "e4m3": 1,
    "e5m2": 1,
    "i8": 1,
    "u8": 1,
    "i32": 4,
    "i64": 8,
    "bool": 1,
}


class UsageError(Exception):
    """The command line does not describe a binding."""


@dataclass(frozen=True)
class Array:
    """An operand as one variant sees it."""

    name: str
    dtype: str
    axes: tuple[str, ...]  # the schema's name for each: "M", "..."
    is_output: bool
    # In an aligned variant, the contiguous axis. The address, that axis and the other strides are then
    # positive multiples of 16 bytes.
    contiguous: int | None

    @property
    def rank(self) -> int:
        return len(self.axes)

    @property
    def multiple(self) -> int:
        return 1 if self.contiguous is None else 16 // ELEMENT_BYTES[self.dtype]

    @property
    def shape(self) -> list[str]:
        return [f"{self.name}.shape[{axis}]" for axis in range(self.rank)]

    @property
    def strides(self) -> list[str]:
        return [f"{self.name}.stride[{axis}]" for axis in range(self.rank)]

    def divisor(self, expression: str) -> int:
        """A number that is known to divide an expression."""
        if self.contiguous is None:
            return 1
        multiples = {
            *self.strides,
            self.shape[self.contiguous],
            self.axes[self.contiguous],
            f"{self.name}.size",
        }
        return self.multiple if expression in multiples and not self.is_unit_stride(expression) else 1

    def is_unit_stride(self, expression: str) -> bool:
        return self.contiguous is not None and expression == self.strides[self.contiguous]

    def requirements(self) -> list[str]:
        if self.contiguous is None:
            return []
        lengths = [self.shape[self.contiguous], *(s for s in self.strides if not self.is_unit_stride(s))]
        aligned = [f"{length} > 0 and {length} % {self.multiple} == 0" for length in lengths]
        return [f"{self.strides[self.contiguous]} == 1", f"{self.name}.size > 0", *aligned]


@dataclass(frozen=True)
class Constant:
    value: object


@dataclass(frozen=True)
class Scalar:
    expression: str
    type: str  # "i32" or "f32"


Value = Array | Constant | Scalar
Variant = dict[str, Value]  # by parameter, in the kernel's order


def arrays_of(variant: Variant) -> list[Array]:
    return list(dict.fromkeys(value for value in variant.values() if isinstance(value, Array)))


def row_major_requirements(variant: Variant) -> list[str]:
    """A kernel that takes pointers, and is not told a stride, must be taking it for the row-major one."""
    expressions = [value.expression for value in variant.values() if isinstance(value, Scalar)]
    told = {s for text in expressions for s in re.findall(r"\w+\.stride\[\d+\]", text.replace(" ", ""))}
    found = []
    for array in arrays_of(variant):
        row_major = [*map(" * ".join, zip(array.shape[1:], array.strides[1:], strict=True)), "1"]
        found += [
            f"{s} == {dense}" for s, dense in zip(array.strides, row_major, strict=False) if s not in told
        ]
    return found


class Binding:
    def __init__(
        self, op: Op, parameters: Mapping[str, bool], given: Mapping[str, str], batch_rank: int
    ) -> None:
        """`parameters` says of each whether it is a compile-time constant. `given` holds --arg."""
        self._op, self._batch_rank = op, batch_rank
        self._operands = {operand.name: operand for operand in (*op.inputs, *op.outputs)}
        if unknown := given.keys() - parameters.keys():
            raise UsageError(f"--arg {min(unknown)}: the kernel's parameters are {', '.join(parameters)}")
        self._values = {
            name: self._read(name, given.get(name), constant) for name, constant in parameters.items()
        }
        self._bound = [value for value in self._values.values() if isinstance(value, Operand)]
        for operand in self._operands.values():
            if not operand.optional and operand not in self._bound:
                raise UsageError(
                    f"no parameter takes {op.name}'s {operand.name}: add --arg NAME={operand.name}"
                )

    def _axes(self, operand: Operand) -> tuple[str, ...]:
        names = [name.strip() for name in operand.shape.strip("[]").split(",") if name.strip()]
        return tuple(axis for name in names for axis in [name] * (self._batch_rank if name == "..." else 1))

    def _read(self, name: str, text: str | None, is_constant: bool) -> Operand | Constant | Scalar:
        known = {*self._operands, *(attr.name for attr in self._op.attrs)}
        known.update(axis for operand in self._operands.values() for axis in self._axes(operand))
        if text is None and (is_constant or name not in known):
            raise UsageError(f"the kernel's parameter {name} needs --arg {name}=VALUE")
        text = name if text is None else text.strip()
        if is_constant or text == "None":
            try:
                return Constant(ast.literal_eval(text))
            except (ValueError, SyntaxError):
                raise UsageError(
                    f"--arg {name}={text}: a compile-time constant needs a Python literal"
                ) from None
        if text in self._operands:
            return self._operands[text]
        floats = ["sqrt", *(attr.name for attr in self._op.attrs if attr.type is float)]
        is_float = re.search(rf"\b({'|'.join(floats)})\b|\b\d+[.e]|(?<!/)/(?!/)", text)
        return Scalar(text, "f32" if is_float else "i32")

    def with_constants(self, expression: str) -> str:
        """Puts the values of the kernel's numeric constants in place of their names."""

        def substitute(word: re.Match[str]) -> str:
            bound = self._values.get(word[0])
            value = bound.value if isinstance(bound, Constant) else None
            return str(value + 0) if isinstance(value, int | float) else word[0]

        return re.sub(r"(?<![.\w])[A-Za-z_]\w*", substitute, expression.strip())

    def requirements(self) -> list[str]:
        """A constant that is named like a dimension or an attribute fixes its value."""
        dimensions = {axis for operand in self._operands.values() for axis in self._axes(operand)}
        attrs = {attr.name: attr for attr in self._op.attrs}
        found = []
        for name, bound in self._values.items():
            value, attr = bound.value if isinstance(bound, Constant) else None, attrs.get(name)
            if attr and value == attr.default:  # the library holds an unmentioned attribute to that
                continue
            if attr and attr.choices and isinstance(value, str):
                if value not in attr.choices:
                    raise UsageError(
                        f"--arg {name}={value!r}: the op's {name} is one of {', '.join(attr.choices)}"
                    )
                value = attr.choices.index(value)
            if (attr or name in dimensions) and isinstance(value, int | float):
                found.append(f"{name} == {value + 0}")
        return found

    def _dtype(self, operand: Operand, main: str, chosen: Mapping[str, str]) -> str:
        if operand.name in chosen:
            return chosen[operand.name]
        if operand.like:
            return self._dtype(self._operands[operand.like], main, chosen)
        if main in operand.dtypes:
            return main
        if len(operand.dtypes) > 1 or operand == self._op.inputs[0]:
            raise UsageError(
                f"{operand.name} is one of {', '.join(operand.dtypes)}: add --dtype {operand.name}=TYPE"
            )
        return operand.dtypes[0]

    def _layouts(self, transposed: Sequence[str]) -> Iterator[dict[str, int]]:
        """The contiguous axis of each operand, for each aligned variant; then none, for the general one."""
        ranks = {operand.name: len(self._axes(operand)) for operand in self._bound}
        for name in transposed:
            if ranks.get(name, 0) < 2:
                raise UsageError(f"--transposed {name}: the kernel takes no such operand with two axes")
        choices = [(rank - 1, rank - 2)[: 1 + (name in transposed)] for name, rank in ranks.items()]
        for axes in itertools.product(*choices):
            yield {name: axis for name, axis in zip(ranks, axes, strict=True) if axis >= 0}
        yield {}

    def variants(
        self, dtypes: Sequence[str], chosen: Mapping[str, str], transposed: Sequence[str]
    ) -> list[Variant]:
        """The fastest come first."""
        for name in chosen.keys() - self._operands.keys():
            raise UsageError(
                f"--dtype {name}=...: {self._op.name}'s operands are {', '.join(self._operands)}"
            )
        for dtype in {*dtypes, *chosen.values()} - ELEMENT_BYTES.keys():
            raise UsageError(f"--dtype {dtype}: the types are {', '.join(ELEMENT_BYTES)}")

        def resolve(value: Operand | Constant | Scalar, dtype: str, layout: Mapping[str, int]) -> Value:
            if isinstance(value, Operand):
                element, is_output = self._dtype(value, dtype, chosen), value in self._op.outputs
                return Array(value.name, element, self._axes(value), is_output, layout.get(value.name))
            return (
                Scalar(self.with_constants(value.expression), value.type)
                if isinstance(value, Scalar)
                else value
            )

        return [
            {name: resolve(value, dtype, layout) for name, value in self._values.items()}
            for dtype in dtypes
            for layout in self._layouts(transposed)
        ]
