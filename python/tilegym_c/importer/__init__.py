"""Compiles a Python kernel ahead of time into cubins and a manifest. docs/import.md is the manual.

binding.py    ties the kernel's parameters to an op, and lists the variants to compile
compilers.py  compiles one variant, by Triton or by cuTile
manifest.py   writes the files, once the library has accepted them
"""
