"""A causal language model's forward for training, which never makes the logits."""

import sys
from typing import Any

import torch
from transformers.loss.loss_utils import ForCausalLMLoss
from transformers.modeling_outputs import CausalLMOutputWithPast, MoeCausalLMOutputWithPast

from .. import torch as tg
from .layers import Module, Tensor, is_plain_linear, is_taken


def why_not(model: Module) -> str:
    """Asked at each call too, since an adapter or a sharding may come after the patch."""
    head = model.lm_head
    if not is_plain_linear(head):
        return "its lm_head has an adapter or hooks, or is sharded or quantised"
    if model.loss_function is not ForCausalLMLoss:
        return "it has a loss function of its own"
    device = head.weight.device.type
    is_autocast = is_taken(head.weight) and torch.is_autocast_enabled(device)
    if (torch.get_autocast_dtype(device) if is_autocast else head.weight.dtype) == torch.float16:
        return "in f16 the gradients, which are found before the loss is scaled, could overflow"
    return ""


def _loss(model: Module, hidden: Tensor, labels: Tensor, kwargs: dict[str, Any]) -> Tensor:
    ignored, target = kwargs.get("ignore_index", -100), kwargs.get("shift_labels")
    if target is None:
        target = torch.nn.functional.pad(labels[..., 1:], (0, 1), value=ignored)
    target, head = target.flatten().to(hidden.device), model.lm_head
    soft_cap = model.config.final_logit_softcapping if model.config.model_type == "gemma3_text" else None
    total = tg.linear_cross_entropy(
        hidden.flatten(0, -2), head.weight, target, head.bias, ignore_index=ignored, soft_cap=soft_cap
    )
    count = kwargs.get("num_items_in_batch")
    if count is not None:
        return total / (count.to(total.device) if torch.is_tensor(count) else count)
    count = (target != ignored).sum()
    return total / count.clamp(min=1) + torch.where(count > 0, 0.0, torch.nan)  # the gradients stay zeros


def causal_lm_forward(model: Module, *args: Any, **kwargs: Any) -> Any:
    kept, as_record = kwargs.get("logits_to_keep", 0), kwargs.get("return_dict")
    is_usual = len(args) <= 1 and isinstance(kept, int) and kept == 0
    is_usual = is_usual and (model.config.return_dict if as_record is None else as_record)
    is_training = model.training and kwargs.get("labels") is not None
    if not is_training or not is_usual or why_not(model) or not is_taken(model.lm_head.weight):
        return type(model).forward(model, *args, **kwargs)

    labels = kwargs.pop("labels")
    kwargs.pop("logits_to_keep", None)
    kwargs.pop("return_dict", None)
    has_router = hasattr(model, "router_aux_loss_coef")
    if has_router and kwargs.get("output_router_logits") is None:
        kwargs["output_router_logits"] = model.config.output_router_logits
    outputs = model.model(*args, **kwargs)
    loss = _loss(model, outputs.last_hidden_state, labels, kwargs)
    rest = {name: getattr(outputs, name) for name in ("past_key_values", "hidden_states", "attentions")}
    if not has_router:
        return CausalLMOutputWithPast(loss=loss, **rest)

    aux_loss = None
    if kwargs["output_router_logits"]:
        balance = sys.modules[type(model).forward.__module__].load_balancing_loss_func
        routing = outputs.router_logits, model.num_experts, model.num_experts_per_tok
        aux_loss = balance(*routing, kwargs.get("attention_mask"))
        loss = loss + model.router_aux_loss_coef * aux_loss.to(loss.device)
    return MoeCausalLMOutputWithPast(
        loss=loss, aux_loss=aux_loss, router_logits=outputs.router_logits, **rest
    )
