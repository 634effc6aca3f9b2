"""One autograd function for each op, which makes the calls that its schema's `backward` names."""

import functools
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeGuard

import torch
from torch.multiprocessing.reductions import StorageWeakRef

from .._errors import UnsupportedError
from ._backward import Step, steps_of
from ._schema import Attrs, Schema, Tensor, Tensors
from ._shapes import extents_of

Run = Callable[[Tensors, tuple[str, ...], Attrs], Tensors]  # from inputs, optional outputs' names, attributes


@dataclass(frozen=True)
class _Plan:
    """For one choice of the inputs that need gradients, and of the outputs that the caller wants."""

    steps: tuple[tuple[Step, tuple[str, ...]], ...]  # each with the optional outputs to ask of it
    spares: tuple[int | None, ...]  # for each step, the input that its output may overwrite
    want: tuple[str, ...]  # the caller's, and those that the steps read
    saved: tuple[int, ...]  # places
    read_gradients: frozenset[int]  # outputs
    lacking: tuple[str, ...]  # inputs that no step gives a gradient
    reads_extents: bool
    left_out: tuple[None, ...]  # one for each input after the caller's last


def _spare_input(op: Schema, step: Step, spent: set[int]) -> int | None:
    may_overwrite = (op.outputs[0].in_place or "").split() if len(op.outputs) == 1 else []
    pairs = enumerate(zip(op.inputs, step.places, strict=True))
    return next(
        (index for index, (slot, place) in pairs if place in spent and slot.name in may_overwrite), None
    )


def _plan(
    schema: Schema, schemas: Mapping[str, Schema], needs: tuple[bool, ...], want: tuple[str, ...]
) -> _Plan:
    needed = {index for index, needs_gradient in enumerate(needs[1:]) if needs_gradient}
    steps = []
    for step in steps_of(schema, schemas):
        gradients = tuple(pair for pair in step.gradients if pair[0] in needed)
        if gradients:
            asked = tuple(schemas[step.op].outputs[output].name for _, output in gradients)
            steps.append((replace(step, gradients=gradients), asked))
    places = Counter(place for step, _ in steps for place in step.places if place is not None)
    first_output, first_gradient = len(schema.inputs), len(schema.inputs) + len(schema.outputs)
    hidden = {
        first_output + index: slot.name
        for index, slot in enumerate(schema.outputs)
        if slot.optional and slot.name not in want and first_output + index in places
    }
    spent = {place for place in hidden if places[place] == 1}
    given = {index for step, _ in steps for index, _ in step.gradients}
    return _Plan(
        steps=tuple(steps),
        spares=tuple(_spare_input(schemas[step.op], step, spent) for step, _ in steps),
        want=(*want, *hidden.values()),
        saved=tuple(place for place in sorted(places) if place < first_gradient),
        read_gradients=frozenset(place - first_gradient for place in places if place >= first_gradient),
        lacking=tuple(schema.inputs[index].name for index in sorted(needed - given)),
        reads_extents=any(step.extents for step, _ in steps),
        left_out=(None,) * (len(schema.inputs) - len(needs[1:])),
    )


def _check_gradients(schema: Schema, plan: _Plan, gradients: Tensors) -> None:
    if plan.lacking:
        raise UnsupportedError(
            f"{schema.name}: the op has no gradient for {' or '.join(plan.lacking)}; detach it"
        )
    for index, gradient in enumerate(gradients):
        if gradient is not None and index not in plan.read_gradients:
            name = schema.outputs[index].name
            raise UnsupportedError(f"{schema.name}: the op has no gradient through {name}; detach it")


def _arguments(op: Schema, step: Step, values: list[Tensor | None], ctx: Any) -> tuple[Tensors, Attrs]:
    inputs: list[Any] = [None if place is None else values[place] for place in step.places]
    for index, place in enumerate(step.places):
        if place is not None and inputs[index] is None and not op.inputs[index].optional:
            shape, dtype, device = ctx.kinds[place - len(values)]  # of an output that went unused
            inputs[index] = torch.zeros(shape, dtype=dtype, device=device)
    for index, kept in step.flattened:
        inputs[index] = inputs[index].unsqueeze(0).flatten(0, -1 - kept)
    attrs = {theirs: ctx.attrs[ours] for theirs, ours in step.attrs}
    attrs |= {theirs: ctx.extents[ours] for theirs, ours in step.extents}
    if "deterministic" in op.defaults and torch.are_deterministic_algorithms_enabled():
        attrs["deterministic"] = True
    return tuple(inputs), attrs | {"backend": ctx.attrs.get("backend")}


def _is_last_backward() -> bool:
    return not torch.is_grad_enabled() and not torch._C._autograd._get_current_graph_task_keep_graph()


def _is_plain(tensor: Tensor | None) -> TypeGuard[Tensor]:
    return type(tensor) is torch.Tensor and torch._C._has_storage(tensor)


def _is_own(saved: Tensor, ctx: Any) -> bool:
    """A hook on saved tensors may hand back memory of its own."""
    return _is_plain(saved) and StorageWeakRef(saved.untyped_storage()) in ctx.storages


def only_wanted(schema: Schema, outputs: Tensors, want: tuple[str, ...]) -> Tensors:
    pairs = zip(schema.outputs, outputs, strict=True)
    return tuple([None if slot.optional and slot.name not in want else y for slot, y in pairs])


def function_of(schema: Schema, schemas: Mapping[str, Schema], runs: Mapping[str, Run]) -> Any:
    """Its `apply` takes a tuple of a Run and its last two arguments, and then the inputs.

    It also gives the outputs that only the backward reads, or a second derivative would take them for
    constants.
    """
    plan_for = functools.cache(functools.partial(_plan, schema, schemas))
    operand_count = len(schema.inputs) + len(schema.outputs)

    def forward(ctx: Any, call: tuple[Run, tuple[str, ...], Attrs], *inputs: Tensor) -> Tensors:
        run, want, attrs = call
        plan = plan_for(ctx.needs_input_grad, want)
        outputs = run(inputs, plan.want, attrs)
        ctx.call = plan, attrs
        if plan.saved:
            operands = inputs + plan.left_out + outputs
            ctx.save_for_backward(*map(operands.__getitem__, plan.saved))
        if any(spare is not None for spare in plan.spares):
            ctx.storages = [StorageWeakRef(y.untyped_storage()) for y in outputs if _is_plain(y)]
        if plan.reads_extents:
            ctx.extents = extents_of(schema, inputs, attrs)
        if len(outputs) == 1:
            return outputs
        ctx.set_materialize_grads(False)
        if len(plan.read_gradients) > 1:
            ctx.kinds = [None if y is None else (y.shape, y.dtype, y.device) for y in outputs]
        return outputs

    def backward(ctx: Any, *gradients: Tensor) -> Tensors:
        plan, attrs = ctx.call
        results: list[Tensor | None] = [None] * (len(schema.inputs) - len(plan.left_out))
        if all(gradient is None for gradient in gradients):
            return None, *results
        _check_gradients(schema, plan, gradients)
        values: list[Tensor | None] = [*[None] * operand_count, *gradients]
        for place, tensor in zip(plan.saved, ctx.saved_tensors, strict=True):
            values[place] = tensor
        ctx.attrs = schema.with_defaults(attrs)
        for (step, asked), spare in zip(plan.steps, plan.spares, strict=True):
            inputs, own_attrs = _arguments(schemas[step.op], step, values, ctx)
            if spare is not None and _is_last_backward() and _is_own(inputs[spare], ctx):
                own_attrs["out"] = inputs[spare]
            outputs = runs[step.op](inputs, asked, own_attrs)
            for index, output in step.gradients:
                results[index] = outputs[output]  # autograd sums over broadcast axes, and converts the type
        return None, *results

    methods = {"forward": staticmethod(forward), "backward": staticmethod(backward)}
    return type(f"tilegym_{schema.name}", (torch.autograd.Function,), methods)
