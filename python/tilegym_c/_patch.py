"""`patch` and `unpatch`, which import PyTorch and transformers only when they are called."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from ._errors import NotFoundError

PARTS = "norm", "rope", "activation", "attention", "experts", "loss"


@dataclass(frozen=True)
class Layers:
    """A model's layers of one class, and a part of their work. Only those that are left have a reason."""

    part: str
    name: str
    count: int
    reason: str = ""


@dataclass(frozen=True)
class Report:
    """What `patch` has replaced, and what it has left as it was."""

    replaced: tuple[Layers, ...]
    left: tuple[Layers, ...]

    def __str__(self) -> str:
        lines = [f"replaced {each.part} in {each.count} {each.name}" for each in self.replaced]
        lines += [f"left {each.part} in {each.count} {each.name}: {each.reason}" for each in self.left]
        return "\n".join(lines)


def patch(model: Any, *, leave: str | Iterable[str] = ()) -> Report:
    """Puts tilegym's ops into a transformers model, in place. Its weights stay as they are.

    `leave` names parts to keep: norm, rope, activation, attention, experts or loss. With the loss replaced, a
    call in training mode that has labels gives no logits.
    """
    kept = {leave} if isinstance(leave, str) else set(leave)
    if unknown := kept.difference(PARTS):
        raise NotFoundError(f"patch: there is no part {unknown.pop()!r}; the parts are {', '.join(PARTS)}")
    from ._transformers import patching

    return patching.patch(model, kept)


def unpatch(model: Any) -> None:
    """Undoes `patch`, on the same model or a deep copy of it."""
    from ._transformers import patching

    patching.unpatch(model)
