"""Converts cuTile Python to Triton, source to source. docs/convert.md is the manual.

source.py     parses a file and resolves its names       table.py     what each op becomes
functions.py  finds a device function's constants        checks.py    refuses what cannot convert
analysis.py   ties those into a Program                  report.py    --analyze
device.py     rewrites a kernel or helper                host.py      rewrites the file around them
launches.py   what a launch must know                    autotune.py  --autotune
constants.py  the values that a constant may have        loops.py     loop variables read too late
prelude.py    copies what the output needs from support/
"""
