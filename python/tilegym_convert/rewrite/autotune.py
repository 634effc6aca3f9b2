"""--autotune: which tile sizes may vary, the configurations to try, and the grid as a function of META."""

from dataclasses import dataclass

import libcst as cst

from ..analysis.functions import Function
from ..analysis.program import Launch, Program, uses
from ..analysis.source import Source, code, walk
from .launches import tile_shape

# Each row: the sizes for the constants that the grid divides by, the size of a loop's step, warps, stages.
_PRODUCT = (
    ((64, 64), 32, 4, 4),
    ((128, 64), 64, 4, 4),
    ((128, 128), 64, 4, 3),
    ((128, 128), 64, 8, 4),
    ((128, 256), 64, 8, 3),
)
_PLANE = (((16, 128), 64, 4, 2), ((32, 32), 32, 4, 2), ((64, 64), 64, 4, 2), ((64, 128), 128, 8, 2))
_LINE = (((256,), 256, 2, 2), ((1024,), 1024, 4, 2), ((2048,), 2048, 4, 2), ((4096,), 4096, 8, 2))

# A grid that is past these once its variables are written out keeps its tile sizes.
_LONGEST_GRID, _DEEPEST_GRID = 500, 16


@dataclass
class Tuning:
    configs: list[str]
    grids: dict[cst.Call, str]  # the new grid of each launch


class _Dependencies:
    """How the variables of the function around a launch depend on each other."""

    def __init__(self, source: Source) -> None:
        self._source = source

    def of(self, node: cst.CSTNode) -> set[str]:
        """Every variable that may have gone into an expression."""
        found: set[str] = set()
        pending, seen = [node], {node}
        while pending:
            for name in self._source.reads(pending.pop()):
                found.add(name.value)
                for binding in self._source.definitions(name):
                    for around in self._source.ancestors(binding.node):
                        is_assignment = isinstance(around, cst.Assign | cst.AnnAssign | cst.AugAssign)
                        if is_assignment and (value := getattr(around, "value", None)) and value not in seen:
                            seen.add(value)
                            pending.append(value)
        return found

    def inline(self, node: cst.BaseExpression, sizes: dict[str, str], depth: int = 0) -> str | None:
        """`node` with the variables in `sizes` read from META, or None if that cannot be written."""
        changes: dict[cst.CSTNode, cst.BaseExpression] = {}
        for name in self._source.reads(node):
            if name.value in sizes:
                changes[name] = cst.parse_expression(f'META["{sizes[name.value]}"]')
            elif len(self._source.definitions(name)) > 1 or depth > _DEEPEST_GRID:
                return None
            elif self.of(name) & sizes.keys():
                statement = self._source.assignment(name)
                text = statement and statement.value and self.inline(statement.value, sizes, depth + 1)
                if not text or len(text) > _LONGEST_GRID:
                    return None
                parsed = cst.parse_expression(text)
                is_whole = parsed.lpar or isinstance(parsed, cst.Call | cst.Subscript)
                changes[name] = parsed if is_whole else cst.parse_expression(f"({text})")
        for call in walk(node, cst.Call):
            if self._source.full_name(call.func) == "cuda.tile.cdiv":
                changes[call.func] = cst.parse_expression("triton.cdiv")
        return code(node.visit(_Replacer(changes)))  # type: ignore[arg-type]


class _Replacer(cst.CSTTransformer):
    def __init__(self, changes: dict[cst.CSTNode, cst.BaseExpression]) -> None:
        super().__init__()
        self._changes = changes

    def on_leave(self, original_node: cst.CSTNodeT, updated_node: cst.CSTNodeT):  # type: ignore[no-untyped-def]
        return self._changes.get(original_node, updated_node)


def _loop_steps(kernel: Function) -> set[str]:
    """The constants by which the kernel itself counts tiles."""
    found = set()
    for use in uses(kernel):
        arguments = use.call.arguments
        step = arguments["y"] if use.call.name == "cdiv" else None
        if use.call.name == "num_tiles":
            shape, axis = arguments["shape"], arguments["axis"]
            if isinstance(shape, cst.Tuple) and isinstance(axis, cst.Integer):
                step = next(
                    (e.value for i, e in enumerate(shape.elements) if i == axis.evaluated_value), None
                )
        if step and (name := use.in_kernel_terms(step)):
            found.add(code(name))
    return found


def _free_sizes(program: Program, kernel: Function, launch: Launch) -> dict[str, str]:
    """The tile sizes that nothing but the grid depends on: the kernel's name for each host variable."""
    dependencies, (_, grid, _, packed) = _Dependencies(program.source), (a.value for a in launch.node.args)
    if not isinstance(packed, cst.Tuple) or len(packed.elements) != len(kernel.parameters):
        return {}
    passed = dict(zip(kernel.parameters, (element.value for element in packed.elements), strict=True))
    in_tiles = {extent for use in uses(kernel) for extent in tile_shape(use, kernel) or ()}
    in_grid, steps = dependencies.of(grid), _loop_steps(kernel)
    sizes = {
        value.value: name
        for name, value in passed.items()
        if name in in_tiles
        and isinstance(value, cst.Name)
        and (value.value in in_grid or name in steps)
        and not any(value.value in dependencies.of(other) for other in passed.values() if other is not value)
    }
    return sizes if dependencies.inline(grid, sizes) else {}


def _configs(kernel: Function, in_grid: list[str], steps: list[str]) -> list[str]:
    has_mma = any(use.call.name in ("mma", "matmul") for use in uses(kernel))
    is_flat = all(len(tile_shape(use, kernel) or ()) < 2 for use in uses(kernel))
    configs = []
    for outer, step, warps, stages in _PRODUCT if has_mma else _LINE if is_flat else _PLANE:
        sizes = dict(zip(in_grid, outer, strict=False)) | dict.fromkeys(steps, step)
        configs.append(f"triton.Config({sizes}, num_warps={warps}, num_stages={stages})".replace("'", '"'))
    return list(dict.fromkeys(configs))


def tune(program: Program, kernel: Function) -> Tuning:
    launches = [launch for launch in program.launches if launch.kernel is kernel]
    free = [_free_sizes(program, kernel, launch) for launch in launches]
    # Another tile size could take an unchecked access out of bounds.
    is_checked = not any("check_bounds" in use.call.arguments for use in uses(kernel))
    names = [
        n for n in kernel.parameters if is_checked and free and all(n in sizes.values() for sizes in free)
    ]
    dependencies, grids, in_grid = _Dependencies(program.source), {}, set()
    for launch, sizes in zip(launches, free, strict=True) if names else ():
        grid, chosen = (
            launch.node.args[1].value,
            {host: name for host, name in sizes.items() if name in names},
        )
        if not (text := dependencies.inline(grid, chosen)):
            return Tuning(_configs(kernel, [], []), {})
        grids[launch.node] = f"lambda META: {text}"
        in_grid |= {chosen[host] for host in dependencies.of(grid) & chosen.keys()}
    outer, steps = [n for n in names if n in in_grid], [n for n in names if n not in in_grid]
    return Tuning(_configs(kernel, outer, steps), grids)
