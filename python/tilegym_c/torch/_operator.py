"""The function that a user calls. It mostly skips PyTorch's dispatcher, which costs more than a launch."""

import functools
from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch.compiler import is_dynamo_compiling

from .._errors import ArgumentError, NotFoundError
from .._native import route, run_operator
from .._registry import ops
from . import _library
from ._autograd import Run, function_of, only_wanted
from ._schema import Attrs, Schema, Tensor, Tensors

_DIRECT, _AUTOGRAD, _DISPATCHER = range(3)  # as in torch.h
_PLAIN_TYPES = torch.Tensor, torch.nn.Parameter

schemas: dict[str, Schema] = {}
_runs: dict[str, Run] = {}


def _direct_run(schema: Schema) -> Run:
    name = schema.name

    @functools.cache
    def positions(want: tuple[str, ...]) -> tuple[int, ...]:
        """Of each output among the results, where the last is None."""
        made = [slot for slot in schema.outputs if not slot.optional or slot.name in want]
        return tuple(made.index(slot) if slot in made else -1 for slot in schema.outputs)

    def run(inputs: Tensors, want: tuple[str, ...], attrs: Attrs) -> Tensors:
        results = (
            run_operator(name, *inputs, want=want, **attrs) if want or attrs else run_operator(name, *inputs)
        )
        results = results if type(results) is tuple else (results,)
        if len(results) == len(schema.outputs):
            return results
        results += (None,)
        return tuple([results[position] for position in positions(want)])

    def run_for_one(inputs: Tensors, want: tuple[str, ...], attrs: Attrs) -> Tensors:
        return run(inputs, want, attrs) if want or attrs else (run_operator(name, *inputs),)

    return run_for_one if len(schema.outputs) == 1 else run


def _function(schema: Schema) -> Callable[..., Any]:
    name, direct = schema.name, _direct_run(schema)
    function = function_of(schema, schemas, _runs)
    operator, into = _library.define(schema, direct, function), _library.define_into(schema)
    record = super(torch.autograd.Function, function).apply  # without the checks that route has made
    # torch.compile reads the functions below, and is quickest with plain tuples.
    input_names = tuple(slot.name for slot in schema.inputs)
    output_names = tuple(slot.name for slot in schema.outputs)
    updates = tuple(input_names.index(slot.updates) if slot.updates else -1 for slot in schema.outputs)
    made_count = updates.count(-1)
    can_record = made_count == len(updates)
    settings = frozenset([*schema.defaults, "backend"])

    def by_dispatcher(inputs: Tensors, want: tuple[str, ...], attrs: Attrs) -> Tensors:
        results = operator(*inputs, want=" ".join(want), **attrs)
        made = iter((results,) if made_count <= 1 else results)
        return tuple([next(made) if place < 0 else inputs[place] for place in updates])

    def run(inputs: Tensors, want: tuple[str, ...], attrs: Attrs) -> Tensors:
        """An `out` among `attrs` is only an offer."""
        spare = attrs.pop("out", None)
        if route(inputs, _PLAIN_TYPES) != _DIRECT:
            return by_dispatcher(inputs, want, attrs)
        return (
            direct(inputs, want, attrs)
            if spare is None
            else direct(inputs, (), attrs | {"out": spare.detach()})
        )

    def in_order(inputs: Tensors, named: Attrs) -> Tensors:
        """Moves the inputs out of `named`."""
        inputs += tuple([named.pop(each, None) for each in input_names[len(inputs) :]])
        for key in named:
            if key in input_names:
                raise ArgumentError(f"{name}: {key} is given both by position and by name")
            if key not in settings:
                raise NotFoundError(f"{name}: there is no input or attribute {key!r}")
        return inputs

    def write(inputs: Tensors, out: Any, want: tuple[str, ...], attrs: Attrs) -> Tensors:
        given = tuple(out) if isinstance(out, tuple | list) else (out,)
        given += (None,) * (len(updates) - len(given))
        outputs = tuple([y if at < 0 else inputs[at] for at, y in zip(updates, given, strict=True)])
        for each, slot, y, used in zip(output_names, schema.outputs, given, outputs, strict=True):
            if used is None and (not slot.optional or each in want):
                raise ArgumentError(f"{name}: out lacks {each}; give every output, or none")
            if y is not None and y is not used:
                raise ArgumentError(f"{name}: out: {each} can only be the input {slot.updates}")
        if not is_dynamo_compiling() and route(inputs + outputs, _PLAIN_TYPES) == _DIRECT:
            run_operator(name, *inputs, out=outputs, **attrs)
        else:
            into(*inputs, *[y for at, y in zip(updates, outputs, strict=True) if at < 0], **attrs)
        return outputs

    def call(*inputs: Tensor, out: Any = None, want: str | Iterable[str] = (), **named: Any) -> Any:
        if is_dynamo_compiling() or out is not None:
            way = _DISPATCHER
        else:
            if named and not settings.issuperset(named):
                inputs = in_order(inputs, named)
            way = route(inputs, _PLAIN_TYPES)
            if way == _DIRECT:
                if want:
                    named["want"] = want
                return run_operator(name, *inputs, **named) if named else run_operator(name, *inputs)
        wanted = () if not want else (want,) if isinstance(want, str) else tuple(want)
        if way == _AUTOGRAD and can_record:
            outputs = record((direct, wanted, named), *inputs)
            outputs = outputs if len(outputs) == 1 else only_wanted(schema, outputs, wanted)
        else:
            for each in wanted:
                if each not in output_names:
                    raise NotFoundError(f"{name}: there is no output {each!r}")
            inputs = in_order(inputs, named)
            outputs = (
                by_dispatcher(inputs, wanted, named) if out is None else write(inputs, out, wanted, named)
            )
        if len(outputs) == 1:
            return outputs[0]
        results = [y for y in outputs if y is not None]
        return results[0] if len(results) == 1 else tuple(results)

    _runs[name] = run
    call.__name__ = call.__qualname__ = name
    call.__module__ = __package__ or ""
    call.__doc__ = f"{name}({', '.join([*input_names, '*', *schema.defaults, 'out', 'want', 'backend'])})"
    call.__doc__ += f"\n\n{schema.doc}"
    return call


def define_new_ops() -> dict[str, Callable[..., Any]]:
    new = {name: Schema(op) for name, op in ops().items() if name not in schemas}
    schemas.update(new)
    return {name: _function(schema) for name, schema in new.items()}
