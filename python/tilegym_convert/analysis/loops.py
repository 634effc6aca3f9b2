"""Finds reads of a loop's variable after its loop. cuTile keeps the last value; Triton leaves any."""

from functools import cache

import libcst as cst

from .functions import Function
from .source import walk

_Ended = frozenset[cst.For]  # the loops whose variable may not have been assigned since they ran


def late_reads(function: Function) -> dict[cst.For, cst.Name]:
    """For each loop whose variable may be read after it, one such read."""
    found: dict[cst.For, cst.Name] = {}

    def read(node: cst.CSTNode, ended: _Ended) -> None:
        updated = [name for part in walk(node, cst.AugAssign) for name in walk(part.target, cst.Name)]
        for name in (*updated, *function.source.reads(node)):
            for loop in ended:
                if _binds(loop.target, name.value):
                    found.setdefault(loop, name)

    def assign(target: cst.CSTNode, ended: _Ended) -> _Ended:
        names = [name.value for name in walk(target, cst.Name)]
        return frozenset(loop for loop in ended if not any(_binds(loop.target, name) for name in names))

    @cache  # or each level of loops would double the work
    def run(node: cst.CSTNode | None, ended: _Ended) -> _Ended:
        match node:
            case cst.IndentedBlock() | cst.SimpleStatementSuite() | cst.SimpleStatementLine():
                for statement in node.body:
                    ended = run(statement, ended)
            case cst.If():
                read(node.test, ended)
                return run(node.body, ended) | run(node.orelse, ended)
            case cst.Else():
                return run(node.body, ended)
            case cst.For():
                read(node.iter, ended)
                for _ in range(2):  # the second round sees what the first left
                    ended |= run(node.body, assign(node.target, ended))
                return ended | {node}
            case cst.While():
                for _ in range(2):
                    read(node.test, ended)
                    ended |= run(node.body, ended)
            case cst.Assign() | cst.AnnAssign():
                read(node, ended)
                return assign(node.targets[0] if isinstance(node, cst.Assign) else node.target, ended)
            case cst.CSTNode():
                read(node, ended)
        return ended

    run(function.node.body, frozenset())
    return found


def _binds(target: cst.CSTNode, name: str) -> bool:
    return isinstance(target, cst.Name) and target.value == name
