"""Arguments for each op of docs/from-tilegym.md, and its definition in PyTorch."""

import itertools
import math
import re
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

import tilegym_c.torch as tg

F = torch.nn.functional
FP8 = torch.float8_e4m3fn
GENERATOR = torch.Generator().manual_seed(0)


def randn(*shape: int) -> Tensor:
    return torch.randn(shape, generator=GENERATOR)


def attention(q: Tensor, k: Tensor, v: Tensor, scale: float | None = None, **rules: Any) -> Tensor:
    """The queries are the last tokens, and `sees` tells from a query's distance behind a key if it does."""
    k, v = (x.repeat_interleave(q.shape[1] // x.shape[1], 1) for x in (k, v))
    scores = q @ k.mT * (scale or q.shape[-1] ** -0.5)
    if "cap" in rules:
        scores = rules["cap"] * (scores / rules["cap"]).tanh()
    positions = torch.arange(k.shape[2])
    if "sees" in rules:
        scores = scores.masked_fill(~rules["sees"](positions[-q.shape[2] :, None] - positions), -math.inf)
    sinks = rules.get("sinks", torch.tensor([-math.inf]))[:, None, None].expand(*scores.shape[:-1], 1)
    return torch.cat((scores, sinks), -1).softmax(-1)[..., :-1] @ v


def last(count: float) -> Callable[[Tensor], Tensor]:
    return lambda distance: (distance >= 0) & (distance < count)


def with_sinks(q: Tensor, k: Tensor, v: Tensor, sinks: Tensor, scale: float, window: int) -> Tensor:
    heads = (x.transpose(1, 2) for x in (q.flatten(2, 3), k, v))
    return attention(*heads, scale, sinks=sinks, sees=last(window)).transpose(1, 2).flatten(2)


def latent_attention(q: Tensor, qpe: Tensor, kv: Tensor, kpe: Tensor, scale: float) -> Tensor:
    return ((q @ kv.mT + qpe @ kpe.mT) * scale).softmax(-1) @ kv


def paged(
    q: Tensor, k: Tensor, v: Tensor, lengths: Tensor, pages: Tensor, scale: float, v_scale: float
) -> Tensor:
    def sequence(b: int) -> Tensor:
        keys, values = (x[pages[b]].flatten(0, 1)[: lengths[b]].transpose(0, 1)[None] for x in (k, v))
        return attention(q[b, None, :, None], keys, values, scale)[0, :, 0]

    return torch.stack([sequence(b) for b in range(len(q))]) * v_scale


def ragged(q: Tensor, k: Tensor, v: Tensor, offsets: Tensor, scale: float, v_scale: float, _: bool) -> Tensor:
    parts = zip(*(x.transpose(0, 1)[None].split(offsets.diff().tolist(), 2) for x in (q, k, v)), strict=True)
    return torch.cat([attention(*part, scale, sees=CAUSAL)[0] for part in parts], 1).transpose(0, 1) * v_scale


def paged_prefill(
    q: Tensor, k: Tensor, v: Tensor, offsets: Tensor, lengths: Tensor, pages: Tensor, *scales: float
) -> Tensor:
    k, v = (
        torch.cat([x[row].flatten(0, 1)[:n] for row, n in zip(pages, lengths, strict=True)]) for x in (k, v)
    )
    return ragged(q, k, v, offsets, *scales, True)


def paged_latent(q: Tensor, qpe: Tensor, kv: Tensor, kpe: Tensor, *rest: Any) -> Tensor:
    return paged(torch.cat((q, qpe), -1), torch.cat((kv, kpe), -1)[:, :, None], kv[:, :, None], *rest)


def to_fp8(x: Tensor, group: int, rounds_up: bool = False) -> tuple[Tensor, Tensor]:
    scales = x.unflatten(-1, (-1, group)).abs().amax(-1) / 448
    scales = scales.log2().ceil().exp2() if rounds_up else scales
    return (x / scales.repeat_interleave(group, -1)).to(FP8), scales


def from_fp8(x: Tensor, scales: Tensor, rows: int, group: int = 128) -> Tensor:
    return x.float() * scales.repeat_interleave(rows, -2).repeat_interleave(group, -1)[..., : x.shape[-2], :]


def to_nvfp4(x: Tensor, gain: float) -> tuple[Tensor, Tensor]:
    scales = (x.unflatten(-1, (-1, 16)).abs().amax(-1) / 6 * gain).to(FP8)
    scaled = x * gain / scales.float().repeat_interleave(16, -1)
    sizes = torch.tensor([0, 0.5, 1, 1.5, 2, 3, 4, 6])
    codes = (scaled.abs()[..., None] - sizes).abs().argmin(-1) + 8 * (scaled < 0)
    return (codes[:, ::2] + 16 * codes[:, 1::2]).byte(), scales


def delta_rule(
    q: Tensor, k: Tensor, v: Tensor, g: Tensor, beta: Tensor, state: Tensor
) -> tuple[Tensor, Tensor]:
    outputs = []
    for t in range(q.shape[1]):
        key = k[:, t, :, :, None].float()
        state = state * g[:, t, :, None, None].exp()
        state = state + key * beta[:, t, :, None, None] * (v[:, t, :, None] - key.mT @ state)
        outputs.append((q[:, t, :, None].float() @ state)[:, :, 0] * q.shape[-1] ** -0.5)
    return torch.stack(outputs, 1).to(q.dtype), state


def rope(q: Tensor, k: Tensor, cos: Tensor, sin: Tensor) -> list[Tensor]:
    return [x * cos[:, None] + torch.cat((-x[..., 4:], x[..., :4]), -1) * sin[:, None] for x in (q, k)]


def mrope(q: Tensor, k: Tensor, cos: Tensor, sin: Tensor, lengths: list[int]) -> list[Tensor]:
    joined = (
        torch.cat([x[n % 3] for n, x in enumerate(each.split(lengths * 2, -1))], -1) for each in (cos, sin)
    )
    return rope(q, k, *joined)


def complex_rope(q: Tensor, k: Tensor, turns: Tensor) -> list[Tensor]:
    pairs = (torch.view_as_complex(x.unflatten(-1, (-1, 2))) for x in (q, k))
    return [torch.view_as_real(x * turns[:, None]).flatten(3) for x in pairs]


def mlp(x: Tensor, w_gate: Tensor, w_up: Tensor, w_down: Tensor) -> Tensor:
    return F.linear(F.silu(F.linear(x, w_gate)) * F.linear(x, w_up), w_down)


def moe(x: Tensor, w1: Tensor, w2: Tensor, weights: Tensor, ids: Tensor) -> Tensor:
    results = torch.stack([mlp(x, *w1[e].chunk(2), w2[e]) for e in range(len(w1))], 1)
    return (results.take_along_dim(ids[..., None], 1) * weights[..., None]).sum(1)


def groups(x: Tensor, w: Tensor, sizes: Tensor) -> Tensor:
    return torch.cat([F.linear(part, w[e]) for e, part in enumerate(x.split(sizes.tolist()))])


def gated(activation: Callable[[Tensor], Tensor]) -> Callable[..., Tensor]:
    return lambda gate, up: activation(gate) * up


def gated_backward(activation: Callable[[Tensor], Tensor]) -> Callable[..., tuple[Tensor, ...]]:
    def run(grad: Tensor, gate: Tensor, up: Tensor) -> tuple[Tensor, ...]:
        y, (dgate, dup) = torch.autograd.functional.vjp(gated(activation), (gate, up), grad)
        return y, dup, dgate

    return run


def gelu_tanh(x: Tensor) -> Tensor:
    return F.gelu(x, approximate="tanh")


def rms(x: Tensor, weight: Tensor | None, eps: float) -> Tensor:
    return F.rms_norm(x, x.shape[-1:], weight, eps)


def layer(x: Tensor, weight: Tensor, bias: Tensor, eps: float) -> Tensor:
    return F.layer_norm(x, x.shape[-1:], weight, bias, eps)


def sparsemax(x: Tensor, dim: int) -> Tensor:
    counts = torch.ones_like(x).cumsum(dim)
    return (x - ((x.sort(dim, descending=True).values.cumsum(dim) - 1) / counts).amax(dim, True)).relu()


def cross_entropy(
    x: Tensor, target: Tensor, weight: Tensor, smoothing: float, z: float, cap: float
) -> Tensor:
    x = cap * (x / cap).tanh()
    losses = F.cross_entropy(x, target, weight, reduction="none", label_smoothing=smoothing)
    return losses + z * x.logsumexp(-1).square() * (target >= 0)


def jsd(log_q: Tensor, log_p: Tensor, labels: Tensor, beta: float) -> Tensor:
    log_m = torch.lerp(log_q.exp(), log_p.exp(), beta).log()
    terms = beta * log_p.exp() * (log_p - log_m) + (1 - beta) * log_q.exp() * (log_q - log_m)
    return terms.sum(-1)[labels >= 0].mean()


def grpo(
    logits: Tensor, old: Tensor, ref: Tensor, ids: Tensor, gain: Tensor, mask: Tensor, *numbers: float
) -> list[Tensor]:
    temperature, beta, low, high = numbers
    logp = chosen_logp(logits, ids, temperature)
    ratio, kl = (logp - old).exp(), (ref - logp).exp() - (ref - logp) - 1
    plain, clamped = ratio * gain[:, None], ratio.clamp(1 - low, 1 + high) * gain[:, None]
    return [y * mask for y in (beta * kl - torch.minimum(plain, clamped), kl, (clamped < plain).float())]


def mhc_weights(x: Tensor, w: Tensor, n: int, *rest: Any) -> tuple[Tensor, Tensor]:
    size = x.square().mean(-1).sqrt()
    scales = torch.tensor(rest[:3]).repeat_interleave(torch.tensor([n, n, n * n]))
    pre, post, mix = (x @ w * scales / size[:, None] + rest[3]).split([n, n, n * n], -1)
    return torch.cat((pre.sigmoid(), 2 * post.sigmoid(), mix), -1), size


def sinkhorn(y: Tensor, n: int) -> Tensor:
    matrix = y[:, 2 * n :].view(-1, n, n).exp()
    for _ in range(20):
        matrix = F.normalize(F.normalize(matrix, p=1, dim=2), p=1, dim=1)
    return matrix


def aligned(ids: Tensor, block: int, experts: int) -> list[Tensor]:
    """TileGym leaves the experts of the blocks past the last one unwritten."""
    pairs = [[n for n, chosen in enumerate(ids.flatten()) if chosen == e] for e in range(experts)]
    padded = [each + [ids.numel()] * (-len(each) % block) for each in pairs]
    slots, size = [pair for each in padded for pair in each], ids.numel() + experts * (block - 1)
    owners = [e for e, each in enumerate(padded) for _ in each] + [experts] * (size - len(slots))
    starts = [sum(map(len, padded[:e])) for e in range(experts + 1)]
    results = slots + [ids.numel()] * (size - len(slots)), owners[::block], [len(slots)], starts
    return [torch.tensor(each) for each in (*results, [max(map(len, pairs))])]


def chosen_products(x: Tensor, w: Tensor, ids: Tensor) -> Tensor:
    return (w[ids] @ x.view(len(ids), -1, x.shape[-1], 1))[..., 0]


def fp8_products(x: Tensor, w: Tensor, x_scales: Tensor, w_scales: Tensor, ids: Tensor) -> Tensor:
    return chosen_products(from_fp8(x, x_scales, 1), from_fp8(w, w_scales, 128), ids).bfloat16()


def sparse_attention(q: Tensor, k: Tensor, v: Tensor, indices: Tensor, qpe: Tensor, kpe: Tensor) -> Tensor:
    o = torch.empty_like(q)
    for b, head, token in itertools.product(*map(range, q.shape[:3])):
        group = head // (q.shape[1] // k.shape[1])
        keys = [int(key) for key in indices[b, token, group] if key <= token]
        scores = k[b, group, keys] @ q[b, head, token] + kpe[b, 0, keys] @ qpe[b, head, token]
        o[b, head, token] = (scores / (q.shape[-1] + qpe.shape[-1]) ** 0.5).softmax(0) @ v[b, group, keys]
    return o


def multi_token(weigh: Callable[[Tensor, int], Tensor]) -> Callable[..., Tensor]:
    def run(scores: Tensor, w: Tensor, bias: Tensor, padding: int, groups: int) -> Tensor:
        rows = [F.pad(weigh(row[..., : n + 1], -1), (0, 5 - n)) for n, row in enumerate(scores.unbind(-2))]
        return F.conv2d(torch.stack(rows, -2), w, bias, padding=padding, groups=groups).tril()

    return run


def token_scaled(x: Tensor, w: Tensor, target: Tensor) -> Tensor:
    chances = F.linear(x, w).softmax(-1).take_along_dim(target.clamp(min=0)[:, None], 1)[:, 0]
    return (F.cross_entropy(F.linear(x, w), target, reduction="none") * chances.detach()).sum()


def chosen_logp(logits: Tensor, ids: Tensor, temperature: float) -> Tensor:
    return (logits[:, :-1] / temperature).log_softmax(-1).take_along_dim(ids[..., None], -1)[..., 0]


def cispo(logits: Tensor, old: Tensor, ids: Tensor, gain: Tensor, temperature: float, high: float) -> Tensor:
    logp = chosen_logp(logits, ids, temperature)
    return -(logp - old).exp().clamp(max=high).detach() * gain[:, None] * logp


def sapo(logits, old, ids, gain, temperature, if_positive, if_negative):
    ratios = (chosen_logp(logits, ids, temperature) - old).exp()
    taus = [if_positive if each > 0 else if_negative for each in gain]
    return torch.stack(
        [-a * 4 / t * (t * (r - 1)).sigmoid() for r, a, t in zip(ratios, gain, taus, strict=True)]
    )


def ppo(ratio, gain, low=0.2, high=0.2, delta=math.inf):
    """A ratio is bounded on the side that would gain, and by delta on the other."""
    return -gain[:, None] * torch.where(
        gain[:, None] > 0, ratio.clamp(max=1 + high), ratio.clamp(1 - low, delta)
    )


def by_sequence(logits, old, ids, gain, mask, temperature, low, high):
    gaps = zip(chosen_logp(logits, ids, temperature) - old, mask, strict=True)
    return (
        ppo(torch.stack([gap[counts].mean().exp() for gap, counts in gaps])[:, None], gain, low, high) * mask
    )


def corrected_kl(logits, old, ref, ids, gain, temperature, beta):
    logp = chosen_logp(logits, ids, temperature)
    ratio = (logp - old).exp()
    return ppo(ratio, gain) + beta * ratio * ((ref - logp).exp() - (ref - logp) - 1)


def paged_to_all_keys(q, k, v, offsets, lengths, pages, *scales):
    owners = torch.arange(len(lengths)).repeat_interleave(offsets.diff())
    return paged(q, k, v, lengths[owners], pages[owners], *scales)


def rope_fp8(*arguments: Any) -> list[Tensor]:
    q, k, q_rest, k_rest, cache, positions, _, q_gain, k_gain = arguments
    turns = torch.complex(*cache[positions].chunk(2, -1))
    q, k = (y[0] for y in complex_rope(q[None], k[None, :, None], turns))
    return [
        (torch.cat((q, q_rest), -1) * q_gain).to(FP8),
        (torch.cat((k[:, 0], k_rest), -1) * k_gain).to(FP8),
    ]


CAUSAL = last(math.inf)
X, Y, W, B = randn(6, 8), randn(6, 8), randn(8), randn(8)
HEAD, LABELS = randn(8, 8), torch.tensor([3, 0, -100, 7, 7, 1])
LOG_Q, LOG_P, TERMS = X.log_softmax(-1), Y.log_softmax(-1), (W.abs(), 0.1, 0.01, 3.0)
Q, K, V = randn(2, 4, 6, 8), randn(2, 2, 6, 8), randn(2, 2, 6, 8)
COS, SIN = randn(2, 6, 8), randn(2, 6, 8)
SINKS = K.transpose(1, 2), V.transpose(1, 2), randn(4), 0.3, 3
MLP = X, randn(5, 8), randn(5, 8), randn(8, 5)
LATENT = randn(2, 3, 512), randn(2, 3, 64), randn(2, 5, 512), randn(2, 5, 64), 0.04
UNIT_KEYS = F.normalize(randn(1, 5, 2, 16), dim=-1)
DELTA = (
    UNIT_KEYS.flip(1),
    UNIT_KEYS,
    randn(1, 5, 2, 16),
    -randn(1, 5, 2).abs(),
    randn(1, 5, 2).sigmoid(),
)
EXPERTS, SIZES = randn(3, 4, 8), torch.tensor([1, 0, 5])
POSITIONS = torch.tensor([[0, 1, 2, 3, 4, 5], [3, 4, 5, 0, 1, 2]])
WIDE, PAGES = randn(6, 256), torch.tensor([[3, 0], [1, 2]])
TOKENS_FP8, TOKEN_SCALES = to_fp8(WIDE, 128)
EXPERTS_FP8, BLOCK_SCALES = randn(3, 130, 256).to(FP8), randn(3, 2, 2).abs() / 16
ROUTES, PAIRS = torch.tensor([[2, 0], [0, 2], [2, 0], [2, 0], [0, 2], [2, 1]]), POSITIONS[1]
POLICY, GAINS = (randn(2, 7, 8), LOG_Q.T[:2]), (POSITIONS, torch.tensor([1.0, -2]))
FILTERS = randn(2, 4, 6, 6), randn(4, 2, 3, 3), randn(4), 1, 2

# Each op's arguments, and then what computes it from them.
DEFINITIONS: dict[str, tuple[Any, ...]] = {
    "relu": (X, F.relu),
    "gelu": (X, "tanh", lambda x, form: F.gelu(x, approximate=form)),
    "geglu": (X, "tanh", lambda x, form: x[:, :4] * F.gelu(x[:, 4:], approximate=form)),
    "silu_and_mul": (X, lambda x: F.silu(x[:, :4]) * x[:, 4:]),
    "get_swiglu": (X, Y, gated(F.silu)),
    "get_swiglu_module": (*MLP, mlp),
    "get_fused_swiglu_module": (*MLP, mlp),
    "softmax": (X, lambda x: x.softmax(-1)),
    "dropout": (torch.ones(99), 5, 0.5, lambda x, _, p: F.dropout(x, p)),
    "rms_norm": (X, W, 0.1, B, lambda x, w, eps, b: rms(x, w, eps) + b),
    "get_rms_norm_module": (X, W, 0.1, rms),
    "layer_norm_legacy": (X, W, B, 0.1, 1.0, lambda x, w, b, eps, shift: layer(x, w + shift, b, eps)),
    "persistent_layer_norm": (
        X,
        W,
        B,
        0.1,
        lambda x, w, b, eps: (layer(x, w, b, eps), x.mean(-1), (x.var(-1, correction=0) + eps).rsqrt()),
    ),
    "apply_rope_base": (Q, K, COS, SIN, rope),
    "get_apply_rope_func": (Q, K, COS, SIN, rope),
    "matmul": (X, Y, True, False, lambda a, b, *_: a.T @ b),
    "bmm": (COS, SIN, False, True, lambda a, b, *_: a @ b.mT),
    "group_gemm": ([X, Y.T], [HEAD, X], lambda a, b: [a[0] @ b[0], a[1] @ b[1]]),
    "fused_moe": (X, EXPERTS, randn(3, 8, 2), Y[:, :2], POSITIONS.T % 3, moe),
    "fused_linear_cross_entropy": (
        X,
        HEAD,
        LABELS,
        B,
        lambda x, w, t, b: F.cross_entropy(F.linear(x, w, b), t),
    ),
    "fmha": (Q, K, V, 0.3, False, lambda q, k, v, scale, _: attention(q, k, v, scale)),
    "fmha_backward": (Q, K, V, 0.3, True, lambda q, k, v, scale, _: attention(q, k, v, scale, sees=CAUSAL)),
    "fmha_decode": (Q[:, :, :1], K, V, 0.3, attention),
    "swa_attention": (Q, K, V, 3, lambda q, k, v, size: attention(q, k, v, sees=last(size))),
    "gemma_attention": (
        Q,
        K,
        V,
        3,
        2.0,
        lambda q, k, v, size, cap: attention(q, k, v, cap=cap, sees=lambda d: (d >= 0) & (d <= size)),
    ),
    "gemma_attention_decode": (
        Q[:, :, :1],
        K,
        V,
        3,
        2.0,
        lambda q, k, v, size, cap: attention(q, k, v, cap=cap, sees=lambda d: d <= size),
    ),
    "attention_sink": (randn(2, 6, 2, 2, 8), *SINKS, with_sinks),
    "attention_sink_decode": (randn(2, 1, 2, 2, 8), *SINKS, with_sinks),
    "mla": (
        K,
        V,
        K.flip(2),
        V.flip(2),
        COS[:, None],
        True,
        lambda q, k, v, qpe, kpe, _: (
            ((q @ k.mT + qpe @ kpe.mT) / 4 + torch.ones(6, 6).tril().log()).softmax(-1) @ v
        ),
    ),
    "mla_decoding": (*LATENT, latent_attention),
    "mla_decoding_split_kv": (*LATENT, latent_attention),
    "splitk_reduce": (
        Q,
        randn(2, 4, 6),
        lambda parts, lse: (parts * F.normalize(lse.exp2(), p=1, dim=-1)[..., None]).sum(2),
    ),
    "chunk_gated_delta_rule": (*DELTA, randn(1, 2, 16, 16), delta_rule),
    "recurrent_gated_delta_rule": (
        *(x.half() for x in DELTA[:3]),
        *DELTA[3:],
        randn(1, 2, 16, 16),
        delta_rule,
    ),
    "nvfp4_quantize": (WIDE, 4.0, to_nvfp4),
    "mhc_gemm_rms_scale": (X, HEAD, 2, 0.5, -1.0, 2.0, B, mhc_weights),
    "mhc_sinkhorn": (Y, 2, sinkhorn),
    "mhc_apply_residual": (
        X,
        X[:, :4],
        Y,
        2,
        lambda x, f, y, _: (y[:, 4:].view(6, 2, 2) @ x.view(6, 2, 4) + y[:, 2:4, None] * f[:, None]).flatten(
            1
        ),
    ),
    "liger.relu_squared": (X, lambda x: x.relu().square()),
    "liger.geglu": (X, Y, gated(gelu_tanh)),
    "liger.swiglu": (X, Y, 0.7, 1.5, lambda a, b, first, then: F.silu(a * first) * b * then),
    "liger.tiled_mlp": (lambda x: tg.swiglu(x, x), COS, 4, lambda _, x, __: F.silu(x) * x),
    "liger.softmax": (X, lambda x: x.softmax(-1)),
    "liger.sparsemax": (COS, 1, sparsemax),
    "liger.rms_norm": (X, W, 0.1, 1.0, lambda x, w, eps, offset: rms(x, w + offset, eps)),
    "liger.fused_add_rms_norm": (
        X,
        Y,
        W,
        0.1,
        1.0,
        lambda x, r, w, eps, offset: (rms(x + r, w + offset, eps), x + r),
    ),
    "liger.layer_norm": (X, W, B, 0.1, layer),
    "liger.group_norm": (Q, 2, W[:4], B[:4], 0.1, F.group_norm),
    "liger.poly_norm": (
        X,
        W[:3],
        B[:1],
        0.1,
        lambda x, w, b, eps: b + sum(w[n] * rms(x ** (3 - n), None, eps) for n in range(3)),
    ),
    "liger.dyt": (X, B[:1], W, B, lambda x, alpha, gamma, beta: (alpha * x).tanh() * gamma + beta),
    "liger.rope": (Q, K, COS, SIN, rope),
    "liger.llama4_rope": (
        randn(2, 6, 4, 8),
        randn(2, 6, 2, 8),
        torch.complex(X[:, :4], Y[:, :4]),
        complex_rope,
    ),
    "liger.qwen2vl_mrope": (Q, K, randn(3, 2, 6, 8), randn(3, 2, 6, 8), [2, 1, 1], mrope),
    "liger.cross_entropy": (X, LABELS, *TERMS, cross_entropy),
    "liger.fused_linear_cross_entropy": (
        X,
        HEAD,
        LABELS,
        B,
        *TERMS,
        lambda x, w, t, b, *terms: cross_entropy(F.linear(x, w, b), t, *terms).sum(),
    ),
    "liger.kl_div": (LOG_Q, LOG_P.exp(), False, lambda x, y, _: F.kl_div(x, y, reduction="batchmean")),
    "liger.jsd": (LOG_Q, LOG_P, LABELS, 0.25, jsd),
    "liger.tvd": (LOG_Q.exp(), LOG_P.exp(), lambda p, q: (p - q).abs().sum() / 2 / len(p)),
    "liger.fused_linear_jsd": (
        X,
        HEAD,
        Y,
        HEAD.T,
        LABELS,
        0.25,
        2.0,
        lambda x, w, tx, tw, labels, beta, t: jsd(
            (x @ w.T / t).log_softmax(-1), (tx @ tw.T / t).log_softmax(-1), labels, beta
        ),
    ),
    "liger.grpo_loss": (
        randn(2, 7, 8),
        LOG_Q.T[:2],
        LOG_P.T[:2],
        POSITIONS,
        torch.tensor([1.0, -2]),
        POSITIONS % 4 > 0,
        0.9,
        0.04,
        0.1,
        0.3,
        grpo,
    ),
    "liger.fused_neighborhood_attention": (
        K,
        V,
        K,
        3,
        2,
        lambda q, k, v, size, step: attention(
            q, k, v, sees=lambda d: (d.abs() <= size // 2 * step) & (d % step == 0)
        ),
    ),
    "unsloth.swiglu_fg": (X, Y, gated(F.silu)),
    "unsloth.swiglu_bwd": (LOG_Q, X, Y, gated_backward(F.silu)),
    "unsloth.geglu_exact_forward": (X, Y, gated(F.gelu)),
    "unsloth.geglu_exact_backward": (LOG_Q, X, Y, gated_backward(F.gelu)),
    "unsloth.geglu_approx_forward": (X, Y, gated(gelu_tanh)),
    "unsloth.geglu_approx_backward": (LOG_Q, X, Y, gated_backward(gelu_tanh)),
    "unsloth.rms_layernorm": (X, W, 0.1, True, lambda x, w, eps, _: rms(x, w + 1, eps)),
    "unsloth.layernorm": (X, W, B, 0.1, layer),
    "unsloth.rope_embedding": (
        randn(2, 6, 4, 8),
        X[:, :4],
        Y[:, :4],
        lambda q, cos, sin: rope(q.transpose(1, 2), K, cos.repeat(1, 1, 2), sin.repeat(1, 1, 2))[0].transpose(
            1, 2
        ),
    ),
    "unsloth.rope_embedding_qk": (
        Q,
        K,
        X[:, :4],
        Y[:, :4],
        POSITIONS,
        lambda q, k, cos, sin, at: rope(q, k, cos[at].repeat(1, 1, 2), sin[at].repeat(1, 1, 2)),
    ),
    "unsloth.cross_entropy_loss": (
        X[None],
        LABELS[None],
        3.0,
        0.5,
        lambda x, labels, cap, scale: F.cross_entropy(cap * (x[0] * scale / cap).tanh(), labels[0]),
    ),
    "unsloth.act_quant": (WIDE, 128, to_fp8),
    "unsloth.weight_dequant": (EXPERTS_FP8[0], BLOCK_SCALES[0], 128, from_fp8),
    "unsloth.w8a8_block_fp8_matmul": (
        TOKENS_FP8,
        EXPERTS_FP8[0],
        TOKEN_SCALES,
        BLOCK_SCALES[0],
        lambda a, b, s, t: F.linear(from_fp8(a, s, 1), from_fp8(b, t, 128)).bfloat16(),
    ),
    "flashinfer.ragged_block_scaled_bmm": (
        TOKENS_FP8,
        EXPERTS_FP8,
        TOKEN_SCALES,
        BLOCK_SCALES,
        torch.tensor([0, 1, 1, 6]),
        lambda a, b, s, t, starts: groups(from_fp8(a, s, 1), from_fp8(b, t, 128), starts.diff()).bfloat16(),
    ),
    "flashinfer.per_token_group_quant_8bit": (WIDE, 64, True, to_fp8),
    "flashinfer.decode_mla_kv_paged": (
        *LATENT[:2],
        randn(4, 16, 512),
        randn(4, 16, 64),
        torch.tensor([20, 3]),
        PAGES,
        0.04,
        2.0,
        paged_latent,
    ),
    "flashinfer.prefill_attention_kv_paged": (
        randn(23, 4, 8),
        randn(4, 16, 2, 8),
        randn(4, 16, 2, 8),
        torch.tensor([0, 20, 23]),
        torch.tensor([20, 3]),
        PAGES,
        0.3,
        2.0,
        paged_prefill,
    ),
    "unsloth.grouped_gemm": (X, EXPERTS, SIZES, groups),
    "flashinfer.gemm_alpha_beta": (
        X,
        HEAD,
        Y,
        0.5,
        -2.0,
        lambda a, b, c, alpha, beta: torch.addmm(c, a, b.T, alpha=alpha, beta=beta),
    ),
    "flashinfer.masked_bmm": (
        COS,
        SIN.mT,
        torch.tensor([6, 2]),
        lambda a, b, counts: a @ b * (torch.arange(6) < counts[:, None])[..., None],
    ),
    "flashinfer.ragged_bmm": (
        X,
        EXPERTS,
        torch.tensor([0, 1, 1, 6]),
        lambda a, b, starts: groups(a, b, starts.diff()),
    ),
    "flashinfer.decode_attention_kv_paged": (
        Q[:, :, 0],
        randn(4, 16, 2, 8),
        randn(4, 16, 2, 8),
        torch.tensor([20, 3]),
        PAGES,
        0.3,
        2.0,
        paged,
    ),
    "flashinfer.prefill_attention_kv_ragged": (
        randn(6, 4, 8),
        randn(6, 2, 8),
        randn(6, 2, 8),
        torch.tensor([0, 2, 6]),
        0.3,
        2.0,
        True,
        ragged,
    ),
    "moe_align_block_size": (ROUTES, 4, 5, aligned),
    "invoke_fused_moe_kernel": (
        X,
        EXPERTS,
        Y[:, :2],
        ROUTES,
        lambda x, w, weights, ids: chosen_products(x, w, ids) * weights[..., None],
    ),
    "invoke_fused_moe_fc1_layer_kernel": (
        TOKENS_FP8,
        EXPERTS_FP8,
        EXPERTS_FP8[[1, 2, 0]],
        TOKEN_SCALES,
        BLOCK_SCALES,
        BLOCK_SCALES.flip(0),
        ROUTES,
        lambda x, w1, w2, s, s1, s2, ids: (
            F.silu(fp8_products(x, w1, s, s1, ids)) * fp8_products(x, w2, s, s2, ids)
        ),
    ),
    "invoke_fused_moe_fc2_layer_kernel": (
        TOKENS_FP8,
        EXPERTS_FP8,
        TOKEN_SCALES[:3],
        BLOCK_SCALES,
        Y[:3, :2].bfloat16(),
        ROUTES[3:],
        lambda x, w, s, t, weights, ids: (
            fp8_products(x, w, s.repeat_interleave(2, 0), t, ids) * weights[..., None]
        ),
    ),
    "gemma_attention is_causal=False": (
        Q,
        K,
        V,
        2,
        lambda q, k, v, size: attention(q, k, v, sees=lambda d: d.abs() <= size),
    ),
    "sparse_mla": (
        Q[:, :, :5],
        K,
        V,
        F.pad(randn(2, 5, 2, 5).argsort()[..., :2] + 1, (1, 0)).int(),
        randn(2, 4, 5, 8),
        COS[:, None],
        sparse_attention,
    ),
    "chunk_gated_delta_rule use_qk_l2norm_in_kernel=True": (
        3 * DELTA[0],
        DELTA[1] / 4,
        *DELTA[2:],
        randn(1, 2, 16, 16),
        lambda q, k, *rest: delta_rule(
            *(x * (x.square().sum(-1, True) + 1e-6).rsqrt() for x in (q, k)), *rest
        ),
    ),
    "liger.cross_entropy return_z_loss=True": (
        X,
        LABELS,
        0.1,
        lambda x, t, z: z * x.logsumexp(-1)[t >= 0].square().mean(),
    ),
    "liger.cross_entropy return_token_accuracy=True": (
        X,
        torch.cat((LABELS[:3], X[3:].argmax(-1))),
        lambda x, t: (x.argmax(-1) == t)[t >= 0].float().mean(),
    ),
    'liger.fused_linear_cross_entropy reduction="none"': (
        X,
        HEAD,
        LABELS,
        lambda x, w, t: F.cross_entropy(F.linear(x, w), t, reduction="none"),
    ),
    "liger.fused_linear_cross_entropy use_token_scaling=True": (X, HEAD, LABELS, token_scaled),
    'liger.grpo_loss loss_type="cispo"': (*POLICY, *GAINS, 0.9, 1.3, cispo),
    'liger.grpo_loss loss_type="sapo"': (*POLICY, *GAINS, 0.9, 1.0, 1.5, sapo),
    'liger.grpo_loss loss_type="vespo"': (
        POLICY[0],
        *GAINS,
        0.9,
        W[:2],
        lambda logits, ids, gain, t, phi: -phi[:, None] * gain[:, None] * chosen_logp(logits, ids, t),
    ),
    'liger.grpo_loss loss_type="luspo"': (
        *POLICY,
        *GAINS,
        0.9,
        LOG_P.T[:2].exp(),
        lambda logits, old, ids, gain, t, factor: (
            factor * ppo((chosen_logp(logits, ids, t) - old).exp(), gain)
        ),
    ),
    'liger.grpo_loss importance_sampling_level="sequence"': (
        *POLICY,
        *GAINS,
        POSITIONS % 4 > 0,
        0.9,
        0.9,
        3.0,
        by_sequence,
    ),
    "liger.grpo_loss delta=2": (
        *POLICY,
        *GAINS,
        0.9,
        0.1,
        0.3,
        lambda logits, old, ids, gain, t, *clips: ppo(
            (chosen_logp(logits, ids, t) - old).exp(), gain, *clips, 2
        ),
    ),
    "liger.grpo_loss use_bias_correction_kl=True": (*POLICY, LOG_P.T[:2], *GAINS, 0.9, 0.1, corrected_kl),
    'liger.rms_norm casting_mode="llama"': (
        X,
        W,
        0.1,
        1.0,
        lambda x, w, eps, offset: rms(x, w + offset, eps),
    ),
    'liger.cross_entropy reduction="mean"': (
        X,
        LABELS,
        W.abs(),
        0.1,
        lambda x, t, w, z: F.cross_entropy(x, t, w) + z * x.logsumexp(-1)[t >= 0].square().mean(),
    ),
    "flashinfer.decode_mla_kv_paged dtype=fp8": (
        *LATENT[:2],
        randn(4, 16, 512).to(FP8),
        randn(4, 16, 64).to(FP8),
        torch.tensor([20, 3]),
        PAGES,
        0.04,
        2.0,
        lambda q, qpe, kv, kpe, *rest: paged_latent(q, qpe, kv.float(), kpe.float(), *rest),
    ),
    "flashinfer.prefill_attention_kv_paged is_causal=False": (
        randn(7, 4, 8),
        randn(4, 16, 2, 8),
        randn(4, 16, 2, 8),
        torch.tensor([0, 2, 7]),
        torch.tensor([20, 3]),
        PAGES,
        0.3,
        2.0,
        paged_to_all_keys,
    ),
    "liger.multi_token_attention": (*FILTERS, multi_token(torch.softmax)),
    "liger.multi_token_attention sparse=True": (*FILTERS, multi_token(sparsemax)),
    "unsloth.w8a8_block_fp8_matmul block_size=64": (
        TOKENS_FP8,
        EXPERTS_FP8[0],
        randn(6, 4) / 256,
        randn(3, 4) / 16,
        lambda a, b, s, t: F.linear(from_fp8(a, s, 1, 64), from_fp8(b, t, 64, 64)),
    ),
    "unsloth.grouped_gemm permute_x=True": (
        X[:3],
        EXPERTS,
        SIZES,
        2,
        PAIRS,
        lambda x, w, sizes, k, at: groups(x[at // k], w, sizes),
    ),
    "unsloth.grouped_gemm permute_y=True": (
        X,
        EXPERTS,
        SIZES,
        PAIRS.roll(1),
        lambda x, w, sizes, at: torch.zeros(6, 4).index_copy(0, at, groups(x, w, sizes)),
    ),
    "flashinfer.rope_quantize_fp8": (
        randn(6, 3, 8),
        X,
        randn(6, 3, 16),
        randn(6, 16),
        HEAD,
        PAIRS,
        False,
        2.0,
        0.5,
        rope_fp8,
    ),
}

# The ops and arguments that TileGym gives gradients. Dropout is left out, since the masks differ.
TRAINED_OPS = re.compile(
    r"gelu|geglu|silu_and_mul|softmax|matmul|bmm|rms_norm|fmha_backward|apply_rope_base|get_.*"
    r"|liger[.](?!.* return_).*|unsloth[.](grouped_gemm|cross_entropy|rope|layernorm|rms_layernorm).*"
)
TRAINED_ARGUMENTS = {"x", "a", "b", "p", "q", "k", "v", "y_pred", "logits", "scores", "residual"}
TRAINED_ARGUMENTS |= {"w", "w_gate", "w_up", "w_down", "weight", "bias", "alpha", "gamma", "beta"}
