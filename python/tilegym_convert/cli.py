"""python -m tilegym_c convert"""

import argparse
import importlib.util
import sys
from pathlib import Path

from .analysis.limits import InputError, deep_stack
from .output import write


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help="a Python file with cuTile kernels; it is parsed, never run")
    action = parser.add_mutually_exclusive_group(required=True)
    action.add_argument("-o", "--output", type=Path, metavar="FILE", help="the Triton file to write")
    action.add_argument(
        "--analyze", action="store_true", help="list what the file holds and what will not convert"
    )
    parser.add_argument(
        "--autotune", action="store_true", help="try tile sizes, warps and stages at first launch"
    )
    parser.add_argument(
        "--tma",
        choices=("all", "loops", "none"),
        default="loops",
        help="which arrays may use tensor descriptors: all, those accessed in a loop (default), or none",
    )
    parser.add_argument(
        "--partial", action="store_true", help="write the file even if some kernels are refused"
    )


def _fail(message: str) -> int:
    print(message, file=sys.stderr)
    return 1


def _convert(arguments: argparse.Namespace) -> int:
    from .analysis.program import Program
    from .report import report
    from .rewrite.host import Options, rewrite

    path, output = arguments.file, arguments.output
    program = Program(path)
    if arguments.analyze:
        print(report(program))
        return 1 if program.refusals else 0

    if output.is_file() and any(map(output.samefile, (path, *program.others))):
        return _fail(f"{output} is an input file; choose another output")
    if not output.parent.is_dir():
        return _fail(f"{output.parent} is not a folder")
    for refusal in program.refusals:
        print(refusal, file=sys.stderr)
    if program.host_refusals or (program.refusals and not arguments.partial):
        advice = "" if program.host_refusals else "; --partial writes the kernels that convert"
        return _fail(f"{output} was not written{advice}")
    converted = rewrite(program, Options(autotune=arguments.autotune, tma=arguments.tma))
    try:
        write(output, converted)
    except OSError as error:
        return _fail(f"cannot write {output}: {error.strerror}")
    for helpers in program.imports:
        print(f"{path} takes helpers from {helpers}: convert that too", file=sys.stderr)
    return 1 if program.refusals else 0


def run(arguments: argparse.Namespace) -> int:
    if not importlib.util.find_spec("libcst"):
        return _fail("convert needs libcst: pip install 'tilegym-c[convert]'")
    try:
        with deep_stack():
            return _convert(arguments)
    except InputError as error:
        return _fail(str(error))
