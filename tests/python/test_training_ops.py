"""The losses, norms and activations against PyTorch: their results, and their gradients through autograd."""

import math
from collections.abc import Callable
from typing import Any

import pytest
import torch
from torch import Tensor

import tilegym_c.torch as tg
from tilegym_c import ArgumentError, DTypeError, ShapeError

F = torch.nn.functional
Function = Callable[..., Any]
ROWS, WIDTH = (6, 24), (24,)
TARGET = torch.tensor([3, 23, -100, 0, 7, 7])
COUNTS = TARGET >= 0
CLASS_WEIGHTS = torch.linspace(0.5, 2, 24)
TEACHER = torch.randn(ROWS, generator=torch.Generator().manual_seed(1)).log_softmax(-1)


def agree(device: str, shapes: list[tuple[int, ...]], ours: Function, theirs: Function) -> None:
    """`ours` gets f32 inputs on the device, and `theirs` the same in f64."""
    torch.manual_seed(0)
    exact = [torch.randn(shape).double().requires_grad_() for shape in shapes]
    inputs = [x.detach().float().to(device).requires_grad_() for x in exact]
    got, expected = ours(*inputs), theirs(*exact)
    grad = torch.randn(expected.shape)
    results = got, *torch.autograd.grad(got, inputs, grad.to(device))
    wanted = expected, *torch.autograd.grad(expected, exact, grad.double())
    torch.testing.assert_close([y.cpu().double() for y in results], list(wanted), rtol=2e-5, atol=2e-5)


def sparsemax(x: Tensor) -> Tensor:
    """By sorting, as in the paper of Martins and Astudillo."""
    thresholds = (x.sort(descending=True).values.cumsum(-1) - 1) / torch.arange(1, x.shape[-1] + 1)
    return (x - thresholds.amax(-1, keepdim=True)).clamp(min=0)


def poly_norm(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    return bias + sum(weight[n] * F.rms_norm(x ** (3 - n), WIDTH, eps=1e-6) for n in range(3))


def causal_conv1d(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    padded = F.pad(x.mT, (weight.shape[1] - 1, 0))
    return F.silu(F.conv1d(padded, weight[:, None], bias, groups=len(weight))).mT


CASES: dict[str, tuple[list[tuple[int, ...]], Function, Function]] = {
    "sum": ([(2, 3, 24)], tg.sum, lambda x: x.sum(-1)),
    "cumsum": ([ROWS], tg.cumsum, lambda x: x.cumsum(-1)),
    "cumsum_reverse": (
        [ROWS],
        lambda x: tg.cumsum(x, reverse=True),
        lambda x: x.flip(-1).cumsum(-1).flip(-1),
    ),
    "top_k": ([(2, 3000)], lambda x: tg.top_k(x, k=40)[0], lambda x: x.topk(40).values),
    "sort": ([(2, 3000)], lambda x: tg.sort(x)[0], lambda x: x.sort().values),
    "squared_relu": ([ROWS], tg.squared_relu, lambda x: F.relu(x).square()),
    "sparsemax": ([ROWS], tg.sparsemax, sparsemax),
    "swiglu": (
        [ROWS, ROWS],
        lambda gate, up: tg.swiglu(gate, up, gate_scale=0.7, scale=1.5),
        lambda gate, up: F.silu(gate * 0.7) * up * 1.5,
    ),
    "rms_norm": ([ROWS, WIDTH, WIDTH], tg.rms_norm, lambda x, w, b: F.rms_norm(x, WIDTH, w, 1e-6) + b),
    "add_rms_norm": (
        [ROWS, ROWS, WIDTH],
        lambda x, r, w: tg.add_rms_norm(x, r, w, weight_shift=1.0)[0],
        lambda x, r, w: F.rms_norm(x + r, WIDTH, w + 1, 1e-6),
    ),
    "layer_norm": (
        [ROWS, WIDTH, WIDTH],
        lambda x, w, b: tg.layer_norm(x, w, b, weight_shift=1.0),
        lambda x, w, b: F.layer_norm(x, WIDTH, w + 1, b),
    ),
    "group_norm": (
        [(2, 6, 24), (6,), (6,)],
        lambda x, w, b: tg.group_norm(x, w, b, groups=3),
        lambda x, w, b: F.group_norm(x, 3, w, b),
    ),
    "poly_norm": ([ROWS, (3,), (1,)], tg.poly_norm, poly_norm),
    "dynamic_tanh": ([ROWS, (1,), WIDTH, WIDTH], tg.dynamic_tanh, lambda x, a, w, b: (a * x).tanh() * w + b),
    "causal_conv1d": (
        [(2, 70, 5), (5, 4), (5,)],
        lambda x, w, b: tg.causal_conv1d(x, w, b, activation="silu"),
        causal_conv1d,
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_op_and_its_gradients(device: str, name: str) -> None:
    agree(device, *CASES[name])


def test_moe_gradients(device: str) -> None:
    ids = torch.tensor([[0, 2], [2, 1], [2, 0], [0, 1], [1, 2]])

    def theirs(x: Tensor, w_gate_up: Tensor, w_down: Tensor, weights: Tensor) -> Tensor:
        gate, up = torch.einsum("tkid,td->tki", w_gate_up[ids], x).chunk(2, -1)
        return torch.einsum("tkdi,tki,tk->td", w_down[ids], F.silu(gate) * up, weights)

    agree(device, [(5, 4), (4, 6, 4), (4, 4, 3), (5, 2)], lambda *x: tg.moe(*x, ids.to(device)), theirs)


TERMS = {"soft_cap": 3.0, "logit_scale": 0.7, "label_smoothing": 0.1, "z_loss": 0.01}


def losses_with_every_term(logits: Tensor) -> Tensor:
    capped = 3 * (logits * 0.7 / 3).tanh()
    losses = F.cross_entropy(capped, TARGET, CLASS_WEIGHTS.double(), label_smoothing=0.1, reduction="none")
    return losses + 0.01 * capped.logsumexp(-1).square() * COUNTS


def test_cross_entropy_with_every_term(device: str) -> None:
    operands = TARGET.to(device), CLASS_WEIGHTS.to(device)
    agree(device, [ROWS], lambda x: tg.cross_entropy(x, *operands, **TERMS), losses_with_every_term)


def test_cross_entropy_mean(device: str) -> None:
    def ours(x: Tensor) -> Tensor:
        _, total, count = tg.cross_entropy(
            x, TARGET.to(device), CLASS_WEIGHTS.to(device), want=("total", "count")
        )
        return total / count.detach()

    agree(device, [ROWS], ours, lambda x: F.cross_entropy(x, TARGET, CLASS_WEIGHTS.double()))


def test_linear_cross_entropy_with_every_term(device: str) -> None:
    def ours(x: Tensor, w: Tensor, b: Tensor) -> Tensor:
        total, count = tg.linear_cross_entropy(
            x, w, TARGET.to(device), b, CLASS_WEIGHTS.to(device), chunk_rows=4, want="count", **TERMS
        )
        return total / count.detach()

    def theirs(x: Tensor, w: Tensor, b: Tensor) -> Tensor:
        return losses_with_every_term(F.linear(x, w, b)).sum() / CLASS_WEIGHTS[TARGET[COUNTS]].sum()

    agree(device, [(6, 5), (24, 5), WIDTH], ours, theirs)


def test_the_last_backward_scales_the_slopes_where_they_lie(device: str) -> None:
    x, w = (torch.randn(shape, device=device, requires_grad=True) for shape in [(6, 5), (24, 5)])
    loss = tg.linear_cross_entropy(x, w, TARGET.to(device))
    address = next(slope.data_ptr() for slope in loss.grad_fn.saved_tensors if slope.shape == w.shape)
    (kept,) = torch.autograd.grad(3 * loss, w, retain_graph=True)
    (3 * loss).backward()
    assert w.grad.data_ptr() == address != kept.data_ptr()
    assert torch.equal(w.grad, kept)


def test_a_hooks_buffer_does_not_become_the_gradient(device: str) -> None:
    x, w = torch.randn(6, 5, device=device), torch.randn(24, 5, device=device, requires_grad=True)
    (expected,) = torch.autograd.grad(tg.linear_cross_entropy(x, w, TARGET.to(device)), w)
    buffer = torch.empty_like(w)
    with torch.autograd.graph.saved_tensors_hooks(torch.Tensor.detach, buffer.copy_):
        loss = tg.linear_cross_entropy(x, w, TARGET.to(device))
    loss.backward()
    buffer.zero_()
    assert torch.equal(w.grad, expected)


def test_a_slope_that_the_caller_holds_is_left_alone(device: str) -> None:
    x, w = (torch.randn(shape, device=device, requires_grad=True) for shape in [(6, 5), (24, 5)])
    loss, slope = tg.linear_cross_entropy(x, w, TARGET.to(device), want="weight_slope")
    (3 * loss).backward()
    torch.testing.assert_close(w.grad, 3 * slope.detach())


def divergence(kind: str, log_q: Tensor, log_p: Tensor) -> Tensor:
    def kl(log_from: Tensor, log_to: Tensor) -> Tensor:
        return F.kl_div(log_to, log_from, log_target=True, reduction="none").sum(-1)

    log_mixture = (0.25 * log_p.exp() + 0.75 * log_q.exp()).log()
    return {
        "kl": kl(log_p, log_q),
        "reverse_kl": kl(log_q, log_p),
        "jensen_shannon": 0.25 * kl(log_p, log_mixture) + 0.75 * kl(log_q, log_mixture),
        "total_variation": (log_p.exp() - log_q.exp()).abs().sum(-1) / 2,
    }[kind]


def settings(kind):
    return {"kind": kind, "beta": 0.25} if kind == "jensen_shannon" else {"kind": kind}


@pytest.mark.parametrize("logs", [True, False])
@pytest.mark.parametrize("kind", ["kl", "reverse_kl", "jensen_shannon", "total_variation"])
def test_divergence(device: str, kind: str, logs: bool) -> None:
    def ours(x: Tensor) -> Tensor:
        q, p = (x.log_softmax(-1), TEACHER) if logs else (x.softmax(-1), TEACHER.exp())
        return tg.divergence(
            q, p.to(device), COUNTS.to(device), **settings(kind), log_x=logs, log_target=logs
        )

    agree(device, [ROWS], ours, lambda x: divergence(kind, x.log_softmax(-1), TEACHER.double()) * COUNTS)


@pytest.mark.parametrize("kind", ["kl", "reverse_kl", "jensen_shannon"])
def test_linear_divergence(device: str, kind: str) -> None:
    teacher = TEACHER[:, :3] + 3, TEACHER.T[:, :3] + 3

    def ours(x: Tensor, w: Tensor) -> Tensor:
        operands = (each.to(device) for each in (*teacher, COUNTS))
        return tg.linear_divergence(x, w, *operands, **settings(kind), temperature=2.0, chunk_rows=4)

    def theirs(x: Tensor, w: Tensor) -> Tensor:
        log_q, log_p = ((logits / 2).log_softmax(-1) for logits in (x @ w.T, F.linear(*teacher).double()))
        return divergence(kind, log_q, log_p)[COUNTS].sum()

    agree(device, [(6, 5), (24, 5)], ours, theirs)


@pytest.mark.parametrize("has_old", [True, False])
def test_grpo_loss(device: str, has_old: bool) -> None:
    tokens, mask = TARGET.clamp(min=0).view(2, 3), COUNTS.view(2, 3)
    advantages, old, reference = torch.tensor([[1.5], [-0.5]]), TEACHER[:2, :3], TEACHER[2:4, :3]

    def ours(logits: Tensor) -> Tensor:
        operands = tokens, advantages, old if has_old else None, reference, mask
        moved = (None if each is None else each.to(device) for each in operands)
        return tg.grpo_loss(logits[:, :-1], *moved, temperature=0.9, beta=0.04, clip_low=0.1, clip_high=0.3)

    def theirs(logits: Tensor) -> Tensor:
        logp = (logits[:, :-1] / 0.9).log_softmax(-1).gather(-1, tokens[..., None])[..., 0]
        ratio, gap = (logp - (old if has_old else logp.detach())).exp(), reference - logp
        gain = torch.minimum(ratio * advantages, ratio.clamp(0.9, 1.3) * advantages)
        return (0.04 * (gap.exp() - gap - 1) - gain) * mask

    agree(device, [(2, 4, 24)], ours, theirs)


def test_a_fused_loss_in_f16_is_found_but_not_trained():
    x, weight = torch.ones(2, 8).half(), torch.ones(4, 8).half().requires_grad_()
    losses = {
        math.log(4) * 2: lambda: tg.linear_cross_entropy(x, weight, torch.tensor([0, 3])),
        0: lambda: tg.linear_divergence(x, weight, x, weight.detach()),
    }
    for value, loss in losses.items():
        with torch.no_grad():
            assert loss().item() == pytest.approx(value)
        with pytest.raises(DTypeError, match="use bf16 or f32"):
            loss()


def test_calls_that_cannot_be_meant_are_refused() -> None:
    x, tokens = torch.zeros(ROWS), TARGET.clamp(min=0)
    with pytest.raises(ArgumentError, match="need the input reference_logp"):
        tg.grpo_loss(x, tokens, x[:, 0], beta=0.1)
    with pytest.raises(ShapeError, match="advantages would run along the tokens"):
        tg.grpo_loss(torch.zeros(3, 3, 8), tokens[:3].expand(3, 3), torch.ones(3))
    with pytest.raises(ArgumentError, match="beta"):
        tg.divergence(x, x, kind="jensen_shannon", beta=0.0)
    with pytest.raises(ArgumentError, match="beta counts only with kind=jensen_shannon"):
        tg.divergence(x, x, beta=0.25)
    with pytest.raises(ArgumentError, match="beta counts only with kind=jensen_shannon"):
        tg.linear_divergence(x, x, x, x, beta=0.25)
    with pytest.raises(ShapeError, match="C = 6 channels do not make groups=4"):
        tg.group_norm(x[None], groups=4)
    with pytest.raises(ShapeError, match="k=25 is more than a row has"):
        tg.top_k(x, k=25)
    with pytest.raises(ShapeError, match="W = 5 taps"):
        tg.causal_conv1d(x[None], torch.zeros(24, 5))
