"""A mixture of experts, and its router."""

from collections.abc import Iterator

import torch
from torch import Tensor

from cases.case import BF16, F32, FP8, Case, Function, Inputs, eager_and_compiled, liger, randn, uniform
from cases.quantized import interleaved, spread
from cases.rows import silu_and_mul
from cases.triton_router import router_kernel


def grouped_moe(x: Tensor, gate_up: Tensor, down: Tensor, weights: Tensor, ids: Tensor) -> Tensor:
    experts, order = ids.flatten().sort()
    ends = torch.searchsorted(
        experts, torch.arange(len(down), dtype=ids.dtype, device=x.device), right=True
    ).int()
    hidden = silu_and_mul(torch._grouped_mm(x[order // ids.shape[1]], gate_up.mT, ends))
    rows = torch._grouped_mm(hidden, down.mT, ends)
    back = torch.empty_like(order).scatter_(0, order, torch.arange(len(order), device=x.device))
    return (rows[back.view_as(ids)] * weights[..., None]).sum(1)


def looped_moe(x: Tensor, gate_up: Tensor, down: Tensor, weights: Tensor, ids: Tensor) -> Tensor:
    y = torch.zeros_like(x)
    for expert in range(len(down)):
        token, slot = torch.where(ids == expert)
        y[token] += weights[token, slot, None] * (silu_and_mul(x[token] @ gate_up[expert].T) @ down[expert].T)
    return y


def through_fp8(x: Tensor) -> Tensor:
    groups = x.unflatten(1, (-1, 128))
    scales = groups.abs().amax(-1, keepdim=True) / 448
    return ((groups / scales).to(FP8).float() * scales).flatten(1)


def moe_cases(experts: int = 128, top: int = 8, d: int = 2048, i: int = 768) -> Iterator[Case]:
    def fused(x: Tensor, gate_up: Tensor, down: Tensor, weights: Tensor, ids: Tensor) -> Tensor:
        return liger("fused_moe").LigerFusedMoEFunction.apply(x, gate_up, down, ids, weights)

    def case(t: int) -> Case:
        ids = (
            torch.rand(t, experts, generator=torch.Generator().manual_seed(0)).topk(top).indices.int().cuda()
        )
        used = len(ids.unique())
        return Case(
            f"moe/t{t}/{used}of{experts}x{d}x{i}",
            lambda: (
                randn(t, d),
                randn(experts, 2 * i, d) / d**0.5,
                randn(experts, d, i) / i**0.5,
                randn(t, top).softmax(-1),
                ids,
            ),
            {"liger*": fused, **eager_and_compiled(grouped_moe)},
            "moe",
            flops=6.0 * t * top * d * i if t > 64 else 0,
            oracle=looped_moe,
            moved=6 * used * d * i + 4 * t * d,
        )

    for t in (1, 16, 1024, 16384):
        yield case(t)


def quantised_moe(t: int, bits: int, experts: int = 128, top: int = 8, d: int = 2048, i: int = 768) -> Case:
    """The peer multiplies weights that are already in bf16."""
    ids = uniform(t, experts).topk(top).indices.int()
    used, group = len(ids.unique()), 128

    def matrices(n: int, k: int) -> Inputs:
        """The codes, their scales, and what those stand for."""
        half, length = 2 ** (bits - 1), group if bits == 4 else k
        codes = torch.randint(-half, half, (experts * n, k), dtype=torch.int8, device="cuda")
        scales = ((1 + uniform(experts * n, k // length)) / half / k**0.5).to(BF16)
        wide = codes * spread(scales, 1, length)
        if bits == 4:
            codes = interleaved(codes.view(torch.uint8) & 15).view(torch.int8)
        return tuple(each.unflatten(0, (experts, n)).squeeze(-1) for each in (codes, scales, wide))

    def inputs() -> Inputs:
        codes, scales, wide = zip(matrices(2 * i, d), matrices(d, i), strict=True)
        return randn(t, d), *codes, randn(t, top).softmax(-1), ids, *scales, *wide

    def in_bf16(moe: Function) -> Function:
        return lambda x, *rest: moe(x, *rest[-2:], *rest[2:4])

    return Case(
        f"int{bits}_moe/t{t}/{used}of{experts}x{d}x{i}",
        inputs,
        {"torch-bf16": in_bf16(grouped_moe)},
        f"int{bits}_moe",
        {"interleaved": True} if bits == 4 else {},
        6.0 * t * top * d * i if t > 64 else 0,
        in_bf16(looped_moe),
        moved=3 * used * d * i * bits // 8 + 4 * t * d,
        operands=7,
    )


def quantised_moe_cases() -> Iterator[Case]:
    yield from (quantised_moe(t, bits) for bits in (4, 8) for t in (16, 4096))


def layer(t: int, in_fp8: bool, experts: int = 128, top: int = 8, d: int = 2048, i: int = 768) -> Case:
    """A whole layer, with its router. All sets of inputs have the same tokens, and so the same experts."""
    x, router = randn(t, d), randn(experts, d) / d**0.5
    used = len((x.float() @ router.float().T).topk(top).indices.unique())

    def inputs() -> Inputs:
        shapes = [(experts, 2 * i, d), (experts, d, i)]
        if not in_fp8:
            return x, *(randn(*shape) / shape[2] ** 0.5 for shape in shapes)
        scales = [(1 + uniform(e, n // 128, k // 128)) / k**0.5 for e, n, k in shapes]
        return x, *(randn(*shape, dtype=FP8) for shape in shapes), *scales

    def route(x: Tensor) -> Inputs:
        logits, ids = (x.float() @ router.float().T).topk(top)
        return logits.softmax(-1), ids

    def exact(x: Tensor, gate_up: Tensor, down: Tensor, *scales: Tensor) -> Tensor:
        if not in_fp8:
            return looped_moe(x, gate_up, down, *route(x))
        weights, ids = route(x)
        x, y = through_fp8(x.float()), torch.zeros_like(x, dtype=F32)
        for expert in range(experts):
            token, slot = torch.where(ids == expert)
            first, second = (
                w[expert].float() * spread(s[expert], 128, 128)
                for w, s in zip((gate_up, down), scales, strict=True)
            )
            y[token] += weights[token, slot, None] * (
                through_fp8(silu_and_mul(x[token] @ first.T)) @ second.T
            )
        return y

    def calls(call: Function, x: Tensor, gate_up: Tensor, down: Tensor, *scales: Tensor) -> Tensor:
        logits = call("matmul", x, router, trans_b=True, out=x.new_empty(t, experts, dtype=F32))
        chosen = call("moe_router", logits, k=top, renormalize=True)
        return call("block_scaled_moe" if in_fp8 else "moe", x, gate_up, down, *chosen, *scales)

    return Case(
        f"moe_layer/{'fp8' if in_fp8 else 'bf16'}/t{t}/{used}of{experts}x{d}x{i}",
        inputs,
        {"looped*": exact}
        if in_fp8
        else {"torch": lambda x, *matrices: grouped_moe(x, *matrices, *route(x))},
        "moe",
        flops=6.0 * t * top * d * i if t > 64 else 0,
        oracle=exact,
        moved=(3 if in_fp8 else 6) * used * d * i + 4 * t * d,
        error_scale=2 if in_fp8 else 1,  # a hidden value near a tie takes the other fp8 code
        calls=calls,
    )


def layer_cases() -> Iterator[Case]:
    for t in (16, 16384):
        yield from (layer(t, False), layer(t, True))


def router_cases(experts: int = 256, top: int = 8) -> Iterator[Case]:
    def route(logits: Tensor) -> Inputs:
        return tuple(logits.softmax(-1).topk(top))

    def oracle(logits: Tensor) -> Inputs:
        """topk leaves the order of equal values open, and many tokens have some."""
        ids = logits.argsort(dim=-1, descending=True, stable=True)[:, :top]
        return logits.softmax(-1).gather(-1, ids), ids

    def by_hand(logits: Tensor) -> Inputs:
        weights, ids = (logits.new_empty(len(logits), top, dtype=dtype) for dtype in (F32, torch.int64))
        router_kernel[(len(logits),)](logits, weights, ids, experts, top, num_warps=1)
        return weights, ids

    def case(t: int) -> Case:
        return Case(
            f"router/{t}x{experts}top{top}",
            lambda: (randn(t, experts, dtype=F32),),
            {"triton": by_hand, **eager_and_compiled(route)},
            op="moe_router",
            attrs={"k": top},
            oracle=oracle,
        )

    for t in (1, 16, 1024, 16384):
        yield case(t)
