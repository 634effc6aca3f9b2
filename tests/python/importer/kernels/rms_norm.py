"""A plain Triton kernel. It is told x's row stride and no other."""

import triton
import triton.language as tl


@triton.jit
def rms_norm(x, weight, out, row_stride: tl.int64, N, eps, BLOCK: tl.constexpr):
    row, cols = tl.program_id(0), tl.arange(0, BLOCK)
    values = tl.load(x + row * row_stride + cols, cols < N, 0).to(tl.float32)
    scale = 1 / tl.sqrt_rn(tl.sum(values * values) / N + eps)
    tl.store(out + row * N + cols, values * scale * tl.load(weight + cols, cols < N).to(tl.float32), cols < N)
