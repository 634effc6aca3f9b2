"""Compiles converted fixtures for sm_90, and prints each kernel's PTX as JSON. It needs no GPU or PyTorch.

It is a program of its own because Triton either interprets or compiles, for a whole process.
"""

import json
import runpy
import sys
from pathlib import Path
from unittest import mock

sys.modules["torch"] = mock.MagicMock(dtype=type("dtype", (), {}))  # only launches would use it

import triton  # noqa: E402

from tilegym_c.importer.binding import Array, Constant, Scalar  # noqa: E402
from tilegym_c.importer.compilers import ConvertedCompiler, Settings  # noqa: E402


def argument(name, described):
    """An array is "f16[2]", or "f16[2]?" if it is not aligned, and "=c" is the float32 output vector c.

    Other strings are scalars' types.
    """
    if isinstance(described, list):  # a constant that is a type
        return Constant(getattr(triton.language, described[0]))
    if not isinstance(described, str):
        return Constant(described)
    if described.startswith("="):
        return Array(described[1:], "f32", ("...",), True, 0)
    dtype, bracket, rest = described.partition("[")
    if not bracket:
        return Scalar(name, dtype)
    rank = int(rest[0])
    return Array(name, dtype, ("...",) * rank, False, None if rest.endswith("?") else rank - 1)


def ptx(path, name, arguments):
    compiler = ConvertedCompiler(runpy.run_path(path)[name])
    variant = {p: argument(p, described) for p, described in zip(compiler.parameters, arguments, strict=True)}
    compiled = []
    with mock.patch.object(
        triton, "compile", lambda *a, real=triton.compile: compiled.append(real(*a)) or compiled[-1]
    ):
        compiler.compile(variant, Settings(90, False, None, None))
    return compiled[-1].asm["ptx"]


if __name__ == "__main__":
    jobs = json.loads(Path(sys.argv[1]).read_text())
    print(json.dumps({title: ptx(*job) for title, job in jobs.items()}))
