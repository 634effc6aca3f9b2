"""The Triton kernel that launch_cost.py launches."""

import triton
import triton.language as tl


@triton.jit
def triton_add(a, b, y, count, BLOCK: tl.constexpr):
    index = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = index < count
    tl.store(y + index, tl.load(a + index, mask=inside) + tl.load(b + index, mask=inside), mask=inside)
