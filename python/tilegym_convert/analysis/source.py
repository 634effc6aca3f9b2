"""A parsed file, and what its names stand for. Nothing here runs the file."""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TypeVar

import libcst as cst
from libcst import metadata
from libcst.helpers import get_full_name_for_node

from . import limits

Node = TypeVar("Node", bound=cst.CSTNode)
_EMPTY = cst.Module([])


@dataclass(frozen=True, order=True)
class Refusal:
    """A construct that has no exact translation."""

    path: str
    line: int
    construct: str
    reason: str

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: `{self.construct}`: {self.reason}"


def code(node: cst.CSTNode) -> str:
    return _EMPTY.code_for_node(node)


@cache  # libcst rebuilds a node to list them
def children(node: cst.CSTNode) -> Sequence[cst.CSTNode]:
    return node.children


@cache
def descendants(node: cst.CSTNode) -> list[cst.CSTNode]:
    """A node and all within it, in the order of the source."""
    found = [node]
    for child in children(node):
        found += descendants(child)
    return found


def walk(node: cst.CSTNode, kind: type[Node]) -> Iterator[Node]:
    """The nodes of one kind, in the order of the source."""
    return (found for found in descendants(node) if isinstance(found, kind))


def is_cutile(full_name: str | None) -> bool:
    return f"{full_name}.".startswith("cuda.tile.")


class Source:
    def __init__(self, path: Path) -> None:
        self.path = path
        text, tree = limits.read(path)
        try:
            self.module = cst.parse_module(text)
        except cst.ParserSyntaxError as error:
            raise limits.InputError(
                f"{path}:{error.editor_line}: libcst cannot read this: {error.message}"
            ) from None
        except (SyntaxError, UnicodeDecodeError) as error:
            raise limits.InputError(f"{path}: not valid Python: {error}") from None
        self._trees = {node.lineno: node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)}
        wrapper = metadata.MetadataWrapper(self.module, unsafe_skip_copy=True)
        self._lines = re.split(r"\r\n?|\n", self.module.code)
        self._scopes = wrapper.resolve(metadata.ScopeProvider)
        self._positions = wrapper.resolve(metadata.PositionProvider)
        self._parents = wrapper.resolve(metadata.ParentNodeProvider)
        scopes = {scope for scope in self._scopes.values() if scope}
        self._reads = {access.node for scope in scopes for access in scope.accesses}
        self.bindings = [assignment for scope in scopes for assignment in scope.assignments]

    def line(self, node: cst.CSTNode) -> int:
        return self._positions[node].start.line

    def past_limit(self, line: int, what: str) -> limits.InputError:
        return limits.InputError(f"{self.path}:{line}: {what}")

    def check_device_depth(self, function: cst.FunctionDef) -> None:
        tree = self._trees.get(self.line(function))  # an `async def` has none
        if tree and (line := limits.line_past(tree, limits.MAX_DEVICE_DEPTH)):
            limit = f"the converter's limit of {limits.MAX_DEVICE_DEPTH} levels in a kernel or helper"
            raise self.past_limit(line, f"nests deeper than {limit}; split the statement")

    def touches_keyword(self, node: cst.CSTNode) -> bool:
        """Whether no space parts an expression from the word before it, as in `return(a + b) / 2`."""
        start = self._positions[node].start
        return self._lines[start.line - 1][: start.column][-1:].isalpha()

    def parent(self, node: cst.CSTNode) -> cst.CSTNode:
        return self._parents[node]

    def ancestors(self, node: cst.CSTNode) -> Iterator[cst.CSTNode]:
        while node in self._parents:
            node = self._parents[node]
            yield node

    def refusal(self, node: cst.CSTNode, reason: str) -> Refusal:
        lines = [line.strip() for line in code(node).splitlines()]
        construct = next((line for line in lines if line and not line.startswith("#")), "")
        return Refusal(str(self.path), self.line(node), construct[:80], reason)

    def reads(self, node: cst.CSTNode) -> list[cst.Name]:
        """The variables that a piece of code reads: not attributes, keywords or targets."""
        return [name for name in walk(node, cst.Name) if self.is_read(name)]

    def is_read(self, name: cst.Name) -> bool:
        parent = self._parents[name]
        is_root = isinstance(parent, cst.Attribute) and parent.value is name
        return (name in self._reads or is_root) and name.value not in ("True", "False", "None")

    def definitions(self, name: cst.Name) -> list[metadata.Assignment]:
        """Where a variable is bound: nowhere for a builtin."""
        scope = self._scopes.get(name)
        found = list(scope[name.value]) if scope else []
        return [binding for binding in found if isinstance(binding, metadata.Assignment)]

    def is_global(self, name: cst.Name) -> bool:
        return all(isinstance(binding.scope, metadata.GlobalScope) for binding in self.definitions(name))

    def definition(self, name: cst.Name) -> cst.CSTNode | None:
        """The function, import, parameter or target that binds a variable, if only one does."""
        found = self.definitions(name)
        return found[0].node if len(found) == 1 else None

    def assignment(self, name: cst.Name) -> cst.Assign | cst.AnnAssign | None:
        """The one statement `name = ...` that binds a variable."""
        target = self.definition(name)
        parent = self._parents.get(target) if target else None
        if isinstance(parent, cst.AssignTarget):
            statement = self._parents[parent]
            return statement if isinstance(statement, cst.Assign) and len(statement.targets) == 1 else None
        return parent if isinstance(parent, cst.AnnAssign) else None

    def full_name(self, node: cst.CSTNode, depth: int = 0) -> str | None:
        """`cuda.tile.load` for `ct.load`, through imports and global aliases."""
        if isinstance(node, cst.Attribute):
            owner = self.full_name(node.value, depth)
            return owner and f"{owner}.{node.attr.value}"
        if isinstance(node, cst.Subscript):
            return "cuda.tile.Constant" if self.full_name(node.value, depth) == "cuda.tile.Constant" else None
        if not isinstance(node, cst.Name) or depth > 8:
            return None
        found = self.definitions(node)
        if not found:
            return f"builtins.{node.value}"
        for binding in found:  # `except ImportError: ct = None` does not hide the import
            if isinstance(binding.node, cst.Import | cst.ImportFrom):
                return _imported_name(binding.node, node.value)
        alias = self.assignment(node)
        return (
            self.full_name(alias.value, depth + 1) if alias and alias.value and self.is_global(node) else None
        )

    def followed(self, node: cst.BaseExpression) -> cst.BaseExpression:
        """What an alias was assigned, or else the expression itself."""
        alias = self.assignment(node) if isinstance(node, cst.Name) else None
        return alias.value if alias and alias.value else node

    def locate(self, full_name: str) -> tuple[Path, str] | None:
        """The file beside or above this one that an imported name comes from, and its name there."""
        *modules, name = full_name.lstrip(".").split(".")
        level = len(full_name) - len(full_name.lstrip("."))
        folders = list(self.path.absolute().parents)
        for folder in folders[level - 1 : level] if level else folders:
            base = folder.joinpath(*modules)
            for path in (Path(f"{base}.py"), base / "__init__.py"):
                if modules and path.is_file():
                    return path, name
        return None


def imported_module(statement: cst.ImportFrom) -> str:
    module = get_full_name_for_node(statement.module) if statement.module else None
    return "." * len(statement.relative) + (module or "")


def _imported_name(statement: cst.Import | cst.ImportFrom, local_name: str) -> str | None:
    for alias in () if isinstance(statement.names, cst.ImportStar) else statement.names:
        if (alias.evaluated_alias or alias.evaluated_name.partition(".")[0]) != local_name:
            continue
        if isinstance(statement, cst.Import):
            return alias.evaluated_name if alias.evaluated_alias else local_name
        module = re.sub(r"^cuda\.tile\._\w+$", "cuda.tile", imported_module(statement))  # its private homes
        return f"{module}{'' if module.endswith('.') else '.'}{alias.evaluated_name}"
    return None
