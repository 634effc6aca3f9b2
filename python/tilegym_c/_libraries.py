"""What DLPack leaves to each array library: its current stream, how to allocate, and what to refuse.

The extension asks for an adapter once per array type. No library is imported here: an array of one exists
only after the program has imported it.
"""

import inspect
import sys
from types import SimpleNamespace
from typing import Any

from ._errors import ArgumentError, DTypeError

DTYPE_NAMES = {
    "f32": "float32",
    "f16": "float16",
    "bf16": "bfloat16",
    "e4m3": "float8_e4m3fn",
    "e5m2": "float8_e5m2",
    "i32": "int32",
    "i64": "int64",
    "bool": "bool",
    "f64": "float64",
    "i8": "int8",
    "u8": "uint8",
    "e8m0": "float8_e8m0fnu",
    "i4x2": "int8",
    "u4x2": "uint8",
    "e2m1x2": "float4_e2m1fn_x2",
}
_CUDA_DEVICE_TYPES = (2, 13)  # DLPack's numbers for plain and for managed memory
_LEGACY_STREAM = 1  # DLPack's name for CUDA's stream 0
_NO_ORDERING = -1
_USE_THE_OPERATOR = "call the op through tilegym_c.torch"


def _dtype(library: Any, name: str) -> Any:
    try:
        return getattr(library, DTYPE_NAMES[name])
    except AttributeError:
        raise DTypeError(f"an output is {name}, which {library.__name__} does not have") from None


def _overrides(subclass: type, base: type, method: str) -> bool:
    return inspect.getattr_static(subclass, method) is not inspect.getattr_static(base, method)


class Adapter:
    """Any DLPack array. Allocating needs the array API standard too."""

    has_streams = False  # so a call on a GPU waits for its result
    lends_workspace = False  # it may have no way to make a writable array, so tilegym uses its own memory
    may_copy = True  # when it exports an array

    def check_type(self, array_type: type) -> None:
        """Refuses a type whose arrays mean more than their memory holds."""

    def check(self, array: Any) -> None:
        """The same for one array, at this moment."""

    def hooks(self, array_type: type) -> tuple[object, ...] | None:
        """Only PyTorch has them: see torch_hooks in torch.h."""
        return None

    def exchange_api(self, array_type: type) -> object:
        """A capsule of DLPack's C functions, to use in place of `export` and `current_stream`."""
        return None

    def export(self, array: Any, is_written: bool, stream: int) -> object:
        """A DLPack capsule of the array, whose contents will be used on `stream`."""
        on_gpu = array.__dlpack_device__()[0] in _CUDA_DEVICE_TYPES
        consumer = (stream or _LEGACY_STREAM) if on_gpu else None
        if is_written:
            return self._export_writable(array, consumer)
        try:
            return array.__dlpack__(stream=consumer, max_version=(1, 0))
        except TypeError:  # from before DLPack 1
            return array.__dlpack__(stream=consumer)

    def _export_writable(self, array: Any, consumer: int | None) -> object:
        refusal = (
            f"a {type(array).__name__} does not say that it may be written, as DLPack 1 would; "
            "pass a NumPy, PyTorch or CuPy array"
        )
        try:
            capsule = array.__dlpack__(stream=consumer, max_version=(1, 0), copy=False)
        except TypeError:
            raise BufferError(refusal) from None
        if '"dltensor"' in repr(capsule):  # The older kind has no read-only flag. JAX gives it regardless.
            raise BufferError(refusal)
        return capsule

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
    may_copy = False

    def __init__(self, numpy: Any) -> None:
        self.numpy = numpy

    def check_type(self, array_type: type) -> None:
        if issubclass(array_type, getattr(sys.modules.get("numpy.ma"), "MaskedArray", ())):
            raise TypeError("the array's mask would be ignored; pass array.filled(value), or array.data")
        if _overrides(array_type, self.numpy.ndarray, "__array_ufunc__"):
            raise TypeError(
                f"a {array_type.__name__} has arithmetic of its own, which would be ignored; "
                "if its memory holds its values, pass numpy.asarray(array)"
            )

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
    may_copy = False

    def __init__(self, torch: Any) -> None:
        self.torch = torch

    def check_type(self, array_type: type) -> None:
        tensor = self.torch.Tensor
        if _overrides(array_type, tensor, "__torch_dispatch__"):
            raise TypeError(
                f"a {array_type.__name__} does not keep its values in memory of its own; pass the plain "
                f"tensor inside, as a DTensor's to_local(), or {_USE_THE_OPERATOR}"
            )
        bases = tensor, self.torch.nn.Parameter
        if all(_overrides(array_type, base, "__torch_function__") for base in bases):
            raise TypeError(
                f"a {array_type.__name__} has operations of its own, which would be ignored; "
                "if its memory holds its values, pass tensor.as_subclass(torch.Tensor)"
            )

    def check(self, array: Any) -> None:
        torch = self.torch
        if self._is_tracing():
            raise BufferError(f"PyTorch is tracing, and would leave the call out; {_USE_THE_OPERATOR}")
        if torch._C._functorch.is_functorch_wrapped_tensor(array):
            raise BufferError(
                "the tensor belongs to vmap or another torch.func transform; "
                "make the call in a torch.library.custom_op"
            )
        if array.requires_grad and torch.is_grad_enabled():
            raise BufferError(
                "the tensor requires grad, but autograd does not see the call; "
                f"to train, {_USE_THE_OPERATOR}, and otherwise use torch.no_grad() or detach()"
            )
        if torch.autograd.forward_ad.unpack_dual(array).tangent is not None:
            raise BufferError(
                "the tensor has a forward-mode tangent, which would be dropped; make the call in a "
                "torch.autograd.Function that has a jvp, or use detach()"
            )
        if array.is_neg():
            raise BufferError("the tensor is a lazily negated view; call resolve_neg() on it")

    def _is_tracing(self) -> bool:
        """Modes that only watch, or set a default device, leave the result right and do not count."""
        core = self.torch._C
        tracers = core._TorchDispatchModeKey.__members__.values()
        return bool(
            core._is_tracing()
            or self.torch._ops._len_torch_dispatch_stack_pre_dispatch()
            or any(core._get_dispatch_mode(key) is not None for key in tracers)
        )

    def hooks(self, array_type: type) -> tuple[object, ...]:
        torch, core = self.torch, self.torch._C
        mode_queries = (
            core._len_torch_dispatch_stack,
            core._len_torch_function_stack,
            core._is_tracing,
            core._are_functorch_transforms_active,
        )
        # In some older versions, the quick one takes a single tensor and no tuple.
        is_recent = self.exchange_api(array_type) is not None
        increment = core._increment_version if is_recent else self._increment_version
        queries = torch.is_grad_enabled, torch.Tensor.is_neg, torch.Tensor.storage_offset
        known = {ours: theirs for ours, theirs in DTYPE_NAMES.items() if hasattr(torch, theirs)}
        dtype_keywords = {ours: {"dtype": getattr(torch, theirs)} for ours, theirs in known.items()}
        allocation = torch.empty_like, torch.Tensor.new_empty_strided, dtype_keywords
        is_autocasting = core._is_any_autocast_enabled
        return mode_queries, torch.autograd.forward_ad, *queries, increment, is_autocasting, *allocation

    def _increment_version(self, tensors: tuple[Any]) -> None:
        self.torch.autograd.graph.increment_version(*tensors)

    def exchange_api(self, array_type: type) -> object:
        earlier = getattr(array_type, "__c_dlpack_exchange_api__", None)
        return getattr(array_type, "__dlpack_c_exchange_api__", earlier)

    def export(self, array: Any, is_written: bool, stream: int) -> object:
        # Unlike __dlpack__, this takes a tensor that requires grad, which is right under no_grad.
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
    may_copy = False

    def __init__(self, cupy: Any) -> None:
        self.cupy = cupy

    def export(self, array: Any, is_written: bool, stream: int) -> object:
        return array.__dlpack__(stream=_NO_ORDERING)

    def current_stream(self, array: Any) -> int:
        with array.device:
            return int(self.cupy.cuda.get_current_stream().ptr)

    def empty(self, like: Any, shape: tuple[int, ...], dtype: str, stream: int | None) -> Any:
        with like.device, self.cupy.cuda.get_current_stream() if stream is None else self._wrap(stream):
            return self.cupy.empty(shape, DTYPE_NAMES[dtype])

    def _wrap(self, handle: int) -> Any:
        cuda = self.cupy.cuda
        if hasattr(cuda.Stream, "from_external"):  # CuPy 14 deprecates ExternalStream for this
            return cuda.Stream.from_external(SimpleNamespace(__cuda_stream__=lambda: (0, handle)))
        return cuda.ExternalStream(handle)


class JaxAdapter(Adapter):
    """A JAX array never changes once it has been seen. So only those made here are written, before that."""

    may_copy = False

    def __init__(self, jax: Any) -> None:
        self.jax = jax
        self.unseen: set[int] = set()

    def export(self, array: Any, is_written: bool, stream: int) -> object:
        is_unseen = id(array) in self.unseen
        self.unseen.discard(id(array))
        return super().export(array, is_written and not is_unseen, stream)

    def empty(self, like: Any, shape: tuple[int, ...], dtype: str, stream: int | None) -> Any:
        jax = self.jax
        if dtype == "i64" and not jax.config.jax_enable_x64:
            raise DTypeError("an output is i64, which JAX has only with jax_enable_x64")
        with jax.ensure_compile_time_eval():
            array = jax.numpy.empty(shape, _dtype(jax.numpy, dtype), device=next(iter(like.devices())))
            array = (array if shape else array.copy()).block_until_ready()  # a scalar may be a shared one
        self.unseen.add(id(array))
        return array


def _adapter(array_type: type) -> Adapter:
    """Refuses the types that cannot be read as plain memory."""
    for module, type_name, adapter in (
        ("torch", "Tensor", TorchAdapter),
        ("numpy", "ndarray", NumPyAdapter),
        ("cupy", "ndarray", CuPyAdapter),
        ("jax", "Array", JaxAdapter),
    ):
        library = sys.modules.get(module)
        if issubclass(array_type, getattr(library, type_name, ())):
            known = adapter(library)
            known.check_type(array_type)
            return known
    if not hasattr(array_type, "__dlpack__"):
        raise TypeError(f"expected an array with __dlpack__, got {array_type.__name__}")
    return Adapter()


def adapter_parts(array_type: type) -> tuple[object, ...]:
    """What the extension keeps for an array type: see array_library in library.h."""
    adapter = _adapter(array_type)
    exchange = adapter.exchange_api(array_type)
    methods = adapter.export, adapter.current_stream, adapter.empty, adapter.check
    flags = adapter.has_streams, adapter.lends_workspace, adapter.may_copy
    return exchange, *methods, adapter.hooks(array_type), *flags


def number_of(value: Any) -> object:
    """What a NumPy scalar or an array of one element holds, if nothing is lost by that. Otherwise None."""
    if hasattr(type(value), "__dlpack__"):
        _adapter(type(value)).check(value)
    return value.item() if hasattr(value, "item") else None


def stream_handle(stream: Any) -> int:
    """The cudaStream_t of a handle, of a stream of PyTorch or CuPy, or of any with __cuda_stream__."""
    if hasattr(stream, "__cuda_stream__"):
        handle = stream.__cuda_stream__()[1]
    else:
        handle = getattr(stream, "cuda_stream", getattr(stream, "ptr", stream))
    if isinstance(handle, bool) or not isinstance(handle, int) or handle < 0:
        raise TypeError(f"expected a CUDA stream or its handle, got {stream!r:.60}")
    return handle
