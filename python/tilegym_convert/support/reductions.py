"""Reductions, scans and matrix products."""

import triton
import triton.language as tl

from .hardware import tg_instruction
from .promotion import tg_common_type, tg_computing_type, tg_convert, tg_is_emulated, tg_is_tuple
from .shapes import tg_from_the_front, tg_reshape, tg_round_to_tf32, tg_shape, tg_Tf32


@triton.constexpr_function
def tg_last_first(axis, rank):
    return tuple(sorted(range(rank) if axis is None else tg_from_the_front(axis, rank), reverse=True))


@triton.constexpr_function
def tg_counting_type(dtype):
    return tl.int32 if dtype == tl.int1 else dtype


@triton.jit
def tg_reduce(x, axis, keepdims, reduce):
    axes: tl.constexpr = tg_last_first(axis, len(x.shape))
    result = x.to(tg_computing_type(tg_counting_type(x.dtype)))
    for i in tl.static_range(len(axes)):
        result = reduce(result, axes[i], keep_dims=keepdims)
    return tg_convert(result, tg_counting_type(x.dtype))


@triton.jit
def tg_flushing_add(x, y):
    return tg_instruction("add", True, x, y)


@triton.jit
def tg_flushing_sum_along(x, axis, keep_dims):
    return tl.reduce(x, axis, tg_flushing_add, keep_dims=keep_dims)


@triton.jit
def tg_sum(x, axis=None, keepdims=False, flush_to_zero=False):
    flushes: tl.constexpr = flush_to_zero and x.dtype == tl.float32
    return tg_reduce(x, axis, keepdims, tg_flushing_sum_along if flushes else tl.sum)


@triton.jit
def tg_max(x, axis=None, keepdims=False, flush_to_zero=False):
    top = tg_reduce(x, axis, keepdims, tl.max)
    return tg_instruction("max", True, top, top) if flush_to_zero and x.dtype == tl.float32 else top


@triton.jit
def tg_min(x, axis=None, keepdims=False, flush_to_zero=False):
    least = tg_reduce(x, axis, keepdims, tl.min)
    return tg_instruction("min", True, least, least) if flush_to_zero and x.dtype == tl.float32 else least


@triton.jit
def tg_multiply(x, y):
    return x * y


@triton.jit
def tg_product_along(x, axis, keep_dims):
    return tl.reduce(x, axis, tg_multiply, keep_dims=keep_dims)


@triton.jit
def tg_flushing_multiply(x, y):
    return tg_instruction("mul", True, x, y)


@triton.jit
def tg_flushing_product_along(x, axis, keep_dims):
    return tl.reduce(x, axis, tg_flushing_multiply, keep_dims=keep_dims)


@triton.jit
def tg_prod(x, axis=None, keepdims=False, flush_to_zero=False):
    flushes: tl.constexpr = flush_to_zero and x.dtype == tl.float32
    return tg_reduce(x, axis, keepdims, tg_flushing_product_along if flushes else tg_product_along)


@triton.constexpr_function
def tg_ones(rank):
    return (1,) * rank


@triton.jit
def tg_position_of(x, axis, keepdims, extreme):
    """The first position that holds the extreme value. NaN never does."""
    values = tg_reshape(x, -1) if axis is None else x
    along: tl.constexpr = 0 if axis is None else axis
    position = tl.argmax((values == extreme(values, along, True)).to(tl.int32), along, keep_dims=keepdims)
    return tg_reshape(position, tg_ones(len(x.shape))) if axis is None and keepdims else position


@triton.jit
def tg_argmax(x, axis=None, keepdims=False):
    return tg_position_of(x, axis, keepdims, tg_max)


@triton.jit
def tg_argmin(x, axis=None, keepdims=False):
    return tg_position_of(x, axis, keepdims, tg_min)


@triton.jit
def tg_cumsum(x, axis=0, reverse=False, flush_to_zero=False):
    values = x.to(tg_computing_type(tg_counting_type(x.dtype)))
    if flush_to_zero and x.dtype == tl.float32:
        values = tl.associative_scan(values, axis, tg_flushing_add, reverse)
    else:
        values = tl.cumsum(values, axis, reverse)
    return tg_convert(values, tg_counting_type(x.dtype))


@triton.jit
def tg_cumprod(x, axis=0, reverse=False, flush_to_zero=False):
    values = x.to(tg_computing_type(tg_counting_type(x.dtype)))
    if flush_to_zero and x.dtype == tl.float32:
        values = tl.associative_scan(values, axis, tg_flushing_multiply, reverse)
    else:
        values = tl.cumprod(values, axis, reverse)
    return tg_convert(values, tg_counting_type(x.dtype))


@triton.constexpr_function
def tg_in_batch(shape, other_shape):
    """`shape` with the leading axis of whichever has the longer one."""
    shapes = tg_shape(shape), tg_shape(other_shape)
    return max(extents[:-2] for extents in shapes) + shapes[0][-2:]


@triton.jit
def tg_mma(x, y, acc, use_fast_acc=False):
    a = x.tile if tg_is_tuple(x) else x
    b = y.tile if tg_is_tuple(y) else y
    if tg_is_emulated(a.dtype):
        a, b = a.to(tl.float32), b.to(tl.float32)
    if len(acc.shape) == 3:
        a = tl.broadcast(a, tl.full(tg_in_batch(a.shape, acc.shape), 0, tl.int1))[0]
        b = tl.broadcast(b, tl.full(tg_in_batch(b.shape, acc.shape), 0, tl.int1))[0]
    if (
        a.shape[-1] * a.dtype.primitive_bitwidth < 256
        or a.shape[-1] < 16
        or a.dtype == tl.uint8
        or b.dtype == tl.uint8
    ):
        # tl.dot takes neither so short a sum nor unsigned bytes.
        products = tl.expand_dims(a.to(acc.dtype), -1) * tl.expand_dims(b.to(acc.dtype), -3)
        result = acc + tl.sum(products, len(acc.shape) - 1)
    elif a.dtype.is_fp8() and not use_fast_acc:
        # Hopper sums fp8 products in fewer bits. Like cuBLAS, move to the accumulator every 128 terms.
        result = tl.dot(a, b, acc, max_num_imprecise_acc=min(a.shape[-1], 128), out_dtype=acc.dtype)
    else:
        # Triton's default for float32 is tf32, which cuTile uses only when asked.
        result = tl.dot(a, b, acc, input_precision="tf32" if tg_is_tuple(x) else "ieee", out_dtype=acc.dtype)
    return result


@triton.constexpr_function
def tg_product_shape(left, right):
    """A vector's axis is left out, as in NumPy."""
    left, right = tg_shape(left), tg_shape(right)
    return max(left[:-2], right[:-2]) + left[-2:-1] + (right[-1:] if len(right) > 1 else ())


@triton.constexpr_function
def tg_accumulator_type(dtype):
    return tl.int32 if dtype.is_int() else dtype if dtype.is_fp64() else tl.float32


@triton.jit
def tg_matmul(x, y):
    a = x.tile if tg_is_tuple(x) else x
    b = y.tile if tg_is_tuple(y) else y
    shape: tl.constexpr = tg_product_shape(a.shape, b.shape)
    if a.dtype != b.dtype:
        common: tl.constexpr = tg_common_type(a, b)
        a, b = tg_convert(a, common), tg_convert(b, common)
    a = a[None, :] if len(a.shape) == 1 else a
    b = b[:, None] if len(b.shape) == 1 else b
    zeros = tl.full(tg_product_shape(a.shape, b.shape), 0, tg_accumulator_type(a.dtype))
    if tg_is_tuple(x):
        result = tg_Tf32(tg_round_to_tf32(tg_reshape(tg_mma(tg_Tf32(a), tg_Tf32(b), zeros), shape)))
    else:
        result = tg_convert(tg_reshape(tg_mma(a, b, zeros), shape), a.dtype)
    return result
