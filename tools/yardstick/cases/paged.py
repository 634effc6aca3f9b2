"""Attention over paged caches. The peer is tilegym's own op on the same keys, laid end to end."""

from collections.abc import Iterator
from importlib import import_module
from importlib.util import find_spec

import torch
from torch import Tensor

from cases.case import BF16, Case, Inputs, randn


def in_pages(cache: Tensor, table: Tensor) -> Tensor:
    """From [B, S, ...] to [pages, page_size, ...]."""
    pages = cache.unflatten(1, (table.shape[1], -1)).flatten(0, 1)
    return pages[table.flatten().argsort()]


def table_for(batch: int, length: int, page_size: int) -> tuple[Tensor, Tensor]:
    lengths = torch.full((batch,), length, dtype=torch.int32, device="cuda")
    return lengths, torch.randperm(batch * length // page_size, device="cuda").int().view(batch, -1)


def prefill(batch: int, new: int, length: int, page_size: int, heads: int = 32, d: int = 128) -> Case:
    def inputs() -> Inputs:
        k, v = randn(batch, length, heads // 4, d), randn(batch, length, heads // 4, d)
        lengths, table = table_for(batch, length, page_size)
        starts = torch.arange(batch + 1, device="cuda") * new
        cache = [in_pages(each, table).transpose(1, 2) for each in (k, v)]
        return randn(batch * new, heads, d), *cache, starts, lengths, table, k, v

    def unpaged(q: Tensor, *rest: Tensor) -> Tensor:
        operands = [each.to(BF16).transpose(1, 2) for each in (q.unflatten(0, (batch, new)), *rest[-2:])]
        o = torch.empty_like(operands[0])
        import_module("tilegym_c").dispatch("fmha", *operands, causal=True, out=o)
        return o.transpose(1, 2).flatten(0, 1)

    flops = 4.0 * batch * heads * d * new * (length - new / 2)
    name = f"fmha_paged/b{batch}q{new}s{length}/page{page_size}"
    return Case(name, inputs, {"unpaged": unpaged}, "fmha_paged", flops=flops, oracle=unpaged, operands=6)


def latent(heads: int, page_size: int, batch: int = 128, length: int = 4096) -> Case:
    def inputs() -> Inputs:
        cache, (lengths, table) = randn(batch, length, 576), table_for(batch, length, page_size)
        q, pages = randn(batch, heads, 576), in_pages(cache, table)
        return *q.split(512, -1), *pages.split(512, -1), lengths, table, cache

    def unpaged(q: Tensor, qpe: Tensor, *rest: Tensor) -> Tensor:
        return import_module("tilegym_c").dispatch(
            "mla_decoding", q.to(BF16), qpe.to(BF16), *rest[-1].to(BF16).split(512, -1), scale=0.07
        )

    return Case(
        f"mla_decoding/b{batch}h{heads}s{length}/page{page_size}",
        inputs,
        {"unpaged": unpaged},
        "mla_decoding",
        {"scale": 0.07},
        2.0 * batch * heads * length * (576 + 512) if heads > 64 else 0,
        unpaged,
        moved=2 * batch * (length * 576 + heads * (576 + 512)),
        operands=6,
    )


def paged_cases() -> Iterator[Case]:
    if not find_spec("tilegym_c"):
        return
    for page_size in (16, 64, 256):
        yield prefill(4, 4096, 4096, page_size)
    yield prefill(8, 512, 8192, 64)
    yield from (latent(16, 16), latent(16, 64), latent(128, 64))
