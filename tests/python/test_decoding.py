"""The decoding ops against the same attention written out in PyTorch."""

from typing import Any

import pytest

from tilegym_c import ShapeError, dispatch

HEADS, KV_HEADS, PAGE, ENTRIES, LENGTHS = 6, 2, 16, 5, [80, 37, 4]


def attention(torch: Any, q: Any, k: Any, v: Any, sinks: Any, window, soft_cap) -> Any:
    """One sequence's o and lse, from q[heads, tokens, D], and its k and v up to its length."""
    k, v = (each.repeat_interleave(len(q) // len(k), 0) for each in (k, v))
    scores = q @ k.mT / q.shape[-1] ** 0.5
    if soft_cap:
        scores = soft_cap * torch.tanh(scores / soft_cap)
    positions = torch.arange(k.shape[1], device=q.device)
    age = positions[-q.shape[1] :, None] - positions
    scores = scores.masked_fill((age < 0) | (age >= (window or len(positions))), -torch.inf)
    scores = torch.cat([scores, sinks[:, None, None].expand(-1, q.shape[1], 1)], -1)
    return scores.softmax(-1)[..., :-1] @ v, scores.logsumexp(-1)


def paged_cache(torch: Any, device: str, dtype: Any) -> Any:
    """A cache, and the same keys in shuffled pages with their table."""
    plain = torch.randn(2, len(LENGTHS), KV_HEADS, ENTRIES * PAGE, 64).to(device, dtype)
    table = torch.randperm(len(LENGTHS) * ENTRIES, device=device)
    pages = plain.unflatten(3, (ENTRIES, PAGE)).transpose(2, 3).flatten(1, 2)[:, table.argsort()]
    return plain, pages, table.view(-1, ENTRIES)


@pytest.mark.parametrize("backend", ["reference", "cpu"])
@pytest.mark.parametrize(("tokens", "window", "soft_cap"), [(1, None, None), (4, 21, 1.5)])
def test_fmha_decode(torch: Any, backend: str, tokens: int, window, soft_cap) -> None:
    torch.manual_seed(0)
    plain, pages, table = paged_cache(torch, "cpu", torch.float32)
    q, sinks = torch.randn(len(LENGTHS), tokens, HEADS, 64).transpose(1, 2), torch.randn(HEADS)
    options = {"kv_lens": torch.tensor(LENGTHS), "sinks": sinks, "window": window, "soft_cap": soft_cap}
    for cache, page_table in (plain, None), (pages, table):
        o, lse = dispatch(
            "fmha_decode", q, *cache, page_table=page_table, want=("lse",), backend=backend, **options
        )
        for b, length in enumerate(LENGTHS):
            expected = attention(torch, q[b], *plain[:, b, :, :length], sinks, window, soft_cap)
            torch.testing.assert_close((o[b], lse[b]), expected)


@pytest.mark.parametrize("backend", ["reference", "cpu"])
def test_mla_decoding(torch: Any, backend: str) -> None:
    torch.manual_seed(0)
    q, cache = torch.randn(len(LENGTHS), HEADS, 576), torch.randn(len(LENGTHS), max(LENGTHS), 576)
    o = dispatch(
        "mla_decoding",
        *q.split(512, -1),
        *cache.split(512, -1),
        kv_lens=torch.tensor(LENGTHS),
        scale=0.07,
        backend=backend,
    )
    for b, length in enumerate(LENGTHS):
        k = cache[b, :length]
        expected = torch.nn.functional.scaled_dot_product_attention(q[b], k, k[:, :512], scale=0.07)
        torch.testing.assert_close(o[b], expected)


def test_only_a_paged_cache_may_differ_from_the_batch(torch: Any) -> None:
    _, pages, table = paged_cache(torch, "cpu", torch.float32)
    q = torch.randn(len(LENGTHS), HEADS, 1, 64)
    with pytest.raises(ShapeError, match=r"expected \[B, Hkv, Sk, D\], where B = 3"):
        dispatch("fmha_decode", q, *pages)
    with pytest.raises(ShapeError, match=r"expected \[pages, Hkv, page_size, Dv\], where pages = 15"):
        dispatch("fmha_decode", q, pages[0], pages[1, 1:], page_table=table)
    with pytest.raises(ShapeError, match="9 new tokens; the limit is 8"):
        dispatch("fmha_decode", q.expand(-1, -1, 9, -1), *pages, page_table=table)


@pytest.mark.parametrize("backend", ["hopper,cuda", "cuda"])
def test_one_graph_serves_a_growing_sequence(torch: Any, gpu: str, backend: str) -> None:
    torch.manual_seed(0)
    plain, pages, final_table = paged_cache(torch, gpu, torch.bfloat16)
    q = torch.randn(len(LENGTHS), HEADS, 1, 64).to(gpu, torch.bfloat16)
    table, kv_lens = torch.full_like(final_table, -1), final_table.new_zeros(len(LENGTHS))
    no_sinks = torch.full((HEADS,), -torch.inf, device=gpu)
    dispatch("fmha_decode", q, *pages, kv_lens, table, backend=backend)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        o = dispatch("fmha_decode", q, *pages, kv_lens, table, backend=backend)
    for length in 1, 16, 17, 65, 80:
        entries = (length + PAGE - 1) // PAGE
        table[:, :entries] = final_table[:, :entries]
        kv_lens.fill_(length)
        graph.replay()
        for b in range(len(LENGTHS)):
            expected, _ = attention(torch, q[b].float(), *plain[:, b, :, :length].float(), no_sinks, 0, 0.0)
            torch.testing.assert_close(o[b].float(), expected, rtol=2**-7, atol=2**-7)


@pytest.mark.parametrize(("window", "soft_cap"), [(None, None), (21, 1.5)])
def test_fmha_paged(torch: Any, device: str, window, soft_cap) -> None:
    torch.manual_seed(0)
    plain, pages, table = paged_cache(torch, device, torch.float32)
    q, sinks = torch.randn(54, HEADS, 64, device=device), torch.randn(HEADS, device=device)
    starts, lengths = torch.tensor([0, 50, 51, 54], device=device), torch.tensor(LENGTHS, device=device)
    o, lse = dispatch(
        "fmha_paged", q, *pages, starts, lengths, table, sinks, window=window, soft_cap=soft_cap, want="lse"
    )
    for b, length in enumerate(LENGTHS):
        own = slice(starts[b], starts[b + 1])
        right = attention(torch, q[own].transpose(0, 1), *plain[:, b, :, :length], sinks, window, soft_cap)
        torch.testing.assert_close((o[own].transpose(0, 1), lse[:, own]), right)
