"""The types that cuTile gives to constants, and to arithmetic on two operands."""

import ctypes
import typing

import triton
import triton.language as tl

tg_INTERPRETED = tl.constexpr(triton.knobs.runtime.interpret)
tg_SOURCE = tl.constexpr("<source>")


class tg_Held(typing.NamedTuple):
    """A constant that Triton has made a run-time value. In cuTile it takes the type of a tile it meets."""

    number: tl.tensor
    doubt: tl.constexpr  # its line in tg_SOURCE if it may as well be a value that has a type, or else 0


@triton.constexpr_function
def tg_is_number(value):
    return isinstance(value, int | float)


@triton.constexpr_function
def tg_is_tuple(value):
    return isinstance(value, tuple | list | tl.tuple)


@triton.constexpr_function
def tg_float32(value):
    """cuTile rounds every float constant to float32."""
    return ctypes.c_float(value).value if isinstance(value, float) else value


@triton.constexpr_function
def tg_type_of(value):
    if not tg_is_number(value):
        return value.dtype
    if isinstance(value, bool | float):
        return tl.int1 if isinstance(value, bool) else tl.float32
    return tl.int32 if -(2**31) <= value < 2**31 else tl.int64 if value < 2**63 else tl.uint64


@triton.constexpr_function
def tg_check_int32(value, place):
    """For a constant that the kernel computes at run time."""
    if isinstance(value, int) and not -(2**31) <= value < 2**31:
        raise OverflowError(f"{place}: {value} would wrap at 32 bits; give each constant a name of its own")


@triton.constexpr_function
def tg_is_negative_zero(value):
    return isinstance(value, float) and str(tg_float32(value)) == "-0.0"


@triton.jit
def tg_typed(x):
    """A constant as a run-time value. Triton would make some uint32 or float64, and -0.0 positive."""
    if tg_is_negative_zero(x):
        value = tl.full((), -(2**31), tl.int32).to(tl.float32, bitcast=True)
    elif tg_is_number(x):
        value = tl.full((), tg_float32(x), tg_type_of(x))
    else:
        value = x
    return value


def tg_interpreted_range(*bounds):
    """The interpreter's own counters are constants, which have no type."""
    return map(tg_typed, range(*bounds))


tg_range = tg_interpreted_range if tg_INTERPRETED else tl.range


@triton.constexpr_function
def tg_is_emulated(dtype):
    """Triton's interpreter stores bfloat16, but truncates to it and cannot compute in it."""
    return bool(tg_INTERPRETED) and dtype == tl.bfloat16


@triton.jit
def tg_convert(x, dtype):
    tile = tg_typed(x) if tg_is_number(x) else x
    if tg_is_emulated(dtype):
        wide = tile.to(tl.float32)
        bits = wide.to(tl.uint32, bitcast=True)
        nearest = tl.where(wide == wide, (bits + 0x7FFF + ((bits >> 16) & 1)) >> 16, 0x7FC0)
        tile = nearest.to(tl.uint16).to(tl.bfloat16, bitcast=True)
    return tile.to(dtype)


@triton.constexpr_function
def tg_computing_type(dtype):
    return tl.float32 if tg_is_emulated(dtype) else dtype


@triton.constexpr_function
def tg_category(dtype):
    return 2 if dtype.is_floating() else 0 if dtype == tl.int1 else 1


@triton.constexpr_function
def tg_type_beside(constant, dtype):
    """The type that a constant, or a tg_Held, takes beside a tile of its own category."""
    if tg_is_tuple(constant) and constant[1]:
        own, place = tg_type_of(constant[0]), f"{tg_SOURCE.value}:{constant[1]}"
        is_scalar = not tg_is_number(constant[0]) and len(constant[0].shape) == 0
        is_default = own in (tl.int32, tl.int64, tl.float32)
        if is_scalar and is_default and (dtype.primitive_bitwidth < 32 or dtype.is_int_unsigned()):
            raise TypeError(
                f"{place}: cannot tell whether this is a constant, which cuTile makes {dtype} here, "
                f"or a {own}; give it a type with ct.full or astype wherever it is a constant"
            )
        return dtype if tg_is_number(constant[0]) else None
    return dtype


@triton.constexpr_function
def tg_common_type(x, y, is_float=False):
    """A float beats an integer, which beats a boolean. Next a tile beats a constant; then the wider."""
    first, second = (tg_type_of(value[0] if tg_is_tuple(value) else value) for value in (x, y))
    untyped = [tg_is_tuple(value) or tg_is_number(value) for value in (x, y)]
    dtype = None
    if tg_category(first) != tg_category(second):
        dtype = max(first, second, key=tg_category)
    elif untyped[0] != untyped[1]:
        dtype = tg_type_beside(x, second) if untyped[0] else tg_type_beside(y, first)
    if dtype is None:
        if first != second and first.primitive_bitwidth == second.primitive_bitwidth:
            raise TypeError(f"cuTile does not combine {first} and {second}; cast one of them")
        dtype = first if first.primitive_bitwidth > second.primitive_bitwidth else second
    if is_float and not dtype.is_floating():
        return tl.float32
    for value in (x, y) if tg_category(dtype) == 1 else ():
        if tg_is_number(value) and not dtype.get_int_min_value() <= value <= dtype.get_int_max_value():
            raise ValueError(f"the constant {value} is out of range for {dtype}")
    return dtype


@triton.jit
def tg_promote(x, y, dtype):
    a = tg_convert(x.number if tg_is_tuple(x) else x, dtype)
    b = tg_convert(y.number if tg_is_tuple(y) else y, dtype)
    return a.to(tg_computing_type(dtype)), b.to(tg_computing_type(dtype))


@triton.jit
def tg_widen(x):
    tile = tg_typed(x) if tg_is_number(x) else x
    return tile if tile.dtype == tl.float64 else tile.to(tl.float32)


@triton.jit
def tg_narrow(result, operand):
    return tg_convert(result, tg_common_type(operand, operand, True))
