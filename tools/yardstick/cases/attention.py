"""Attention, against cuDNN, FlashAttention 2 and flex_attention."""

from collections.abc import Iterator

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.attention.flex_attention import create_block_mask, flex_attention

from cases.case import Case, Function, Inputs, randn


def sdpa(backend: SDPBackend, causal: bool) -> Function:
    def run(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        with sdpa_kernel(backend):
            return F.scaled_dot_product_attention(q, k, v, is_causal=causal, enable_gqa=True)

    return run


def sdpa_oracle(causal: bool) -> Function:
    def run(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        k, v = (t.repeat_interleave(q.shape[1] // k.shape[1], 1) for t in (k, v))
        return F.scaled_dot_product_attention(q, k, v, is_causal=causal)

    return run


def attention(b: int, hq: int, hkv: int, sq: int, skv: int, d: int, causal: bool) -> Case:
    op = "fmha" if sq > 1 else "fmha_decode"
    return Case(
        f"{op}/{'causal' if causal else 'full'}/b{b}h{hq}kv{hkv}s{skv}d{d}",
        lambda: (randn(b, hq, sq, d), randn(b, hkv, skv, d), randn(b, hkv, skv, d)),
        {
            "cudnn": sdpa(SDPBackend.CUDNN_ATTENTION, causal),
            "flash2": sdpa(SDPBackend.FLASH_ATTENTION, causal),
        },
        op,
        {"causal": causal} if sq > 1 else {},
        4.0 * b * hq * sq * skv * d / (2 if causal else 1) if sq > 1 else 0,
        sdpa_oracle(causal),
    )


def gemma_attention(s: int = 8192, window: int = 4096, cap: float = 50.0) -> Case:
    mask = create_block_mask(lambda b, h, i, j: (j <= i) & (i - j < window), None, None, s, s)
    flex = torch.compile(flex_attention, dynamic=False)
    pairs = sum(min(i + 1, window) for i in range(s))

    def soft_cap(score: Tensor, b: Tensor, h: Tensor, i: Tensor, j: Tensor) -> Tensor:
        return cap * torch.tanh(score / cap)

    return Case(
        f"fmha/window{window}-softcap/b1h32kv16s{s}d128",
        lambda: (randn(1, 32, s, 128), randn(1, 16, s, 128), randn(1, 16, s, 128)),
        {"flex": lambda q, k, v: flex(q, k, v, soft_cap, mask, enable_gqa=True)},
        "fmha",
        {"causal": True, "window": window, "soft_cap": cap},
        4.0 * 32 * pairs * 128,
    )


def attention_backward(b: int = 4, h: int = 32, s: int = 4096, d: int = 128) -> Case:
    aten, unused = torch.ops.aten, torch.zeros((), dtype=torch.int64, device="cuda")

    def inputs() -> Inputs:
        grad, q, k, v = (randn(b, h, s, d) for _ in range(4))
        out, lse = aten._scaled_dot_product_cudnn_attention(q, k, v, None, True, 0.0, True)[:2]
        return grad, q, k, v, out, lse.reshape(b, h, s)

    def cudnn(grad: Tensor, q: Tensor, k: Tensor, v: Tensor, out: Tensor, lse: Tensor) -> Inputs:
        return tuple(
            aten._scaled_dot_product_cudnn_attention_backward(
                grad, q, k, v, out, lse.unsqueeze(-1), unused, unused, None, None, None, s, s, 0.0, True
            )
        )

    def oracle(grad: Tensor, q: Tensor, k: Tensor, v: Tensor, out: Tensor, lse: Tensor) -> Inputs:
        qkv = [t.requires_grad_() for t in (q, k, v)]
        return tuple(torch.autograd.grad(F.scaled_dot_product_attention(*qkv, is_causal=True), qkv, grad))

    return Case(
        f"fmha_backward/causal/b{b}h{h}kv{h}s{s}d{d}",
        inputs,
        {"cudnn": cudnn},
        "fmha_backward",
        {"causal": True},
        5.0 * b * h * s * s * d,
        oracle,
    )


def attention_cases() -> Iterator[Case]:
    for b, hq, hkv, s, d, causal in [
        (4, 32, 32, 4096, 128, False),
        (4, 32, 32, 4096, 128, True),
        (1, 32, 8, 16384, 128, True),
        (16, 32, 8, 1024, 128, True),
        (4, 32, 32, 4096, 64, True),
        (4, 8, 8, 4096, 256, True),
    ]:
        yield attention(b, hq, hkv, s, s, d, causal)
    yield gemma_attention()
    yield attention_backward()
    for b, s in [(1, 8192), (1, 131072), (64, 4096)]:
        yield attention(b, 32, 8, 1, s, 128, False)
