"""Products of fp8 and int4 numbers."""

from collections.abc import Iterator
from functools import partial

import torch
from torch import Tensor

from cases.case import BF16, FP8, Case, randn, uniform
from cases.products import gemm


def spread(scales: Tensor, rows: int, columns: int) -> Tensor:
    return scales.repeat_interleave(rows, 0).repeat_interleave(columns, 1)


def fp8_cases(n: int = 7168, k: int = 16384) -> Iterator[Case]:
    one = torch.ones((), device="cuda")

    def plain(a: Tensor, b: Tensor, fast: bool = False) -> Tensor:
        return torch._scaled_mm(a, b.T, one, one, out_dtype=BF16, use_fast_accum=fast)

    def cases(m: int) -> Iterator[Case]:
        flops = 2.0 * m * n * k if m > 64 else 0
        yield Case(
            f"block_fp8/{m}x{n}x{k}",
            lambda: (
                randn(m, k, dtype=FP8),
                randn(n, k, dtype=FP8),
                uniform(k // 128, m).T,
                uniform(n // 128, k // 128),
            ),
            {"cublaslt": lambda a, b, sa, sb: torch._scaled_mm(a, b.T, sa, sb.T, out_dtype=BF16)},
            flops=flops,
            oracle=lambda a, b, sa, sb: (a * spread(sa, 1, 128)) @ (b * spread(sb, 128, 128)).T,
        )
        yield Case(
            f"matmul/fp8/nt/{m}x{n}x{k}",
            lambda: (randn(m, k, dtype=FP8), randn(n, k, dtype=FP8)),
            {"cublaslt": plain, "cublaslt-fast-accum": partial(plain, fast=True)},
            "matmul",
            {"trans_b": True},
            flops,
            lambda a, b: a @ b.T,
        )

    for m in (4096, 64):
        yield from cases(m)


def int4(m: int, n: int, k: int, group: int = 128) -> Case:
    codes = torch.randint(16, (n, k), dtype=torch.uint8, device="cuda")
    packed = torch._convert_weight_to_int4pack(codes[:, ::2] << 4 | codes[:, 1::2], 8)

    def oracle(x: Tensor, _: Tensor, scales_and_zeros: Tensor) -> Tensor:
        scale, zero = (spread(t.T, 1, group) for t in scales_and_zeros.unbind(-1))
        return x @ ((codes - 8.0) * scale + zero).T

    return Case(
        f"int4/g{group}/{m}x{n}x{k}",
        lambda: (randn(m, k), packed.clone(), randn(k // group, n, 2)),
        {"torch": lambda x, w, s: torch._weight_int4pack_mm(x, w, group, s)},
        flops=2.0 * m * n * k if m > 64 else 0,
        oracle=oracle,
    )


def int4_cases() -> Iterator[Case]:
    for m, k in [(1, 28672), (16, 28672), (2048, 28672), (1, 8192), (16, 8192)]:
        yield int4(m, 8192, k)
        yield gemm(m, 8192, k)
