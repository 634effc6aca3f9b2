"""Rewrites a whole file: its imports, globals, launches and decorators, around the device functions."""

import re
from dataclasses import dataclass

import libcst as cst

from .. import table
from ..analysis.functions import Function
from ..analysis.program import Program
from ..analysis.source import code, imported_module, is_cutile
from ..prelude import prelude
from .autotune import Tuning, tune
from .device import DeviceRewriter, lost_comments, replacement
from .launches import launch_facts

Statements = cst.BaseStatement | cst.FlattenSentinel[cst.BaseStatement] | cst.RemovalSentinel
_JIT = cst.Decorator(cst.parse_expression("triton.jit"))


@dataclass(frozen=True)
class Options:
    autotune: bool
    tma: str  # "all", "loops" or "none"


def rewrite(program: Program, options: Options) -> bytes:
    module = program.source.module.visit(_FileRewriter(program, options))
    place = next((i for i, part in enumerate(module.body) if not _is_preamble(part)), len(module.body))
    head = module.with_changes(body=module.body[:place], footer=(), has_trailing_newline=True).code
    tail = module.with_changes(body=module.body[place:], header=()).code
    added = "\n" + prelude(re.findall(r"\btg_\w+", tail), program.source.path)
    return (head + added.replace("\n", module.default_newline) + tail).encode(module.encoding)


def _is_preamble(statement: cst.BaseStatement) -> bool:
    parts = statement.body if isinstance(statement, cst.SimpleStatementLine) else [statement]
    return all(
        isinstance(part, cst.Import | cst.ImportFrom | cst.Pass)
        or (isinstance(part, cst.Expr) and isinstance(part.value, cst.SimpleString))
        for part in parts
    )


def _without_cutile(statement: cst.Import | cst.ImportFrom) -> cst.BaseSmallStatement | cst.RemovalSentinel:
    if isinstance(statement.names, cst.ImportStar):
        return statement
    prefix = f"{imported_module(statement)}." if isinstance(statement, cst.ImportFrom) else ""
    kept = [alias for alias in statement.names if not is_cutile(prefix + alias.evaluated_name)]
    if len(kept) == len(statement.names):
        return statement
    plain = [alias.with_changes(comma=cst.MaybeSentinel.DEFAULT) for alias in kept]
    return statement.with_changes(names=plain) if kept else cst.RemoveFromParent()


class _FileRewriter(cst.CSTTransformer):
    def __init__(self, program: Program, options: Options) -> None:
        super().__init__()
        self._program, self._source, self._options = program, program.source, options
        converted = [function for function in program.functions.values() if not function.all_refusals()]
        self._tunings: dict[Function, Tuning] = {
            kernel: tune(program, kernel) for kernel in converted if kernel.is_kernel and options.autotune
        }
        self._uses_tf32 = bool(program.imports) or "tfloat32" in self._source.module.code

        # Triton reads only globals that are tl.constexpr. One that the host reads too gets a twin.
        self._renamed = {f.name: f"tg_device_{f.name}" for f in converted if f.also_on_host}
        self._globals: dict[cst.CSTNode, set[str]] = {}  # by the statement that binds them
        on_host = {name.value for name in program.host_reads}
        for function in converted:
            for name in self._global_values(function):
                binding = self._source.assignment(name) or self._source.definition(name)
                assert binding
                self._globals.setdefault(binding, set()).add(name.value)
                if name.value in on_host or isinstance(binding, cst.ImportFrom):
                    self._renamed[name.value] = f"tg_device_{name.value}"

    def _global_values(self, function: Function) -> list[cst.Name]:
        source, found = self._source, []
        for name in source.reads(function.node.body):
            holder, full_name = source.parent(name), source.full_name(name)
            is_value = not isinstance(holder, cst.Attribute | cst.Call | cst.Annotation)
            if (
                is_value
                and not function.is_local(name.value)
                and full_name not in table.VALUES
                and source.definitions(name)
            ):
                found.append(name)
        return found

    def visit_FunctionDef(self, node: cst.FunctionDef) -> bool:
        function = self._program.functions.get(node)
        return not function or function.also_on_host

    def visit_Import(self, node: cst.Import) -> bool:
        return False

    def visit_ImportFrom(self, node: cst.ImportFrom) -> bool:
        return False

    def leave_FunctionDef(self, original_node: cst.FunctionDef, updated_node: cst.FunctionDef) -> Statements:
        function = self._program.functions.get(original_node)
        if not function:
            return updated_node
        on_host = [updated_node.with_changes(decorators=())] if function.also_on_host else []
        if refusals := function.all_refusals():
            stub = cst.parse_statement(f"{function.name} = tg_Refused({str(refusals[0])!r})")
            return on_host[0] if on_host else stub.with_changes(leading_lines=original_node.leading_lines)
        node = DeviceRewriter(
            function, self._program.facts[function], self._renamed, self._uses_tf32
        ).rewrite()
        outer = (
            [*original_node.decorators[:-1], self._kernel_decorator(function)] if function.is_kernel else []
        )
        node = node.with_changes(
            decorators=[*outer, _JIT], name=cst.Name(self._renamed.get(function.name, function.name))
        )
        node = node.with_changes(leading_lines=[*node.leading_lines, *lost_comments(original_node, node)])
        return cst.FlattenSentinel([*on_host, node])

    def _kernel_decorator(self, kernel: Function) -> cst.Decorator:
        facts = launch_facts(kernel, self._options.tma)
        arguments = [f"{name}={value!r}".replace("'", '"') for name, value in facts.items()]
        if tuning := self._tunings.get(kernel):
            configs = "".join(f"        {config},\n" for config in tuning.configs)
            lines = "".join(f"    {argument},\n" for argument in [f"configs=[\n{configs}    ]", *arguments])
            return cst.Decorator(cst.parse_expression(f"tg_tuned_kernel(\n{lines})"))
        return cst.Decorator(cst.parse_expression(f"tg_kernel({', '.join(arguments)})"))

    def on_leave(self, original_node: cst.CSTNodeT, updated_node: cst.CSTNodeT):  # type: ignore[no-untyped-def]
        if isinstance(original_node, cst.Import | cst.ImportFrom):
            return _without_cutile(original_node)
        if isinstance(original_node, cst.Name | cst.Attribute | cst.Subscript):
            # An alias such as `ConstInt` keeps its name: its definition is what changes.
            is_kept = isinstance(original_node, cst.Name) and (
                not self._source.is_read(original_node) or self._source.assignment(original_node)
            )
            if not is_kept and (text := self._program.host_translation(original_node)):
                return replacement(text, original_node)
        if isinstance(updated_node, cst.Assign | cst.AnnAssign) and updated_node.value:
            names = self._globals.get(original_node, set())
            if names - self._renamed.keys():
                value = updated_node.value
                text = f"({code(value)})" if isinstance(value, cst.Tuple) and not value.lpar else code(value)
                return updated_node.with_changes(value=cst.parse_expression(f"tg_constant({text})"))
        return super().on_leave(original_node, updated_node)

    def leave_Call(self, original_node: cst.Call, updated_node: cst.Call) -> cst.BaseExpression:
        for tuning in self._tunings.values():
            if original_node in tuning.grids:
                grid = cst.parse_expression(tuning.grids[original_node])
                return updated_node.with_deep_changes(updated_node.args[1], value=grid)
        return updated_node

    def leave_SimpleStatementLine(
        self, original_node: cst.SimpleStatementLine, updated_node: cst.SimpleStatementLine
    ) -> Statements:
        if not updated_node.body:  # an import of cuTile; its comments stay
            comments = lost_comments(original_node, cst.Pass())
            line = cst.parse_statement("import triton")
            return line.with_changes(leading_lines=comments) if comments else cst.RemoveFromParent()
        bound = {name for part in original_node.body for name in self._globals.get(part, ())}
        twins = [
            f"{self._renamed[name]} = tg_constant({name})" for name in sorted(bound & self._renamed.keys())
        ]
        return cst.FlattenSentinel([updated_node, *map(cst.parse_statement, twins)])
