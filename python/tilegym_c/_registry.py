"""What is registered, as records."""

from collections.abc import Callable
from dataclasses import dataclass
from os import PathLike

from . import _native


@dataclass(frozen=True)
class Operand:
    """An input or an output. Its type is one of `dtypes`, or that of the operand `like`."""

    name: str
    shape: str
    dtypes: tuple[str, ...]
    like: str | None
    optional: bool


@dataclass(frozen=True)
class Attribute:
    """A setting that goes by name. Only a str has `choices`.

    `default` is None if it has none. A call must then give it, unless it is `optional`.
    """

    name: str
    type: type
    default: bool | int | float | str | None
    choices: tuple[str, ...]
    doc: str
    optional: bool = False


@dataclass(frozen=True)
class Op:
    """An op's schema, and its backends by falling priority."""

    name: str
    doc: str
    inputs: tuple[Operand, ...]
    outputs: tuple[Operand, ...]
    attrs: tuple[Attribute, ...]
    backends: tuple[str, ...]


def _operand(name: str, shape: str, dtypes: list[str], like: str | None, optional: bool) -> Operand:
    return Operand(name, shape, tuple(dtypes), like, optional)


def _attribute(
    name: str,
    fallback: bool | int | float | str,
    required: bool,
    optional: bool,
    choices: str | None,
    doc: str | None,
) -> Attribute:
    default = None if required or optional else fallback
    return Attribute(name, type(fallback), default, tuple((choices or "").split()), doc or "", optional)


def ops() -> dict[str, Op]:
    """Every op by name, those of loaded plugins too."""
    return {
        name: Op(
            name,
            doc or "",
            tuple(_operand(*fields) for fields in inputs),
            tuple(_operand(*fields) for fields in outputs),
            tuple(_attribute(*fields) for fields in attrs),
            tuple(backends),
        )
        for name, doc, inputs, outputs, attrs, backends in _native.describe_ops()
    }


plugin_listeners: list[Callable[[], None]] = []


def load_plugin(path: str | bytes | PathLike[str] | PathLike[bytes], /) -> None:
    """Loads a shared library of ops and backends. Loading it again does nothing."""
    _native.load_plugin(path)
    for listener in plugin_listeners:
        listener()
