"""Which types an op's inputs get under autocast."""

import torch

from ._schema import Schema, Slot, Tensors

_FLOATS = torch.float32, torch.float16, torch.bfloat16


def cast_inputs(schema: Schema, inputs: Tensors, low: object) -> Tensors:
    """A product, which is an op that counts FLOPs, runs in `low`. Elsewhere, inputs that must agree get the
    widest of their types. An input that the op overwrites keeps its own, and so decides for the others."""
    floats = {name: each for name, each in schema.given(inputs).items() if each.dtype in _FLOATS}
    leader_of: dict[str, Slot] = {}
    groups: dict[str, list[str]] = {}
    for slot in schema.inputs:
        leader = leader_of[slot.name] = leader_of[slot.like] if slot.like else slot
        if slot.name in floats and leader.name in floats:
            may_differ = slot.like and floats[slot.name].dtype in slot.dtypes
            groups.setdefault(leader.name, []).extend(() if may_differ else (slot.name,))

    for name, members in groups.items():
        allowed, dtypes = leader_of[name].dtypes, {floats[member].dtype for member in members}
        updated = [floats[member].dtype for member in members if member in schema.updated]
        if updated:
            dtype = updated[0]
        elif schema.counts_flops and low in allowed:
            dtype = low
        else:
            dtype = dtypes.pop() if len(dtypes) == 1 and dtypes <= set(allowed) else torch.float32
        floats |= {member: floats[member].to(dtype) for member in members if member not in schema.updated}
    return tuple(floats.get(slot.name, each) for slot, each in zip(schema.inputs, inputs, strict=False))
