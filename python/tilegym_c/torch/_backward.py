"""Reads a schema's `backward`: which ops give the gradients, and what each is passed."""

from collections.abc import Mapping
from dataclasses import dataclass

from .._errors import PluginError
from ._schema import Schema


@dataclass(frozen=True)
class Step:
    """One call. A place counts through the forward op's inputs, its outputs, and its outputs' gradients."""

    op: str
    places: tuple[int | None, ...]  # for each input of this op
    flattened: tuple[tuple[int, int], ...]  # an input whose batch becomes one axis, and how many axes follow
    attrs: tuple[tuple[str, str], ...]  # its name here, and the forward's
    extents: tuple[tuple[str, str], ...]  # attributes that are extents of the forward op
    gradients: tuple[tuple[int, int], ...]  # an input of the forward op, and an output of this one


def _step(forward: Schema, text: str, schemas: Mapping[str, Schema]) -> Step:
    def refuse(why: str) -> PluginError:
        return PluginError(f'{forward.name}: its backward "{text.strip()}" {why}')

    name, *pairs = text.split() or [""]
    if name not in schemas:
        raise refuse("names no op that is loaded")
    op = schemas[name]
    renames = {ours: theirs for ours, _, theirs in (pair.partition("=") for pair in pairs)}
    slots = forward.inputs + forward.outputs + forward.outputs
    first_gradient = len(slots) - len(forward.outputs)
    usual = {slot.name: place for place, slot in reversed(list(enumerate(slots)))} | {"grad": first_gradient}
    usual |= {f"grad_{slot.name}": first_gradient + index for index, slot in enumerate(forward.outputs)}
    wanted = {f"d{slot.name}": index for index, slot in enumerate(forward.inputs)}
    dims = {axis for slot in forward.inputs for axis in slot.pattern.axes}
    known = {slot.name for slot in op.inputs + op.outputs} | op.defaults.keys()
    for ours, theirs in renames.items():
        if ours not in {*usual, *wanted, *dims, *forward.defaults} or theirs not in known:
            raise refuse(f"has {ours}={theirs}; expected a name of {forward.name}'s, and one of {name}'s")

    offered = {ours: place for ours, place in usual.items() if ours not in renames}
    offered |= {theirs: usual[ours] for ours, theirs in renames.items() if ours in usual}
    places = tuple(offered.get(slot.name) for slot in op.inputs)
    flattened = []
    for index, (slot, place) in enumerate(zip(op.inputs, places, strict=True)):
        if place is None and not slot.optional:
            raise refuse(f"needs {slot.name}, which is no operand or gradient of {forward.name}")
        if place is not None and slots[place].pattern.has_batch and not slot.pattern.has_batch:
            flattened.append((index, len(slots[place].pattern.axes)))

    outputs = {slot.name: index for index, slot in enumerate(op.outputs)}
    named = {index: renames.get(ours, ours) for ours, index in wanted.items()}
    gradients = tuple((index, outputs[theirs]) for index, theirs in named.items() if theirs in outputs)
    if not gradients:
        raise refuse(f"gives no gradient; expected an output such as {next(iter(wanted))}")
    attrs = ((renames.get(ours, ours), ours) for ours in forward.defaults)
    shared = tuple(pair for pair in attrs if pair[0] in op.defaults)
    extents = tuple((theirs, ours) for ours, theirs in renames.items() if ours in dims)
    return Step(name, places, tuple(flattened), shared, extents, gradients)


def steps_of(forward: Schema, schemas: Mapping[str, Schema]) -> tuple[Step, ...]:
    return tuple(_step(forward, text, schemas) for text in (forward.backward or "").split(";") if text)
