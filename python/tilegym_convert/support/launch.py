"""The host's side: arrays, constants and launches."""

import contextlib
import contextvars
import inspect
import math
import typing

import numpy
import torch
import triton
import triton.language as tl


class tg_Array(typing.NamedTuple):
    """An array as a kernel receives it."""

    pointer: torch.Tensor
    shape: tuple
    strides: tuple
    dtype: tl.constexpr
    tma_axis: tl.constexpr  # the contiguous axis, or -1 if TMA cannot reach the array
    ordered: tl.constexpr  # whether an access must wait for the block's earlier ones


def tg_plain(value):
    """Turns PyTorch's and NumPy's types into Triton's, and NumPy's scalars into Python's."""
    if isinstance(value, torch.dtype):
        name = str(value).removeprefix("torch.")
    elif isinstance(value, numpy.dtype) or (isinstance(value, type) and issubclass(value, numpy.generic)):
        name = numpy.dtype(value).name
    else:
        return value.item() if isinstance(value, numpy.generic) else value
    return getattr(
        tl, {"bool": "int1", "float8_e4m3fn": "float8e4nv", "float8_e5m2": "float8e5"}.get(name, name)
    )


def tg_constant(value):
    """A global that kernels may read."""
    return tg_plain(value) if triton.knobs.runtime.interpret else tl.constexpr(tg_plain(value))


def tg_tma_axis(tensor):
    strides, size = tensor.stride(), tensor.element_size()
    if not 2 <= len(strides) <= 5 or 1 not in strides or size > 4 or tensor.dtype == torch.bool:
        return -1
    inner = strides.index(1)
    lengths = [tensor.shape[inner], *strides[:inner], *strides[inner + 1 :]]
    aligned = tensor.data_ptr() % 16 == 0 and all(n > 0 and n * size % 16 == 0 for n in lengths)
    return inner if aligned and all(0 < n < 2**31 for n in tensor.shape) else -1


def tg_allocate(size, alignment, stream):
    return torch.empty(size, dtype=torch.int8, device="cuda")


class tg_Kernel:
    """A Triton kernel that takes cuTile's arguments: `kernel[grid](a, b, c, 128)`.

    `writes` names the arrays that it writes, and `ordered` those whose accesses may depend on each other.
    `tma` names those that may go through tensor descriptors. The number of warps follows from `tiles`.
    """

    def __init__(self, fn, writes=(), ordered=(), tiles=(), mma=False, tma=()):
        self.fn, self.writes, self.ordered, self.tiles, self.mma, self.tma = (
            fn,
            writes,
            ordered,
            tiles,
            mma,
            tma,
        )
        self.__name__ = fn.fn.__name__
        parameters = inspect.signature(fn.fn).parameters.values()
        self.constants = [p.name for p in parameters if p.annotation in (tl.constexpr, "tl.constexpr")]

    def replace_hints(self, **hints):
        """cuTile's hints do not change results, and mean nothing to Triton."""
        return self

    def __getitem__(self, grid):
        return lambda *args, **options: self.run(grid, self.bind(args), **options)

    def __call__(self, *args):
        raise TypeError(f"{self.__name__} is a kernel: launch it as {self.__name__}[grid](...)")

    def bind(self, args):
        values = {}
        for name, value in zip(self.fn.arg_names, args, strict=True):
            if isinstance(value, list):
                raise TypeError(f"{self.__name__}: {name} is a list, which Triton cannot take")
            foreign = hasattr(value, "__dlpack__") and not isinstance(value, torch.Tensor)
            values[name] = torch.from_dlpack(value) if foreign else tg_plain(value)
        return values

    def warps(self, values):
        sizes = [math.prod(values.get(extent, extent) for extent in tile) for tile in self.tiles]
        largest = max(sizes, default=0)
        return (8 if largest >= 128 * 128 else 4) if self.mma else min(max(largest // 1024, 4), 16)

    def arguments(self, values, tma):
        storages = {
            n: v.untyped_storage().data_ptr() for n, v in values.items() if isinstance(v, torch.Tensor)
        }
        written = [storages[name] for name in self.writes if name in storages]
        shared = {storage for storage in written if list(storages.values()).count(storage) > 1}
        arguments = dict(values)
        for name, storage in storages.items():
            tensor, ordered = values[name], name in self.ordered or storage in shared
            facts = (
                tg_plain(tensor.dtype),
                tg_tma_axis(tensor) if name in tma and not ordered else -1,
                ordered,
            )
            arguments[name] = tg_Array(
                tensor, tuple(tensor.shape), tensor.stride(), *map(tl.constexpr, facts)
            )
        return arguments

    def run(self, grid, values, num_warps=None, num_stages=3, tma=None, **options):
        grid = tuple(grid(values) if callable(grid) else grid)
        options["num_warps"] = num_warps or self.warps(values)
        options["enable_reflect_ftz"] = False  # or libdevice would take subnormal numbers for zero
        context = contextvars.copy_context()  # keeps the program's own allocator as it is
        context.run(triton.set_allocator, tg_allocate)
        has_tma = triton.knobs.runtime.interpret or tl.target_info.cuda_capability_geq(9)
        tma = (self.tma if tma is None else tma) if has_tma else ()
        # cuTile fits its pipeline to the shared memory at hand. Triton must be asked for less until it fits.
        for stages in range(num_stages, 0, -1):
            with contextlib.suppress(triton.OutOfResources):
                return context.run(self.fn[grid], **self.arguments(values, tma), num_stages=stages, **options)
        return self.fn[grid](**self.arguments(values, ()), num_stages=1, **options)


def tg_kernel(**facts):
    return lambda fn: tg_Kernel(fn, **facts)


def tg_on(stream):
    if triton.knobs.runtime.interpret or not torch.cuda.is_available():
        return contextlib.nullcontext()
    if not isinstance(stream, torch.cuda.Stream):
        handle = int(getattr(stream, "ptr", getattr(stream, "handle", stream)) or 0)
        stream = torch.cuda.ExternalStream(handle) if handle else torch.cuda.default_stream()
    return torch.cuda.stream(stream)


def tg_launch(stream, grid, kernel, args):
    with tg_on(stream):
        kernel[grid](*args)


class tg_Refused:
    """Takes the place of a kernel that could not be converted."""

    def __init__(self, reason):
        self.reason = reason

    def replace_hints(self, **hints):
        return self

    def __getitem__(self, grid):
        raise NotImplementedError(self.reason)


def tg_compiler_timeout(seconds):
    """Triton's compiler has no time limit."""
    return contextlib.nullcontext()
