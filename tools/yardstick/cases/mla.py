"""Decoding with multi-head latent attention."""

from collections.abc import Iterator

import torch
from torch import Tensor

from cases.case import Case, Inputs, eager_and_compiled, randn, uniform


def sparse_case(scale: float, t: int = 256, h: int = 128, s: int = 32768, n: int = 2048) -> Case:
    def inputs() -> Inputs:
        chosen = uniform(t, s).topk(n).indices.int()
        return randn(t, h, 512), randn(t, h, 64), *randn(s, 576).split(512, -1), chosen

    def attend(q: Tensor, qpe: Tensor, kv: Tensor, kpe: Tensor, chosen: Tensor) -> Tensor:
        keys = kv[chosen]
        scores = torch.baddbmm(qpe @ kpe[chosen].mT, q, keys.mT, beta=scale, alpha=scale)
        return scores.masked_fill(chosen[:, None] < 0, -torch.inf).softmax(-1) @ keys

    flops = 2.0 * t * h * n * (576 + 512)
    peers = eager_and_compiled(attend)
    return Case(f"mla_sparse/t{t}h{h}s{s}/{n}", inputs, peers, "mla_sparse", {"scale": scale}, flops, attend)


def mla_cases(b: int = 128, s: int = 4096, scale: float = 192**-0.5) -> Iterator[Case]:
    def mla(q: Tensor, qpe: Tensor, kv: Tensor, kpe: Tensor) -> Tensor:
        return torch.baddbmm(qpe @ kpe.mT, q, kv.mT, beta=scale, alpha=scale).softmax(-1) @ kv

    def case(h: int) -> Case:
        return Case(
            f"mla_decoding/b{b}h{h}s{s}",
            lambda: (randn(b, h, 512), randn(b, h, 64), randn(b, s, 512), randn(b, s, 64)),
            eager_and_compiled(mla),
            "mla_decoding",
            {"scale": scale},
            2.0 * b * h * s * (576 + 512) if h > 64 else 0,
            mla,
        )

    for h in (16, 128):
        yield case(h)
    yield sparse_case(scale)
