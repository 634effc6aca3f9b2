"""What a launch must know about a kernel: what it writes, what must stay in order, and its tiles."""

import libcst as cst

from ..analysis.functions import Function
from ..analysis.program import Use, uses
from ..analysis.source import code


def _is_ordered(accesses: list[Use], kernel_has_atomics: bool) -> bool:
    """Whether two threads of a block might touch one element, one of them writing."""
    writes = [use for use in accesses if use.call.op.writes]
    scatters_again = any(use.in_loop and use.call.op.access == "scatter" for use in writes)
    return bool(writes) and (len(accesses) > 1 or scatters_again or kernel_has_atomics)


def tile_shape(use: Use, kernel: Function) -> tuple[str | int, ...] | None:
    """The shape that an op is given, if it is all integers and constant parameters of the kernel."""
    shape = use.call.arguments.get("shape") or use.call.arguments.get("size")
    if not shape:
        return None
    extents: list[str | int] = []
    for part in [element.value for element in shape.elements] if isinstance(shape, cst.Tuple) else [shape]:
        extent = use.in_kernel_terms(part)
        if isinstance(extent, cst.Integer):
            extents.append(extent.evaluated_value)
        elif (
            extent
            and code(extent) in kernel.constants
            and (isinstance(shape, cst.Tuple) or use.call.name == "arange")
        ):
            extents.append(code(extent))
        else:
            return None
    return tuple(extent for extent in extents if extent != 1)


def _may_use_tma(accesses: list[Use], policy: str) -> bool:
    """Each block builds its own descriptors, which pays only if it goes on to use them more than once."""
    tiled = [use for use in accesses if use.call.op.access in ("load", "store")]
    return any(policy == "all" or (policy == "loops" and use.in_loop) for use in tiled)


def launch_facts(kernel: Function, tma: str) -> dict[str, object]:
    """The arguments of support.launch.tg_Kernel, without those that are empty."""
    reached = uses(kernel)
    accesses = {
        name: [use for use in reached if use.array == name and use.call.op.access != "measure"]
        for name in kernel.parameters
    }
    has_atomics = any(use.call.op.access == "atomic" for use in reached)
    facts = {
        "writes": [n for n, found in accesses.items() if any(use.call.op.writes for use in found)],
        "ordered": [name for name, found in accesses.items() if _is_ordered(found, has_atomics)],
        "tma": [name for name, found in accesses.items() if _may_use_tma(found, tma)],
        "tiles": list(dict.fromkeys(filter(None, (tile_shape(use, kernel) for use in reached)))),
        "mma": any(use.call.name in ("mma", "matmul") for use in reached),
    }
    return {name: value for name, value in facts.items() if value}
