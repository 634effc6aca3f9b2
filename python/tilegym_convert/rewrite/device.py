"""Rewrites the body and parameters of one device function. checks.py has refused what cannot be."""

import re
from collections.abc import Mapping, Sequence

import libcst as cst

from .. import table
from ..analysis.flow import Facts
from ..analysis.functions import Function, Kind, OpCall
from ..analysis.source import code, walk

_CONSTEXPR = cst.Annotation(cst.parse_expression("tl.constexpr"))
_RELATIONS: dict[type[cst.BaseCompOp], str] = {
    cst.LessThan: "<",
    cst.LessThanEqual: "<=",
    cst.GreaterThan: ">",
    cst.GreaterThanEqual: ">=",
    cst.Equal: "==",
    cst.NotEqual: "!=",
    cst.Is: "is",
    cst.IsNot: "is not",
}
_ATOMS = (cst.Name, cst.Attribute, cst.Call, cst.Subscript, cst.BaseNumber, cst.SimpleString)


def replacement(text: str, original: cst.BaseExpression) -> cst.BaseExpression:
    """Code to stand where `original` stood, within its parentheses."""
    node = cst.parse_expression(text)
    return node.with_changes(lpar=original.lpar, rpar=original.rpar) if original.lpar else node


def _fill(template: str, values: Mapping[str, str | cst.BaseExpression]) -> str:
    def substitute(slot: re.Match[str]) -> str:
        value = values[slot[1]]
        if isinstance(value, str):
            return value
        is_argument = re.search(r"(\w\(|, )$", template[: slot.start()]) and template[slot.end()] in ",)"
        return code(value) if is_argument or value.lpar or isinstance(value, _ATOMS) else f"({code(value)})"

    return re.sub(r"\{(\w+)\}", substitute, template)


def _without(arguments: Sequence[cst.Arg], keywords: Sequence[str]) -> list[cst.Arg]:
    kept = [a for a in arguments if not (a.keyword and a.keyword.value in keywords)]
    if kept:  # the last argument holds the space before the closing parenthesis
        last = arguments[-1]
        kept[-1] = kept[-1].with_changes(comma=last.comma, whitespace_after_arg=last.whitespace_after_arg)
    return kept


def lost_comments(original: cst.CSTNode, updated: cst.CSTNode) -> list[cst.EmptyLine]:
    """Lines for the comments that stood beside something that is gone."""
    kept = {comment.value for comment in walk(updated, cst.Comment)}
    return [cst.EmptyLine(comment=c) for c in walk(original, cst.Comment) if c.value not in kept]


class DeviceRewriter(cst.CSTTransformer):
    def __init__(self, function: Function, facts: Facts, renamed: Mapping[str, str], uses_tf32: bool) -> None:
        """`renamed` gives the device's names for the globals and helpers that the host uses too."""
        super().__init__()
        self._function, self._source = function, function.source
        self._facts, self._care = facts, facts.care
        self._renamed, self._uses_tf32 = renamed, uses_tf32
        self._updated: dict[cst.CSTNode, cst.BaseExpression] = {}

    def rewrite(self) -> cst.FunctionDef:
        node = self._function.node
        parameters = [self._parameter(parameter) for parameter in self._function.parameters.values()]
        body = node.body.visit(self)
        assert isinstance(body, cst.BaseSuite)
        return node.with_changes(
            params=cst.Parameters(params=parameters), returns=None, body=self._with_preamble(body)
        )

    def _parameter(self, parameter: cst.Param) -> cst.Param:
        function = self._function
        is_constant = (
            function.is_marked_constant(parameter) and function.kinds[parameter.name.value] == Kind.CONSTANT
        )
        return parameter.with_changes(
            annotation=_CONSTEXPR if is_constant else None, equal=cst.MaybeSentinel.DEFAULT
        )

    def _with_preamble(self, body: cst.BaseSuite) -> cst.BaseSuite:
        function, facts = self._function, self._facts
        lines = [f"tg_check_int32({text}, {place!a})" for text, place in sorted(facts.int32s.items())]
        # Triton passes an argument of 1 as a constant. It would have no type, and no loop could change it.
        if typed := {*function.changed_parameters(), *facts.scalars}:
            lines.append("; ".join(f"{n} = tg_typed({n})" for n in function.parameters if n in typed))
        parsed = [cst.ensure_type(cst.parse_statement(line), cst.SimpleStatementLine) for line in lines]
        added = parsed if isinstance(body, cst.IndentedBlock) else [s for line in parsed for s in line.body]
        after = 0 if function.node.get_docstring() is None else 1
        return body.with_changes(body=[*body.body[:after], *added, *body.body[after:]])

    def on_leave(self, original_node: cst.CSTNodeT, updated_node: cst.CSTNodeT):  # type: ignore[no-untyped-def]
        result = super().on_leave(original_node, updated_node)
        if not (isinstance(original_node, cst.BaseExpression) and isinstance(result, cst.BaseExpression)):
            return result
        node: cst.BaseExpression = result
        if template := self._care.wrapped.get(original_node):
            node = replacement(_fill(template, {"x": node}), original_node)
        if self._source.touches_keyword(original_node) and code(node)[0].isalpha():
            node = node.with_changes(lpar=[cst.LeftParen()], rpar=[cst.RightParen()])
        self._updated[original_node] = node
        return node

    def leave_Name(self, original_node: cst.Name, updated_node: cst.Name) -> cst.BaseExpression:
        if not self._source.is_read(original_node) or self._function.is_local(original_node.value):
            return updated_node
        if original_node.value in self._renamed:
            return updated_node.with_changes(value=self._renamed[original_node.value])
        value = table.VALUES.get(self._source.full_name(original_node) or "")
        return replacement(value, original_node) if value else updated_node

    def leave_Attribute(
        self, original_node: cst.Attribute, updated_node: cst.Attribute
    ) -> cst.BaseExpression:
        if value := table.VALUES.get(self._source.full_name(original_node) or ""):
            return replacement(value, original_node)
        if original_node.attr.value == "ndim":
            return replacement(f"len({code(updated_node.value)}.shape)", original_node)
        return updated_node

    def leave_Call(self, original_node: cst.Call, updated_node: cst.Call) -> cst.BaseExpression:
        call = self._function.ops.get(original_node)
        if not call:
            is_range = self._source.full_name(original_node.func) == "builtins.range"
            return updated_node.with_changes(func=cst.Name("tg_range")) if is_range else updated_node
        op = self._translation(call)
        template = op.folded if op.folded and self._function.is_constant(original_node) else op.triton
        if op.careful and original_node in self._care.careful:
            template = op.careful
        values = {name: self._updated[value] for name, value in call.arguments.items()}
        if "{" in template:
            if "shape" in values and not isinstance(values["shape"], cst.Tuple):
                values["shape"] = cst.parse_expression(f"tg_shape({code(values['shape'])})")
            return replacement(_fill(template, {**op.defaults, **values}), original_node)
        arguments = _without(updated_node.args, op.hints)
        if call.is_method:
            arguments = [cst.Arg(values["x"]), *arguments]
        return updated_node.with_changes(func=cst.parse_expression(template), args=arguments)

    def _translation(self, call: OpCall) -> table.Op:
        if call.name == "astype" and self._uses_tf32:
            return table.ASTYPE_WITH_TF32
        is_plain_range = call.name == "arange" and len(call.arguments) == 2
        if is_plain_range and code(self._updated[call.arguments["dtype"]]) == "tl.int32":
            return table.PLAIN_ARANGE
        return call.op

    def _operator(self, node: cst.CSTNode) -> str | None:
        """The call that takes an operator's place, unless Triton's own will do."""
        operation = table.operation(node)
        if not operation or node not in self._care.careful:
            return None
        op, operands = table.OPS[operation[0]], [_bare(self._updated[operand]) for operand in operation[1]]
        template = op.careful or op.triton
        if "{" in template:
            return _fill(template, dict(zip("xy", operands, strict=True)))
        return f"{template}({', '.join(operands)})"

    def leave_UnaryOperation(
        self, original_node: cst.UnaryOperation, updated_node: cst.UnaryOperation
    ) -> cst.BaseExpression:
        text = self._operator(original_node)
        return replacement(text, original_node) if text else updated_node

    def leave_BinaryOperation(
        self, original_node: cst.BinaryOperation, updated_node: cst.BinaryOperation
    ) -> cst.BaseExpression:
        text = self._operator(original_node)
        return replacement(text, original_node) if text else updated_node

    def leave_AugAssign(
        self, original_node: cst.AugAssign, updated_node: cst.AugAssign
    ) -> cst.BaseSmallStatement:
        text = self._operator(original_node)
        if not text:
            return updated_node
        return cst.Assign([cst.AssignTarget(original_node.target)], cst.parse_expression(text))

    def leave_Comparison(
        self, original_node: cst.Comparison, updated_node: cst.Comparison
    ) -> cst.BaseExpression:
        parts, is_careful = original_node.comparisons, original_node in self._care.careful
        if len(parts) == 1 and not is_careful:
            return updated_node
        operands = [code(self._updated[x]) for x in (original_node.left, *(p.comparator for p in parts))]
        template = 'tg_compare({}, "{}", {})' if is_careful else "{} {} {}"
        pairs = [
            template.format(x, _RELATIONS[type(part.operator)], y)
            for x, part, y in zip(operands, parts, operands[1:], strict=False)
        ]
        return replacement(f"({' and '.join(pairs)})" if len(pairs) > 1 else pairs[0], original_node)

    def leave_AnnAssign(
        self, original_node: cst.AnnAssign, updated_node: cst.AnnAssign
    ) -> cst.BaseSmallStatement:
        assert updated_node.value
        if code(original_node.target) in self._function.constants:
            return updated_node.with_changes(annotation=_CONSTEXPR)
        return cst.Assign([cst.AssignTarget(updated_node.target)], updated_node.value)

    def leave_Assign(
        self, original_node: cst.Assign, updated_node: cst.Assign
    ) -> cst.BaseSmallStatement | cst.FlattenSentinel[cst.BaseSmallStatement]:
        return cst.FlattenSentinel(
            self._assignments(updated_node.targets[0].target, updated_node.value) or [updated_node]
        )

    def _assignments(
        self, target: cst.BaseExpression, value: cst.BaseExpression
    ) -> list[cst.BaseSmallStatement]:
        """One statement for each name, as an annotation needs, if any of them is a constant."""
        if not any(name.value in self._function.constants for name in walk(target, cst.Name)):
            return []
        if not isinstance(target, cst.Tuple):
            assert isinstance(target, cst.Name)
            return [cst.AnnAssign(target, _CONSTEXPR, value)]
        statements: list[cst.BaseSmallStatement] = []
        for i, element in enumerate(target.elements):
            is_written_out = isinstance(value, cst.Tuple) and len(value.elements) == len(target.elements)
            part = cst.parse_expression(_fill(f"{{x}}[{i}]", {"x": value}))
            part = value.elements[i].value if isinstance(value, cst.Tuple) and is_written_out else part
            assert isinstance(element.value, cst.Name | cst.Tuple)
            plain = cst.Assign([cst.AssignTarget(element.value)], part)
            statements += self._assignments(element.value, part) or [plain]
        return statements

    def leave_SimpleStatementLine(
        self, original_node: cst.SimpleStatementLine, updated_node: cst.SimpleStatementLine
    ) -> cst.BaseStatement:
        lines = [*updated_node.leading_lines, *lost_comments(original_node, updated_node)]
        return updated_node.with_changes(leading_lines=lines)


def _bare(argument: cst.BaseExpression) -> str:
    """Without the parentheses that a call's own make needless."""
    needs_them = isinstance(argument, cst.Tuple) or "#" in code(argument)
    return code(argument if needs_them else argument.with_changes(lpar=(), rpar=()))
