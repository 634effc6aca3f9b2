"""A decoder layer whose norms also make the residual's sums, and those of its gradients."""

from typing import Any

import torch

from .. import torch as tg
from .layers import Module, Tensor, has_hooks, is_learning_plainly, rms_norm

FAMILIES = "llama", "mistral", "qwen2", "qwen3", "olmoe"


class NormBesideResidual(torch.autograd.Function):  # type: ignore[misc]
    """Gives x's norm, and x itself, so that the backward pass gets both their gradients."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, eps: float) -> tuple[Tensor, Tensor]:
        y, rstd = tg.rms_norm(x, weight, eps=eps, want="rstd")
        ctx.save_for_backward(x, rstd, weight)
        return y, x

    @staticmethod
    def backward(ctx: Any, grad: Tensor, grad_x: Tensor) -> tuple[Tensor, Tensor, None]:
        if not ctx.needs_input_grad[1]:
            return tg.add_rms_norm_backward(grad, *ctx.saved_tensors, grad_x), None, None
        dx, dweight = tg.add_rms_norm_backward(grad, *ctx.saved_tensors, grad_x, want="dweight")
        return dx, dweight, None


def _is_our_plain_norm(norm: Module, x: Tensor) -> bool:
    is_ours = getattr(norm.forward, "func", None) is rms_norm and not has_hooks(norm)
    return is_ours and type(norm.weight) is torch.nn.Parameter and norm.weight.dtype == x.dtype


def decoder_layer(layer: Module, hidden_states: Tensor, *args: Any, **kwargs: Any) -> Tensor:
    x, first, second = hidden_states, layer.input_layernorm, layer.post_attention_layernorm
    is_usual = is_learning_plainly(x) and not args and "attention_mask" in kwargs
    if not (is_usual and _is_our_plain_norm(first, x) and _is_our_plain_norm(second, x)):
        return type(layer).forward(layer, x, *args, **kwargs)
    normed, x = NormBesideResidual.apply(x, first.weight, first.variance_epsilon)
    attended, _ = layer.self_attn(hidden_states=normed, **kwargs)
    if type(attended) is not torch.Tensor or attended.dtype != x.dtype:  # as tensor parallelism may give
        x = x + attended
        return x + layer.mlp(second(x))
    normed, x = tg.add_rms_norm(attended, x, second.weight, eps=second.variance_epsilon)
    return x + layer.mlp(normed)
