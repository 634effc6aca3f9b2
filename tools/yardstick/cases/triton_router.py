"""The router's peer, written by hand in Triton."""

import triton
import triton.language as tl


@triton.jit
def router_kernel(logits, weights, ids, EXPERTS: tl.constexpr, TOP: tl.constexpr):
    row, expert = tl.program_id(0), tl.arange(0, EXPERTS)
    x = tl.load(logits + row * EXPERTS + expert)
    p = tl.exp(x - tl.max(x))
    total = tl.sum(p)
    for slot in tl.static_range(TOP):
        best = tl.max(p)
        where = tl.min(tl.where(p == best, expert, EXPERTS))
        tl.store(weights + row * TOP + slot, best / total)
        tl.store(ids + row * TOP + slot, where)
        p = tl.where(expert == where, -1.0, p)
