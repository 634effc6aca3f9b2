"""Every op as a PyTorch function: `tilegym_c.torch.rms_norm(x, weight, eps=1e-6)`.

They take what `dispatch` takes, except a stream. They record gradients, follow autocast, and can be compiled,
exported and sharded. Each is also the operator `torch.ops.tilegym.NAME`. A plugin's ops appear when it loads.
"""

from collections.abc import Callable
from typing import Any

from .. import _registry
from . import _operator


def _define_new_ops() -> None:
    globals().update(_operator.define_new_ops())


def __getattr__(name: str) -> Callable[..., Any]:
    raise AttributeError(f"there is no op named {name!r}; tilegym_c.ops() lists those that are loaded")


_define_new_ops()
_registry.plugin_listeners.append(_define_new_ops)
