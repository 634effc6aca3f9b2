"""Follows values through device functions and the helpers they call, as cuTile's compiler would."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import product

import libcst as cst

from .. import table
from . import constants
from .care import Care, plan
from .constants import ANY_NUMBER, BOOLEAN, INTEGER, OTHER, Formula, Number, Numbers, Unknown
from .functions import Function, HelperCall, Kind, OpCall
from .source import code
from .values import ANY_TILE, Type, Types, Value, any_of, common_types, either, merged, tuple_of, type_named

_Variables = dict[str, Value]
_ARGUMENT: Types = frozenset({Type.ARRAY, Type.BOOLEAN, Type.INTEGER, Type.FLOAT32})
_HELD = "Triton makes a run-time value of a constant that is assigned twice or returned by a helper"


@dataclass
class Facts:
    """What is known of one function, over all the ways it is called."""

    values: dict[cst.CSTNode, Value] = field(default_factory=dict)
    care: Care = field(default_factory=Care)
    scalars: set[str] = field(default_factory=set)  # the kernel's parameters that arithmetic is done on
    int32s: dict[str, str] = field(default_factory=dict)  # formulas that must fit, with their file and line
    faults: dict[cst.CSTNode, str] = field(default_factory=dict)


class Flow:
    def __init__(self, facts: dict[Function, Facts]) -> None:
        """`facts` has those of other files, and gains those of this one."""
        self.facts = facts
        self._results: dict[tuple[Function, tuple[Value, ...]], Value] = {}
        self.kernel: Function | None = None
        self.is_guess = False  # the caller is in a file that is not known

    def run(self, functions: Sequence[Function]) -> None:
        self.facts |= {function: Facts() for function in functions}
        called = {call.callee for function in functions for call in function.calls.values()}
        entries = [f for f in functions if f not in called or f.node.decorators]
        is_settled = False
        while not is_settled:  # a tg_ function holds the constant that it returns, which may call for more
            for function in entries:
                self._results, self.is_guess = {}, not function.is_kernel
                self.kernel = function if function.is_kernel else None
                self.call(function, {name: _unseen_argument(function, name) for name in function.parameters})
            is_settled = True
            for function in functions:
                facts = self.facts[function]
                care = plan(function, facts.values)
                is_settled &= care.careful <= facts.care.careful
                facts.care = Care(care.careful | facts.care.careful, care.wrapped)

    def call(self, function: Function, arguments: _Variables) -> Value:
        key = function, tuple(arguments.values())
        if key not in self._results:
            self._results[key] = _Call(self, function).run(arguments)
        return self._results[key]

    def call_in_other_file(self, helper: Function, arguments: _Variables) -> tuple[Value, bool]:
        """That file is converted by itself. Also says whether what it becomes will suit this call."""
        own = {function: self.facts[function] for function in helper.reachable()}
        trial = Flow(self.facts | {f: Facts(dict(facts.values), facts.care) for f, facts in own.items()})
        trial.kernel = self.kernel
        result = trial.call(helper, arguments)
        for function, facts in own.items():
            needed = plan(function, trial.facts[function].values)
            is_covered = needed.careful <= facts.care.careful and needed.wrapped == facts.care.wrapped
            if trial.facts[function].faults or not is_covered:
                return result, False
        return result, True


def _unseen_argument(function: Function, name: str) -> Value:
    """What a launch, or a caller in another file, may pass."""
    parameter, source = function.parameters[name], function.source
    annotation = parameter.annotation.annotation if parameter.annotation else None
    if annotation and function.is_marked_constant(parameter):
        kind = code(source.followed(annotation)).rpartition("[")[2]
        integer = frozenset({Formula(name)}) if function.is_kernel else INTEGER
        known: dict[str, Numbers] = {"int]": integer, "bool]": BOOLEAN}
        return Value(numbers=known.get(kind, integer | {Unknown.FLOAT}))
    if function.is_kernel:
        number = frozenset({Type.INTEGER, Type.FLOAT32})  # cuTile goes by the value, not the annotation
        types = {"builtins.bool": frozenset({Type.BOOLEAN}), "builtins.int": number, "builtins.float": number}
        return Value(types.get((annotation and source.full_name(annotation)) or "", _ARGUMENT), argument=name)
    if function.kinds[name] == Kind.CONSTANT:
        return Value(numbers=ANY_NUMBER)
    return Value(ANY_TILE if function.kinds[name] == Kind.TILE else ANY_TILE | {Type.ARRAY})


def _chosen(test: Value, x: Value, y: Value) -> Value:
    if not test.types:
        return either(x, y).held() if test.is_held else either(x, y)
    return either(merged(x, y), either(x, y).held()) if test.numbers else merged(x, y)


def _wrapping_results(name: str, operands: Sequence[Numbers]) -> Iterator[Number]:
    """The results of integer arithmetic that may be larger than both operands."""
    for numbers in product(*operands) if name in ("add", "sub", "mul", "bitwise_lshift") else ():
        keeps_other = (0 in numbers or (name == "mul" and 1 in numbers)) and Unknown.BOOLEAN not in numbers
        if not keeps_other and not any(map(constants.is_float, numbers)):
            yield from constants.computed(name, [frozenset({number}) for number in numbers])


def _gives_integer_only_as_constant(name: str, operands: Sequence[Numbers]) -> bool:
    if name in ("minimum", "maximum"):
        return len({constants.is_float(number) for numbers in operands for number in numbers}) > 1
    has_float = any(all(map(constants.is_float, numbers)) for numbers in operands)
    return name in ("floor", "ceil") or (name == "pow" and not has_float)


class _Call:
    """One function, called with one set of values."""

    def __init__(self, flow: Flow, function: Function) -> None:
        self._flow, self._function, self._source = flow, function, function.source
        self._facts = flow.facts[function]
        self._variables: _Variables = {}
        self._returned: list[Value] = []
        self._tests: list[Value] = []  # of the branches that return

    def run(self, arguments: _Variables) -> Value:
        changed = self._function.changed_parameters()
        self._variables = {name: v.held() if name in changed else v for name, v in arguments.items()}
        for name in changed:
            self._note(self._function.parameters[name], arguments[name])
        self._run(self._function.node.body)
        result, *others = self._returned or [Value(numbers=OTHER)]
        for other in others:
            result = _chosen(any_of(self._tests or [Value()]), result, other)
        return result.held()

    def _refuse(self, node: cst.CSTNode, reason: str | None) -> None:
        if reason and not self._flow.is_guess:
            self._facts.faults[node] = reason

    def _note(self, node: cst.CSTNode, value: Value) -> Value:
        self._facts.values[node] = either(self._facts.values.get(node, value), value)
        return value

    def _run(self, node: cst.CSTNode | None) -> bool:
        """False if the statement always returns."""
        match node:
            case cst.IndentedBlock() | cst.SimpleStatementSuite() | cst.SimpleStatementLine():
                return all(self._run(statement) for statement in node.body)
            case cst.Else():
                return self._run(node.body)
            case cst.If():
                return self._branch(node)
            case cst.For() | cst.While():
                self._loop(node)
            case cst.Return():
                self._returned.append(self._of(node.value) if node.value else Value(numbers=OTHER))
                return False
            case cst.Assign():
                self._assign(node.targets[0].target, self._of(node.value))
            case cst.AnnAssign() if node.value:
                self._assign(node.target, self._of(node.value))
            case cst.AugAssign():
                self._assign(node.target, self._of(node))
            case cst.Expr():
                self._of(node.value)
        return True

    def _assign(self, target: cst.CSTNode, value: Value) -> None:
        if isinstance(target, cst.Name):
            self._variables[target.value] = (
                value if target.value in self._function.constants else value.held()
            )
        elif isinstance(target, cst.Tuple):
            for index, element in enumerate(target.elements):
                self._assign(element.value, value.element(index))

    def _join(self, test: Value, other: _Variables) -> None:
        for name, value in other.items():
            own = self._variables.setdefault(name, value)
            if own is not value:
                self._variables[name] = _chosen(test, own, value)

    def _branch(self, node: cst.If) -> bool:
        test, before, returns = self._of(node.test), dict(self._variables), len(self._returned)
        body_goes_on = self._run(node.body)
        after_body, self._variables = self._variables, before
        else_goes_on = self._run(node.orelse)
        if len(self._returned) > returns:
            self._tests.append(test)
        if body_goes_on and else_goes_on:
            self._join(test, after_body)
        elif body_goes_on:
            self._variables = after_body
        return body_goes_on or else_goes_on

    def _loop(self, node: cst.For | cst.While) -> None:
        """A variable keeps its type around a loop, so one round shows everything."""
        counter = self._of(node.iter) if isinstance(node, cst.For) else None
        before = dict(self._variables)
        for name in self._function.assigned_in(node) & before.keys():
            self._variables[name] = before[name].typed()
        if isinstance(node, cst.While):
            self._of(node.test)
            before = dict(self._variables)
        elif counter:
            self._assign(node.target, counter)
        self._run(node.body)
        self._join(Value(frozenset({Type.BOOLEAN})), before)

    def _of(self, node: cst.CSTNode) -> Value:
        numbers = constants.literal(self._source, node)
        return self._note(node, Value(numbers=numbers) if numbers else self._evaluate(node))

    def _operands(self, nodes: Iterable[cst.CSTNode]) -> list[Value]:
        values = [self._of(node) for node in nodes]
        if kernel := self._flow.kernel:
            self._flow.facts[kernel].scalars |= {value.argument for value in values if value.argument}
        return values

    def _evaluate(self, node: cst.CSTNode) -> Value:
        function = self._function
        match node:
            case cst.Name() if function.is_local(node.value):
                return self._variables.get(node.value, Value(ANY_TILE))
            case cst.Name():
                is_tuple = isinstance(self._source.followed(node), cst.Tuple)
                return Value(numbers=constants.on_host(self._source, node), is_tuple=is_tuple)
            case cst.Tuple():
                return tuple_of([self._of(element.value) for element in node.elements])
            case cst.Subscript():
                return self._subscript(node)
            case cst.Attribute():
                return self._attribute(self._of(node.value), node.attr.value)
            case cst.IfExp():
                return _chosen(self._of(node.test), self._of(node.body), self._of(node.orelse))
            case cst.Comparison():
                operands = [node.left, *(part.comparator for part in node.comparisons)]
                if any(isinstance(part.operator, cst.Is | cst.IsNot) for part in node.comparisons):
                    return self._truth(
                        [
                            replace(self._of(x), types=frozenset(), numbers=OTHER, is_held=False)
                            for x in operands
                        ]
                    )
                return self._truth(self._operands(operands), node in self._facts.care.careful)
            case cst.BooleanOperation():
                left, right = self._of(node.left), self._of(node.right)
                return self._truth([left, replace(right, numbers=BOOLEAN)])
            case cst.UnaryOperation(operator=cst.Not()):
                return self._truth([self._of(node.expression)])
            case cst.UnaryOperation(operator=cst.Plus()):
                return self._of(node.expression)
            case _ if operation := function.operation(node):
                return self._operation(node, operation[0], self._operands(operation[1]))
            case cst.Call() if call := function.ops.get(node):
                return self._op(call)
            case cst.Call() if helper := function.calls.get(node):
                return self._helper(helper)
            case cst.Call():
                values = [self._of(argument.value) for argument in node.args]
                if self._source.full_name(node.func) == "builtins.range":
                    return Value(
                        frozenset({Type.INTEGER}).union(*(v.types & {Type.SMALL_INTEGER} for v in values))
                    )
                if self._source.full_name(node.func) == "builtins.len":
                    return Value(numbers=INTEGER)
        return Value(ANY_TILE)  # checks.py refuses it

    def _truth(self, operands: Sequence[Value], is_held: bool = False) -> Value:
        types = frozenset({Type.BOOLEAN} if any(value.types for value in operands) else ())
        if not all(value.numbers for value in operands):
            return Value(types)
        return Value(types, BOOLEAN, is_held or any(value.is_held for value in operands))

    def _subscript(self, node: cst.Subscript) -> Value:
        value = self._of(node.value)
        indices = [self._of(part.slice.value) for part in node.slice if isinstance(part.slice, cst.Index)]
        if len(node.slice) == 1 and indices and indices[0].numbers != OTHER:
            return any_of(map(value.element, indices[0].numbers or [None]))
        return replace(value, elements=None, argument=None)  # a part of a tuple, or a tile with more axes

    def _attribute(self, owner: Value, name: str) -> Value:
        if name not in ("shape", "strides"):
            return Value(numbers=INTEGER if name == "ndim" else OTHER)
        is_array = Type.ARRAY in owner.types
        may_be_tile = name == "shape" and not (is_array and owner.types <= _ARGUMENT)
        types = frozenset({Type.INTEGER} if is_array else ())
        return Value(types, INTEGER if may_be_tile else frozenset(), is_tuple=True)

    def _operation(self, node: cst.CSTNode, name: str, operands: Sequence[Value]) -> Value:
        if any(value.is_tuple for value in operands):
            if name == "add" and all(value.elements is not None for value in operands):
                return tuple_of(element for value in operands for element in (value.elements or ())[:64])
            return replace(any_of(v for v in operands if v.is_tuple), elements=None)
        if isinstance(node, cst.Call) and name == "where":
            self._of(self._function.ops[node].arguments["cond"])
        types = common_types(*operands) if len(operands) == 2 else operands[0].types & ANY_TILE
        gives = table.OPS[name].gives if name in table.OPS else "same"
        if gives == "boolean":
            types = frozenset({Type.BOOLEAN} if types else ())
        elif gives == "float":
            types = frozenset(found if found >= Type.SMALL_FLOAT else Type.FLOAT32 for found in types)
        elif name == "negative":
            types = _counted(types)
        if not all(value.numbers for value in operands):
            return Value(types)
        if name == "where":
            return Value(types | {max(a, b) for a, b in product(*(value.all_types for value in operands))})
        numbers = [frozenset(map(constants.in_float32, value.numbers)) for value in operands]
        is_held = node in self._facts.care.careful or any(value.is_held for value in operands)
        if is_held:
            self._check_held(node, name, numbers)
        return Value(types, constants.computed(name, numbers), is_held)

    def _check_held(self, node: cst.CSTNode, name: str, operands: Sequence[Numbers]) -> None:
        """An op on constants that Triton holds must give what cuTile works out while it compiles."""
        advice = "give each constant a name of its own, in this function"
        for result in _wrapping_results(name, operands):
            if isinstance(result, Formula) and (kernel := self._flow.kernel):
                place = f"{self._source.path.name}:{self._source.line(node)}"
                self._flow.facts[kernel].int32s.setdefault(result.text, place)
            elif not (isinstance(result, int) and -(2**31) <= result < 2**31):
                self._refuse(node, f"{_HELD}, so this could wrap at 32 bits; {advice}")
        if _gives_integer_only_as_constant(name, operands):
            self._refuse(node, f"{_HELD}, so this would be a float where cuTile has an integer; {advice}")

    def _op(self, call: OpCall) -> Value:
        values = {name: self._of(node) for name, node in call.arguments.items()}
        first = next(iter(values[name] for name in call.op.parameters if name in values))
        if "dtype" in values:
            name = table.VALUES.get(self._source.full_name(call.arguments["dtype"]) or "")
            result = Value(type_named(name))
            return either(result, _kept_by_astype(first, name)) if call.name == "astype" else result
        if call.op.gives == "integer":
            return Value(frozenset({Type.INTEGER}))
        types = ANY_TILE if call.op.access else values.get("acc", first).all_types
        return Value(_counted(types) if call.op.gives == "count" else types)

    def _helper(self, call: HelperCall) -> Value:
        callee, given = call.callee, {name: self._of(node) for name, node in call.arguments.items()}
        arguments = {}
        for name, parameter in callee.parameters.items():
            default = constants.on_host(callee.source, parameter.default) if parameter.default else OTHER
            arguments[name] = given.get(name, Value(numbers=default))
        if callee.source is self._source:
            return self._flow.call(callee, arguments)
        result, suits = self._flow.call_in_other_file(callee, arguments)
        advice = "mark it @ct.function there, and its constant parameters ct.Constant; or pass tiles"
        self._refuse(
            call.node, None if suits else f"`{callee.name}` is converted for other arguments: {advice}"
        )
        return result


def _counted(types: Types) -> Types:
    return frozenset(Type.INTEGER if found == Type.BOOLEAN else found for found in types)


def _kept_by_astype(value: Value, dtype: str | None) -> Value:
    """A constant that is cast to its default type stays a constant in cuTile, with no type."""
    names = {False: ("tl.int32", "tl.int64"), True: ("tl.float32",)}
    kept = {n for n in value.numbers - OTHER - BOOLEAN if dtype in (None, *names[constants.is_float(n)])}
    return Value(numbers=frozenset(kept)).held()
