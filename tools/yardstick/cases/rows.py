"""Elementwise and row ops, against PyTorch and torch.compile."""

from collections.abc import Iterator

import torch
import torch.nn.functional as F
from torch import Tensor

from cases.case import F32, Case, Function, Inputs, eager_and_compiled, randn


def silu_and_mul(x: Tensor) -> Tensor:
    gate, up = x.chunk(2, -1)
    return F.silu(gate) * up


def rope(q: Tensor, k: Tensor, cos: Tensor, sin: Tensor) -> Inputs:
    def turn(x: Tensor) -> Tensor:
        low, high = x.chunk(2, -1)
        return x * cos.unsqueeze(1) + torch.cat((-high, low), -1) * sin.unsqueeze(1)

    return turn(q), turn(k)


def row_cases() -> Iterator[Case]:
    def case(op: str, fn: Function, inputs: Function, shape: tuple[int, ...], **attrs: object) -> Case:
        return Case(f"{op}/{'x'.join(map(str, shape))}", inputs, eager_and_compiled(fn), op, attrs)

    big = (8192, 8192)
    yield case("add", lambda a, b: a + b, lambda: (randn(*big, dtype=F32), randn(*big, dtype=F32)), big)
    yield case("gelu", lambda x: F.gelu(x), lambda: (randn(*big),), big)
    yield case("transpose", lambda x: x.T.contiguous(), lambda: (randn(*big),), big)
    yield case("silu_and_mul", silu_and_mul, lambda: (randn(8192, 28672),), (8192, 28672))
    yield case(
        "rope",
        rope,
        lambda: (randn(4, 32, 4096, 128), randn(4, 8, 4096, 128), randn(1, 4096, 128), randn(1, 4096, 128)),
        (4, 32, 4096, 128),
    )
    for shape in [(262144, 256), (16384, 4096), (4096, 32768), (1024, 131072), (8192, 5003)]:
        yield case("softmax", lambda x: x.softmax(-1), lambda s=shape: (randn(*s),), shape)
    for shape in [(16384, 4096), (8192, 16384), (64, 4096)]:
        yield case(
            "rms_norm",
            lambda x, w: F.rms_norm(x, w.shape, w, 1e-6),
            lambda s=shape: (randn(*s), randn(s[1])),
            shape,
            eps=1e-6,
        )
    yield case(
        "layer_norm",
        lambda x, w, b: F.layer_norm(x, w.shape, w, b, 1e-5),
        lambda: (randn(16384, 4096), randn(4096), randn(4096)),
        (16384, 4096),
        eps=1e-5,
    )
    yield case(
        "cross_entropy",
        lambda x, t: F.cross_entropy(x.float(), t, reduction="none"),
        lambda: (randn(4096, 128256), torch.randint(128256, (4096,), device="cuda")),
        (4096, 128256),
    )
