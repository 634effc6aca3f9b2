"""Makes the two cases of an op that is trained through: its forward pass, and both passes."""

from collections.abc import Callable, Iterator
from importlib import import_module
from typing import Any

import torch
from torch import Tensor

from cases.case import Case, Function, Inputs, liger


def ours(op: str) -> Any:
    return getattr(import_module("tilegym_c.torch"), op)


def liger_function(module: str, name: str) -> Function:
    """It is imported at the first call, so that without Liger the other peers still run."""
    return lambda *arguments: getattr(liger(module), name).apply(*arguments)


def with_gradients(function: Function, leaves: int, outputs: int) -> Function:
    """The first inputs get gradients, and the last are those of the outputs."""

    def run(*inputs: Tensor) -> Inputs:
        variables = [x.detach().requires_grad_() for x in inputs[:leaves]]
        results = function(*variables, *inputs[leaves:-outputs])
        results = [results] if outputs == 1 else results
        grads = [grad.to(y.dtype) for grad, y in zip(inputs[-outputs:], results, strict=True)]
        return tuple(torch.autograd.grad(results, variables, grads))

    return run


def both_passes(
    name: str,
    inputs: Callable[[], Inputs],
    leaves: int,
    plain: Function,
    contenders: dict[str, Function],
    moved: tuple[int, int] = (0, 0),
    flops: tuple[float, float] = (0, 0),
) -> Iterator[Case]:
    """`contenders` has tilegym too, since autograd calls it. Each pair is for one pass, and for both."""
    sample = plain(*inputs())
    kinds = [(y.shape, y.dtype, y.device) for y in ([sample] if torch.is_tensor(sample) else sample)]
    del sample

    def with_grads() -> Inputs:
        """A scalar loss gets the usual 1, for which Liger has a shorter way."""
        makers = [torch.randn if shape else torch.ones for shape, _, _ in kinds]
        return *inputs(), *(make(s, dtype=t, device=d) for make, (s, t, d) in zip(makers, kinds, strict=True))

    forward = {**contenders, "torch.compile": torch.compile(plain, dynamic=False)}
    both = {key: with_gradients(function, leaves, len(kinds)) for key, function in forward.items()}
    op, _, size = name.partition("/")
    yield Case(f"{op}/forward/{size}", inputs, forward, flops=flops[0], oracle=plain, moved=moved[0])
    oracle = with_gradients(plain, leaves, len(kinds))
    yield Case(f"{op}/both/{size}", with_grads, both, flops=flops[1], oracle=oracle, moved=moved[1])
