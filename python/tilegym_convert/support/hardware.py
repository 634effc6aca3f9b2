"""Math that Triton's interpreter lacks: libdevice, and single instructions of the GPU."""

import dataclasses

import numpy
import triton
import triton.language as tl
import triton.language.extra.libdevice

from .promotion import tg_INTERPRETED


class tg_InterpretedLibm:
    """Stands in for libdevice."""

    def __getattr__(self, name):
        function = getattr(numpy, {"pow": "power", "atan2": "arctan2"}.get(name, name))
        return lambda x, *others: tl.tensor(
            dataclasses.replace(x.handle, data=function(x.handle.data, *(y.handle.data for y in others))),
            x.type,
        )


tg_libm = tg_InterpretedLibm() if tg_INTERPRETED else triton.language.extra.libdevice


def tg_flushed(data, flush):
    return numpy.where(abs(data) < 2**-126, numpy.copysign(numpy.float32(0), data), data) if flush else data


def tg_interpreted_instruction(name, flush, x, y=None):
    exact = {
        **{"add": numpy.add, "sub": numpy.subtract, "mul": numpy.multiply, "div": numpy.divide},
        **{"max": numpy.fmax, "min": numpy.fmin, "max.NaN": numpy.maximum, "min.NaN": numpy.minimum},
        **{"ex2": numpy.exp2, "sqrt": numpy.sqrt, "rsqrt": lambda data: data**-0.5, "tanh": numpy.tanh},
    }
    function = exact.get(name) or exact[name.partition(".")[0]]
    operands = [x] if y is None else tl.broadcast(x, y)
    result = tg_flushed(function(*(tg_flushed(tile.handle.data, flush) for tile in operands)), flush)
    return tl.tensor(dataclasses.replace(operands[0].handle, data=result), operands[0].type)


@triton.constexpr_function
def tg_assembly(name, flush, operands):
    return f"{name}{'.ftz' if flush else ''}.f32 {operands};"


@triton.jit
def tg_compiled_instruction(name, flush, x, y=None):
    """One instruction of PTX on float32. With `flush`, subnormal operands and results are zero."""
    if y is None:
        result = tl.inline_asm_elementwise(
            tg_assembly(name, flush, "$0, $1"), "=f,f", [x], tl.float32, True, 1
        )
    else:
        text: tl.constexpr = tg_assembly(name, flush, "$0, $1, $2")
        result = tl.inline_asm_elementwise(text, "=f,f,f", [x, y], tl.float32, True, 1)
    return result


tg_instruction = tg_interpreted_instruction if tg_INTERPRETED else tg_compiled_instruction
