"""Further norms, activations, rotary embeddings and scans, against Liger, FLA and torch.compile."""

from collections.abc import Iterator
from importlib import import_module

import torch
import torch.nn.functional as F
from torch import Tensor

from cases.case import F32, Case, Function, Inputs, randn
from cases.rows import rope
from cases.trained import both_passes, liger_function, ours


def norm_cases(t: int = 16384, d: int = 4096, images: int = 32, pixels: int = 4096) -> Iterator[Case]:
    def poly_norm(x: Tensor, w: Tensor, b: Tensor) -> Tensor:
        return (b + sum(w[n] * F.rms_norm(x.float() ** (3 - n), (d,), eps=1e-6) for n in range(3))).to(
            x.dtype
        )

    size = 2 * t * d
    poly = liger_function("poly_norm", "LigerPolyNormFunction")
    yield from both_passes(
        f"poly_norm/{t}x{d}",
        lambda: (randn(t, d), randn(3), randn(1)),
        3,
        poly_norm,
        {"liger": lambda x, w, b: poly(x, w, b[0], 1e-6, False), "tilegym": ours("poly_norm")},
        (2 * size, 5 * size),
    )
    yield from both_passes(
        f"dynamic_tanh/{t}x{d}",
        lambda: (randn(t, d), torch.full((1,), 0.5, device="cuda"), randn(d), randn(d)),
        4,
        lambda x, alpha, w, b: ((alpha * x.float()).tanh() * w + b).to(x.dtype),
        {"liger": liger_function("dyt", "LigerDyTFunction"), "tilegym": ours("dynamic_tanh")},
        (2 * size, 5 * size),
    )
    group, channels = liger_function("group_norm", "LigerGroupNormFunction"), 640
    size = 2 * images * channels * pixels
    yield from both_passes(
        f"group_norm/{images}x{channels}x{pixels}",
        lambda: (randn(images, channels, pixels), randn(channels), randn(channels)),
        3,
        lambda x, w, b: F.group_norm(x, 32, w, b),
        {
            "liger": lambda x, w, b: group(x, w, b, channels, 32, 1e-5),
            "tilegym": lambda x, w, b: ours("group_norm")(x, w, b, groups=32),
        },
        (2 * size, 5 * size),
    )


def activation_cases(t: int = 8192, i: int = 14336, d: int = 4096) -> Iterator[Case]:
    def sparsemax(x: Tensor) -> Tensor:
        sums = x.detach().float().sort(descending=True).values.cumsum(-1)
        kept = x > ((sums - 1) / torch.arange(1, d + 1, device=x.device)).amax(-1, keepdim=True)
        threshold = ((x.float() * kept).sum(-1, keepdim=True) - 1) / kept.sum(-1, keepdim=True)
        return ((x - threshold) * kept).to(x.dtype)

    size = 2 * t * i
    yield from both_passes(
        f"squared_relu/{t}x{i}",
        lambda: (randn(t, i),),
        1,
        lambda x: x.relu().square(),
        {
            "liger": liger_function("relu_squared", "LigerReLUSquaredFunction"),
            "tilegym": ours("squared_relu"),
        },
        (2 * size, 5 * size),
    )
    glu = liger_function("swiglu", "LigerSiLUMulFunction")
    yield from both_passes(
        f"swiglu-scaled/{t}x{i}",
        lambda: (randn(t, i), randn(t, i)),
        2,
        lambda a, b: F.silu(a * 0.7) * b * 1.3,
        {
            "liger": lambda a, b: glu(a, b, 0.7, 1.3),
            "tilegym": lambda a, b: ours("swiglu")(a, b, gate_scale=0.7, scale=1.3),
        },
        (3 * size, 8 * size),
    )
    sparse = liger_function("sparsemax", "LigerSparsemaxFunction")
    yield from both_passes(
        f"sparsemax/{t}x{d}",
        lambda: (randn(t, d, dtype=F32),),
        1,
        sparsemax,
        {"liger": lambda x: sparse(x, -1), "tilegym": ours("sparsemax")},
        (8 * t * d, 20 * t * d),
    )


def rope_cases(
    b: int = 4, s: int = 4096, q_heads: int = 40, k_heads: int = 8, d: int = 128
) -> Iterator[Case]:
    def heads() -> Inputs:
        """As projections leave them."""
        return randn(b, s, q_heads, d), randn(b, s, k_heads, d)

    def heads_first(turn: Function) -> Function:
        def run(q: Tensor, k: Tensor, *rest: Tensor) -> Inputs:
            return tuple(y.transpose(1, 2) for y in turn(q.transpose(1, 2), k.transpose(1, 2), *rest))

        return run

    def complex_inputs() -> Inputs:
        angles = randn(s, d // 2, dtype=F32)
        return *heads(), torch.stack((angles.cos(), angles.sin()), -1)

    def by_complex(q: Tensor, k: Tensor, turns: Tensor) -> Inputs:
        def turn(x: Tensor) -> Tensor:
            (real, imag), (cos, sin) = x.unflatten(-1, (-1, 2)).unbind(-1), turns[:, None].unbind(-1)
            return torch.stack((real * cos - imag * sin, real * sin + imag * cos), -1).flatten(3).to(x.dtype)

        return turn(q), turn(k)

    size = 2 * b * s * (q_heads + k_heads) * d
    yield from both_passes(
        f"rope-interleaved/{b}x{s}x{q_heads}x{d}",
        complex_inputs,
        2,
        by_complex,
        {
            "liger": liger_function("llama4_rope", "LigerLlama4RopeFunction"),
            "tilegym": heads_first(
                lambda q, k, turns: ours("rope")(q, k, *turns.unbind(-1), interleaved=True)
            ),
        },
        (2 * size, 4 * size),
    )

    lengths = [d // 8, 3 * d // 16, 3 * d // 16]
    sections = torch.arange(3).repeat_interleave(torch.tensor(lengths)).repeat(2).to("cuda")

    def section_inputs() -> Inputs:
        angles = randn(3, b, s, d // 2).repeat(1, 1, 1, 2)
        return *heads(), angles.cos(), angles.sin()

    def by_sections(q: Tensor, k: Tensor, *tables: Tensor) -> Inputs:
        cos, sin = (torch.cat([x[n % 3] for n, x in enumerate(t.split(lengths * 2, -1))], -1) for t in tables)
        return rope(q, k, cos, sin)

    fused = liger_function("qwen2vl_mrope", "LigerQwen2VLMRopeFunction")
    yield from both_passes(
        f"mrope/{b}x{s}x{q_heads}x{d}",
        section_inputs,
        2,
        heads_first(by_sections),
        {
            "liger": heads_first(lambda *operands: fused(*operands, lengths)),
            "tilegym": heads_first(lambda *operands: ours("mrope")(*operands, sections)),
        },
        (2 * size, 4 * size),
    )


def scan_cases(b: int = 4, t: int = 4096, channels: int = 8192) -> Iterator[Case]:
    def convolve(x: Tensor, w: Tensor, bias: Tensor) -> Tensor:
        padded = F.pad(x, (0, 0, 3, 0)).float()
        return F.silu(bias + sum(padded[:, n : n + t] * w[:, n] for n in range(4))).to(x.dtype)

    def fla(x: Tensor, w: Tensor, bias: Tensor) -> Tensor:
        return import_module("fla.modules.causal_conv1d").causal_conv1d(x, w, bias, activation="silu")[0]

    size = 2 * b * t * channels
    yield from both_passes(
        f"causal_conv1d/{b}x{t}x{channels}",
        lambda: (randn(b, t, channels), randn(channels, 4), randn(channels)),
        3,
        convolve,
        {"fla": fla, "tilegym": lambda *operands: ours("causal_conv1d")(*operands, activation="silu")},
        (2 * size, 5 * size),
    )
    yield from both_passes(
        f"cumsum/{b * t}x{channels}",
        lambda: (randn(b * t, channels, dtype=F32),),
        1,
        lambda x: x.cumsum(-1),
        {"torch": lambda x: x.cumsum(-1), "tilegym": ours("cumsum")},
        (4 * size, 8 * size),
    )
