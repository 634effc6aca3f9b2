"""Casts, and operations that move a tile's elements."""

import math
import typing

import triton
import triton.language as tl

from .promotion import tg_computing_type, tg_convert, tg_is_number, tg_is_tuple, tg_typed


class tg_Tf32(typing.NamedTuple):
    """Triton has no tfloat32 type: this marks a float32 tile that was rounded to it."""

    tile: tl.tensor


@triton.constexpr_function
def tg_shape(shape):
    return tuple(int(n) for n in shape) if tg_is_tuple(shape) else (int(shape),)


@triton.constexpr_function
def tg_extents(shape, rank):
    extents = tg_shape(shape) or (1,) * rank
    if len(extents) != rank:
        raise ValueError(f"a tile of shape {extents} does not suit an array of rank {rank}")
    return extents


@triton.constexpr_function
def tg_boxed(values):
    """`tg_boxed(values)[0]` turns a constant that holds a tuple into the tuple, as parts of tl need."""
    return (values,)


@triton.jit
def tg_item(values, i):
    """values[i], where a tuple of one may be given as its element."""
    return values[i] if tg_is_tuple(values) else values


@triton.jit
def tg_round_to_tf32(x):
    """To nearest even. Left to themselves, tensor cores would truncate."""
    bits = x.to(tl.uint32, bitcast=True)
    rounded = (bits + 0xFFF + ((bits >> 13) & 1)) & 0xFFFFE000
    return tl.where(x == x, rounded.to(tl.float32, bitcast=True), float("nan"))


@triton.jit
def tg_astype(x, dtype):
    tile = x.tile if tg_is_tuple(x) else tg_typed(x)
    return tg_Tf32(tg_round_to_tf32(tile.to(tl.float32))) if dtype == "tfloat32" else tg_convert(tile, dtype)


@triton.constexpr_function
def tg_fill_shape(shape, old_shape):
    """Replaces an extent of -1 by what is left."""
    extents = tg_shape(shape)
    rest = math.prod(tg_shape(old_shape)) // abs(math.prod(extents))
    return tuple(rest if n == -1 else n for n in extents)


@triton.jit
def tg_reshape(x, shape):
    tile = x.tile if tg_is_tuple(x) else tg_typed(x) if tg_is_number(x) else x
    extents: tl.constexpr = tg_fill_shape(shape, tile.shape)
    if len(tile.shape) == 0:
        tile = tl.full(extents, tile, tile.dtype)
    elif len(extents) == 0:
        tile = tg_convert(tl.max(tile.to(tg_computing_type(tile.dtype))), tile.dtype)
    elif tg_shape(tile.shape) != extents:
        tile = tl.reshape(tile, extents)
    return tg_Tf32(tile) if tg_is_tuple(x) else tile


@triton.jit
def tg_broadcast_to(x, shape):
    tile = tg_typed(x)
    return tl.broadcast(tile, tl.full(tg_shape(shape), 0, tl.int1))[0]


@triton.constexpr_function
def tg_from_the_front(axes, rank):
    return tuple(range(rank)[axis] for axis in tg_shape(axes))


@triton.jit
def tg_permute(x, axes):
    tile = x.tile if tg_is_tuple(x) else x
    tile = tl.permute(tile, tg_boxed(tg_from_the_front(axes, len(tile.shape)))[0])
    return tg_Tf32(tile) if tg_is_tuple(x) else tile


@triton.constexpr_function
def tg_swapped(rank, first, second):
    if first is None and rank != 2:
        raise ValueError(f"transposing a tile of rank {rank} needs both axes")
    first, second = (0, 1) if first is None else (first, second)
    axes = list(range(rank))
    axes[first], axes[second] = axes[second], axes[first]
    return tuple(axes)


@triton.jit
def tg_transpose(x, axis0=None, axis1=None):
    tile = x.tile if tg_is_tuple(x) else x
    return tg_permute(x, tg_swapped(len(tile.shape), axis0, axis1))


@triton.constexpr_function
def tg_with_extent(shape, axis, extent):
    extents = list(tg_shape(shape))
    extents[axis] = extent
    return tuple(extents)


@triton.constexpr_function
def tg_all_but(rank, axis):
    return tuple(other for other in range(rank) if other != axis)


@triton.jit
def tg_extract(x, index, shape):
    extents: tl.constexpr = tg_extents(shape, len(x.shape))
    for axis in tl.static_range(len(extents)):
        if x.shape[axis] != extents[axis]:
            picks = tg_item(index, axis) * extents[axis] + tl.arange(0, extents[axis])
            picks = tl.expand_dims(picks, tg_all_but(len(extents), axis))
            x = tl.gather(x, tl.broadcast_to(picks, tg_with_extent(x.shape, axis, extents[axis])), axis)
    return tg_reshape(x, shape)


@triton.constexpr_function
def tg_last_moved_to(rank, axis):
    axes = list(range(rank))
    axes.insert(axes[axis], rank)
    return tuple(axes)


@triton.jit
def tg_cat(tiles, axis):
    first, second = tiles
    pair = tg_permute(tl.join(first, second), tg_last_moved_to(len(first.shape), axis))
    return tl.reshape(pair, tg_with_extent(first.shape, axis, 2 * first.shape[axis]))
