"""cuTile's operations in Triton. The converter copies into its output the definitions that a file uses.

Types, ranks and alignment are unknown until a launch, so whatever depends on them is settled here, while
Triton compiles. These modules use only Triton's public interface, and every name in them begins with `tg_`.
"""
