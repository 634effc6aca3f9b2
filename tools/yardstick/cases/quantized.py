"""Products of fp8 and 4-bit numbers, and quantising."""

from collections.abc import Iterator
from functools import partial

import torch
from torch import Tensor

from cases.case import BF16, FP8, Case, Inputs, eager_and_compiled, randn, uniform
from cases.products import gemm
from cases.rows import rope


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
                uniform(k // 128, m).T,
                randn(n, k, dtype=FP8),
                uniform(n // 128, k // 128),
            ),
            {"cublaslt": lambda a, sa, b, sb: torch._scaled_mm(a, b.T, sa, sb.T, out_dtype=BF16)},
            "block_scaled_matmul",
            flops=flops,
            oracle=lambda a, sa, b, sb: (a * spread(sa, 1, 128)) @ (b * spread(sb, 128, 128)).T,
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

    for m in (4096, 1024, 64, 16):
        yield from cases(m)


def in_pairs(codes: Tensor) -> Tensor:
    return codes[:, ::2] | codes[:, 1::2] << 4


def interleaved(codes: Tensor) -> Tensor:
    """What int4_interleave gives."""
    return in_pairs(codes.unflatten(1, (-1, 4, 8)).mT.flatten(1))


def int4(m: int, n: int, k: int, group: int = 128) -> Case:
    codes = torch.randint(16, (n, k), dtype=torch.uint8, device="cuda")
    packed = torch._convert_weight_to_int4pack(codes[:, ::2] << 4 | codes[:, 1::2], 8)

    zeros = torch.randint(16, (n, k // group), dtype=torch.uint8, device="cuda")

    def inputs() -> Inputs:
        """The op's four operands, and then the same weights as PyTorch wants them."""
        scales = randn(n, k // group)
        for_torch = torch.stack([scales.T, (8.0 - zeros.T) * scales.T], -1).to(BF16).contiguous()
        return randn(m, k), interleaved(codes), scales, in_pairs(zeros), packed.clone(), for_torch

    def oracle(x: Tensor, _: Tensor, scales: Tensor, *__: Tensor) -> Tensor:
        return x @ ((codes.float() - spread(zeros, 1, group)) * spread(scales, 1, group)).T

    return Case(
        f"int4/g{group}/{m}x{n}x{k}",
        inputs,
        {"torch": lambda x, *rest: torch._weight_int4pack_mm(x, rest[3], group, rest[4])},
        "int4_matmul",
        {"group": group, "interleaved": True},
        2.0 * m * n * k if m > 64 else 0,
        oracle,
        moved=n * k // 2 + n * k // group * 5 // 2 + 2 * m * (n + k),
        operands=4,
    )


def mxfp4(m: int, n: int, k: int) -> Case:
    """PyTorch has no such product on Hopper, so the peer multiplies weights that are already in bf16."""
    codes = torch.randint(16, (n, k), dtype=torch.uint8, device="cuda")
    exponents = torch.randint(120, 128, (n, k // 32), dtype=torch.uint8, device="cuda")
    sizes = torch.tensor([0, 0.5, 1, 1.5, 2, 3, 4, 6], device="cuda")
    weights = (torch.cat([sizes, -sizes])[codes.int()] * spread(torch.exp2(exponents - 127.0), 1, 32)).to(
        BF16
    )

    def inputs() -> Inputs:
        pairs = interleaved(codes).view(torch.float4_e2m1fn_x2)
        return randn(m, k), pairs, exponents.clone().view(torch.float8_e8m0fnu)

    return Case(
        f"mxfp4/{m}x{n}x{k}",
        inputs,
        {"cublas-bf16": lambda x, *_: x @ weights.T},
        "int4_matmul",
        {"group": 32, "interleaved": True},
        2.0 * m * n * k if m > 64 else 0,
        lambda x, *_: x @ weights.float().T,
    )


def quantising_cases(m: int = 16384, n: int = 7168) -> Iterator[Case]:
    def quantise(x: Tensor, rows: int, group: int) -> Inputs:
        blocks = x.float().unflatten(1, (-1, group)).unflatten(0, (-1, rows))
        scales = blocks.abs().amax((1, 3), keepdim=True) / 448
        return (blocks / scales).to(FP8).view_as(x), scales[:, 0, :, 0]

    def to_int8(x: Tensor) -> Inputs:
        scales = x.float().abs().amax(-1, keepdim=True) / 127
        return (x / scales).round().to(torch.int8), scales

    def dequantise(x: Tensor, scales: Tensor) -> Tensor:
        return (x.float().unflatten(1, (-1, 128)) * scales[..., None]).flatten(1)

    for rows, group in [(1, 128), (1, n), (128, 128)]:
        peer = partial(quantise, rows=rows, group=group)
        attrs = {"rows": rows, "group": group}
        yield Case(
            f"quantise/{rows}x{group}", lambda: (randn(m, n),), eager_and_compiled(peer), "quantise", attrs
        )
    yield Case(
        f"quantise_int8/1x{n}",
        lambda: (randn(m, n),),
        eager_and_compiled(to_int8),
        "quantise_int8",
        {"group": n},
    )
    yield Case(
        "dequantise/1x128",
        lambda: (randn(m, n, dtype=FP8), uniform(m, n // 128)),
        eager_and_compiled(dequantise),
        "dequantise",
    )


def rope_fp8_cases(b: int = 4, s: int = 4096, heads: int = 32, d: int = 128) -> Iterator[Case]:
    def inputs() -> Inputs:
        q, k = (randn(b, s, count, d).transpose(1, 2) for count in (heads, heads // 4))
        angles = randn(1, s, d // 2).repeat(1, 1, 2)
        return q, k, angles.cos(), angles.sin()

    def turned(q: Tensor, k: Tensor, cos: Tensor, sin: Tensor) -> Inputs:
        return tuple((x * 2).clamp(-448, 448).to(FP8) for x in rope(q.float(), k.float(), cos, sin))

    scales = {"q_scale": 0.5, "k_scale": 0.5}
    yield Case(f"rope_fp8/{b}x{s}x{heads}x{d}", inputs, eager_and_compiled(turned), "rope_fp8", scales)


def fp4_cases(m: int = 16384, n: int = 7168) -> Iterator[Case]:
    """PyTorch cannot convert fp4, so the peer looks values up. Each group has a 6, and quantises exactly."""
    sizes = torch.tensor([0, 0.5, 1, 1.5, 2, 3, 4, 6], device="cuda")
    values = torch.cat([sizes, -sizes]).to(BF16)

    def cases(name: str, group: int, scale_type: torch.dtype, *whole_scale: Tensor) -> Iterator[Case]:
        codes = torch.randint(16, (m, n), dtype=torch.uint8, device="cuda")
        codes[:, ::group] = 7
        moved = m * n * 5 // 2 + m * n // group

        def encode(x: Tensor, *_: Tensor) -> Tensor:
            groups = x.unflatten(1, (-1, group))
            scaled = (groups / groups.abs().amax(-1, keepdim=True) * 6).flatten(1)
            nearest = torch.bucketize(scaled.abs().float(), (sizes[1:] + sizes[:-1]) / 2)
            return in_pairs((nearest + 8 * scaled.signbit()).to(torch.uint8))

        def decode(pairs: Tensor, scales: Tensor) -> Tensor:
            both = pairs.view(torch.uint8)
            each = torch.stack([both & 15, both >> 4], -1).view(m, -1, group)
            return (values[each.int()] * scales.to(BF16)[..., None]).flatten(1)

        yield Case(
            f"quantise/{name}",
            lambda: (values[codes.int()], *whole_scale),
            {"torch": encode},
            f"quantise_{name}",
            moved=moved,
            calls=lambda call, *inputs: call(f"quantise_{name}", *inputs)[0].view(torch.uint8),
        )
        yield Case(
            f"dequantise/{name}",
            lambda: (
                in_pairs(codes).view(torch.float4_e2m1fn_x2),
                (1 + uniform(m, n // group)).to(scale_type),
            ),
            {"torch": decode},
            "dequantise_4bit",
            moved=moved,
            calls=lambda call, *inputs: call(
                "dequantise_4bit", *inputs, group=group, out=values.new_empty(m, n)
            ),
        )

    yield from cases("mxfp4", 32, torch.float8_e8m0fnu)
    yield from cases("nvfp4", 16, FP8, torch.ones((), device="cuda"))


def int4_cases() -> Iterator[Case]:
    for m, k in [(1, 28672), (16, 28672), (2048, 28672), (1, 8192), (16, 8192)]:
        yield int4(m, 8192, k)
        yield gemm(m, 8192, k)


def int8_cases(n: int = 8192, k: int = 8192) -> Iterator[Case]:
    def codes(*shape: int) -> Tensor:
        return torch.randint(-128, 128, shape, dtype=torch.int8, device="cuda")

    def scaled(a: Tensor, w: Tensor, a_scales: Tensor, w_scales: Tensor) -> Tensor:
        return (torch._int_mm(a, w.T) * a_scales[:, None] * w_scales).to(BF16)

    def both(m: int) -> Case:
        return Case(
            f"int8/{m}x{n}x{k}",
            lambda: (codes(m, k), codes(n, k), uniform(m), uniform(n)),
            eager_and_compiled(scaled),
            "int8_matmul",
            flops=2.0 * m * n * k if m > 64 else 0,
        )

    def weights_only(m: int) -> Case:
        w = codes(n, k)
        wide = w.to(BF16)
        return Case(
            f"int8_weights/{m}x{n}x{k}",
            lambda: (randn(m, k), w.clone()),
            {"cublas-bf16": lambda x, _: x @ wide.T},
            "int8_matmul",
            flops=2.0 * m * n * k if m > 64 else 0,
            oracle=lambda x, _: x @ wide.float().T,
        )

    yield from (both(32), both(4096), weights_only(1), weights_only(16), weights_only(2048))


def mxfp4_cases() -> Iterator[Case]:
    for m in (1, 16, 2048):
        yield mxfp4(m, 8192, 28672)
