"""The attention function of transformers' interface. It takes [B, H, S, D], and gives [B, S, H, D]."""

import sys
from typing import Any

import torch

from .. import torch as tg
from .layers import Module, Permute, Tensor, is_taken
from .masks import Visible

MAX_HEAD_SIZE = 256
_MAX_DECODED = 8


def _by_token(x: Tensor) -> Tensor:
    return x.transpose(1, 2).flatten(0, 1)


def _padded(q: Tensor, k: Tensor, v: Tensor, visible: Visible, lengths: Tensor, **scoring: Any) -> Tensor:
    scoring |= {"kv_lens": lengths.to(q.device), "causal": True, "align": "top_left"}
    if visible.moves is None:
        return tg.fmha(q, k, v, **scoring).transpose(1, 2)
    order, inverse, is_moved = (each.to(q.device) for each in visible.moves)
    moved = [Permute.apply(_by_token(x), order, inverse).unflatten(0, is_moved.shape) for x in (q, k, v)]
    o = _by_token(tg.fmha(*[x.transpose(1, 2) for x in moved], **scoring))
    # Padding that was moved has seen later tokens.
    return (
        Permute.apply(o, inverse, order)
        .unflatten(0, is_moved.shape)
        .masked_fill(is_moved[..., None, None], 0)
    )


def _by_lengths(q: Tensor, k: Tensor, v: Tensor, visible: Visible, **scoring: Any) -> Tensor:
    scoring["window"] = visible.window
    if visible.starts is not None and visible.key_starts is not None:
        starts = visible.starts.to(q.device), visible.key_starts.to(q.device)
        o = tg.fmha_varlen(_by_token(q), _by_token(k), _by_token(v), *starts, causal=True, **scoring)
        return o.unflatten(0, (q.shape[0], q.shape[2]))
    if visible.lengths is not None:
        return _padded(q, k, v, visible, visible.lengths, **scoring)
    if q.shape[2] <= _MAX_DECODED and not torch.is_grad_enabled() and "dropout" not in scoring:
        return tg.fmha_decode(q, k, v, **scoring).transpose(1, 2)
    return tg.fmha(q, k, v, causal=True, **scoring).transpose(1, 2)


def _by_dense_mask(q: Tensor, k: Tensor, v: Tensor, mask: Tensor, **scoring: Any) -> Tensor:
    mask = mask if mask.dtype in (torch.bool, q.dtype) else mask.float()
    if q.shape[2] == 1 and mask.shape[1] == 1 and scoring["sinks"] is None:
        # The heads that share keys become the rows of one tile, which reads those keys once.
        grouped = tg.fmha(q[:, :, 0].unflatten(1, (k.shape[1], -1)), k, v, mask, **scoring)
        return grouped.flatten(1, 2).unsqueeze(1)
    return tg.fmha(q, k, v, mask, **scoring).transpose(1, 2)


def _by_their_code(layer: Module, q: Tensor, k: Tensor, v: Tensor, mask: Any, **kwargs: Any) -> Any:
    mask = mask.dense() if isinstance(mask, Visible) else mask
    if mask.dtype == torch.bool:
        mask = q.new_zeros(mask.shape).masked_fill(~mask.to(q.device), torch.finfo(q.dtype).min)
    return sys.modules[type(layer).forward.__module__].eager_attention_forward(layer, q, k, v, mask, **kwargs)


def _dropout(q: Tensor, chance: float | None) -> dict[str, Any]:
    """From PyTorch's generator, which checkpointing rewinds, and which a replayed graph advances."""
    if not chance:
        return {}
    return {"dropout": chance, "seed": 0, "offset": torch.randint(2**62, (), device=q.device)}


def attend(layer: Module, q: Tensor, k: Tensor, v: Tensor, attention_mask: Any, **kwargs: Any) -> Any:
    mask = attention_mask
    if mask is None:  # the caller has passed the layers' masks itself
        shape = 1, 1, q.shape[2], k.shape[2]
        mask = q.new_ones(shape, dtype=torch.bool).tril(
            k.shape[2] - q.shape[2] if layer.is_causal else k.shape[2]
        )
    is_computed = is_taken(q) and max(q.shape[3], v.shape[3]) <= MAX_HEAD_SIZE
    wants_weights = kwargs.get("output_attentions", layer.config.output_attentions)
    if not is_computed or wants_weights:
        return _by_their_code(layer, q, k, v, mask, **kwargs)
    sinks = kwargs.get("s_aux")
    sinks = sinks if sinks is None or sinks.dtype == q.dtype else sinks.float()
    method = _by_lengths if isinstance(mask, Visible) else _by_dense_mask
    dropout = _dropout(q, kwargs.get("dropout"))
    return method(q, k, v, mask, scale=kwargs["scaling"], sinks=sinks, **dropout), None
