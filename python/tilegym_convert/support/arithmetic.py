"""cuTile's operators. Triton's choose other types, and round integer quotients to zero."""

import triton
import triton.language as tl

from .hardware import tg_instruction, tg_libm
from .promotion import (
    tg_common_type,
    tg_computing_type,
    tg_convert,
    tg_is_emulated,
    tg_is_number,
    tg_is_tuple,
    tg_promote,
    tg_type_of,
    tg_typed,
    tg_widen,
)


@triton.constexpr_function
def tg_inverted(constant):
    """Python's ~True is -2."""
    return not constant if isinstance(constant, bool) else ~constant


@triton.jit
def tg_compare(x, relation, y):
    a, b = tg_promote(x, y, tg_common_type(x, y))
    if relation == "<" or relation == ">":
        holds = a < b if relation == "<" else a > b
    elif relation == "<=" or relation == ">=":
        holds = a <= b if relation == "<=" else a >= b
    else:
        holds = a == b if relation == "==" else a != b
    return holds


@triton.jit
def tg_bitwise(x, operator, y):
    a, b = tg_promote(x, y, tg_common_type(x, y))
    if operator == "<<" or operator == ">>":
        result = a << b if operator == "<<" else a >> b
    else:
        result = a & b if operator == "&" else a | b if operator == "|" else a ^ b
    return result


@triton.jit
def tg_add(x, y, flush_to_zero=False):
    dtype: tl.constexpr = tg_common_type(x, y)
    a, b = tg_promote(x, y, dtype)
    if flush_to_zero and dtype == tl.float32:
        result = tg_instruction("add", True, a, b)
    else:
        result = tg_convert(a + b, dtype) if tg_is_emulated(dtype) else a + b
    return result


@triton.jit
def tg_sub(x, y, flush_to_zero=False):
    dtype: tl.constexpr = tg_common_type(x, y)
    a, b = tg_promote(x, y, dtype)
    if flush_to_zero and dtype == tl.float32:
        result = tg_instruction("sub", True, a, b)
    else:
        result = tg_convert(a - b, dtype) if tg_is_emulated(dtype) else a - b
    return result


@triton.jit
def tg_mul(x, y, flush_to_zero=False):
    dtype: tl.constexpr = tg_common_type(x, y)
    a, b = tg_promote(x, y, dtype)
    if flush_to_zero and dtype == tl.float32:
        result = tg_instruction("mul", True, a, b)
    else:
        result = tg_convert(a * b, dtype) if tg_is_emulated(dtype) else a * b
    return result


@triton.jit
def tg_minimum(x, y, propagate_nan=False, flush_to_zero=False):
    dtype: tl.constexpr = tg_common_type(x, y)
    a, b = tg_promote(x, y, dtype)
    if flush_to_zero and dtype == tl.float32:
        result = tg_instruction("min.NaN" if propagate_nan else "min", True, a, b)
    else:
        result = tl.minimum(a, b, tl.PropagateNan.ALL if propagate_nan else tl.PropagateNan.NONE)
    return tg_convert(result, dtype)


@triton.jit
def tg_maximum(x, y, propagate_nan=False, flush_to_zero=False):
    dtype: tl.constexpr = tg_common_type(x, y)
    a, b = tg_promote(x, y, dtype)
    if flush_to_zero and dtype == tl.float32:
        result = tg_instruction("max.NaN" if propagate_nan else "max", True, a, b)
    else:
        result = tl.maximum(a, b, tl.PropagateNan.ALL if propagate_nan else tl.PropagateNan.NONE)
    return tg_convert(result, dtype)


@triton.jit
def tg_where(condition, x, y):
    dtype: tl.constexpr = tg_common_type(x, y)
    a, b = tg_promote(x, y, dtype)
    return tg_convert(tl.where(condition, a, b), dtype)


@triton.jit
def tg_negative(x):
    """Triton subtracts from zero, so that -0.0 is never the result and -True is True."""
    tile = tg_typed(x)
    dtype: tl.constexpr = tl.int32 if tile.dtype == tl.int1 else tile.dtype
    value = tile.to(tg_computing_type(dtype))
    return tg_convert(value * -1 if dtype.is_floating() else -value, dtype)


@triton.jit
def tg_abs(x):
    tile = tg_typed(x)
    return tg_convert(tl.abs(tile.to(tg_computing_type(tile.dtype))), tile.dtype)


@triton.jit
def tg_arange(size, dtype, start, step):
    steps = tg_mul(tg_convert(tl.arange(0, size), dtype), tg_convert(step, dtype))
    return tg_add(steps, tg_convert(start, dtype))


@triton.constexpr_function
def tg_mode(name, rounding_mode):
    return f"{name}.{rounding_mode or 'rn'}"


@triton.jit
def tg_truediv(x, y, rounding_mode=None, flush_to_zero=False):
    dtype: tl.constexpr = tg_common_type(x, y, True)
    a, b = tg_promote(x, y, dtype)
    if dtype == tl.float64:
        quotient = a / b
    elif flush_to_zero or rounding_mode == "approx" or rounding_mode == "full":
        quotient = tg_instruction(tg_mode("div", rounding_mode), flush_to_zero, tg_widen(a), tg_widen(b))
    else:
        quotient = tl.div_rn(tg_widen(a), tg_widen(b))
    return tg_convert(quotient, dtype)


@triton.jit
def tg_floordiv(x, y):
    dtype: tl.constexpr = tg_common_type(x, y)
    a, b = tg_promote(x, y, dtype)
    if dtype.is_floating():
        quotient = tl.floor(tg_widen(tg_truediv(x, y)))
    else:
        quotient = a // b - ((a % b != 0) & ((a < 0) != (b < 0))).to(dtype)
    return tg_convert(quotient, dtype)


@triton.jit
def tg_cdiv(x, y):
    a, b = tg_promote(x, y, tg_common_type(x, y))
    return a // b + ((a % b != 0) & ((a < 0) == (b < 0))).to(a.dtype)


@triton.jit
def tg_mod(x, y):
    """The result has the divisor's sign, even if it is zero."""
    dtype: tl.constexpr = tg_common_type(x, y)
    a, b = tg_promote(x, y, dtype)
    if dtype.is_floating():
        a, b = tl.broadcast(tg_widen(a), tg_widen(b))
        rest = tg_libm.fmod(a, b)
        rest = tl.where(rest == 0, tl.where(b < 0, tg_typed(-0.0), 0.0), rest)
    else:
        rest = a % b
    return tg_convert(tl.where((rest != 0) & ((rest < 0) != (b < 0)), rest + b, rest), dtype)


@triton.jit
def tg_pow(x, y):
    dtype: tl.constexpr = tg_common_type(x, y, True)
    a, b = tg_promote(x, y, dtype)
    base, exponent = tg_widen(a), tg_widen(b)
    if not tg_is_tuple(y) and tg_type_of(y).is_int():  # which is not rounded to the base's type
        exponent = tg_convert(y, base.dtype)
    base, exponent = tl.broadcast(base, exponent)
    return tg_convert(base * base if tg_is_number(y) and y == 2 else tg_libm.pow(base, exponent), dtype)
