"""Decoding with multi-head latent attention."""

from collections.abc import Iterator

import torch
from torch import Tensor

from cases.case import Case, eager_and_compiled, randn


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
