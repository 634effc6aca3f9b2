"""Each schema's backward against finite differences of its forward op, both by their references."""

import numpy as np
import pytest
import torch

import tilegym_c.torch as tg
from tilegym_c.torch._operator import schemas

ROWS, WEIGHT = (3, 10), (10,)
STEP = 2.0**-7
ANGLES = torch.linspace(-1, 1, 8).reshape(1, 2, 4)
TABLES = torch.stack([ANGLES, 2 * ANGLES])
TARGET = torch.tensor([4, -100, 0])
HEADS = (2, 2, 3, 4), (2, 1, 4, 4), (2, 1, 4, 2)
STARTS = torch.tensor([0, 3, 4]), torch.tensor([1, 4, 6])
SCALES = torch.tensor([0.5, -0.25, 0.125]), torch.tensor(0.5)
CHANCES = torch.linspace(-1, 1, 30).reshape(ROWS).softmax(-1)
DIVERGENCES = "kl", "jensen_shannon", "total_variation"
TOKENS, STATE, GATES = (1, 4, 1, 2), (1, 1, 2, 2), torch.linspace(-1, -0.5, 4).view(1, 4, 1)
TERMS = {"soft_cap": 3.0, "logit_scale": 0.7, "label_smoothing": 0.1, "z_loss": 0.01}

# A tuple is the shape of an input to differentiate. Any other input is a constant.
CASES = [
    *((op, [ROWS], {}) for op in ("relu", "silu", "tanh", "silu_and_mul", "softmax", "log_softmax")),
    *((op, [ROWS], {}) for op in ("copy", "transpose", "sum", "squared_relu", "cumsum")),
    *((op, [ROWS], {"approximate": form}) for op in ("gelu", "geglu") for form in ("none", "tanh")),
    *((op, [(2, 1, 3), (4, 1)], {}) for op in ("add", "mul")),
    *(("swiglu", [ROWS, ROWS], {"activation": kind}) for kind in ("silu", "gelu_tanh")),
    ("dropout", [ROWS, torch.tensor(5)], {"p": 0.3, "seed": 7}),
    ("rope", [(2, 2, 2, 6), (2, 1, 2, 6), ANGLES.cos(), ANGLES.sin()], {}),
    ("rope", [(2, 2, 2, 8), (2, 1, 2, 8), ANGLES.cos(), ANGLES.sin()], {"interleaved": True}),
    ("mrope", [(1, 2, 2, 4), (1, 1, 2, 4), TABLES.cos(), TABLES.sin(), torch.tensor([0, 1, 1, 0])], {}),
    ("causal_conv1d", [(2, 3, 2), (2, 3), (2,)], {"activation": "silu"}),
    ("gated_delta_rule", [TOKENS, TOKENS, TOKENS, GATES, -GATES / 4, STATE], {"want": "final_state"}),
    ("gated_delta_rule", [TOKENS, ANGLES.view(TOKENS), TOKENS, TOKENS[:3], TOKENS[:3]], {"scale": 0.25}),
    ("top_k", [(2, 3)], {"k": 2}),
    *(
        ("moe_router", [(2, 4)], {"k": 2, "scores": scores, "renormalize": renormalize, "scale": 2.0})
        for scores in ("softmax", "sigmoid")
        for renormalize in (False, True)
    ),
    ("sort", [(2, 3)], {}),
    ("cross_entropy", [ROWS, TARGET], {}),
    ("cross_entropy", [ROWS, TARGET, torch.linspace(0.25, 1, 10)], TERMS),
    *(("divergence", [ROWS, CHANCES, TARGET >= 0], {"kind": kind}) for kind in DIVERGENCES),
    ("divergence", [ROWS, CHANCES], {"kind": "jensen_shannon", "beta": 0.25}),
    ("divergence", [(3, 2), CHANCES[:, :2] + 3], {"kind": "reverse_kl", "log_target": True}),
    ("linear_divergence", [(3, 2), (10, 2), CHANCES, CHANCES.T @ CHANCES], {"kind": "jensen_shannon"}),
    ("grpo_loss", [ROWS, TARGET.abs() % 7, SCALES[0], -CHANCES[:, 0] - 2, -CHANCES[:, 1]], {"beta": 0.1}),
    ("rms_norm", [ROWS, WEIGHT, WEIGHT], {"eps": 0.25, "weight_shift": 1.0}),
    ("add_rms_norm", [ROWS, ROWS, WEIGHT], {"weight_shift": 1.0}),
    ("layer_norm", [ROWS, WEIGHT, WEIGHT], {"weight_shift": 1.0}),
    ("layer_norm", [ROWS, None, WEIGHT], {}),
    ("group_norm", [(2, 4, 5), (4,), (4,)], {"groups": 2}),
    ("poly_norm", [ROWS, (3,), (1,)], {"eps": 0.25}),
    ("dynamic_tanh", [(2, 4), (1,), (4,), (4,)], {}),
    ("sparsemax", [(2, 4)], {}),
    ("swiglu", [ROWS, ROWS], {"gate_scale": 0.7, "scale": -2.0}),
    ("embedding", [ROWS, torch.tensor([[2, 0], [2, 2]])], {}),
    ("fmha", [*HEADS, (2, 1, 4), (2,), torch.tensor([4, 3])], {"causal": True, "window": 2, "soft_cap": 2.0}),
    ("fmha_varlen", [(5, 2, 4), (6, 1, 4), (6, 1, 2), *STARTS, (2,)], {"causal": True, "soft_cap": 2.0}),
    ("fmha", [*HEADS, (2, 1, 4), (2,), None, torch.tensor(5)], {"dropout": 0.4, "seed": 7}),
    ("fmha_varlen", [(5, 2, 4), (6, 1, 4), (6, 1, 2), *STARTS], {"dropout": 0.4, "seed": 7}),
    ("scale", [ROWS, TARGET[:, None] / 64], {}),
    ("matmul", [(3, 4), (5, 4), (5,)], {"trans_b": True}),
    ("matmul", [(4, 3), (4, 2), (2,), *SCALES], {"trans_a": True, "activation": "silu"}),
    ("bmm", [(2, 4, 3), (2, 4, 2)], {"trans_a": True}),
    (
        "matmul",
        [(3, 2), (2, 2), None, None, None, (3, 1)],
        {"activation": "silu", "alpha": 0.3, "beta": -0.5},
    ),
    ("bmm", [(1, 3, 2), (2, 2, 2), torch.tensor([1, 3])], {}),
    ("hyper_mix", [(2, 2, 3), (2, 3, 2), (2, 3), (2, 3)], {}),
    ("sinkhorn", [(2, 3, 3)], {"iterations": 2}),
    (
        "hyper_weights",
        [(2, 6), (6, 3), (3,)],
        {"streams": 1, "pre_scale": 0.5, "mix_scale": -0.25, "eps": 0.25},
    ),
    ("conv2d", [(1, 3, 4, 2), (2, 2, 2, 2), (2,)], {"stride": 2, "padding": 1}),
    ("group_gemm", [(5, 3), (3, 2, 3), torch.tensor([2, 2, 4])], {}),
    ("moe", [(3, 2), (2, 4, 2), (2, 2, 2), (3, 2), torch.tensor([[0, 1], [1, -1], [1, 1]])], {}),
    ("linear_cross_entropy", [(3, 2), (5, 2), TARGET, (5,)], TERMS),
]


def test_every_backward_has_a_case():
    named = {
        name for name, schema in schemas.items() if schema.backward and not name.startswith(("my_", "probe_"))
    }
    assert named == {op for op, _, _ in CASES}


@pytest.mark.parametrize(("op", "operands", "attrs"), CASES, ids=[case[0] for case in CASES])
def test_backward_matches_finite_differences(op, operands, attrs):
    random = np.random.default_rng(0)

    def variable(shape):
        """Odd multiples of 2 * STEP: a step is exact, and never crosses relu's corner."""
        values = (2 * random.integers(-64, 64, shape) + 1) * 2 * STEP
        return torch.tensor(values, dtype=torch.float32, requires_grad=True)

    def run():
        outputs = getattr(tg, op)(*inputs, backend="reference", **attrs)
        return [y for y in (outputs if isinstance(outputs, tuple) else (outputs,)) if y.is_floating_point()]

    @torch.no_grad()
    def loss_after(variable, index, step):
        variable[index] += step
        outputs = run()
        variable[index] -= step
        return sum((y.double() * grad).sum().item() for y, grad in zip(outputs, grads, strict=True))

    inputs = [variable(each) if isinstance(each, tuple) else each for each in operands]
    variables = [x for x in inputs if x is not None and x.requires_grad]
    grads = [torch.tensor(random.standard_normal(y.shape), dtype=torch.float32) for y in run()]
    for x, gradient in zip(variables, torch.autograd.grad(run(), variables, grads), strict=True):
        rises = [loss_after(x, i, STEP) - loss_after(x, i, -STEP) for i in np.ndindex(x.shape)]
        np.testing.assert_allclose(gradient.flatten(), np.array(rises) / (2 * STEP), rtol=0, atol=2e-4)
