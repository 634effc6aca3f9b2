"""--analyze: what a file holds, and what of it will not convert."""

from collections.abc import Iterator

import libcst as cst

from .analysis.functions import Function
from .analysis.program import Program, Use, uses
from .analysis.source import code, walk

_LAYOUT_OPS = ("transpose", "permute", "load", "store")


def _flat(node: cst.CSTNode) -> str:
    return " ".join(" ".join(line.partition("#")[0] for line in code(node).splitlines()).split())


def _layout_flags(kernel: Function) -> list[str]:
    """The constants that choose between branches of which one transposes."""
    flags = []
    for use in uses(kernel):
        if use.call.name not in _LAYOUT_OPS or (use.call.op.access and "order" not in use.call.arguments):
            continue
        source = use.function.source
        around = [*source.ancestors(use.call.node), *walk(use.call.node, cst.IfExp)]
        for test in (node.test for node in around if isinstance(node, cst.If | cst.IfExp)):
            named = (use.in_kernel_terms(name) for name in source.reads(test))
            flags += [code(name) for name in named if name and code(name) in kernel.constants]
    return list(dict.fromkeys(flags))


def _access(use: Use) -> str:
    arguments = use.call.arguments
    shown = ("index", "indices", "shape", "order", "padding_mode", "padding_value")
    details = " ".join(f"{name}={_flat(arguments[name])}" for name in shown if name in arguments)
    array = use.array or _flat(arguments["array"])
    return f"line {use.function.source.line(use.call.node)}: {use.call.name} {array} {details}"


def _kernel(kernel: Function) -> Iterator[str]:
    verdict = "refused" if kernel.all_refusals() else "converts"
    yield f"kernel {kernel.name} (line {kernel.source.line(kernel.node)}): {verdict}"
    lists = {
        "constants": [name for name, p in kernel.parameters.items() if kernel.is_marked_constant(p)],
        "layout flags": _layout_flags(kernel),
        "helpers": [function.name for function in kernel.reachable()[1:]],
    }
    yield from (f"  {title}: {', '.join(names)}" for title, names in lists.items() if names)
    accesses = (_access(use) for use in uses(kernel) if use.call.op.access not in (None, "measure"))
    yield from (f"  {line}" for line in dict.fromkeys(accesses))


def report(program: Program) -> str:
    lines = [line for kernel in program.kernels for line in _kernel(kernel)]
    for launch in program.launches:
        arguments = [_flat(argument.value) for argument in launch.node.args]
        what = f"{arguments[2]} on grid {arguments[1]}" if len(arguments) == 4 else ", ".join(arguments)
        lines.append(f"launch (line {program.source.line(launch.node)}): {what}")
    lines += [f"takes helpers from {path}, which must be converted too" for path in program.imports]
    lines += [f"refused: {refusal}" for refusal in program.refusals]
    converted = sum(not kernel.all_refusals() for kernel in program.kernels)
    return "\n".join([*lines, f"{converted} of {len(program.kernels)} kernels convert"])
