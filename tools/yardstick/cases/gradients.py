"""The products' and attention's further options and backward passes, against torch.compile."""

from collections.abc import Iterator
from itertools import accumulate

import torch
import torch.nn.functional as F
from torch import Tensor

from cases.case import Case, Function, eager_and_compiled, randn
from cases.trained import both_passes, ours


def gated_layer(t: int, d: int, i: int) -> Case:
    def layer(x: Tensor, gate: Tensor, up: Tensor) -> Tensor:
        x = F.rms_norm(x, (d,), eps=1e-6)
        return F.silu(x @ gate.T) * (x @ up.T)

    def fused(call: Function, x: Tensor, gate: Tensor, up: Tensor) -> Tensor:
        return call("linear", x, gate, None, None, up, normalise=True, activation="silu")

    return Case(
        f"linear/gated/{t}x{i}x{d}",
        lambda: (randn(t, d), randn(i, d) / d**0.5, randn(i, d) / d**0.5),
        eager_and_compiled(layer),
        "linear",
        flops=4.0 * t * d * i if t > 64 else 0,
        calls=fused,
    )


def product_cases(t: int = 8192, d: int = 4096, i: int = 14336, slices: int = 32) -> Iterator[Case]:
    flops = 2.0 * t * d * i
    yield from both_passes(
        f"matmul/{t}x{i}x{d}",
        lambda: (randn(t, d), randn(i, d), randn(i)),
        3,
        F.linear,
        {"tilegym": lambda x, w, bias: ours("matmul")(x, w, bias, trans_b=True)},
        flops=(flops, 3 * flops),
    )
    addmm = eager_and_compiled(lambda a, b, c: torch.addmm(c, a, b, alpha=0.5, beta=20))
    yield Case(
        f"matmul/alpha-beta/{t}x{d}x{d}",
        lambda: (randn(t, d), randn(d, d), randn(t, d)),
        addmm | {"tilegym": lambda a, b, c: ours("matmul")(a, b, c0=c, alpha=0.5, beta=20.0)},
        flops=2.0 * t * d * d,
    )
    yield from (gated_layer(rows, d, i) for rows in (1, 64, t))
    rows, inner = t // 16, d // 2
    flops = 2.0 * slices * rows * inner * d
    yield from both_passes(
        f"bmm/{slices}x{rows}x{d}x{inner}",
        lambda: (randn(slices, rows, inner), randn(slices, inner, d)),
        2,
        torch.bmm,
        {"tilegym": ours("bmm")},
        flops=(flops, 3 * flops),
    )
    counts, at = torch.randint(rows, (slices,), device="cuda"), torch.arange(rows, device="cuda")
    yield Case(
        f"bmm/counts/{slices}x{rows}x{d}x{inner}",
        lambda: (randn(slices, rows, inner), randn(slices, inner, d), counts),
        eager_and_compiled(lambda a, b, counts: (a @ b) * (at < counts[:, None])[..., None]),
        "bmm",
        flops=2.0 * int(counts.sum()) * inner * d,
    )


def attention_cases(b: int = 2, h: int = 16, s: int = 4096, d: int = 128) -> Iterator[Case]:
    attend, flops = F.scaled_dot_product_attention, 4.0 * b * h * s * s * d
    yield Case(
        f"fmha/dropout/b{b}h{h}s{s}d{d}",
        # Each contender draws its own mask. With values that are alike, that hardly shows.
        lambda: (randn(b, h, s, d), randn(b, h, s, d), 1 + randn(b, h, s, d) / 4),
        {
            "torch": lambda q, k, v: attend(q, k, v, dropout_p=0.1),
            "tilegym": lambda q, k, v: ours("fmha")(q, k, v, dropout=0.1, seed=1),
        },
        flops=flops,
        oracle=attend,
    )
    yield from both_passes(
        f"fmha-bias/b{b}h{h}s{s}d{d}",
        lambda: (*(randn(b, h, s, d) for _ in "qkv"), randn(1, h, s, s)),
        4,
        attend,
        {"tilegym": ours("fmha")},
        flops=(flops, 3.5 * flops),
    )
    lengths = [3000, 500, 1700, 2200, 792]
    starts = torch.tensor([0, *accumulate(lengths)], dtype=torch.int32, device="cuda")

    def each_alone(*operands: Tensor) -> Tensor:
        documents = zip(*(x.transpose(0, 1)[None].split(lengths, 2) for x in operands), strict=True)
        return torch.cat([attend(q, k, v, is_causal=True)[0].transpose(0, 1) for q, k, v in documents])

    flops = 2.0 * h * d * sum(n * n for n in lengths)
    yield from both_passes(
        f"fmha_varlen/h{h}s{sum(lengths)}d{d}",
        lambda: tuple(randn(sum(lengths), h, d) for _ in "qkv"),
        3,
        each_alone,
        {"tilegym": lambda q, k, v: ours("fmha_varlen")(q, k, v, starts, starts, causal=True)},
        flops=(flops, 3.5 * flops),
    )
