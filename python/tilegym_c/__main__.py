"""python -m tilegym_c COMMAND. The exit status is 0 if all went well, 1 on a failure, 2 on bad usage."""

import argparse
import sys
from collections.abc import Sequence

from tilegym_convert import cli as convert

from .importer import cli as importer

_COMMANDS = {
    "convert": (convert, "convert a file of cuTile kernels to Triton"),
    "import": (importer, "compile a Triton or cuTile kernel into a backend that C programs can load"),
}


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m tilegym_c")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, (command, summary) in _COMMANDS.items():
        command.add_arguments(commands.add_parser(name, help=summary, description=summary))
    arguments = parser.parse_args(argv)
    try:
        return int(_COMMANDS[arguments.command][0].run(arguments))
    except OSError as error:
        print(error, file=sys.stderr)
        return 1


if __name__ == "__main__":
    sys.exit(main())
