"""DTensor's rules for an op, from its schema's `splits`."""

from collections.abc import Iterator
from typing import Any

from torch.distributed.tensor import DTensor, Partial, Replicate, Shard
from torch.distributed.tensor._op_schema import RuntimeSchemaInfo
from torch.distributed.tensor.experimental import register_sharding

from ._schema import Attrs, Pattern, Schema, Tensors
from ._shapes import Extents, extents_of

Cut = list[str] | int  # extents' names, or an axis of the batch, counted back from its end


def _cuts(schema: Schema, names: Extents, mesh: Any) -> Iterator[Cut]:
    for word in (schema.splits or "").split():
        together = word.split(",")
        if word == "...":
            yield from range(-len(names["..."]), 0)
        elif all(name in names for name in together):
            is_even = all(names[name] % mesh.size() == 0 for name in together)
            if len(together) == 1 or is_even:  # uneven parts of heads would pair the wrong ones
                yield together


def _axis(pattern: Pattern, cut: Cut) -> int | None:
    """Counted back from the end, since a broadcast input may lack the first ones."""
    if isinstance(cut, int):
        return cut - len(pattern.axes) if pattern.has_batch else None
    return next((index - len(pattern.axes) for index, axis in enumerate(pattern.axes) if axis in cut), None)


def _placements(
    schema: Schema, inputs: Tensors, want: list[str], names: Extents, cut: Cut
) -> tuple[list[Any], list[Any]] | None:
    """Of the outputs and of the inputs. None if no input has the extent."""
    given = schema.given(inputs)
    of_inputs: list[Any] = []
    for slot, spec in zip(schema.inputs, inputs, strict=False):
        axis = _axis(slot.pattern_in(given, names), cut)
        if spec is None:
            of_inputs.append(None)
        elif axis is None or -axis > spec.ndim or (slot.broadcast and spec.shape[axis] == 1):
            of_inputs.append(Replicate())
        else:
            of_inputs.append(Shard(spec.ndim + axis))
    if cut and not any(isinstance(placement, Shard) for placement in of_inputs):
        return None
    of_outputs: list[Any] = []
    for slot in schema.outputs:
        pattern = slot.pattern_in(given, names)
        axis, rank = _axis(pattern, cut), len(pattern.axes) + (len(names["..."]) if pattern.has_batch else 0)
        if slot.optional and slot.name not in want:
            of_outputs.append(None)
        else:
            of_outputs.append(Shard(rank + axis) if axis is not None else Partial() if cut else Replicate())
    return of_outputs, of_inputs


def register(schema: Schema, operator: Any) -> None:
    """Any call may run whole on every device, so an op without `splits` is still right."""

    def rules(*inputs: Any, **attrs: Attrs) -> list[Any]:
        want = str(attrs.pop("want", "")).split()
        names, mesh = extents_of(schema, inputs, attrs), next(iter(schema.given(inputs).values())).mesh
        draws = attrs.get("seed") is not None  # the parts would all draw the same numbers
        cuts: list[Cut] = [[]] if draws else [[], *_cuts(schema, names, mesh)]
        return [rule for cut in cuts if (rule := _placements(schema, inputs, want, names, cut))]

    register_sharding(operator)(rules)
    # DTensor caches its choice, by default under a key that lacks most attributes.
    key = RuntimeSchemaInfo(static_kwargkey=[*schema.defaults, "want"], needs_pytree=True)
    DTensor._op_dispatcher.sharding_propagator.op_to_schema_info[operator] = key
