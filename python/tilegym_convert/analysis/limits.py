"""Refuses, quickly, a file that would exhaust the converter's stack, memory or time."""

import ast
import contextlib
import io
import sys
import tokenize
import warnings
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

MAX_BYTES = 512 * 1024
MAX_NODES = 50_000  # expressions and statements, each of which costs libcst about half a millisecond
MAX_DEPTH = 250  # levels of syntax in a file
MAX_DEVICE_DEPTH = 100  # in a kernel or helper, where each may become a call: Python allows 200 parentheses
MAX_ASSIGNMENTS = 1000  # to one variable: libcst ties each to every read
MAX_CALL_DEPTH = 32  # helpers that call helpers, in this file or through others
MAX_CALLS = 20_000  # in a kernel or helper, with those of its helpers each time they are called


class InputError(Exception):
    """A file is not Python, or is past a limit. The message names the file."""


@contextlib.contextmanager
def deep_stack() -> Iterator[None]:
    """Lets libcst, which recurses, walk any file within the limits."""
    frames = sys.getrecursionlimit()
    sys.setrecursionlimit(frames + 20 * MAX_DEPTH)
    try:
        yield
    finally:
        sys.setrecursionlimit(frames)


def line_past(tree: ast.AST, limit: int) -> int | None:
    """A line that nests deeper than `limit`. Each term of `a and b and c` is a level, as in a sum."""
    pending = [(tree, 0, 1)]
    while pending:
        node, depth, line = pending.pop()
        line = getattr(node, "lineno", line)
        match node:
            case ast.BoolOp(values=terms) | ast.Compare(comparators=terms):
                depth += len(terms)
            case ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
                depth += len(node.generators)
            case ast.alias(name=dotted) | ast.ImportFrom(module=str(dotted)):
                depth += dotted.count(".")
        if depth > limit:
            return line
        pending += [(child, depth + 1, line) for child in ast.iter_child_nodes(node)]
    return None


def _check_assignments(path: Path, tree: ast.Module) -> None:
    counts: Counter[tuple[ast.AST, str]] = Counter()
    pending: list[tuple[ast.AST, ast.AST]] = [(tree, tree)]
    while pending:
        node, scope = pending.pop()
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            counts[scope, node.id] += 1
            if counts[scope, node.id] > MAX_ASSIGNMENTS:
                limit = f"the converter's limit of {MAX_ASSIGNMENTS} times"
                raise InputError(f"{path}:{node.lineno}: `{node.id}` is assigned more than {limit}")
        scope = node if isinstance(node, ast.FunctionDef) else scope
        pending += [(child, scope) for child in ast.iter_child_nodes(node)]


def _line_of_long_literal(text: bytes) -> int | None:
    """Python joins adjacent strings, but libcst nests them."""
    pieces = [0]  # for each open bracket, which may be one of an f-string
    for token in tokenize.tokenize(io.BytesIO(text).readline):
        kind = tokenize.tok_name[token.type]
        if token.type == tokenize.OP and token.string in "([{":
            pieces.append(0)
        elif token.type == tokenize.OP and token.string in ")]}":
            pieces.pop()
        elif kind in ("STRING", "FSTRING_START"):
            pieces[-1] += 1
        elif kind in ("OP", "NAME", "NEWLINE"):
            pieces[-1] = 0
        if pieces[-1] > MAX_DEPTH:
            return token.start[0]
    return None


def read(path: Path) -> tuple[bytes, ast.Module]:
    """A file's text and syntax tree, if it is Python and within the limits."""
    with path.open("rb") as stream:
        text = stream.read(MAX_BYTES + 1)
    if len(text) > MAX_BYTES:
        raise InputError(f"{path}: larger than the converter's limit of {MAX_BYTES // 1024} KiB")
    too_deep = f"nests deeper than the converter's limit of {MAX_DEPTH} levels; split the longest statement"
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = ast.parse(text)
    except (RecursionError, MemoryError):  # how Python's parser says that its own stack is full
        raise InputError(f"{path}: {too_deep}") from None
    except SyntaxError as error:
        raise InputError(f"{path}:{error.lineno or 1}: not valid Python: {error.msg}") from None
    except ValueError as error:
        raise InputError(f"{path}: not valid Python: {error}") from None
    if sum(isinstance(node, ast.expr | ast.stmt) for node in ast.walk(tree)) > MAX_NODES:
        raise InputError(f"{path}: more than the converter's limit of {MAX_NODES} expressions and statements")
    if line := line_past(tree, MAX_DEPTH) or _line_of_long_literal(b"\n".join(text.splitlines())):
        raise InputError(f"{path}:{line}: {too_deep}")
    _check_assignments(path, tree)
    return text, tree
