"""Reads a cuTile file, and finds what must be refused. Each module uses only those below it.

program.py    a file's kernels, helpers and launches
checks.py     refuses what cannot convert
loops.py      loop variables read too late
flow.py       follows values through kernels and helpers
care.py       where Triton's own operators will not do
values.py     the types and constants that an expression may hold
constants.py  the numbers that a constant may be
functions.py  a device function, and which of its variables are constants
source.py     parses a file and resolves its names
limits.py     how large and how deep a file may be
"""
