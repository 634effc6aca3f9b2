"""Finds, in a device function, whatever Triton would not run as cuTile does."""

import libcst as cst

from .. import table
from .functions import Function, Kind, OpCall
from .loops import late_reads
from .source import descendants, is_cutile, walk

_STATEMENTS = (
    *(cst.SimpleStatementLine, cst.If, cst.For, cst.While),
    *(cst.Assign, cst.AnnAssign, cst.AugAssign, cst.Expr, cst.Return, cst.Pass),
)
_EXPRESSIONS = (
    *(cst.Name, cst.Attribute, cst.Call, cst.Subscript, cst.Tuple, cst.Integer, cst.Float, cst.SimpleString),
    *(cst.BinaryOperation, cst.UnaryOperation, cst.BooleanOperation, cst.Comparison, cst.IfExp),
)
_PLAIN_CALLS = ("builtins.range", "builtins.len", "builtins.int", "builtins.float")


def check(function: Function) -> None:
    _check_signature(function)
    for node in descendants(function.node.body):
        if reason := _fault(function, node):
            function.refuse(node, reason)
    for call in function.ops.values():
        _check_arguments(function, call)
    for loop, name in late_reads(function).items():
        line = function.source.line(name)
        function.refuse(
            loop, f"`{name.value}` is read on line {line}, but has no value after a loop in Triton"
        )


def _check_signature(function: Function) -> None:
    source, node = function.source, function.node
    if isinstance(node.params.star_arg, cst.Param) or node.params.star_kwarg or node.params.kwonly_params:
        function.refuse(node.name, "Triton functions take no *args, **kwargs or keyword-only parameters")
    own = "cuda.tile.kernel" if function.is_kernel else "cuda.tile.function"
    for decorator in node.decorators[-1:] if function.is_kernel else node.decorators:
        target = decorator.decorator
        if source.full_name(target.func if isinstance(target, cst.Call) else target) != own:
            function.refuse(
                decorator, "this decorator would change code that cannot be seen without running it"
            )
    for parameter in function.parameters.values():
        if function.is_kernel and parameter.name.value in table.LAUNCHER_NAMES:
            function.refuse(parameter.name, "Triton's launcher has its own use for this name; rename it")
        if parameter.default and (function.is_kernel or not _is_plain_literal(parameter.default)):
            function.refuse(
                parameter, "only a helper's parameter may have a default: a number, a bool or None"
            )
        if function.is_kernel and parameter.annotation and not function.is_marked_constant(parameter):
            annotation = parameter.annotation.annotation
            if source.full_name(annotation) not in table.RUN_TIME_ANNOTATIONS:
                function.refuse(annotation, "cannot tell from this file what this annotation asks for")


def _is_plain_literal(node: cst.BaseExpression) -> bool:
    if isinstance(node, cst.UnaryOperation):
        return _is_plain_literal(node.expression)
    is_keyword = isinstance(node, cst.Name) and node.value in ("True", "False", "None")
    return is_keyword or isinstance(node, cst.Integer | cst.Float)


def _fault(function: Function, node: cst.CSTNode) -> str | None:
    is_statement = isinstance(node, cst.BaseStatement | cst.BaseSmallStatement)
    if is_statement and not isinstance(node, _STATEMENTS):
        return "Triton has no such statement"
    if isinstance(node, cst.BaseExpression) and not isinstance(node, _EXPRESSIONS):
        return "Triton has no such expression"
    if isinstance(node, cst.Name | cst.Attribute):
        return _name_fault(function, node)
    if isinstance(node, cst.BaseExpression):
        return _expression_fault(function, node)
    return _statement_fault(function, node)


def _name_fault(function: Function, node: cst.Name | cst.Attribute) -> str | None:
    source = function.source
    parent = source.parent(node)
    if isinstance(node, cst.Name) and not source.is_read(node):
        return None
    if any(isinstance(around, cst.Annotation) for around in source.ancestors(node)):
        return None
    if isinstance(parent, cst.Call) and parent.func is node:
        return None
    name = source.full_name(node)
    if name in table.VALUES or (name and isinstance(parent, cst.Attribute)):
        return None
    if is_cutile(name):
        return "Triton has no equivalent"
    if isinstance(node, cst.Attribute):
        known = not name and node.attr.value in ("shape", "strides", "dtype", "ndim")
        if known and not function.is_constant(node.value):
            return None
        return "of attributes, only a tile's or array's shape, strides, dtype and ndim convert"
    if function.is_local(node.value):
        return None
    if not source.is_global(node):
        return "a variable of the enclosing function; pass it as a ct.Constant parameter"
    is_imported = isinstance(source.definition(node), cst.ImportFrom)
    if not (is_imported or source.assignment(node)):
        return "a global that a kernel reads must be a value bound once, by `NAME = ...` or an import"
    return None


def _expression_fault(function: Function, node: cst.BaseExpression) -> str | None:
    if isinstance(node, cst.Call) and node not in function.ops and node not in function.calls:
        return _call_fault(function, node)
    if isinstance(node, cst.Subscript):
        indices = [part.slice.value for part in node.slice if isinstance(part.slice, cst.Index)]
        numbered = [i for i in indices if not (isinstance(i, cst.Name) and i.value == "None")]
        is_parameter = function.kind_of(node.value) == Kind.ARRAY_OR_SCALAR
        if numbered and is_parameter and function.is_kernel:
            return "Triton kernels take no lists of arrays"
        if not all(map(function.is_constant, numbered)):
            return "Triton indexes tuples by constants only"
    if isinstance(node, cst.Comparison):
        if any(isinstance(part.operator, cst.In | cst.NotIn) for part in node.comparisons):
            return "Triton has no `in`"
        if any(next(walk(part.comparator, cst.Call), None) for part in node.comparisons[:-1]):
            return "a call in the middle of a chained comparison would run twice"
    if isinstance(node, cst.BooleanOperation) and not function.is_constant(node.left):
        for call in walk(node.right, cst.Call):
            if call in function.calls or (call in function.ops and function.ops[call].op.access):
                return "Triton evaluates both sides of `and` and `or`, and this right side may touch memory"
    return None


def _call_fault(function: Function, node: cst.Call) -> str | None:
    name = function.source.full_name(node.func)
    if name not in _PLAIN_CALLS:
        if function.source.line(node) in function.refused_lines:
            return None  # refused already, with a better reason
        return "Triton has no equivalent" if is_cutile(name) else "not a function that the converter knows"
    if name == "builtins.range":
        return (
            None if isinstance(function.source.parent(node), cst.For) else "`range` converts only in a `for`"
        )
    if name == "builtins.len":
        is_list = (
            node.args and function.kind_of(node.args[0].value) == Kind.ARRAY_OR_SCALAR and function.is_kernel
        )
        return "Triton kernels take no lists of arrays" if is_list else None
    return None if function.is_constant(node) else "converts only for a constant; use ct.astype"


def _statement_fault(function: Function, node: cst.CSTNode) -> str | None:
    source = function.source
    if isinstance(node, cst.For | cst.While) and node.orelse:
        return "Triton's loops have no `else`"
    if isinstance(node, cst.While) and function.is_constant(node.test):
        return "Triton's `while` needs a run-time condition"
    if isinstance(node, cst.For):
        is_range = isinstance(node.iter, cst.Call) and source.full_name(node.iter.func) == "builtins.range"
        return (
            None
            if is_range and isinstance(node.target, cst.Name)
            else "only `for NAME in range(...)` converts"
        )
    if isinstance(node, cst.Return):
        around = list(source.ancestors(node))
        if any(isinstance(loop, cst.For | cst.While) for loop in around[: around.index(function.node)]):
            return "Triton cannot return from inside a loop"
    if isinstance(node, cst.Assign) and len(node.targets) > 1:
        return "Triton assigns to one target at a time"
    if isinstance(node, cst.AssignTarget | cst.AugAssign | cst.AnnAssign):
        parts = [part for part in descendants(node.target) if isinstance(part, cst.BaseExpression)]
        if not all(isinstance(part, cst.Name | cst.Tuple) for part in parts):
            return "Triton assigns only to names"
    if isinstance(node, cst.AnnAssign) and not node.value:
        return "a declaration without a value"
    if isinstance(node, cst.Arg) and node.star:
        return "unpacked arguments hide which parameter gets what"
    return None


def _check_arguments(function: Function, call: OpCall) -> None:
    for parameter, value in call.arguments.items():
        if parameter in table.CONSTANT_PARAMETERS and not function.is_constant(value):
            function.refuse(
                value,
                f"`{parameter}` must be a constant in Triton: built of ct.Constant parameters, globals, "
                "and variables that are assigned once",
            )
        if parameter == "rounding_mode" and function.source.full_name(value) not in table.VALUES:
            function.refuse(value, "only the rounding modes RN, FULL and APPROX, written in place, convert")
        if (
            parameter == "dtype"
            and call.name != "astype"
            and function.source.full_name(value) == "cuda.tile.tfloat32"
        ):
            function.refuse(value, "a tfloat32 tile can only be made by astype")
    array = call.arguments.get("array")
    if array and not function.is_fixed_parameter(array):
        function.refuse(array, "an array must be a parameter, named directly")
