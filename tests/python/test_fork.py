"""A forked child gets its result from the cpu backend, whoever has used OpenMP before the fork."""

import os
import subprocess
import sys

import pytest

PROGRAM = """
import ctypes, os, signal, sys
import numpy

def use_openmp():  # as PyTorch does, and with the runtime that it shares with us
    nothing = ctypes.cast(ctypes.CDLL(None).getpid, ctypes.c_void_p)
    ctypes.CDLL("libgomp.so.1").GOMP_parallel(nothing, None, 2, 0)

def load():
    import tilegym_c

def call():
    import tilegym_c
    x = numpy.ones(1 << 18, "float32")
    assert (tilegym_c.dispatch("add", x, x, backend="cpu") == 2).all()

def fork():
    if child := os.fork():
        sys.exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    signal.alarm(20)

for step in sys.argv[1:]:
    globals()[step]()
"""


@pytest.mark.parametrize(
    "steps",
    ["use_openmp fork call call", "load use_openmp fork call", "call fork call fork call"],
)
def test_the_child_gets_its_result(steps):
    environment = {**os.environ, "OMP_NUM_THREADS": "2"}
    assert subprocess.run([sys.executable, "-c", PROGRAM, *steps.split()], env=environment).returncode == 0
