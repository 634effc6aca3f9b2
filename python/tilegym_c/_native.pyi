from collections.abc import Iterable, Sequence
from os import PathLike
from typing import Any, Protocol, TypeAlias, type_check_only

@type_check_only
class _Array(Protocol):
    @property
    def __dlpack__(self) -> object: ...

_Operand: TypeAlias = tuple[str, str, list[str], str | None, bool]
_Attribute: TypeAlias = tuple[str, bool | int | float | str, bool, bool, str | None, str | None]
_Rules: TypeAlias = tuple[bool, str | None, str | None, str | None, str | None, int, int, str | None]
_Op: TypeAlias = tuple[str, str | None, list[_Operand], list[_Operand], list[_Attribute], list[str]]

version: str

# Whether an array or a tuple comes back depends on the op, so the result is Any.
def dispatch(
    op: str,
    /,
    *inputs: _Array | None,
    backend: str | None = None,
    out: _Array | Sequence[_Array | None] | None = None,
    want: Iterable[str] = (),
    stream: object = None,
    **named: object,
) -> Any: ...
def warm_up(
    ranges: str,
    op: str,
    /,
    *inputs: _Array | None,
    backend: str | None = None,
    out: _Array | Sequence[_Array | None] | None = None,
    want: Iterable[str] = (),
    stream: object = None,
    **named: object,
) -> None: ...
def load_plugin(path: str | bytes | PathLike[str] | PathLike[bytes], /) -> None: ...

# For tilegym_c.torch. run_operator is dispatch without the checks of PyTorch's state, and its outputs follow
# the inputs' layout. route gives one of the routes of torch.h.
def run_operator(op: str, /, *inputs: Any, **named: Any) -> Any: ...
def route(inputs: tuple[Any, ...], plain_types: tuple[type, ...], /) -> int: ...
def describe_rules(op: str, /) -> tuple[list[_Rules], str | None, str | None, bool]: ...
def describe_ops() -> list[_Op]: ...
