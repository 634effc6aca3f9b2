"""Sorting, sampling, experts and hyper-connections, against PyTorch, Liger and torch.compile."""

from collections.abc import Iterator

import torch
import torch.nn.functional as F
from torch import Tensor

from cases.case import BF16, F32, Case, Function, Inputs, randn
from cases.moe import grouped_moe, looped_moe
from cases.trained import both_passes, liger_function, ours, with_gradients


def order_cases(rows: int = 64, vocabulary: int = 151936, tokens: int = 16384) -> Iterator[Case]:
    def top_k(count: int, length: int, k: int) -> Case:
        """Only the values are compared, since PyTorch orders ties as it likes."""
        peers = {"torch": lambda x: x.topk(k).values, "tilegym": lambda x: ours("top_k")(x, k=k)[0]}
        return Case(
            f"top_k/{count}x{length}/{k}", lambda: (randn(count, length),), peers, oracle=peers["torch"]
        )

    def sort(count: int, length: int) -> Case:
        peers = {"torch": lambda x: x.sort(stable=True).values, "tilegym": lambda x: ours("sort")(x)[0]}
        return Case(
            f"sort/{count}x{length}", lambda: (randn(count, length, dtype=F32),), peers, oracle=peers["torch"]
        )

    yield from (top_k(tokens, 256, 8), top_k(rows, vocabulary, 50), top_k(rows, vocabulary, 2048))
    yield from (sort(tokens, 1024), sort(rows, vocabulary))

    def inputs() -> Inputs:
        """One logit of each row is so far ahead that every contender draws it."""
        logits = randn(rows, vocabulary).scatter(1, torch.randint(vocabulary, (rows, 1), device="cuda"), 20.0)
        return logits, randn(rows, vocabulary) > 3

    def sample(logits: Tensor, seen: Tensor) -> Tensor:
        x = logits.float()
        values, ids = torch.where(seen, torch.where(x > 0, x / 1.1, x * 1.1), x).topk(50)
        chances = (values / 0.7).softmax(-1)
        kept = (chances.cumsum(-1) - chances < 0.9) & (chances >= 0.05 * chances[:, :1])
        return ids.gather(1, (chances * kept / torch.empty_like(chances).exponential_()).argmax(-1, True))[
            :, 0
        ]

    settings = {"top_k": 50, "top_p": 0.9, "min_p": 0.05, "temperature": 0.7, "repetition_penalty": 1.1}
    peers = {"torch": sample, "tilegym": lambda x, seen: ours("sample")(x, seen=seen, seed=1, **settings)}
    yield Case(f"sample/{rows}x{vocabulary}", inputs, peers, oracle=sample)


def grouped_router_cases(t: int = 16384, experts: int = 256) -> Iterator[Case]:
    def route(logits: Tensor, bias: Tensor) -> Tensor:
        scores = logits.sigmoid()
        merits = (scores + bias).view(t, 8, -1)
        best = merits.topk(2).values.sum(-1).topk(4).indices
        kept = torch.zeros_like(merits[..., 0], dtype=torch.bool).scatter(1, best, True)
        weights = scores.gather(
            1, merits.masked_fill(~kept[..., None], -torch.inf).flatten(1).topk(8).indices
        )
        return 2.5 * weights / weights.sum(-1, keepdim=True)

    settings = {"scores": "sigmoid", "groups": 8, "top_groups": 4, "group_merit": "best_two", "scale": 2.5}
    yield from both_passes(
        f"moe_router-grouped/{t}x{experts}",
        lambda: (randn(t, experts, dtype=F32), randn(experts, dtype=F32) / 10),
        1,
        route,
        {
            "tilegym": lambda logits, bias: ours("moe_router")(
                logits, bias, k=8, renormalize=True, **settings
            )[0]
        },
    )


def moe_training_cases(
    t: int = 8192, d: int = 2048, experts: int = 128, i: int = 768, top: int = 8
) -> Iterator[Case]:
    def inputs() -> Inputs:
        weights, ids = randn(t, experts, dtype=F32).softmax(-1).topk(top)
        layers = randn(experts, 2 * i, d) / d**0.5, randn(experts, d, i) / i**0.5
        return (
            randn(t, d),
            *layers,
            (weights / weights.sum(-1, keepdim=True)).to(BF16),
            ids.int(),
            randn(t, d),
        )

    fused = liger_function("fused_moe", "LigerFusedMoEFunction")
    contenders: dict[str, Function] = {
        "liger*": lambda x, gate_up, down, weights, ids: fused(x, gate_up, down, ids, weights),
        "torch": grouped_moe,
        "tilegym": ours("moe"),
    }
    yield Case(
        f"moe/both/t{t}/{experts}x{d}x{i}",
        inputs,
        {name: with_gradients(function, 4, 1) for name, function in contenders.items()},
        flops=18.0 * t * top * d * i,
        oracle=with_gradients(
            lambda x, gate_up, down, *rest: looped_moe(x, gate_up.unbind(), down.unbind(), *rest), 4, 1
        ),
    )


def hyper_cases(t: int = 8192, n: int = 4, d: int = 4096) -> Iterator[Case]:
    def weights(x: Tensor, w: Tensor, bias: Tensor) -> Tensor:
        u = (x @ w).float() * (x.float().square().mean(-1, keepdim=True) + 1e-6).rsqrt() + bias
        return torch.cat((u[:, :n].sigmoid(), 2 * u[:, n : 2 * n].sigmoid(), u[:, 2 * n :]), -1)

    def sinkhorn(x: Tensor) -> Tensor:
        y = x.exp()
        for _ in range(20):
            y = F.normalize(F.normalize(y, p=1, dim=2), p=1, dim=1)
        return y

    def mix(x: Tensor, matrix: Tensor, branch: Tensor, post: Tensor) -> Tensor:
        mixed = sum(matrix[:, :, j, None] * x[:, None, j] for j in range(n))
        return (post[..., None] * branch[:, None] + mixed).to(x.dtype)

    size = 2 * t * d  # of one stream
    yield from both_passes(
        f"hyper_weights/{t}x{n}x{d}",
        lambda: (randn(t, n * d), randn(n * d, n * (n + 2)) / (n * d) ** 0.5, randn(n * (n + 2), dtype=F32)),
        3,
        weights,
        {"torch": weights, "tilegym": lambda x, w, bias: ours("hyper_weights")(x, w, bias, streams=n)},
        (n * size, 3 * n * size),
    )
    yield from both_passes(
        f"sinkhorn/{t}x{n}",
        lambda: (randn(t, n, n, dtype=F32),),
        1,
        sinkhorn,
        {"torch": sinkhorn, "tilegym": ours("sinkhorn")},
    )
    fused = liger_function("mhc", "LigerMHCPostResFunction")
    yield from both_passes(
        f"hyper_mix/{t}x{n}x{d}",
        lambda: (randn(t, n, d), randn(t, n, n, dtype=F32), randn(t, d), randn(t, n, dtype=F32)),
        4,
        mix,
        {"liger": lambda x, m, branch, post: fused(x, branch, post, m), "tilegym": ours("hyper_mix")},
        ((2 * n + 1) * size, (5 * n + 3) * size),
    )
