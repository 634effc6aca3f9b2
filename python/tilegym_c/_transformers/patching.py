"""Finds the layers whose code we know, and gives each instance a new forward. No class is changed."""

import functools
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import torch
import transformers
from transformers.integrations.moe import ExpertsInterface

from .._errors import ArgumentError, UnsupportedError
from .._patch import Layers, Report
from . import attention, layers, loss, masks, residuals
from .layers import Module

NAME = "tilegym"
transformers.AttentionInterface.register(NAME, attention.attend)
transformers.AttentionMaskInterface.register(NAME, masks.make_mask)
ExpertsInterface.register(NAME, layers.experts)

# From a folder of transformers.models to how its classes' names begin.
FAMILIES = {
    "llama": "Llama",
    "mistral": "Mistral",
    "qwen2": "Qwen2",
    "qwen3": "Qwen3",
    "qwen3_5": "Qwen3_5",
    "gemma3": "Gemma3",
    "phi3": "Phi3",
    "olmo3": "Olmo3",
    "olmoe": "Olmoe",
    "gpt_oss": "GptOss",
    "deepseek_v2": "DeepseekV2",
}
_ACTIVATIONS = {
    "SiLU": "silu",
    "SiLUActivation": "silu",
    "GELUActivation": "gelu",
    "GELUTanh": "gelu_tanh",
    "NewGELUActivation": "gelu_tanh",
}


@dataclass(frozen=True)
class Finding:
    """A part of a layer's work: its new forward, or a field of its config to set to our name, or neither."""

    part: str
    forward: Callable[..., Any] | None = None
    setting: str = ""
    reason: str = ""


def _activation(family: str, layer: Module) -> Finding:
    name = type(layer.activation_fn if family == "phi3" else layer.act_fn).__name__
    activation = _ACTIVATIONS.get(name)
    if activation is None or (family == "phi3" and activation != "silu"):
        return Finding("activation", reason=f"no op gates by {name} here")
    if family == "phi3":
        return Finding("activation", layers.joined_mlp)
    return Finding("activation", functools.partial(layers.gated_mlp, activation=activation))


def _rope(family: str, layer: Module) -> Finding:
    if family == "deepseek_v2":
        return Finding("rope", reason="it turns neighbouring columns, and rope turns halves")
    return Finding("rope", layers.with_our_rope(type(layer).forward, family == "gpt_oss"))


def _attention(layer: Module, has_images: bool) -> Finding:
    reason, present = "", layer.config._attn_implementation
    if present not in ("sdpa", "eager", NAME):
        reason = f"{present} has its own rules for masks; load the model with sdpa or eager"
    elif has_images:
        reason = "the model has images, whose tokens see each other"
    elif (getattr(layer, "qk_head_dim", 0) or layer.head_dim) > attention.MAX_HEAD_SIZE:
        reason = f"its heads are wider than {attention.MAX_HEAD_SIZE}"
    return Finding("attention", setting="_attn_implementation", reason=reason)


def _findings(layer: Module, has_images: bool) -> Iterator[Finding]:
    """A layer is known by where its forward was written, so a subclass with its own is left alone."""
    forward = type(layer).forward
    package, _, family = getattr(forward, "__module__", "").rpartition(".")[0].rpartition(".")
    owner = getattr(forward, "__qualname__", "").removesuffix(".forward")
    is_known = package == "transformers.models" and family in FAMILIES
    kind = owner.removeprefix(FAMILIES[family]) if is_known else ""
    if kind == "RMSNorm":
        is_centred = family in ("gemma3", "qwen3_5")
        keeps_type = is_centred or family in ("olmo3", "gpt_oss")
        yield Finding(
            "norm", functools.partial(layers.rms_norm, is_centred=is_centred, keeps_type=keeps_type)
        )
    elif kind == "DecoderLayer" and family in residuals.FAMILIES:
        yield Finding("", residuals.decoder_layer)
    elif kind == "MLP":
        yield from [] if family == "gpt_oss" else [_activation(family, layer)]  # its experts hold the gate
    elif kind == "Attention":
        yield from (_rope(family, layer), _attention(layer, has_images))
    elif kind in ("Model", "TextModel") and hasattr(layer, "layers"):
        yield Finding("", masks.model_forward)
    elif kind == "Experts":
        yield Finding("experts", setting="_experts_implementation")
    elif kind == "ForCausalLM":
        yield Finding("loss", loss.causal_lm_forward, reason=loss.why_not(layer))
    else:
        words = {"Norm": "norm", "MLP": "activation", "Attention": "attention", "DeltaNet": "attention"}
        words["Experts"] = "experts"
        if isinstance(layer, transformers.GenerationMixin):
            words = {"": "loss"}
        part = next((part for word, part in words.items() if word in type(layer).__name__), None)
        yield from [Finding(part, reason="tilegym does not know its code")] if part else []


def _install(layer: Module, finding: Finding) -> None:
    undo = layer.__dict__.setdefault("_tilegym_undo", {})
    if finding.forward:
        # A partial, unlike a closure, follows the layer into a deep copy. generate() reads the signature.
        forward: Any = functools.partial(finding.forward, layer)
        forward.__wrapped__ = layer.forward
        layer.forward = undo["forward"] = forward
    elif getattr(layer.config, finding.setting) != NAME:
        undo[finding.setting] = getattr(layer.config, finding.setting)
        setattr(layer.config, finding.setting, NAME)


def unpatch(model: Module) -> None:
    if not isinstance(model, torch.nn.Module):
        raise ArgumentError(f"expected a torch.nn.Module, got {type(model).__name__}")
    patched = [(layer, layer._tilegym_undo) for layer in model.modules() if "_tilegym_undo" in layer.__dict__]
    for layer, undo in patched:
        if "forward" in undo and layer.__dict__.get("forward") is not undo["forward"]:
            raise UnsupportedError(
                f"a {type(layer).__name__}'s forward was replaced after the patch; undo that first"
            )
    for layer, undo in patched:
        del layer._tilegym_undo
        if undo.pop("forward", None):
            del layer.forward
        for setting, before in undo.items():
            if getattr(layer.config, setting) == NAME:
                setattr(layer.config, setting, before)


def patch(model: Module, kept: set[str]) -> Report:
    if not transformers.__version__.startswith("5."):
        raise UnsupportedError(
            f"patch knows the layers of transformers 5, and this is {transformers.__version__}"
        )
    unpatch(model)
    has_images = any(hasattr(getattr(layer, "config", None), "vision_config") for layer in model.modules())
    counts: Counter[tuple[str, str, str]] = Counter()
    for layer in model.modules():
        has_own_forward = "forward" in layer.__dict__
        for finding in _findings(layer, has_images):
            reason = "it was asked to be left" if finding.part in kept else finding.reason
            if finding.forward and has_own_forward:
                reason = reason or "something else has replaced its forward"
            if not reason:
                _install(layer, finding)
            if finding.part:
                counts[finding.part, type(layer).__name__, reason] += 1
    found = [Layers(part, name, count, reason) for (part, name, reason), count in counts.items()]
    return Report(
        tuple(each for each in found if not each.reason), tuple(each for each in found if each.reason)
    )
