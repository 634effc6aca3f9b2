"""Compiles one variant of a kernel, with no GPU, and says how the cubin takes its arguments."""

import inspect
import io
from dataclasses import dataclass, field
from typing import Any

from .binding import Array, Constant, Scalar, UsageError, Variant, arrays_of, row_major_requirements

Argument = dict[str, str]  # as in the manifest

_TRITON_TYPES = {
    "f64": "fp64",
    "f32": "fp32",
    "f16": "fp16",
    "e4m3": "fp8e4nv",
    "e5m2": "fp8e5",
    "bool": "u1",
}
_CUTILE_TYPES = {
    **{"f64": "float64", "f32": "float32", "f16": "float16", "bf16": "bfloat16", "bool": "bool_"},
    **{"e4m3": "float8_e4m3fn", "e5m2": "float8_e5m2", "i32": "int32", "i64": "int64"},
    **{"i8": "int8", "u8": "uint8"},
}
_WRAPPERS = ("Autotuner", "Heuristics")  # --arg gives what they would choose
_SHARED_KIB = {80: 163, 87: 163, 90: 227, 100: 227, 103: 227}  # per block; 99 on the others


@dataclass(frozen=True)
class Settings:
    arch: int
    in_place: bool
    num_warps: int | None
    num_stages: int | None


@dataclass
class Cubin:
    image: bytes
    symbol: str
    arguments: list[Argument]
    requires: list[str] = field(default_factory=list)  # beyond what the variant's arrays do
    threads: int = 1
    shared_bytes: int = 0
    scratch_bytes: int = 0


def _fits_32_bits(array: Array) -> str:
    return f"{array.name}.span < 2147483648"


class _TritonSignature:
    """Collects Triton's description of the parameters, and the manifest's, side by side."""

    def __init__(self, variant: Variant) -> None:
        self.variant, self._arrays = variant, arrays_of(variant)
        self.constants: dict[tuple[int, ...], object] = {}
        self.attrs: dict[tuple[int, ...], list[list[object]]] = {}
        self.arguments: list[Argument] = []

    def constant(self, path: tuple[int, ...], value: object) -> str:
        self.constants[path] = value
        return "constexpr"

    def pointer(self, path: tuple[int, ...], array: Array) -> str:
        self.arguments.append({"type": "pointer", "value": array.name})
        if array.contiguous is not None:
            self.attrs[path] = [["tt.divisibility", 16]]
        return f"*{_TRITON_TYPES.get(array.dtype, array.dtype)}"

    def number(self, path: tuple[int, ...], expression: str, kind: str) -> str:
        arrays = [] if kind == "f32" else self._arrays
        if any(array.is_unit_stride(expression) for array in arrays):
            return self.constant(path, 1)
        self.arguments.append({"type": kind, "value": expression})
        if (divisor := max((array.divisor(expression) for array in arrays), default=1)) > 1:
            self.attrs[path] = [["tt.divisibility", divisor]]
        return _TRITON_TYPES.get(kind, kind)


class TritonCompiler:
    """For a @triton.jit kernel, whose pointers and strides are separate parameters."""

    backend = "triton"

    def __init__(self, function: Any) -> None:
        self._function = function
        self.parameters = {parameter.name: parameter.is_constexpr for parameter in function.params}

    def _array(self, signature: _TritonSignature, index: int, array: Array, settings: Settings) -> object:
        return signature.pointer((index,), array)

    def _requires(self, variant: Variant) -> list[str]:
        return [*row_major_requirements(variant), *map(_fits_32_bits, arrays_of(variant))]

    def _scalar_type(self, index: int, value: Scalar) -> str:
        """Where a parameter is annotated, that is its type in a launch from Python too."""
        parameter = self._function.params[index]
        kind = {"": value.type, "i32": "i32", "i64": "i64", "fp32": "f32"}.get(parameter.annotation_type)
        if not kind:
            raise UsageError(
                f"{parameter.name} is {parameter.annotation_type}: a manifest passes i32, i64 and fp32"
            )
        return kind

    def _options(self, variant: Variant, settings: Settings) -> list[dict[str, int]]:
        """To try in turn, until the kernel's shared memory fits."""
        stages = [settings.num_stages] if settings.num_stages else [3, 2, 1]
        return [{"num_warps": settings.num_warps or 4, "num_stages": count} for count in stages]

    def compile(self, variant: Variant, settings: Settings) -> Cubin:
        import triton
        from triton.backends.compiler import GPUTarget

        signature = _TritonSignature(variant)
        types: dict[str, object] = {}
        for index, (name, value) in enumerate(variant.items()):
            if isinstance(value, Array):
                types[name] = self._array(signature, index, value, settings)
            elif isinstance(value, Scalar):
                types[name] = signature.number((index,), value.expression, self._scalar_type(index, value))
            else:
                types[name] = signature.constant((index,), value.value)
        source = triton.compiler.ASTSource(self._function, types, signature.constants, signature.attrs)
        for options in self._options(variant, settings):
            compiled = triton.compile(source, GPUTarget("cuda", settings.arch, 32), options)
            if compiled.metadata.shared <= _SHARED_KIB.get(settings.arch, 99) * 1024:
                break
        facts = compiled.metadata
        # Triton appends two pointers: memory for tensor descriptors, and for its profiler.
        hidden = [{"type": "scratch" if facts.global_scratch_size else "null"}, {"type": "null"}]
        return Cubin(
            compiled.asm["cubin"],
            facts.name,
            signature.arguments + hidden,
            self._requires(variant),
            threads=32 * facts.num_warps,
            shared_bytes=facts.shared,
            scratch_bytes=facts.global_scratch_size,
        )


class ConvertedCompiler(TritonCompiler):
    """For what `convert` writes: a Triton kernel that takes each array whole, as a tg_Array."""

    def __init__(self, kernel: Any) -> None:
        super().__init__(kernel.fn)
        self._kernel = kernel

    def _array(self, signature: _TritonSignature, index: int, array: Array, settings: Settings) -> object:
        import triton.language as tl

        name = list(self.parameters)[index]
        is_shared = array.is_output and list(signature.variant.values()).count(array) > 1
        ordered = settings.in_place or is_shared or name in self._kernel.ordered
        fits_tma = array.contiguous is not None and 2 <= array.rank <= 5 and array.multiple >= 4
        use_tma = (
            name in self._kernel.tma
            and settings.arch >= 90
            and fits_tma
            and array.dtype != "bool"
            and not ordered
        )
        pointer = signature.pointer((index, 0), array)
        return self._function.fn.__globals__["tg_Array"](
            pointer,
            tuple(signature.number((index, 1, axis), text, "i32") for axis, text in enumerate(array.shape)),
            tuple(signature.number((index, 2, axis), text, "i64") for axis, text in enumerate(array.strides)),
            signature.constant((index, 3), tl.str_to_ty(pointer[1:], None)),
            signature.constant((index, 4), array.contiguous if use_tma else -1),
            signature.constant((index, 5), ordered),
        )

    def _requires(self, variant: Variant) -> list[str]:
        return []

    def _options(self, variant: Variant, settings: Settings) -> list[dict[str, int]]:
        constants = {name: value.value for name, value in variant.items() if isinstance(value, Constant)}
        warps = settings.num_warps or self._kernel.warps(constants)
        own = {"num_warps": warps, "enable_reflect_ftz": False}  # as its launch from Python has
        return [options | own for options in super()._options(variant, settings)]


class CuTileCompiler:
    """For a @ct.kernel, by cuTile's own export."""

    backend = "cutile_python"

    def __init__(self, kernel: Any) -> None:
        self._kernel, function = kernel, kernel._pyfunc
        self._name = function.__name__
        parameters = inspect.signature(function, eval_str=True).parameters
        self.parameters = {name: "ConstantAnnotation" in repr(p.annotation) for name, p in parameters.items()}

    def compile(self, variant: Variant, settings: Settings) -> Cubin:
        import cuda.tile as ct
        from cuda.tile import compilation

        if settings.num_warps or settings.num_stages:
            raise UsageError("--num-warps and --num-stages are for Triton kernels")
        constraints, arguments, requires = [], [], []
        for value in variant.values():
            if isinstance(value, Array):
                constraints.append(self._constraint(value, variant, settings))
                arguments.append({"type": "pointer", "value": value.name})
                arguments += [{"type": "i32", "value": text} for text in (*value.shape, *value.strides)]
                requires += [_fits_32_bits(value), *(f"{stride} >= 0" for stride in value.strides)]
            elif isinstance(value, Scalar):
                constraints.append(compilation.ScalarConstraint(getattr(ct, _CUTILE_TYPES[value.type])))
                arguments.append({"type": value.type, "value": value.expression})
            else:
                constraints.append(compilation.ConstantConstraint(value.value))
        convention = compilation.CallingConvention.cutile_python_v1()
        signature, image = compilation.KernelSignature(constraints, convention, self._name), io.BytesIO()
        compilation.export_kernel(
            self._kernel, [signature], image, gpu_code=f"sm_{settings.arch}", output_format="cubin"
        )
        return Cubin(image.getvalue(), self._name, arguments, requires)  # the cubin states its own threads

    def _constraint(self, array: Array, variant: Variant, settings: Settings) -> object:
        import cuda.tile as ct
        from cuda.tile import compilation

        passed = [value for value in variant.values() if isinstance(value, Array)]
        # Inputs may always overlap, but nothing writes them.
        may_alias = len(passed) > 1 if settings.in_place else passed.count(array) > 1
        return compilation.ArrayConstraint(
            getattr(ct, _CUTILE_TYPES[array.dtype]),
            array.rank,
            index_dtype=ct.int32,
            stride_lower_bound_incl=0,
            alias_groups=["shared"] if may_alias else [],
            may_alias_internally=not array.is_output,
            stride_constant=[1 if array.is_unit_stride(stride) else None for stride in array.strides],
            stride_divisible_by=[array.divisor(stride) for stride in array.strides],
            shape_divisible_by=[array.divisor(extent) for extent in array.shape],
            base_addr_divisible_by=1 if array.contiguous is None else 16,
        )


def prepares_outputs(kernel: Any) -> bool:
    """Whether a kernel's @triton.autotune says that something must run before it, such as clearing a sum."""
    while type(kernel).__name__ in _WRAPPERS:
        if type(kernel).__name__ == "Autotuner" and (
            kernel.reset_to_zero or kernel.user_defined_pre_hook or any(c.pre_hook for c in kernel.configs)
        ):
            return True
        kernel = kernel.fn
    return False


def compiler_for(kernel: Any) -> TritonCompiler | CuTileCompiler | None:
    if type(kernel).__module__.startswith("cuda.tile") and hasattr(kernel, "_pyfunc"):
        return CuTileCompiler(kernel)
    if type(kernel).__name__ in ("tg_Kernel", "tg_TunedKernel"):
        return ConvertedCompiler(kernel)
    while type(kernel).__name__ in _WRAPPERS:
        kernel = kernel.fn
    return TritonCompiler(kernel) if type(kernel).__name__ == "JITFunction" else None
