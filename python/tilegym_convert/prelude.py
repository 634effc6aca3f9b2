"""Picks from support/ the definitions that a converted file needs, so that it depends on Triton alone."""

import ast
import builtins
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

_MODULES = (
    "promotion",
    "shapes",
    "hardware",
    "arithmetic",
    "elementary",
    "reductions",
    "memory",
    "launch",
    "tuning",
)
_BEGIN = "# ---- cuTile's operations in Triton, added by `python -m tilegym_c convert` ----"
_END = "# ---- end of the added code ----"


@dataclass(frozen=True)
class _Definition:
    name: str
    code: str
    uses: frozenset[str]
    is_import: bool = False


def _define(node: ast.stmt, lines: list[str]) -> _Definition | None:
    if isinstance(node, ast.Import):
        alias = node.names[0]
        if "libdevice" in alias.name:
            return _Definition("libdevice", ast.unparse(node), frozenset(), is_import=True)
        return _Definition(alias.asname or alias.name, ast.unparse(node), frozenset(), is_import=True)
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        name, first = node.name, min(part.lineno for part in (node, *node.decorator_list))
    elif isinstance(node, ast.Assign):
        name, first = ast.unparse(node.targets[0]), node.lineno
    else:
        return None
    uses = {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}
    uses |= {part.attr for part in ast.walk(node) if isinstance(part, ast.Attribute)} & {"libdevice"}
    return _Definition(name, "\n".join(lines[first - 1 : node.end_lineno]), frozenset(uses))


@cache
def _definitions() -> dict[str, _Definition]:
    found = {}
    for module in _MODULES:
        text = (Path(__file__).parent / "support" / f"{module}.py").read_text()
        for node in ast.parse(text).body:
            if definition := _define(node, text.splitlines()):
                found[definition.name] = definition
    return found


def reserved_names() -> set[str]:
    """The globals that the added code may bind, and the builtins that it relies on."""
    used = {name for definition in _definitions().values() for name in definition.uses}
    return (set(_definitions()) - {"libdevice"}) | (used & vars(builtins).keys())


def prelude(names: Iterable[str], source: Path) -> str:
    """The code that defines those of `names` that are ours, with all that they use."""
    definitions = _definitions()
    needed = {"triton", "tl"}
    pending = [name for name in names if name.startswith("tg_")]
    while pending:
        name = pending.pop()
        if name in definitions and name not in needed:
            needed.add(name)
            pending += definitions[name].uses
    chosen = [definition for name, definition in definitions.items() if name in needed]
    imports = "\n".join([_BEGIN, *sorted(d.code for d in chosen if d.is_import)])
    text = "\n\n\n".join([imports, *(d.code for d in chosen if not d.is_import), _END]) + "\n"
    return text.replace('"<source>"', ascii(source.name))
