"""What each name of cuTile becomes in Triton. Whatever is not listed here is refused."""

from dataclasses import dataclass, field, replace
from typing import Literal

import libcst as cst

Access = Literal["load", "store", "gather", "scatter", "atomic", "measure"]
# A result's type: its operands', theirs with booleans as integers, theirs with integers as floats, or fixed.
Gives = Literal["same", "count", "float", "boolean", "integer"]


@dataclass(frozen=True)
class Op:
    """A function of cuTile.

    `triton` is either the name of a function that takes the same arguments, or a template over them.
    `signature` lists the parameters that convert, with `?` after an optional one.
    """

    triton: str
    signature: str
    access: Access | None = None  # what it does with its first argument, an array
    folded: str | None = None  # the template for constant operands, whose result is a constant
    careful: str | None = None  # takes the place of `triton` where that would differ: see analysis/care.py
    gives: Gives = "same"
    defaults: dict[str, str] = field(default_factory=dict)  # for a template's optional parameters
    keywords: tuple[str, ...] = ()  # more parameters, which go by name only
    hints: tuple[str, ...] = ()  # keywords that cannot change the result, and are dropped

    @property
    def writes(self) -> bool:
        return self.access in ("store", "scatter", "atomic")

    @property
    def parameters(self) -> list[str]:
        return [word.rstrip("?") for word in self.signature.split()]

    @property
    def required(self) -> list[str]:
        return [word for word in self.signature.split() if not word.endswith("?")]


# Triton needs these while it compiles, as cuTile does.
CONSTANT_PARAMETERS = {
    *("shape", "size", "order", "axis", "axes", "axis0", "axis1", "dtype", "keepdims", "reverse"),
    *("padding_mode", "check_bounds", "allow_tma", "memory_order", "memory_scope", "propagate_nan"),
    "flush_to_zero",
}

_FLUSH = ("flush_to_zero",)
_NEAREST = ("rounding_mode",)  # of the modes that convert, these ops take only their default
_LATENCY = ("latency",)
_ORDERING = "check_bounds? memory_order? memory_scope?"


def _operator(symbol: str, name: str) -> Op:
    template = f"({{x}} {symbol} {{y}})"
    return Op(template, "x y", folded=template, careful=f"tg_{name}")


def _arithmetic(symbol: str, name: str) -> Op:
    return replace(_operator(symbol, name), keywords=_FLUSH, hints=_NEAREST)


def _bitwise(symbol: str) -> Op:
    return replace(_operator(symbol, ""), careful=f'tg_bitwise({{x}}, "{symbol}", {{y}})')


def _relation(symbol: str) -> Op:
    return replace(_operator(symbol, ""), careful=f'tg_compare({{x}}, "{symbol}", {{y}})', gives="boolean")


def _math(name: str, signature: str = "x", keywords: tuple[str, ...] = ()) -> Op:
    return Op(f"tg_{name}", signature, folded=f'tg_fold("{name}", {{x}})', gives="float", keywords=keywords)


OPS: dict[str, Op] = {
    "bid": Op("tl.program_id", "axis", gives="integer"),
    "num_blocks": Op("tl.num_programs", "axis", gives="integer"),
    "num_tiles": Op("tg_num_tiles", "array axis shape order?", "measure", gives="integer"),
    "load": Op(
        "tg_load", "array index shape order? padding_mode? check_bounds? allow_tma?", "load", hints=_LATENCY
    ),
    "store": Op("tg_store", "array index tile order? check_bounds? allow_tma?", "store", hints=_LATENCY),
    "gather": Op("tg_gather", "array indices mask? padding_value? check_bounds?", "gather", hints=_LATENCY),
    "scatter": Op("tg_scatter", "array indices value mask? check_bounds?", "scatter", hints=_LATENCY),
    "atomic_cas": Op("tg_atomic_cas", f"array indices expected desired {_ORDERING}", "atomic"),
    **{
        f"atomic_{name}": Op(
            f'tg_atomic("{name}", {{array}}, {{indices}}, {{update}}, {{check_bounds}}, '
            "{memory_order}, {memory_scope})",
            f"array indices update {_ORDERING}",
            "atomic",
            defaults={"check_bounds": "True", "memory_order": '"acq_rel"', "memory_scope": '"device"'},
        )
        for name in ("add", "max", "min", "and", "or", "xor", "xchg")
    },
    # Making tiles
    "full": Op(
        "tl.full({shape}, {fill_value}, {dtype})",
        "shape fill_value dtype",
        careful="tl.full({shape}, tg_convert({fill_value}, {dtype}), {dtype})",
    ),
    "zeros": Op("tl.full({shape}, 0, {dtype})", "shape dtype"),
    "ones": Op(
        "tl.full({shape}, 1, {dtype})",
        "shape dtype",
        careful="tl.full({shape}, tg_convert(1.0, {dtype}), {dtype})",
    ),
    "arange": Op(
        "tg_arange({size}, {dtype}, {start}, {step})",
        "size dtype start? step?",
        defaults={"start": "0", "step": "1"},
    ),
    # Types and shapes
    "astype": Op("tl.cast({x}, {dtype})", "x dtype", careful="tg_convert({x}, {dtype})"),
    "bitcast": Op("tl.cast({x}, {dtype}, bitcast=True)", "x dtype"),
    "item": Op("tg_reshape({x}, ())", "x"),
    "reshape": Op("tg_reshape", "x shape"),
    "permute": Op("tg_permute", "x axes"),
    "transpose": Op("tg_transpose", "x axis0? axis1?"),
    "expand_dims": Op("tl.expand_dims", "x axis"),
    "broadcast_to": Op("tg_broadcast_to", "x shape"),
    "extract": Op("tg_extract", "x index shape"),
    "cat": Op("tg_cat", "tiles axis"),
    # Products, reductions and scans
    "mma": Op("tg_mma", "x y acc use_fast_acc?"),
    "matmul": Op("tg_matmul", "x y"),
    **{
        name: Op(f"tg_{name}", "x axis? keepdims?", gives="count", keywords=_FLUSH, hints=_NEAREST)
        for name in ("sum", "prod", "max", "min")
    },
    **{name: Op(f"tg_{name}", "x axis? keepdims?", gives="integer") for name in ("argmax", "argmin")},
    **{
        name: Op(f"tg_{name}", "x axis? reverse?", gives="count", keywords=_FLUSH, hints=_NEAREST)
        for name in ("cumsum", "cumprod")
    },
    # Elementwise
    "add": _arithmetic("+", "add"),
    "sub": _arithmetic("-", "sub"),
    "mul": _arithmetic("*", "mul"),
    "bitwise_and": _bitwise("&"),
    "bitwise_or": _bitwise("|"),
    "bitwise_xor": _bitwise("^"),
    "bitwise_lshift": _bitwise("<<"),
    "bitwise_rshift": _bitwise(">>"),
    "greater": _relation(">"),
    "greater_equal": _relation(">="),
    "less": _relation("<"),
    "less_equal": _relation("<="),
    "equal": _relation("=="),
    "not_equal": _relation("!="),
    "bitwise_not": Op("(~{x})", "x", folded="tg_inverted({x})"),
    "negative": Op("tg_negative", "x", folded="(-{x})"),
    "abs": Op("tg_abs", "x", folded="max({x}, -{x})"),
    "truediv": Op("tg_truediv", "x y rounding_mode?", folded="({x} / {y})", gives="float", keywords=_FLUSH),
    "floordiv": Op("tg_floordiv", "x y", folded="({x} // {y})"),
    "mod": Op("tg_mod", "x y", folded="({x} % {y})"),
    "pow": Op("tg_pow", "x y", folded="({x} ** {y})", gives="float"),
    "cdiv": Op("tg_cdiv", "x y", folded="(-(-{x} // {y}))"),
    "minimum": Op("tg_minimum", "x y propagate_nan?", folded="min({x}, {y})", keywords=_FLUSH),
    "maximum": Op("tg_maximum", "x y propagate_nan?", folded="max({x}, {y})", keywords=_FLUSH),
    "atan2": Op("tg_atan2", "x y", folded='tg_fold("atan2", {x}, {y})', gives="float"),
    "where": Op("tl.where", "cond x y", careful="tg_where({cond}, {x}, {y})"),
    "isnan": replace(_math("isnan"), gives="boolean"),
    "sqrt": _math("sqrt", "x rounding_mode?", _FLUSH),
    **{name: _math(name, "x rounding_mode?") for name in ("exp", "tanh")},
    **{name: _math(name, "x", _FLUSH) for name in ("exp2", "rsqrt")},
    **{name: _math(name) for name in ("log", "log2", "sin", "cos", "tan", "sinh", "cosh")},
    **{name: replace(_math(name), gives="same") for name in ("floor", "ceil")},
}

# The common case, and the one that a file which mentions tfloat32 needs.
PLAIN_ARANGE = Op("tl.arange(0, {size})", "size dtype")
ASTYPE_WITH_TF32 = Op("tg_astype", "x dtype")

METHODS = {"astype", "reshape", "permute", "transpose", "extract", "item"}
BUILTINS = {"min": "minimum", "max": "maximum", "abs": "abs"}
# By the name of libcst's node.
_OPERATORS = {
    **{"Add": "add", "Subtract": "sub", "Multiply": "mul", "Divide": "truediv", "FloorDivide": "floordiv"},
    **{"Modulo": "mod", "Power": "pow", "MatrixMultiply": "matmul", "Minus": "negative"},
    **{"BitAnd": "bitwise_and", "BitOr": "bitwise_or", "BitXor": "bitwise_xor", "BitInvert": "bitwise_not"},
    **{"LeftShift": "bitwise_lshift", "RightShift": "bitwise_rshift"},
}

_DTYPES = {
    **{name: name for name in ("float16", "bfloat16", "float32", "float64")},
    **{f"{sign}int{bits}": f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)},
    **{"bool": "int1", "bool_": "int1", "float8_e4m3fn": "float8e4nv", "float8_e5m2": "float8e5"},
}
_ENUMS = {
    "PaddingMode": ("UNDETERMINED", "ZERO", "NAN", "POS_INF", "NEG_INF"),
    "MemoryOrder": ("RELAXED", "ACQUIRE", "RELEASE", "ACQ_REL"),
    "MemoryScope": ("BLOCK", "DEVICE", "SYS"),
    "RoundingMode": ("RN", "FULL", "APPROX"),
}

# Constants, by their full names.
VALUES: dict[str, str] = {
    **{f"{module}.{a}": f"tl.{b}" for module in ("cuda.tile", "numpy", "torch") for a, b in _DTYPES.items()},
    **{f"cuda.tile.{enum}.{name}": f'"{name.lower()}"' for enum, names in _ENUMS.items() for name in names},
    "cuda.tile.tfloat32": '"tfloat32"',
    **{
        f"{module}.{name}": f'float("{name}")'
        for module in ("math", "numpy", "torch")
        for name in ("inf", "nan")
    },
    **{f"{module}.pi": "3.141592653589793" for module in ("math", "numpy", "torch")},
    **{f"{module}.e": "2.718281828459045" for module in ("math", "numpy", "torch")},
}

# What host code may use besides.
HOST_FUNCTIONS = {
    "cuda.tile.launch": "tg_launch",
    "cuda.tile.cdiv": "triton.cdiv",
    "cuda.tile.compiler_timeout": "tg_compiler_timeout",
    "cuda.tile.tune.exhaustive_search": "tg_exhaustive_search",
    "cuda.tile.ByTarget": "dict",
}
HOST_TYPES = {
    "cuda.tile.kernel": "tg_Kernel",
    "cuda.tile.Constant": "tl.constexpr",
    "cuda.tile.DType": "tl.dtype",
    "cuda.tile.Array": "tg_Array",
    "cuda.tile.Tile": "tl.tensor",
}
RUN_TIME_ANNOTATIONS = {
    *("builtins.int", "builtins.float", "builtins.bool", "torch.Tensor"),
    *("cuda.tile.Array", "cuda.tile.Tile", "cuda.tile.Scalar"),
}
# Triton's launcher takes an argument with one of these names for an option, or overwrites it.
LAUNCHER_NAMES = {
    *("grid", "warmup", "device", "device_type", "stream", "backend", "options", "params", "specialization"),
    *("num_warps", "num_ctas", "num_stages", "warp_size", "maxnreg", "debug", "arch", "launch_pdl"),
}


def operation(node: cst.CSTNode) -> tuple[str, list[cst.BaseExpression]] | None:
    """The key in OPS of an operator, and its operands."""
    match node:
        case cst.BinaryOperation(left=x, right=y) | cst.AugAssign(target=x, value=y):
            operands = [x, y]
        case cst.UnaryOperation():
            operands = [node.expression]
        case _:
            return None
    name = _OPERATORS.get(type(node.operator).__name__.removesuffix("Assign"))
    return (name, operands) if name else None


def op_named(full_name: str | None) -> str | None:
    """The key in OPS of a function such as `cuda.tile.load` or `builtins.min`."""
    module, _, name = (full_name or "").rpartition(".")
    if module == "builtins":
        return BUILTINS.get(name)
    return name if module == "cuda.tile" and name in OPS and name != "item" else None
