"""Arithmetic where Triton's differs: it rounds integer quotients to zero, and widens 16-bit results."""

import dataclasses

import numpy
import triton
import triton.language as tl
import triton.language.extra.libdevice


class tg_InterpretedLibm:
    """Stands in for libdevice, which Triton's interpreter lacks."""

    def __getattr__(self, name):
        function = getattr(numpy, {"pow": "power", "atan2": "arctan2"}.get(name, name))
        return lambda x, *others: tl.tensor(
            dataclasses.replace(x.handle, data=function(x.handle.data, *(y.handle.data for y in others))),
            x.type,
        )


tg_libm = tg_InterpretedLibm() if triton.knobs.runtime.interpret else triton.language.extra.libdevice


@triton.constexpr_function
def tg_is_number(value):
    return isinstance(value, int | float)


@triton.constexpr_function
def tg_inverted(constant):
    """Python's ~True is -2."""
    return not constant if isinstance(constant, bool) else ~constant


@triton.jit
def tg_convert(x, dtype):
    """tl.cast would round a constant to float32 on its way to float64."""
    return tl.full((), x, dtype) if tg_is_number(x) and dtype == tl.float64 else tl.cast(x, dtype)


@triton.jit
def tg_promote(x, y):
    """Both operands in their common type. A constant takes the other's type if it can."""
    both = x + y
    return tg_convert(x, both.dtype), tg_convert(y, both.dtype)


@triton.jit
def tg_compare(x, relation, y):
    """Triton's operators would compare any tile with a constant as float32."""
    a, b = tg_promote(x, y)
    if relation == "<" or relation == ">":
        holds = a < b if relation == "<" else a > b
    elif relation == "<=" or relation == ">=":
        holds = a <= b if relation == "<=" else a >= b
    else:
        holds = a == b if relation == "==" else a != b
    return holds


@triton.jit
def tg_add(x, y):
    """Triton's operators would keep six decimals of a constant that meets a bfloat16."""
    a, b = tg_promote(x, y)
    return a + b


@triton.jit
def tg_sub(x, y):
    a, b = tg_promote(x, y)
    return a - b


@triton.jit
def tg_mul(x, y):
    a, b = tg_promote(x, y)
    return a * b


@triton.jit
def tg_where(condition, x, y):
    a, b = tg_promote(x, y)
    return tl.where(condition, a, b)


@triton.jit
def tg_negative(x):
    """In Triton's one bit, -True is True."""
    tile = x
    return -(tile.to(tl.int32) if tile.dtype == tl.int1 else tile)


@triton.jit
def tg_widen(x):
    tile = x
    return tile if tile.dtype == tl.float64 else tile.to(tl.float32)


@triton.jit
def tg_narrow(result, operand):
    tile = operand
    return result.to(tile.dtype) if tile.dtype.is_floating() else result


@triton.jit
def tg_truediv(x, y, rounding_mode=None):
    a, b = tg_promote(x, y)
    if a.dtype == tl.float64 or rounding_mode == "approx" or rounding_mode == "full":
        quotient = tg_widen(a) / tg_widen(b)
    else:
        quotient = tl.div_rn(tg_widen(a), tg_widen(b))
    return tg_narrow(quotient, a)


@triton.jit
def tg_floordiv(x, y):
    a, b = tg_promote(x, y)
    if a.dtype.is_floating():
        quotient = tl.floor(tg_widen(tg_truediv(a, b)))
    else:
        quotient = a // b - ((a % b != 0) & ((a < 0) != (b < 0))).to(a.dtype)
    return quotient.to(a.dtype)


@triton.jit
def tg_cdiv(x, y):
    a, b = tg_promote(x, y)
    return a // b + ((a % b != 0) & ((a < 0) == (b < 0))).to(a.dtype)


@triton.jit
def tg_mod(x, y):
    a, b = tg_promote(x, y)
    rest = tg_libm.fmod(tg_widen(a), tg_widen(b)) if a.dtype.is_floating() else a % b
    return tl.where((rest != 0) & ((rest < 0) != (b < 0)), rest + b, rest).to(a.dtype)


@triton.jit
def tg_minimum(x, y, propagate_nan=False):
    a, b = tg_promote(x, y)
    return tl.minimum(a, b, tl.PropagateNan.ALL if propagate_nan else tl.PropagateNan.NONE).to(a.dtype)


@triton.jit
def tg_maximum(x, y, propagate_nan=False):
    a, b = tg_promote(x, y)
    return tl.maximum(a, b, tl.PropagateNan.ALL if propagate_nan else tl.PropagateNan.NONE).to(a.dtype)


@triton.jit
def tg_pow(x, y):
    a, b = tg_promote(x, y)
    a, b = tl.broadcast(a, b)
    power = tg_widen(a) * tg_widen(a) if tg_is_number(y) and y == 2 else tg_libm.pow(tg_widen(a), tg_widen(b))
    return tg_narrow(power, a)


@triton.jit
def tg_atan2(x, y):
    a, b = tg_promote(x, y)
    a, b = tl.broadcast(a, b)
    return tg_narrow(tg_libm.atan2(tg_widen(a), tg_widen(b)), a)


@triton.jit
def tg_isnan(x):
    return x != x


@triton.jit
def tg_exp(x, rounding_mode=None):
    return tg_narrow(tl.exp(tg_widen(x)) if rounding_mode == "approx" else tg_libm.exp(tg_widen(x)), x)


@triton.jit
def tg_sqrt(x):
    wide = tg_widen(x)
    return tg_narrow(tl.sqrt(wide) if wide.dtype == tl.float64 else tl.sqrt_rn(wide), x)


@triton.jit
def tg_exp2(x):
    return tg_narrow(tl.exp2(tg_widen(x)), x)


@triton.jit
def tg_log(x):
    return tg_narrow(tl.log(tg_widen(x)), x)


@triton.jit
def tg_log2(x):
    return tg_narrow(tl.log2(tg_widen(x)), x)


@triton.jit
def tg_rsqrt(x):
    return tg_narrow(tl.rsqrt(tg_widen(x)), x)


@triton.jit
def tg_sin(x):
    return tg_narrow(tl.sin(tg_widen(x)), x)


@triton.jit
def tg_cos(x):
    return tg_narrow(tl.cos(tg_widen(x)), x)


@triton.jit
def tg_tan(x):
    return tg_narrow(tg_libm.tan(tg_widen(x)), x)


@triton.jit
def tg_sinh(x):
    return tg_narrow(tg_libm.sinh(tg_widen(x)), x)


@triton.jit
def tg_cosh(x):
    return tg_narrow(tg_libm.cosh(tg_widen(x)), x)


@triton.jit
def tg_tanh(x):
    return tg_narrow(tg_libm.tanh(tg_widen(x)), x)


@triton.jit
def tg_floor(x):
    return tg_narrow(tl.floor(tg_widen(x)), x) if x.dtype.is_floating() else x


@triton.jit
def tg_ceil(x):
    return tg_narrow(tl.ceil(tg_widen(x)), x) if x.dtype.is_floating() else x
