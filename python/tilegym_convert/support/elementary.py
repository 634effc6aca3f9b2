"""Math functions. They compute in float32 or float64, and give their operand's type."""

import math

import triton
import triton.language as tl

from .arithmetic import tg_mode
from .hardware import tg_instruction, tg_libm
from .promotion import tg_common_type, tg_convert, tg_narrow, tg_promote, tg_type_of, tg_widen


@triton.constexpr_function
def tg_fold(name, x, y=None):
    """A function of constants is a constant."""
    if name in ("exp2", "rsqrt"):
        return 2**x if name == "exp2" else x**-0.5
    return getattr(math, name)(x) if y is None else getattr(math, name)(x, y)


@triton.jit
def tg_atan2(x, y):
    dtype: tl.constexpr = tg_common_type(x, y, True)
    a, b = tg_promote(x, y, dtype)
    a, b = tl.broadcast(a, b)
    return tg_convert(tg_libm.atan2(tg_widen(a), tg_widen(b)), dtype)


@triton.jit
def tg_isnan(x):
    wide = tg_widen(x)
    return wide != wide


@triton.jit
def tg_exp(x, rounding_mode=None):
    return tg_narrow(tl.exp(tg_widen(x)) if rounding_mode == "approx" else tg_libm.exp(tg_widen(x)), x)


@triton.jit
def tg_sqrt(x, rounding_mode=None, flush_to_zero=False):
    wide = tg_widen(x)
    if wide.dtype == tl.float64:
        root = tl.sqrt(wide)
    else:
        root = tg_instruction(tg_mode("sqrt", rounding_mode), flush_to_zero, wide)
    return tg_narrow(root, x)


@triton.jit
def tg_exp2(x, flush_to_zero=False):
    wide = tg_widen(x)
    power = tl.exp2(wide) if wide.dtype == tl.float64 else tg_instruction("ex2.approx", flush_to_zero, wide)
    return tg_narrow(power, x)


@triton.jit
def tg_rsqrt(x, flush_to_zero=False):
    wide = tg_widen(x)
    root = tl.rsqrt(wide) if wide.dtype == tl.float64 else tg_instruction("rsqrt.approx", flush_to_zero, wide)
    return tg_narrow(root, x)


@triton.jit
def tg_tanh(x, rounding_mode=None):
    wide = tg_widen(x)
    is_rough: tl.constexpr = rounding_mode == "approx" and wide.dtype == tl.float32
    return tg_narrow(tg_instruction("tanh.approx", False, wide) if is_rough else tg_libm.tanh(wide), x)


@triton.jit
def tg_log(x):
    return tg_narrow(tl.log(tg_widen(x)), x)


@triton.jit
def tg_log2(x):
    return tg_narrow(tl.log2(tg_widen(x)), x)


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
def tg_floor(x):
    return tg_narrow(tl.floor(tg_widen(x)), x) if tg_type_of(x).is_floating() else x


@triton.jit
def tg_ceil(x):
    return tg_narrow(tl.ceil(tg_widen(x)), x) if tg_type_of(x).is_floating() else x
