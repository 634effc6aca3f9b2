"""Loads, stores and atomics. An array arrives as a tg_Array. Addresses are computed in 64 bits."""

import math

import triton
import triton.language as tl

from .promotion import tg_convert
from .shapes import tg_boxed, tg_extents, tg_item, tg_permute, tg_reshape, tg_shape


@triton.constexpr_function
def tg_order(order, rank):
    """The array's axis for each of the tile's."""
    if order is None or isinstance(order, str):
        return tuple(range(rank))[:: {None: 1, "C": 1, "F": -1}[order]]
    return tuple(range(rank)[axis] for axis in tg_shape(order))


@triton.constexpr_function
def tg_squeezed(extents):
    return tuple(n for n in extents if n > 1)


@triton.constexpr_function
def tg_spread(extents, axis):
    """The axes to give a range so that it runs along `axis` of the squeezed tile."""
    long_axes = [other for other, n in enumerate(extents) if n > 1]
    return tuple(i for i, other in enumerate(long_axes) if other != axis)


@triton.jit
def tg_num_tiles(array, axis, shape, order=None):
    extent: tl.constexpr = tg_extents(shape, len(array.shape))[axis]
    length = array.shape[tg_order(order, len(array.shape))[axis]]
    return length // extent + (length % extent != 0)


@triton.jit
def tg_keep_order(array):
    """A cuTile block's accesses happen in program order, but the threads of a Triton block run apart."""
    if array.ordered:
        tl.debug_barrier()


@triton.jit
def tg_tile_addresses(array, index, extents, axes, check_bounds):
    """Pointers and mask of the squeezed tile. `index` counts tiles, not elements."""
    pointers = array.pointer
    inside = True
    for axis in tl.static_range(len(extents)):
        position = tl.cast(tg_item(index, axis), tl.int64) * extents[axis]
        if extents[axis] > 1:
            position += tl.expand_dims(tl.arange(0, extents[axis]), tg_spread(extents, axis))
        pointers += position * array.strides[axes[axis]]
        if check_bounds:
            inside &= (position >= 0) & (position < array.shape[axes[axis]])
    return pointers, inside


@triton.constexpr_function
def tg_box_axes(extents, axes, tma_axis, element_bits):
    """The tile's axes in a descriptor's order (extents of 1 first, the contiguous axis last), or ()."""
    if tma_axis not in axes or len(tg_squeezed(extents)) < 2:
        return ()
    inner = axes.index(tma_axis)
    if extents[inner] * element_bits < 128 or math.prod(extents) * element_bits > 8 * 64 * 1024:
        return ()
    return tuple(sorted(range(len(axes)), key=lambda axis: (axis == inner, extents[axis] > 1)))


@triton.constexpr_function
def tg_picked(values, positions):
    return tuple(values[i] for i in positions)


@triton.constexpr_function
def tg_box_permutation(extents, box, to_box):
    """Between the squeezed tile and the squeezed box."""
    in_box = [axis for axis in box if extents[axis] > 1]
    source, target = (sorted(in_box), in_box) if to_box else (in_box, sorted(in_box))
    return tuple(source.index(axis) for axis in target)


@triton.jit
def tg_describe(array, index, extents, axes, box):
    """A TMA descriptor and the tile's offsets in it. Triton hoists the descriptor out of loops."""
    shape, strides, offsets = (), (), ()
    for i in tl.static_range(len(box)):
        shape += (array.shape[axes[box[i]]],)
        offsets += (tl.cast(tg_item(index, box[i]), tl.int32) * extents[box[i]],)
        if i < len(box) - 1:
            strides += (array.strides[axes[box[i]]],)
    block: tl.constexpr = tg_boxed(tg_picked(extents, box))
    return tl.make_tensor_descriptor(array.pointer, shape, strides + (1,), block[0]), offsets  # noqa: RUF005


@triton.constexpr_function
def tg_padding(mode):
    """None for zero, which a descriptor gives too."""
    if mode in (None, "undetermined", "zero"):
        return None
    return {"nan": math.nan, "pos_inf": math.inf, "neg_inf": -math.inf}[mode]


@triton.jit
def tg_load(array, index, shape, order=None, padding_mode=None, check_bounds=True, allow_tma=None):
    extents: tl.constexpr = tg_extents(shape, len(array.shape))
    axes: tl.constexpr = tg_order(order, len(array.shape))
    dtype: tl.constexpr = array.pointer.dtype.element_ty
    box: tl.constexpr = tg_box_axes(extents, axes, array.tma_axis, dtype.primitive_bitwidth)
    padding: tl.constexpr = tg_padding(padding_mode)
    tg_keep_order(array)
    if len(box) > 0 and padding is None and (allow_tma is None or allow_tma):
        descriptor, offsets = tg_describe(array, index, extents, axes, box)
        tile = tg_reshape(descriptor.load(offsets), tg_squeezed(tg_picked(extents, box)))
        tile = tg_permute(tile, tg_box_permutation(extents, box, False))
    else:
        pointers, inside = tg_tile_addresses(array, index, extents, axes, check_bounds)
        tile = tl.load(pointers, inside, 0.0 if padding is None else padding)
    return tg_reshape(tile, shape)


@triton.jit
def tg_store(array, index, tile, order=None, check_bounds=True, allow_tma=None):
    dtype: tl.constexpr = array.pointer.dtype.element_ty
    values = tg_convert(tile, dtype)
    extents: tl.constexpr = tg_extents(values.shape, len(array.shape))
    axes: tl.constexpr = tg_order(order, len(array.shape))
    box: tl.constexpr = tg_box_axes(extents, axes, array.tma_axis, dtype.primitive_bitwidth)
    values = tg_reshape(values, tg_squeezed(extents))
    tg_keep_order(array)
    if len(box) > 0 and (allow_tma is None or allow_tma):
        descriptor, offsets = tg_describe(array, index, extents, axes, box)
        values = tg_permute(values, tg_box_permutation(extents, box, True))
        descriptor.store(offsets, tg_reshape(values, tg_picked(extents, box)))
    else:
        pointers, inside = tg_tile_addresses(array, index, extents, axes, check_bounds)
        tl.store(pointers, values, inside)


@triton.jit
def tg_addresses(array, indices, mask, check_bounds):
    """Pointers and mask of the elements at `indices`. A negative index is out of bounds."""
    pointers = array.pointer
    inside = True if mask is None else mask
    for axis in tl.static_range(len(array.shape)):
        position = tg_item(indices, axis)
        pointers += position.to(tl.int64) * array.strides[axis]
        if check_bounds:
            inside &= (position >= 0) & (position < array.shape[axis])
    return pointers, inside


@triton.jit
def tg_gather(array, indices, mask=None, padding_value=0, check_bounds=True):
    pointers, inside = tg_addresses(array, indices, mask, check_bounds)
    dtype: tl.constexpr = array.pointer.dtype.element_ty
    padding = tg_convert(
        padding_value + 0.0 if dtype.is_fp8() else padding_value, dtype
    )  # no cast from int to fp8
    tg_keep_order(array)
    return tl.load(pointers, inside, padding)


@triton.jit
def tg_scatter(array, indices, value, mask=None, check_bounds=True):
    pointers, inside = tg_addresses(array, indices, mask, check_bounds)
    tg_keep_order(array)
    tl.store(pointers, tg_convert(value, array.pointer.dtype.element_ty), inside)


@triton.constexpr_function
def tg_scope(memory_scope):
    return {None: "gpu", "block": "cta", "device": "gpu", "sys": "sys"}[memory_scope]


@triton.jit
def tg_atomic(operation, array, indices, update, check_bounds=True, memory_order=None, memory_scope=None):
    pointers, inside = tg_addresses(array, indices, None, check_bounds)
    scope: tl.constexpr = tg_scope(memory_scope)
    value = tg_convert(update, array.pointer.dtype.element_ty)
    # The barriers extend a release or an acquire to all of the block's threads.
    tl.debug_barrier()
    if operation == "add":
        old = tl.atomic_add(pointers, value, inside, memory_order, scope)
    elif operation == "max":
        old = tl.atomic_max(pointers, value, inside, memory_order, scope)
    elif operation == "min":
        old = tl.atomic_min(pointers, value, inside, memory_order, scope)
    elif operation == "and":
        old = tl.atomic_and(pointers, value, inside, memory_order, scope)
    elif operation == "or":
        old = tl.atomic_or(pointers, value, inside, memory_order, scope)
    elif operation == "xor":
        old = tl.atomic_xor(pointers, value, inside, memory_order, scope)
    else:
        old = tl.atomic_xchg(pointers, value, inside, memory_order, scope)
    tl.debug_barrier()
    return old


@triton.jit
def tg_atomic_cas(array, indices, expected, desired, check_bounds=True, memory_order=None, memory_scope=None):
    pointers, inside = tg_addresses(array, indices, None, check_bounds)
    wanted = tl.broadcast(tg_convert(expected, array.pointer.dtype.element_ty), pointers)[0]
    # Triton's has no mask. Out of bounds, this swaps the first element for itself.
    replacement = tl.where(inside, tg_convert(desired, wanted.dtype), wanted)
    pointers = tl.where(inside, pointers, array.pointer)
    tl.debug_barrier()
    old = tl.atomic_cas(pointers, wanted, replacement, memory_order, tg_scope(memory_scope))
    tl.debug_barrier()
    return tl.where(inside, old, wanted)
