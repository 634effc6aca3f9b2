"""tilegym's ops on PyTorch, NumPy, CuPy and other DLPack arrays.

`dispatch("rms_norm", x, weight, eps=1e-6)` runs an op, and `ops()` describes them all.
"""

from ._errors import (
    ArgumentError,
    CompileError,
    DeviceError,
    DriverError,
    DTypeError,
    Error,
    FileError,
    NotFoundError,
    OutOfMemoryError,
    OverlapError,
    PluginError,
    ShapeError,
    UnsupportedError,
)
from ._native import dispatch, warm_up
from ._native import version as __version__
from ._patch import Layers, Report, patch, unpatch
from ._registry import Attribute, Op, Operand, load_plugin, ops

__all__ = [
    "ArgumentError",
    "Attribute",
    "CompileError",
    "DTypeError",
    "DeviceError",
    "DriverError",
    "Error",
    "FileError",
    "Layers",
    "NotFoundError",
    "Op",
    "Operand",
    "OutOfMemoryError",
    "OverlapError",
    "PluginError",
    "Report",
    "ShapeError",
    "UnsupportedError",
    "__version__",
    "dispatch",
    "load_plugin",
    "ops",
    "patch",
    "unpatch",
    "warm_up",
]
