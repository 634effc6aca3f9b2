"""A mixture of experts, and its router."""

from collections.abc import Iterator

import torch
from torch import Tensor

from cases.case import F32, Case, Inputs, eager_and_compiled, liger, randn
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
