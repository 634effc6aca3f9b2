"""Norms, rotary embeddings, gated activations and experts.

Each takes the layer first. It calls the layer's own code for a tensor that no op takes, such as one of f64.
"""

import functools
import types
from collections.abc import Callable, Sequence
from typing import Any

import torch

from .. import torch as tg

Tensor = Any
Module = Any


def is_taken(x: Tensor) -> bool:
    return x.dtype in (torch.float32, torch.bfloat16, torch.float16) and x.device.type in ("cuda", "cpu")


def rms_norm(layer: Module, x: Tensor, *, is_centred: bool, keeps_type: bool) -> Tensor:
    """A centred norm multiplies by 1 + weight. One that does not keep x's type gives the wider of the two."""
    weight = layer.weight
    if not is_taken(x) or not is_taken(weight):
        return type(layer).forward(layer, x)
    if weight.dtype != x.dtype:
        x, weight = x if keeps_type else x.float(), weight.float()
    if is_centred:
        return tg.rms_norm(x, weight, eps=layer.eps, weight_shift=1.0)
    return tg.rms_norm(x, weight, eps=layer.variance_epsilon)


def has_hooks(layer: Module) -> bool:
    """Of its own, or of every module."""
    every = torch.nn.modules.module
    own = layer._forward_hooks, layer._forward_pre_hooks, layer._backward_hooks, layer._backward_pre_hooks
    forward = every._global_forward_hooks, every._global_forward_pre_hooks
    return any((*own, *forward, every._global_backward_hooks, every._global_backward_pre_hooks))


def is_plain_linear(layer: Module) -> bool:
    """Whether a product with its weight and bias is all that calling it would do."""
    if type(layer) is not torch.nn.Linear or "forward" in layer.__dict__:
        return False
    return not has_hooks(layer) and type(layer.weight) in (torch.nn.Parameter, torch.Tensor)


def is_learning_plainly(x: Tensor) -> bool:
    """Whether x gets a gradient, and no layer will convert its type."""
    if type(x) is not torch.Tensor or not is_taken(x):
        return False
    return x.requires_grad and torch.is_grad_enabled() and not torch.is_autocast_enabled(x.device.type)


class Projections(torch.autograd.Function):  # type: ignore[misc]
    """Linear layers of one input. The products add up its gradient as they go."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, *weights_and_biases: Tensor) -> tuple[Tensor, ...]:
        weights, biases = weights_and_biases[::2], weights_and_biases[1::2]
        ctx.save_for_backward(x if any(ctx.needs_input_grad[1::2]) else None, *weights)
        return tuple(torch.nn.functional.linear(x, *each) for each in zip(weights, biases, strict=True))

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor, ...]:
        (x, *weights), needs = ctx.saved_tensors, iter(ctx.needs_input_grad[1:])
        dx: Tensor = None
        others = []
        for grad, weight in zip(grads, weights, strict=True):
            rows = grad.flatten(0, -2)
            dx = rows @ weight if dx is None else dx.addmm_(rows, weight)
            others += [
                rows.T @ x.flatten(0, -2) if next(needs) else None,
                rows.sum(0) if next(needs) else None,
            ]
        return dx.unflatten(0, grads[0].shape[:-1]), *others


def can_project(x: Tensor, linears: Sequence[Module]) -> bool:
    """torch.compile would copy the sum before each product, and does better to add the parts itself."""
    if torch.compiler.is_compiling():
        return False
    return is_learning_plainly(x) and x.dim() > 1 and all(map(is_plain_linear, linears))


def project(x: Tensor, linears: Sequence[Module]) -> Any:
    return Projections.apply(x, *[each for linear in linears for each in (linear.weight, linear.bias)])


class GatedProjection(torch.autograd.Function):  # type: ignore[misc]
    """swiglu and the product after it. swiglu's output is not kept, since its backward gives it again."""

    @staticmethod
    def forward(ctx: Any, gate: Tensor, up: Tensor, weight: Tensor, activation: str) -> Tensor:
        ctx.save_for_backward(gate, up, weight)
        ctx.activation = activation
        return torch.nn.functional.linear(tg.swiglu(gate, up, activation=activation), weight)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor, Tensor, None]:
        gate, up, weight = ctx.saved_tensors
        grad = grad.to(gate.dtype)
        dgate, dup, hidden = tg.swiglu_backward(grad @ weight, gate, up, activation=ctx.activation, want="y")
        return dgate, dup, grad.flatten(0, -2).T @ hidden.flatten(0, -2), None


def gated_mlp(layer: Module, x: Tensor, *, activation: str) -> Tensor:
    if not is_taken(x):
        return type(layer).forward(layer, x)
    both, down = (layer.gate_proj, layer.up_proj), layer.down_proj
    gate, up = project(x, both) if can_project(x, both) else [linear(x) for linear in both]
    is_learnt = torch.is_grad_enabled() and is_plain_linear(down) and down.weight.requires_grad
    if is_learnt and down.bias is None and x.dim() > 1 and gate.dtype == up.dtype:
        return GatedProjection.apply(gate, up, down.weight.to(gate.dtype), activation)
    return down(tg.swiglu(gate, up, activation=activation))


def joined_mlp(layer: Module, x: Tensor) -> Tensor:
    if not is_taken(x):
        return type(layer).forward(layer, x)
    return layer.down_proj(tg.silu_and_mul(layer.gate_up_proj(x)))


def _with_projections_made(layer: Module, x: Tensor) -> Module:
    """A stand-in for an attention layer, whose three projections give results that were made together."""
    names = "q_proj", "k_proj", "v_proj"
    linears = [getattr(layer, name, None) for name in names]
    if not can_project(x, linears):
        return layer

    def recall(linear: Module, result: Tensor, given: Tensor) -> Tensor:
        return result if given is x else linear(given)

    stand_in = object.__new__(type(layer))
    vars(stand_in).update(vars(layer))
    for name, linear, result in zip(names, linears, project(x, linears), strict=True):
        vars(stand_in)[name] = functools.partial(recall, linear, result)
    return stand_in


@functools.cache
def with_our_rope(forward: Any, has_half_angles: bool) -> Callable[..., Any]:
    """An attention class's own forward, which finds our function under the name of its module's."""
    theirs = forward.__globals__["apply_rotary_pos_emb"]

    def rope(q: Tensor, k: Tensor, cos: Tensor, sin: Tensor) -> Any:
        if not is_taken(q) or k.dtype != q.dtype or cos.requires_grad:
            return theirs(q, k, cos, sin)
        if has_half_angles:
            cos, sin = torch.cat((cos, cos), -1), torch.cat((sin, sin), -1)
        if cos.dtype != q.dtype:
            cos, sin = cos.float(), sin.float()
        return tg.rope(q, k, cos, sin)

    names = forward.__globals__ | {"apply_rotary_pos_emb": rope}
    del names["__name__"]  # by which torch.compile would look in the module instead
    ours = types.FunctionType(forward.__code__, names, None, forward.__defaults__, forward.__closure__)

    def attend(layer: Module, hidden_states: Tensor, *args: Any, **kwargs: Any) -> Any:
        return ours(_with_projections_made(layer, hidden_states), hidden_states, *args, **kwargs)

    return attend


class Permute(torch.autograd.Function):  # type: ignore[misc]
    """x[order], whose gradient is a gather too. PyTorch's own would add with atomics."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, order: Tensor, inverse: Tensor) -> Tensor:
        ctx.save_for_backward(inverse)
        return x.index_select(0, order)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:
        return grad.index_select(0, ctx.saved_tensors[0]), None, None


def _is_plain_swiglu(layer: Module) -> bool:
    is_silu = type(getattr(layer, "act_fn", None)).__name__ in ("SiLU", "SiLUActivation")
    return is_silu and not layer.has_bias and not layer.is_transposed


def _grouped_linear(layer: Module, name: str, x: Tensor, ends: Tensor, ids: Tensor) -> Tensor:
    weight = getattr(layer, name)
    y = tg.group_gemm(x, weight.transpose(1, 2) if layer.is_transposed else weight, ends)
    if not layer.has_bias:
        return y
    return y + tg.embedding(getattr(layer, f"{name}_bias"), ids.clamp(max=layer.num_experts - 1)).to(y.dtype)


def experts(layer: Module, x: Tensor, ids: Tensor, weights: Tensor) -> Tensor:
    """An id of num_experts, which is another device's expert, adds nothing."""
    if not is_taken(x) or not is_taken(layer.down_proj):
        return type(layer).forward.__wrapped__(layer, x, ids, weights)
    is_elsewhere, is_swiglu = ids == layer.num_experts, _is_plain_swiglu(layer)
    if is_swiglu and not torch.is_grad_enabled():
        ids = ids.masked_fill(is_elsewhere, -1)
        return tg.moe(x, layer.gate_up_proj, layer.down_proj, weights.float(), ids).to(x.dtype)

    sorted_ids, order = ids.flatten().sort(stable=True)
    ends = torch.searchsorted(sorted_ids, torch.arange(layer.num_experts, device=ids.device), right=True)
    hidden = _grouped_linear(layer, "gate_up_proj", tg.embedding(x, order // ids.shape[1]), ends, sorted_ids)
    hidden = tg.silu_and_mul(hidden) if is_swiglu else layer._apply_gate(hidden)
    y = Permute.apply(_grouped_linear(layer, "down_proj", hidden, ends, sorted_ids), order.argsort(), order)
    return (y.unflatten(0, ids.shape) * weights.masked_fill(is_elsewhere, 0)[..., None]).sum(1).to(x.dtype)
