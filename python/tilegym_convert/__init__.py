"""Converts cuTile Python to Triton, source to source. docs/convert.md is the manual.

Each part uses only those below it.

cli.py      the command              output.py   writes a file, a pipe or a device
report.py   --analyze
rewrite/    writes the Triton file
analysis/   reads a file, and finds what must be refused
table.py    what each op becomes     prelude.py  picks what the output needs from support/
support/    cuTile's operations in Triton: text for the output, which the converter never imports
"""
