"""The gated delta rule, against flash-linear-attention."""

from collections.abc import Iterator
from importlib import import_module

import torch
import torch.nn.functional as F
from torch import Tensor

from cases.case import BF16, Case, randn, uniform


def recurrent_delta_rule(q: Tensor, k: Tensor, v: Tensor, g: Tensor, beta: Tensor) -> Tensor:
    state, out = q.new_zeros(len(q), *q.shape[2:], v.shape[-1]), torch.empty_like(v)
    for t in range(q.shape[1]):
        key = k[:, t, :, None]
        state *= g[:, t, :, None, None].exp()
        state += key.mT * beta[:, t, :, None, None] * (v[:, t, :, None] - key @ state)
        out[:, t] = (q[:, t, :, None] @ state)[:, :, 0]
    return out * q.shape[-1] ** -0.5


def delta_cases(h: int = 32, d: int = 128) -> Iterator[Case]:
    chunked = import_module("fla.ops.gated_delta_rule").chunk_gated_delta_rule

    def case(b: int, t: int) -> Case:
        return Case(
            f"gated_delta_rule/b{b}t{t}h{h}d{d}",
            lambda: (
                *(F.normalize(randn(b, t, h, d), dim=-1) for _ in "qk"),
                randn(b, t, h, d),
                -0.1 * uniform(b, t, h),
                uniform(b, t, h).to(BF16),
            ),
            {"fla": lambda *inputs: chunked(*inputs)[0]},
            op="gated_delta_rule",
            oracle=recurrent_delta_rule,
        )

    for b, t in [(1, 8192), (8, 2048)]:
        yield case(b, t)
