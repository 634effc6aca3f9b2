"""Losses and backward passes, against Liger and PyTorch."""

from collections.abc import Iterator
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor

from cases.case import Case, Function, Inputs, eager_and_compiled, liger, randn
from cases.trained import ours


def loss_cases(t: int = 4096, d: int = 4096, vocabulary: int = 128256) -> Iterator[Case]:
    def with_gradients(loss: Function) -> Function:
        def run(x: Tensor, w: Tensor, target: Tensor) -> Inputs:
            leaves = [x.detach().requires_grad_(), w.detach().requires_grad_()]
            return tuple(torch.autograd.grad(loss(*leaves, target), leaves))

        return run

    def plain(x: Tensor, w: Tensor, target: Tensor) -> Tensor:
        return F.cross_entropy((x @ w.T).float(), target)

    def fused(x: Tensor, w: Tensor, target: Tensor, chunk: int = 1) -> Inputs:
        forward = liger("fused_linear_cross_entropy").fused_linear_cross_entropy_forward
        with torch.no_grad():
            return tuple(
                forward(
                    x, w, target, compute_gradients=True, weight_requires_grad=True, chunk_mem_const=chunk
                )[4:6]
            )

    def tilegym(x: Tensor, w: Tensor, target: Tensor) -> Tensor:
        return ours("linear_cross_entropy")(x, w, target) / t

    unfused = {name: with_gradients(fn) for name, fn in eager_and_compiled(plain).items()}
    yield Case(
        f"linear_cross_entropy/with-gradients/{t}x{vocabulary}x{d}",
        lambda: (randn(t, d), randn(vocabulary, d) / d**0.5, torch.randint(vocabulary, (t,), device="cuda")),
        {
            "liger*": fused,
            "liger-chunk8*": partial(fused, chunk=8),
            **unfused,
            "tilegym": with_gradients(tilegym),
        },
        flops=6.0 * t * d * vocabulary,
        oracle=unfused["torch"],
    )


def fused_row_cases(t: int = 16384, d: int = 4096, i: int = 14336) -> Iterator[Case]:
    def case(
        op: str, columns: int, inputs: Function, fused: Function, plain: Function, **attrs: object
    ) -> Case:
        return Case(
            f"{op}/{t}x{columns}",
            inputs,
            {"liger": fused, "torch.compile": torch.compile(plain)},
            op,
            attrs,
            oracle=plain,
        )

    def norm_inputs() -> Inputs:
        x = randn(t, d)
        return randn(t, d), x, x.float().square().mean(-1).rsqrt(), randn(d)

    def norm_backward(grad: Tensor, x: Tensor, rstd: Tensor, w: Tensor) -> Inputs:
        unit, scaled = x * rstd[:, None], grad.float() * w
        dx = (scaled - unit * (scaled * unit).mean(-1, keepdim=True)) * rstd[:, None]
        return dx.to(x.dtype), (grad * unit).sum(0).to(w.dtype)

    def swiglu_backward(grad: Tensor, gate: Tensor, up: Tensor) -> Inputs:
        sigmoid = gate.sigmoid()
        return grad * up * sigmoid * (1 + gate * (1 - sigmoid)), grad * gate * sigmoid

    norm, glu = liger("rms_norm"), liger("swiglu")
    yield case(
        "rms_norm",
        d,
        lambda: (randn(t, d), randn(d)),
        lambda x, w: norm.LigerRMSNormFunction.apply(x, w, 1e-6),
        lambda x, w: F.rms_norm(x, w.shape, w, 1e-6),
    )
    yield case(
        "rms_norm_backward",
        d,
        norm_inputs,
        lambda g, x, r, w: norm.rms_norm_backward(
            g, x, w, r, 0.0, 0, *norm.calculate_settings(d), False, None
        ),
        norm_backward,
        want=("dweight",),
    )
    yield case(
        "swiglu",
        i,
        lambda: (randn(t, i), randn(t, i)),
        lambda a, b: glu.swiglu_forward(a, b)[2],
        lambda a, b: F.silu(a) * b,
    )
    yield case(
        "swiglu_backward",
        i,
        lambda: (randn(t, i), randn(t, i), randn(t, i)),
        lambda g, a, b: glu.swiglu_backward(a, b, g),
        swiglu_backward,
    )


def embedding_cases(t: int = 16384, vocabulary: int = 128256, d: int = 4096) -> Iterator[Case]:
    def scatter(grad: Tensor, ids: Tensor) -> Tensor:
        return grad.new_zeros(vocabulary, d).index_add_(0, ids, grad)

    yield Case(
        f"embedding_backward/{t}x{vocabulary}x{d}",
        lambda: (randn(t, d), torch.randint(vocabulary, (t,), device="cuda")),
        {
            "torch": lambda grad, ids: torch.ops.aten.embedding_dense_backward(
                grad, ids, vocabulary, -1, False
            )
        },
        op="embedding_backward",
        attrs={"vocabulary": vocabulary},
        oracle=scatter,
    )
