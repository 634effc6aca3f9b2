"""Each backward reference against finite differences of its forward one."""

from typing import Any

import numpy as np
import pytest

from tilegym_c import dispatch

ROWS, WEIGHT = (3, 10), (10,)
STEP = 2.0**-7
ANGLES = np.linspace(-1, 1, 8, dtype=np.float32).reshape(1, 2, 4)
TARGET = np.array([4, -100, 0])


def run(op: str, *inputs: Any, **keywords: Any) -> tuple[Any, ...]:
    result = dispatch(op, *inputs, backend="reference", **keywords)
    return result if isinstance(result, tuple) else (result,)


def backward(op: str, grads: list[Any], inputs: list[Any], attrs: dict[str, Any]) -> tuple[Any, ...]:
    """The gradients of the float inputs that are not constants, in order."""
    name = f"{op}_backward"
    if op in ("softmax", "log_softmax"):
        return run(name, *grads, *run(op, *inputs))
    if op == "dropout":
        return run(name, *grads, **attrs)
    if op == "rope":
        return run(name, *grads, *inputs[2:])
    if op == "cross_entropy":
        return run(name, *grads, *inputs, run(op, *inputs, want=("lse",))[1])
    if op == "rms_norm":
        rstd = run(op, *inputs, want=("rstd",), **attrs)[1]
        return run(name, *grads, inputs[0], rstd, inputs[1], want=("dweight",), **attrs)
    if op == "add_rms_norm":
        _, total, rstd = run(op, *inputs, want=("rstd",))
        dx, dweight = run(name, grads[0], total, rstd, inputs[2], grads[1], want=("dweight",))
        return dx, dx, dweight
    if op == "layer_norm":
        _, mean, rstd = run(op, *inputs, want=("mean", "rstd"))
        return run(name, *grads, inputs[0], mean, rstd, inputs[1], want=("dweight", "dbias"))
    return run(name, *grads, *inputs, **attrs)


@pytest.mark.parametrize(
    ("op", "shapes", "constants", "attrs"),
    [
        *((op, [ROWS], [], {}) for op in ("relu", "silu", "tanh", "silu_and_mul", "softmax", "log_softmax")),
        *((op, [ROWS], [], {"approximate": form}) for op in ("gelu", "geglu") for form in ("none", "tanh")),
        ("swiglu", [ROWS, ROWS], [], {}),
        ("dropout", [ROWS], [], {"p": 0.3, "seed": 7}),
        ("rope", [(2, 2, 2, 6), (2, 1, 2, 6)], [np.cos(ANGLES), np.sin(ANGLES)], {}),
        ("cross_entropy", [ROWS], [TARGET], {}),
        ("rms_norm", [ROWS, WEIGHT], [], {"eps": 0.25, "weight_shift": 1.0}),
        ("add_rms_norm", [ROWS, ROWS, WEIGHT], [], {}),
        ("layer_norm", [ROWS, WEIGHT, WEIGHT], [], {}),
    ],
)
def test_backward_matches_finite_differences(
    op: str, shapes: list[tuple[int, ...]], constants: list[Any], attrs: dict[str, Any]
) -> None:
    random = np.random.default_rng(0)
    # Odd multiples of 2 * STEP: a step is exact, and never crosses relu's corner.
    variables = [
        ((2 * random.integers(-64, 64, shape) + 1) * 2 * STEP).astype(np.float32) for shape in shapes
    ]
    inputs = variables + constants
    grads = [random.standard_normal(y.shape, np.float32) for y in run(op, *inputs, **attrs)]

    def loss_after(variable: Any, index: tuple[int, ...], step: float) -> float:
        variable[index] += step
        outputs = run(op, *inputs, **attrs)
        variable[index] -= step
        return sum(np.vdot(y.astype(float), grad) for y, grad in zip(outputs, grads, strict=True))

    for variable, gradient in zip(variables, backward(op, grads, inputs, attrs), strict=True):
        rises = [
            loss_after(variable, i, STEP) - loss_after(variable, i, -STEP) for i in np.ndindex(variable.shape)
        ]
        np.testing.assert_allclose(gradient.ravel(), np.array(rises) / (2 * STEP), rtol=0, atol=2e-4)
