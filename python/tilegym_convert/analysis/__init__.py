"""Reads a cuTile file, and finds what must be refused. Each module uses only those below it.

program.py    a file's kernels, helpers and launches
checks.py     refuses what cannot convert
loops.py      loop variables read too late
constants.py  the values that a constant may have
functions.py  which of a device function's variables are constants
source.py     parses a file and resolves its names
limits.py     how large and how deep a file may be
"""
