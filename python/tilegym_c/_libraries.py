"""What DLPack leaves to each array library: its current stream, and how to allocate.

The extension asks for an adapter once per array type. No library is imported here: an array of one exists
only after the program has imported it.
"""

import sys
from types import SimpleNamespace
from typing import Any

from ._errors import ArgumentError, DTypeError

_DTYPE_NAMES = {
    "f32": "float32",
    "f16": "float16",
    "bf16": "bfloat16",
    "e4m3": "float8_e4m3fn",
    "e5m2": "float8_e5m2",
    "i32": "int32",
    "i64": "int64",
    "bool": "bool",
    "f64": "float64",
}
_CUDA_DEVICE_TYPES = (2, 13)  # DLPack's numbers for plain and for managed memory
_LEGACY_STREAM = 1  # DLPack's name for CUDA's stream 0
_NO_ORDERING = -1


def _dtype(library: Any, name: str) -> Any:
    try:
        return getattr(library, _DTYPE_NAMES[name])
    except AttributeError:
        raise DTypeError(f"an output is {name}, which {library.__name__} does not have") from None


class Adapter:
    """Any DLPack array. Allocating needs the array API standard too."""

    has_streams = False  # so a call on a GPU waits for its result
    lends_workspace = False  # it may have no way to make a writable array, so tilegym uses its own memory
    is_negated: object = None  # a function that tells if an array's memory holds its negatives

    def exchange_api(self, array_type: type) -> object:
        """A capsule of DLPack's C functions, to use in place of `export` and `current_stream`."""
        return None

    def export(self, array: Any, is_written: bool, stream: int) -> object:
        """A DLPack capsule of the array, whose contents will be used on `stream`."""
        on_gpu = array.__dlpack_device__()[0] in _CUDA_DEVICE_TYPES
        consumer = (stream or _LEGACY_STREAM) if on_gpu else None
        try:
            return array.__dlpack__(stream=consumer, max_version=(1, 0))
        except TypeError:  # from before DLPack 1
            return array.__dlpack__(stream=consumer)

    def current_stream(self, array: Any) -> int:
        return 0

    def empty(self, like: Any, shape: tuple[int, ...], dtype: str, stream: int | None) -> Any:
        """A new array on the device of `like`, for use on `stream`. None is the current stream."""
        if not hasattr(like, "__array_namespace__"):
            raise ArgumentError(f"cannot allocate a {type(like).__name__}: it has no __array_namespace__")
        library = like.__array_namespace__()
        return library.empty(shape, dtype=_dtype(library, dtype), device=like.device)


class NumPyAdapter(Adapter):
    lends_workspace = True

    def __init__(self, numpy: Any) -> None:
        self.numpy = numpy

    def export(self, array: Any, is_written: bool, stream: int) -> object:
        if is_written and not array.flags.writeable:
            raise BufferError("the array is read-only")
        try:  # For an input, asking for the flag first would warn of what broadcast_arrays gives.
            return array.__dlpack__()
        except (BufferError, TypeError):
            if array.flags.writeable:
                raise
        # NumPy before 2.1 exports no read-only array, so export an alias. It is only read.
        interface = array.__array_interface__
        writable = interface | {"data": (interface["data"][0], False)}
        return self.numpy.asarray(SimpleNamespace(__array_interface__=writable, owner=array)).__dlpack__()

    def empty(self, like: Any, shape: tuple[int, ...], dtype: str, stream: int | None) -> Any:
        return self.numpy.empty(shape, self.numpy.bool_ if dtype == "bool" else _dtype(self.numpy, dtype))


class TorchAdapter(Adapter):
    has_streams = True
    lends_workspace = True

    def __init__(self, torch: Any) -> None:
        self.torch = torch
        self.is_negated = torch.Tensor.is_neg

    def exchange_api(self, array_type: type) -> object:
        earlier = getattr(array_type, "__c_dlpack_exchange_api__", None)
        return getattr(array_type, "__dlpack_c_exchange_api__", earlier)

    def export(self, array: Any, is_written: bool, stream: int) -> object:
        # Unlike __dlpack__, this takes tensors that require grad, as the C functions do.
        return self.torch.utils.dlpack.to_dlpack(array)

    def current_stream(self, array: Any) -> int:
        return int(self.torch.cuda.current_stream(array.device).cuda_stream)

    def empty(self, like: Any, shape: tuple[int, ...], dtype: str, stream: int | None) -> Any:
        if stream is None:
            return like.new_empty(shape, dtype=_dtype(self.torch, dtype))
        # The allocator reuses memory in the order of the stream that was current when it gave it out.
        cuda = self.torch.cuda
        is_default = stream in (0, _LEGACY_STREAM)
        owner = cuda.default_stream(like.device) if is_default else cuda.ExternalStream(stream, like.device)
        with cuda.stream(owner):
            return self.empty(like, shape, dtype, None)


class CuPyAdapter(Adapter):
    has_streams = True
    lends_workspace = True

    def __init__(self, cupy: Any) -> None:
        self.cupy = cupy

    def export(self, array: Any, is_written: bool, stream: int) -> object:
        return array.__dlpack__(stream=_NO_ORDERING)

    def current_stream(self, array: Any) -> int:
        with array.device:
            return int(self.cupy.cuda.get_current_stream().ptr)

    def empty(self, like: Any, shape: tuple[int, ...], dtype: str, stream: int | None) -> Any:
        with like.device, self.cupy.cuda.get_current_stream() if stream is None else self._wrap(stream):
            return self.cupy.empty(shape, _DTYPE_NAMES[dtype])

    def _wrap(self, handle: int) -> Any:
        cuda = self.cupy.cuda
        if hasattr(cuda.Stream, "from_external"):  # CuPy 14 deprecates ExternalStream for this
            return cuda.Stream.from_external(SimpleNamespace(__cuda_stream__=lambda: (0, handle)))
        return cuda.ExternalStream(handle)


def _adapter(array_type: type) -> Adapter:
    for module, type_name, adapter in (
        ("torch", "Tensor", TorchAdapter),
        ("numpy", "ndarray", NumPyAdapter),
        ("cupy", "ndarray", CuPyAdapter),
    ):
        library = sys.modules.get(module)
        if issubclass(array_type, getattr(library, type_name, ())):
            return adapter(library)
    if not hasattr(array_type, "__dlpack__"):
        raise TypeError(f"expected an array with __dlpack__, got {array_type.__name__}")
    return Adapter()


def adapter_parts(array_type: type) -> tuple[object, ...]:
    """What the extension keeps for an array type: see array_library in library.h."""
    adapter = _adapter(array_type)
    exchange = adapter.exchange_api(array_type)
    methods = adapter.export, adapter.current_stream, adapter.empty, adapter.is_negated
    return exchange, *methods, adapter.has_streams, adapter.lends_workspace


def stream_handle(stream: Any) -> int:
    """The cudaStream_t of a handle, of a stream of PyTorch or CuPy, or of any with __cuda_stream__."""
    if hasattr(stream, "__cuda_stream__"):
        handle = stream.__cuda_stream__()[1]
    else:
        handle = getattr(stream, "cuda_stream", getattr(stream, "ptr", stream))
    if isinstance(handle, bool) or not isinstance(handle, int) or handle < 0:
        raise TypeError(f"expected a CUDA stream or its handle, got {stream!r:.60}")
    return handle
