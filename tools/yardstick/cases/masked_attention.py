"""Attention with a bias or a document mask, against flex_attention."""

from collections.abc import Iterator
from itertools import accumulate

import torch
from torch import Tensor
from torch.nn.attention.flex_attention import create_block_mask, flex_attention

from cases.case import Case, Function, Inputs, randn


def flex_cases(
    h: int = 16, d: int = 128, lengths: tuple[int, ...] = (3000, 500, 1700, 2200, 792)
) -> Iterator[Case]:
    s, flex = sum(lengths), torch.compile(flex_attention, dynamic=False)
    starts = torch.tensor([0, *accumulate(lengths)], dtype=torch.int32, device="cuda")
    at = torch.arange(s, device="cuda")
    document, slopes = torch.bucketize(at, starts, right=True).int(), torch.exp2(-8 * (at[:h] + 1) / h)
    bias = (slopes[:, None] * at)[
        None, :, None
    ]  # ALiBi but for a constant in each row, which softmax ignores

    def alibi(score: Tensor, b: Tensor, head: Tensor, i: Tensor, j: Tensor) -> Tensor:
        return score + slopes[head] * (j - i)

    def causal(b: Tensor, head: Tensor, i: Tensor, j: Tensor) -> Tensor:
        return j <= i

    def documents(b: Tensor, head: Tensor, i: Tensor, j: Tensor) -> Tensor:
        return (j <= i) & (document[i] == document[j])

    def both(score_mod: Function | None, mask_mod: Function) -> tuple[Function, Function]:
        blocks = create_block_mask(mask_mod, None, None, s, s)

        def dense(q: Tensor, k: Tensor, v: Tensor, *_: Tensor) -> Tensor:
            scores, place = q @ k.mT / d**0.5, (0, at[:h, None, None], at[:, None], at)
            scores = score_mod(scores, *place) if score_mod else scores
            return scores.masked_fill_(~mask_mod(*place), -torch.inf).softmax(-1) @ v

        return lambda q, k, v, *_: flex(q, k, v, score_mod, blocks), dense

    def packed(fn: Function) -> Function:
        return lambda q, k, v, *_: fn(*(t.transpose(0, 1)[None] for t in (q, k, v)))[0].transpose(0, 1)

    def qkv(*shape: int) -> Inputs:
        return tuple(randn(*shape) for _ in "qkv")

    flops = 2.0 * h * d * sum(n * n for n in lengths)
    fast, dense = both(alibi, causal)
    yield Case(
        f"attention/alibi/h{h}s{s}d{d}",
        lambda: (*qkv(1, h, s, d), bias),
        {"flex": fast},
        "fmha",
        {"causal": True},
        2.0 * h * d * s * s,
        dense,
    )
    fast, dense = both(None, documents)
    yield Case(
        f"attention/documents/h{h}s{s}d{d}",
        lambda: (*qkv(s, h, d), starts, starts),
        {"flex": packed(fast)},
        "fmha_varlen",
        {"causal": True},
        flops,
        packed(dense),
    )
    fast, dense = both(alibi, documents)
    mask = create_block_mask(documents, None, None, s, s)
    lists = mask.full_kv_num_blocks, mask.full_kv_indices, mask.kv_num_blocks, mask.kv_indices
    positions = (at - starts[document - 1]).int()
    yield Case(
        f"attention/alibi-documents/h{h}s{s}d{d}",
        lambda: (*qkv(1, h, s, d), slopes, positions, *(each[0, 0] for each in lists)),
        {"flex": fast},
        "alibi_documents",
        flops=flops,
        oracle=dense,
    )
