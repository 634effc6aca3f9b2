"""Matrix products, against cuBLAS."""

import random
from collections.abc import Iterator

import torch
from torch import Tensor

from cases.case import BF16, F16, F32, FP8, Case, randn


def tf32_matmul(a: Tensor, b: Tensor) -> Tensor:
    torch.backends.cuda.matmul.allow_tf32 = True
    out = a @ b.T
    torch.backends.cuda.matmul.allow_tf32 = False
    return out


def gemm(m: int, n: int, k: int, dtype: torch.dtype = BF16, trans_b: bool = True) -> Case:
    label = f"matmul/{str(dtype)[6:]}/{'nt' if trans_b else 'nn'}/{m}x{n}x{k}"
    b_shape = (n, k) if trans_b else (k, n)
    peer = (lambda a, b: a @ b.T) if trans_b else torch.matmul
    return Case(
        label,
        lambda: (randn(m, k, dtype=dtype), randn(*b_shape, dtype=dtype)),
        {"cublas": peer},
        "matmul",
        {"trans_b": trans_b},
        2.0 * m * n * k if m > 64 else 0,
    )


def gemm_cases() -> Iterator[Case]:
    for size in (1024, 2048, 4096, 8192):
        yield gemm(size, size, size)
    yield gemm(4096, 4096, 4096, trans_b=False)
    yield gemm(4096, 4096, 4096, F16)
    for shape in [
        (4096, 14336, 4096),
        (4096, 4096, 14336),
        (512, 6144, 4096),
        (3000, 5000, 2056),
        (1, 14336, 4096),
        (16, 4096, 14336),
        (64, 6144, 4096),
    ]:
        yield gemm(*shape)
    cube = 2.0 * 4096**3
    yield Case(
        "matmul/tf32/nt/4096x4096x4096",
        lambda: (randn(4096, 4096, dtype=F32), randn(4096, 4096, dtype=F32)),
        {"cublas": tf32_matmul},
        "matmul",
        {"trans_b": True, "tf32": True},
        cube,
    )
    one = torch.ones((), device="cuda")
    yield Case(
        "matmul/fp8/nt/4096x4096x4096",
        lambda: (randn(4096, 4096, dtype=FP8), randn(4096, 4096, dtype=FP8)),
        {"cublas": lambda a, b: torch._scaled_mm(a, b.T, one, one, out_dtype=BF16)},
        "matmul",
        {"trans_b": True},
        cube,
        lambda a, b: a @ b.T,
    )
    yield Case(
        "bmm/bfloat16/32x1024x1024x1024",
        lambda: (randn(32, 1024, 1024), randn(32, 1024, 1024)),
        {"cublas": torch.bmm},
        "bmm",
        flops=64.0 * 1024**3,
    )
    yield gemm(4096, 4096, 4096, F32)
    ends = [512, 3584, 5120, 8192, 9216, 12288, 14336, 16384]
    yield Case(
        "group_gemm/bfloat16/e8/16384x14336x4096",
        lambda: (
            randn(16384, 4096),
            randn(8, 14336, 4096),
            torch.tensor(ends, dtype=torch.int32, device="cuda"),
        ),
        {"torch": lambda a, b, e: torch._grouped_mm(a, b.mT, e)},
        "group_gemm",
        {},
        2.0 * 16384 * 14336 * 4096,
        lambda a, b, e: torch.cat([a[lo:hi] @ w.T for lo, hi, w in zip([0, *ends], ends, b, strict=False)]),
    )


# Of open models: the hidden size, the width of q, k and v together, and that of the feed-forward layer.
MODELS = {
    "Llama-3.2-1B": (2048, 3072, 8192),
    "Llama-3.2-3B": (3072, 5120, 8192),
    "Llama-3.1-8B": (4096, 6144, 14336),
    "Llama-3.1-70B": (8192, 10240, 28672),
    "Qwen2.5-7B": (3584, 4608, 18944),
    "Qwen3-32B": (5120, 10240, 25600),
    "Gemma-2-9B": (3584, 8192, 14336),
}


def serving_cases(count: int, seed: int) -> Iterator[Case]:
    """A random layer of a random model, with 1 to 2,048 rows, spread evenly over the powers of two."""
    draw = random.Random(seed)
    for _ in range(count):
        hidden, qkv, inner = draw.choice(list(MODELS.values()))
        n, k = draw.choice([(qkv, hidden), (hidden, hidden), (2 * inner, hidden), (hidden, inner)])
        yield gemm(round(2 ** draw.uniform(0, 11)), n, k)
