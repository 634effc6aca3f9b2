"""python -m tilegym_c convert"""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path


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


def _write(path: Path, data: bytes) -> None:
    """A write that fails leaves the old file whole."""
    if path.exists() and not path.is_file():  # such as /dev/stdout
        path.write_bytes(data)
        return
    path = path.resolve()
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder, path.name)
        draft.write_bytes(data)
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)


def run(arguments: argparse.Namespace) -> int:
    try:
        import libcst
    except ImportError:
        return _fail("convert needs libcst: pip install 'tilegym-c[convert]'")
    from .analysis import Program
    from .host import Options, rewrite
    from .report import report

    path, output = arguments.file, arguments.output
    try:
        program = Program(path)
    except libcst.ParserSyntaxError as error:
        return _fail(f"{path}:{error.editor_line}: not valid Python: {error.message}")
    except (SyntaxError, UnicodeDecodeError) as error:
        return _fail(f"{path}: not valid Python: {error}")
    if arguments.analyze:
        print(report(program))
        return 1 if program.refusals else 0

    if output.exists() and any(map(output.samefile, (path, *program.imports))):
        return _fail(f"{output} is an input file; choose another output")
    if not output.parent.is_dir():
        return _fail(f"{output.parent} is not a folder")
    for refusal in program.refusals:
        print(refusal, file=sys.stderr)
    if program.host_refusals or (program.refusals and not arguments.partial):
        advice = "" if program.host_refusals else "; --partial writes the kernels that convert"
        return _fail(f"{output} was not written{advice}")
    options = Options(autotune=arguments.autotune, tma=arguments.tma)
    _write(output, rewrite(program, options))
    for helpers in program.imports:
        print(f"{path} takes helpers from {helpers}: convert that too", file=sys.stderr)
    return 1 if program.refusals else 0
