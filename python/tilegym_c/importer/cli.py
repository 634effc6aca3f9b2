"""python -m tilegym_c import"""

import argparse
import importlib.util
import os
import re
import sys
from pathlib import Path

from tilegym_convert.output import is_stream

from .._registry import ops
from .binding import Binding, UsageError
from .compilers import CuTileCompiler, Settings, TritonCompiler, compiler_for, prepares_outputs
from .manifest import Manifest


def _arch(text: str) -> int:
    if not (match := re.fullmatch(r"sm_(\d{2,3})a?", text)):
        raise argparse.ArgumentTypeError(f"expected an architecture such as sm_90, but got {text}")
    return int(match[1])


def _assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"expected PARAMETER=VALUE, but got {text}")
    return name, value


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", type=Path, help="a Python file with the kernel; it is run, as an import would run it")
    add("-o", "--output", type=Path, required=True, metavar="FILE.json", help="cubins are written beside it")
    add("--kernel", metavar="NAME", help="needed if the file has several")
    add("--op", required=True, help="the op that the kernel implements")
    add("--arch", type=_arch, nargs="+", required=True, metavar="sm_NN")
    add(
        "--dtype",
        nargs="+",
        action="extend",
        required=True,
        metavar="[OPERAND=]TYPE",
        help="f32, f16, bf16, ...",
    )
    add("--grid", nargs="+", required=True, metavar="EXPRESSION", help="the blocks along one to three axes")
    add(
        "--arg",
        type=_assignment,
        nargs="+",
        action="extend",
        default=[],
        metavar="PARAMETER=VALUE",
        help="an operand, an expression, or for a constant a Python literal",
    )
    add(
        "--require",
        nargs="+",
        action="extend",
        default=[],
        metavar="EXPRESSION",
        help="other calls are declined",
    )
    add(
        "--batch-rank",
        type=int,
        default=1,
        metavar="N",
        help="how many axes the kernel has for the op's `...`",
    )
    add(
        "--transposed",
        nargs="+",
        default=[],
        metavar="OPERAND",
        help="also compile a fast column-major variant",
    )
    add("--in-place", action="store_true", help="the kernel is right when an output overwrites an input")
    add("--backend", metavar="NAME", help="by default triton, or cutile_python")
    add("--priority", type=int, default=0, help="0, the default, is asked only by name; cuda has 200")
    add("--num-warps", type=int, metavar="N")
    add("--num-stages", type=int, metavar="N")


def _find_kernel(path: Path, name: str | None) -> TritonCompiler | CuTileCompiler:
    os.environ.pop("TRITON_INTERPRET", None)
    spec = importlib.util.spec_from_file_location(f"imported_{path.stem}", path)
    if not spec or not spec.loader or not path.is_file():
        raise UsageError(f"{path} is not a Python file")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    sys.path.insert(0, str(path.parent))
    try:
        spec.loader.exec_module(module)
    except SystemExit:
        raise UsageError(f"{path} exits when it is imported") from None
    own = {key: value for key, value in vars(module).items() if not key.startswith("tg_")}
    kernels = {key: compiler for key, value in own.items() if (compiler := compiler_for(value))}
    launchable = {
        key: found for key, found in kernels.items() if type(found) is not TritonCompiler
    } or kernels
    if name in kernels or (name is None and len(launchable) == 1):
        name = name or next(iter(launchable))
        if prepares_outputs(own[name]):
            raise UsageError(
                f"{name} has a pre_hook or reset_to_zero: Python code, which a manifest cannot run"
            )
        return kernels[name]
    raise UsageError(
        f"--kernel must name one of the kernels of {path}: {', '.join(launchable) or 'it has none'}"
    )


def _import(arguments: argparse.Namespace) -> int:
    if arguments.output.suffix != ".json":
        raise UsageError(f"-o {arguments.output}: the library knows a manifest by its ending, .json")
    if is_stream(arguments.output):
        raise UsageError(f"-o {arguments.output}: a manifest must be a plain file, with its cubins beside it")
    if arguments.op not in ops():
        raise UsageError(f"--op {arguments.op}: the ops are {', '.join(ops())}")
    dtypes = [text for text in arguments.dtype if "=" not in text]
    if not dtypes:
        raise UsageError("--dtype needs at least one type without an operand's name")
    compiler = _find_kernel(arguments.file, arguments.kernel)
    binding = Binding(ops()[arguments.op], compiler.parameters, dict(arguments.arg), arguments.batch_rank)
    chosen = dict(_assignment(text) for text in arguments.dtype if "=" in text)
    variants = binding.variants(dtypes, chosen, arguments.transposed)
    grid, requires = (
        [binding.with_constants(text) for text in texts] for texts in (arguments.grid, arguments.require)
    )
    requires += binding.requirements()

    backend = arguments.backend or compiler.backend
    header = {
        "op": arguments.op,
        "backend": backend,
        "priority": arguments.priority,
        "in_place": arguments.in_place,
    }
    manifest = Manifest(arguments.output, header)
    for arch in arguments.arch:
        settings = Settings(arch, arguments.in_place, arguments.num_warps, arguments.num_stages)
        for variant in variants:
            manifest.add(compiler.compile(variant, settings), variant, arch, grid, requires)
    manifest.write()
    print(
        f"{arguments.output}: {len(variants) * len(arguments.arch)} kernels for {arguments.op}, as {backend}"
    )
    return 0


def run(arguments: argparse.Namespace) -> int:
    try:
        return _import(arguments)
    except UsageError as error:
        print(f"import: {error}", file=sys.stderr)
        return 2
    except Exception as error:  # the file's own, or a compiler's; Triton gives the reason as the cause
        cause: BaseException | None = error
        while cause:
            print(f"import: {type(cause).__name__}: {cause}", file=sys.stderr)
            cause = cause.__cause__
        return 1
