"""Reads a file into a Program: its device functions, what they access, its launches and its refusals."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import libcst as cst

from .. import table
from ..prelude import reserved_names
from .checks import check
from .flow import Facts, Flow
from .functions import Function, HelperCall, Kind, OpCall
from .limits import MAX_CALL_DEPTH, MAX_CALLS, InputError
from .source import Refusal, Source, code, is_cutile, walk


@dataclass(frozen=True)
class Use:
    """A call of an op, seen from the function that it is reached from."""

    call: OpCall
    function: Function
    names: dict[str, cst.BaseExpression | None]  # what the kernel passed for that function's parameters
    in_loop: bool

    def in_kernel_terms(self, node: cst.BaseExpression) -> cst.BaseExpression | None:
        """A parameter of the kernel or an integer, if that is what `node` is."""
        if isinstance(node, cst.Name):
            return self.names.get(node.value)
        return node if isinstance(node, cst.Integer) else None

    @property
    def array(self) -> str | None:
        node = self.in_kernel_terms(self.call.arguments["array"]) if self.call.op.access else None
        return node.value if isinstance(node, cst.Name) else None


@dataclass(frozen=True)
class Launch:
    node: cst.Call
    kernel: Function | None  # None if it is chosen at run time


@cache
def uses(function: Function) -> list[Use]:
    """Every op that a function reaches, once for each way of reaching it."""

    def visit(
        path: list[Function], names: dict[str, cst.BaseExpression | None], in_loop: bool
    ) -> Iterator[Use]:
        current = path[-1]
        for node in walk(current.node.body, cst.Call):
            looped = in_loop or any(
                isinstance(a, cst.For | cst.While) for a in current.source.ancestors(node)
            )
            if node in current.ops:
                yield Use(current.ops[node], current, names, looped)
            elif (call := current.calls.get(node)) and call.callee not in path:
                passed = {
                    name: names.get(value.value) if isinstance(value, cst.Name) else None
                    for name, value in call.arguments.items()
                }
                yield from visit([*path, call.callee], passed, looped)

    return list(visit([function], {name: p.name for name, p in function.parameters.items()}, False))


@cache
def _arrays(function: Function) -> set[str]:
    return {use.array for use in uses(function) if use.array}


def _bind(parameters: Sequence[str], arguments: Sequence[cst.Arg]) -> dict[str, cst.BaseExpression]:
    names = [*parameters, *(f"argument {n + 1}" for n in range(len(parameters), len(arguments)))]
    return {
        a.keyword.value if a.keyword else name: a.value for name, a in zip(names, arguments, strict=False)
    }


class Program:
    def __init__(self, path: Path, importer: Program | None = None) -> None:
        self.source = Source(path)
        self.functions: dict[cst.FunctionDef, Function] = {}
        self.imports: dict[Path, Program] = {}  # the files that helpers come from
        self.host_refusals: list[Refusal] = []
        self.others: dict[Path, Program] = (
            importer.others if importer else {}
        )  # all that were read for helpers
        self._importers: tuple[Path, ...] = (*(importer._importers if importer else ()), path.absolute())
        self._callees_first: list[Function] = []

        for node in walk(self.source.module, cst.FunctionDef):
            if self._is_decorated(node, "cuda.tile.kernel") or self._is_helper(node):
                self._add(node, ())
        for function in reversed(self._callees_first):
            self._propagate_kinds(function)
            check(function)
        for function in self._callees_first:
            self._check_arrays_stay_put(function)
        self.facts: dict[Function, Facts] = {f: x for p in self.imports.values() for f, x in p.facts.items()}
        Flow(self.facts).run(self._callees_first)
        for function in self._callees_first:
            for place, reason in self.facts[function].faults.items():
                function.refuse(place, reason)
        self.kernels = [function for function in self.functions.values() if function.is_kernel]
        self.host_reads = [name for name in self.source.reads(self.source.module) if self.is_host(name)]
        self.launches = [
            Launch(node, self._kernel_named(node.args[2].value) if len(node.args) == 4 else None)
            for node in walk(self.source.module, cst.Call)
            if self.source.full_name(node.func) == "cuda.tile.launch"
        ]
        self._check_host()

    @property
    def refusals(self) -> list[Refusal]:
        on_device = {refusal for function in self.functions.values() for refusal in function.all_refusals()}
        return sorted(on_device.union(self.host_refusals))

    def is_host(self, node: cst.CSTNode) -> bool:
        """Whether a node is outside the device functions. A kernel's outer decorators are."""
        inner = node
        for around in self.source.ancestors(node):
            if isinstance(around, cst.FunctionDef) and around in self.functions:
                return inner in around.decorators[:-1]
            inner = around
        return True

    def _is_decorated(self, node: cst.FunctionDef, name: str) -> bool:
        targets = [decorator.decorator for decorator in node.decorators]
        return any(self.source.full_name(t.func if isinstance(t, cst.Call) else t) == name for t in targets)

    def _is_helper(self, node: cst.FunctionDef) -> bool:
        """Whether a function can only run on the device, though perhaps for a kernel in another file."""
        if self.source.parent(node) is not self.source.module or any(walk(node.body, cst.FunctionDef)):
            return False
        names = {self.source.full_name(call.func) for call in walk(node.body, cst.Call)}
        on_device = any(
            is_cutile(name) and table.op_named(name) for name in names - table.HOST_FUNCTIONS.keys()
        )
        return on_device or self._is_decorated(node, "cuda.tile.function")

    def _add(self, node: cst.FunctionDef, callers: tuple[cst.FunctionDef, ...]) -> Function:
        if node in self.functions:
            return self.functions[node]
        self.source.check_device_depth(node)
        if len(callers) + len(self._importers) > MAX_CALL_DEPTH + 1:
            raise self._calls_too_deep(node)
        function = self.functions[node] = Function(
            self.source, node, self._is_decorated(node, "cuda.tile.kernel")
        )
        for call in walk(node.body, cst.Call):
            if not self._add_op(function, call) and (
                callee := self._callee(function, call, (*callers, node))
            ):
                function.calls[call] = HelperCall(call, callee, _bind(list(callee.parameters), call.args))
        self._measure(function)
        self._callees_first.append(function)
        return function

    def _calls_too_deep(self, node: cst.FunctionDef) -> InputError:
        what = f"helpers call each other deeper than the converter's limit of {MAX_CALL_DEPTH}"
        return self.source.past_limit(self.source.line(node), what)

    def _measure(self, function: Function) -> None:
        callees = [call.callee for call in function.calls.values()]
        function.call_depth = max((callee.call_depth + 1 for callee in callees), default=0)
        function.call_count = len(function.ops) + sum(callee.call_count + 1 for callee in callees)
        if function.call_depth > MAX_CALL_DEPTH:
            raise self._calls_too_deep(function.node)
        if function.call_count > MAX_CALLS:
            what = f"with its helpers, this makes more than the converter's limit of {MAX_CALLS} calls"
            raise self.source.past_limit(self.source.line(function.node), what)

    def _add_op(self, function: Function, call: cst.Call) -> bool:
        full_name = self.source.full_name(call.func)
        name, arguments = table.op_named(full_name), list(call.args)
        if isinstance(call.func, cst.Attribute) and not full_name and call.func.attr.value in table.METHODS:
            name, arguments = call.func.attr.value, [cst.Arg(call.func.value), *arguments]
        if not name:
            return False
        op = table.OPS[name]
        bound = _bind(op.parameters, arguments)
        if unknown := [given for given in bound if given not in (*op.parameters, *op.keywords, *op.hints)]:
            function.refuse(call, f"`{unknown[0]}` of `{name}` has no equivalent in Triton")
        elif missing := [parameter for parameter in op.required if parameter not in bound]:
            function.refuse(call, f"`{name}` lacks its `{missing[0]}`")
        elif name in table.BUILTINS.values() and not is_cutile(full_name) and len(bound) > len(op.required):
            function.refuse(call, "converts with two arguments only")
        else:
            function.ops[call] = OpCall(call, name, bound, is_method=not full_name)
        return True

    def _callee(
        self, caller: Function, call: cst.Call, callers: tuple[cst.FunctionDef, ...]
    ) -> Function | None:
        node = self.source.definition(call.func) if isinstance(call.func, cst.Name) else None
        if not isinstance(node, cst.FunctionDef):
            return self._imported_helper(caller, call)
        if node in callers:
            caller.refuse(call, "Triton has no recursion")
        elif self.source.parent(node) is not self.source.module or self._is_decorated(
            node, "cuda.tile.kernel"
        ):
            caller.refuse(call, "a helper must be a plain function at the top level of its file")
        else:
            return self._add(node, callers)
        return None

    def _imported_helper(self, caller: Function, call: cst.Call) -> Function | None:
        full_name = self.source.full_name(call.func)
        place = self.source.locate(full_name) if full_name and not is_cutile(full_name) else None
        if not place or place[0] in self._importers:
            return None
        path, name = place
        try:
            program = self.imports[path] = self.others[path] = self.others.get(path) or Program(path, self)
        except InputError as error:
            caller.refuse(call, str(error))
            return None
        for function in program.functions.values():
            if function.name == name and not function.is_kernel and not function.also_on_host:
                return function
        caller.refuse(
            call, f"converting {path} would leave `{name}` a host function; mark it @ct.function there"
        )
        return None

    def _propagate_kinds(self, function: Function) -> None:
        """Settles a function's constants, and tells its helpers what they get. Callers come first."""
        for name, parameter in function.parameters.items():
            unpassed = function.is_marked_constant(parameter) or parameter.default
            function.kinds.setdefault(name, Kind.CONSTANT if unpassed else Kind.ARRAY_OR_SCALAR)
        function.find_constants()
        for call in function.calls.values():
            for name, value in call.arguments.items():
                kind, kinds = function.kind_of(value), call.callee.kinds
                if call.callee.source is self.source:
                    kinds[name] = max(kind, kinds.get(name, kind))
                elif name in call.callee.parameters:
                    self._check_imported_parameter(function, call.callee, name, value)

    def _check_imported_parameter(
        self, caller: Function, helper: Function, name: str, value: cst.BaseExpression
    ) -> None:
        """The helper's file is converted by itself, and cannot see this call."""
        if helper.kinds[name] == Kind.CONSTANT and not caller.is_constant(value):
            caller.refuse(value, f"`{name}` of `{helper.name}` is converted as a constant")

    def _check_arrays_stay_put(self, function: Function) -> None:
        """Assigning an array, or returning it, would make run-time values of its type and layout."""
        arrays = _arrays(function)
        for name in self.source.reads(function.node.body):
            holder = self.source.parent(name)
            if name.value in arrays and not isinstance(holder, cst.Attribute | cst.Arg | cst.Subscript):
                function.refuse(
                    holder, f"the array `{name.value}` can only be passed on, not assigned or returned"
                )
        # A launch must know which of its arrays a helper writes.
        for call in function.calls.values():
            for parameter in _arrays(call.callee) & call.arguments.keys():
                if not function.is_fixed_parameter(call.arguments[parameter]):
                    function.refuse(call.arguments[parameter], "an array must be a parameter, named directly")

    def _kernel_named(self, node: cst.BaseExpression) -> Function | None:
        definition = self.source.definition(node) if isinstance(node, cst.Name) else None
        return self.functions.get(definition) if isinstance(definition, cst.FunctionDef) else None

    def _check_host(self) -> None:
        source = self.source
        for name in self.host_reads:
            if (helper := self._kernel_named(name)) and not helper.is_kernel:
                self._keep_on_host(helper)
            node: cst.CSTNode = name
            while isinstance(holder := source.parent(node), cst.Attribute) and holder.value is node:
                node = holder
            if is_cutile(source.full_name(node)) and not self.host_translation(node):
                self.host_refusals.append(source.refusal(node, "Triton has no equivalent on the host"))
        for star in walk(source.module, cst.ImportStar):
            if "cuda.tile" in code(source.parent(star)):
                self.host_refusals.append(
                    source.refusal(source.parent(star), "`*` hides which names are cuTile's")
                )
        self._check_reserved_names()

    def _keep_on_host(self, helper: Function) -> None:
        for function in helper.reachable():
            function.also_on_host = True
            for call in function.ops.values():
                if (
                    is_cutile(name := self.source.full_name(call.node.func))
                    and name not in table.HOST_FUNCTIONS
                ):
                    function.refuse(call.node, f"host code also uses `{helper.name}`, and cannot run this")

    def _check_reserved_names(self) -> None:
        reserved = reserved_names()
        for binding in self.source.bindings:
            node = getattr(binding, "node", None)
            if binding.name not in reserved or node is None:
                continue
            is_local = binding.scope is not binding.scope.globals
            if is_local and binding.name not in ("tl", "triton") and not binding.name.startswith("tg_"):
                continue
            same = "triton.language as tl" if binding.name == "tl" else binding.name
            if not (isinstance(node, cst.Import) and same in [code(a).strip(", ") for a in node.names]):
                reason = f"the converted file needs the name `{binding.name}` for itself; rename this one"
                self.host_refusals.append(self.source.refusal(node, reason))

    def host_translation(self, node: cst.CSTNode) -> str | None:
        """What one of cuTile's names becomes in host code."""
        name, holder = self.source.full_name(node) or "", self.source.parent(node)
        if not is_cutile(name):
            return None
        is_called = isinstance(holder, cst.Call) and holder.func is node
        return table.HOST_FUNCTIONS.get(name) or (
            None if is_called else (table.VALUES | table.HOST_TYPES).get(name)
        )
