"""The gated delta rule, against flash-linear-attention."""

from collections.abc import Iterator
from functools import partial
from importlib import import_module
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from cases.case import BF16, Case, Function, Inputs, randn, uniform
from cases.trained import ours, with_gradients


def recurrent_delta_rule(q: Tensor, k: Tensor, v: Tensor, g: Tensor, beta: Tensor) -> Tensor:
    state, out = q.new_zeros(len(q), *q.shape[2:], v.shape[-1]), torch.empty_like(v)
    for t in range(q.shape[1]):
        key = k[:, t, :, None]
        state *= g[:, t, :, None, None].exp()
        state += key.mT * beta[:, t, :, None, None] * (v[:, t, :, None] - key @ state)
        out[:, t] = (q[:, t, :, None] @ state)[:, :, 0]
    return out * q.shape[-1] ** -0.5


def chunked_delta_rule(q: Tensor, k: Tensor, v: Tensor, g: Tensor, beta: Tensor, chunk: int = 64) -> Tensor:
    """In float32. Autograd keeps a state for each chunk, and not for each token."""
    dtype, scale = q.dtype, q.shape[-1] ** -0.5
    q, k, v, g, beta = (
        x.float().transpose(1, 2).unflatten(2, (-1, chunk)) for x in (q, k, v, g[..., None], beta[..., None])
    )
    sums = g.cumsum(-2)
    between = (sums - sums.mT).tril().exp().tril()
    sides = beta * torch.cat([v, k * sums.exp()], -1)
    solved = torch.linalg.solve_triangular(
        beta * between * (k @ k.mT), sides, upper=False, unitriangular=True
    )
    last = sums[..., -1:, :]
    parts = *solved.split([v.shape[-1], k.shape[-1]], -1), q * sums.exp(), between * (q @ k.mT)
    state, out = q.new_zeros(*q.shape[:2], q.shape[-1], v.shape[-1]), []
    for values, keys, queries, weights, writers, fade in zip(
        *(x.unbind(2) for x in (*parts, k * (last - sums).exp(), last.exp())), strict=True
    ):
        updates = values - keys @ state
        out.append(queries @ state + weights @ updates)
        state = fade * state + writers.mT @ updates
    return (torch.cat(out, 2).transpose(1, 2) * scale).to(dtype)


def operands(b: int, t: int, h: int, d: int) -> Inputs:
    q, k = (F.normalize(randn(b, t, h, d), dim=-1) for _ in "qk")
    return q, k, randn(b, t, h, d), -0.1 * uniform(b, t, h), uniform(b, t, h).to(BF16)


def without_gates(function: Function) -> Function:
    return lambda q, k, v, beta, g: function(q, k, v, g, beta)


def training_cases(b: int, t: int, h: int, d: int) -> Iterator[Case]:
    """Under some releases of Triton, FLA refuses its gated backward pass. So the rule is also timed with
    gates of 0, against FLA's kernels that have none."""

    def gated_inputs() -> Inputs:
        return *operands(b, t, h, d), randn(b, t, h, d)

    def ungated_inputs() -> Inputs:
        q, k, v, g, beta, grad = gated_inputs()
        return q, k, v, beta, torch.zeros_like(g), grad

    def fla(rule: str, *inputs: Tensor) -> Any:
        return getattr(import_module(f"fla.ops.{rule}"), f"chunk_{rule}")(*inputs)[0]

    gated = {
        "fla": partial(fla, "gated_delta_rule"),
        "torch*": chunked_delta_rule,
        "tilegym": ours("gated_delta_rule"),
    }
    yield Case(
        f"gated_delta_rule/both/b{b}t{t}h{h}d{d}",
        gated_inputs,
        {name: with_gradients(function, 5, 1) for name, function in gated.items()},
        oracle=with_gradients(chunked_delta_rule, 5, 1),
    )
    ungated: dict[str, Function] = {
        "fla": lambda *inputs: fla("delta_rule", *inputs[:4]),
        "tilegym": without_gates(ours("gated_delta_rule")),
    }
    yield Case(
        f"gated_delta_rule/both/ungated/b{b}t{t}h{h}d{d}",
        ungated_inputs,
        {name: with_gradients(function, 4, 1) for name, function in ungated.items()},
        oracle=with_gradients(without_gates(chunked_delta_rule), 4, 1),
    )


def delta_cases(h: int = 32, d: int = 128) -> Iterator[Case]:
    chunked = import_module("fla.ops.gated_delta_rule").chunk_gated_delta_rule

    def case(b: int, t: int) -> Case:
        return Case(
            f"gated_delta_rule/b{b}t{t}h{h}d{d}",
            partial(operands, b, t, h, d),
            {"fla": lambda *inputs: chunked(*inputs)[0]},
            op="gated_delta_rule",
            oracle=recurrent_delta_rule,
        )

    for b, t in [(1, 8192), (8, 2048)]:
        yield case(b, t)
        yield from training_cases(b, t, h, d)
