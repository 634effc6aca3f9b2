"""The elementwise and row ops: their references against PyTorch, and what one call cannot show."""

from typing import Any

import pytest
import torch

from tilegym_c import ArgumentError, dispatch

F = torch.nn.functional
ROWS, WEIGHT = (2, 5, 24), (24,)
TYPES = ["float32", "float16", "bfloat16", "int32", "int64", "bool"]


def rotate(x: Any, cos: Any, sin: Any) -> Any:
    turned, rest = x[..., : cos.shape[-1]], x[..., cos.shape[-1] :]
    low, high = turned.chunk(2, -1)
    return torch.cat((turned * cos[:, None] + torch.cat((-high, low), -1) * sin[:, None], rest), -1)


@pytest.mark.parametrize(
    ("op", "shapes", "attrs", "oracle"),
    [
        ("mul", [ROWS, WEIGHT], {}, torch.mul),
        ("transpose", [ROWS], {}, lambda x: x.mT),
        ("relu", [ROWS], {}, F.relu),
        ("silu", [ROWS], {}, F.silu),
        ("tanh", [ROWS], {}, torch.tanh),
        ("gelu", [ROWS], {}, F.gelu),
        ("gelu", [ROWS], {"approximate": "tanh"}, lambda x: F.gelu(x, approximate="tanh")),
        ("swiglu", [ROWS, ROWS], {}, lambda gate, up: F.silu(gate) * up),
        ("silu_and_mul", [ROWS], {}, lambda x: F.silu(x[..., :12]) * x[..., 12:]),
        ("geglu", [ROWS], {}, lambda x: x[..., :12] * F.gelu(x[..., 12:])),
        (
            "rope",
            [(2, 3, 5, 12), (2, 1, 5, 12), (1, 5, 8), (2, 5, 8)],
            {},
            lambda q, k, cos, sin: (rotate(q, cos, sin), rotate(k, cos, sin)),
        ),
        ("softmax", [ROWS], {}, lambda x: x.softmax(-1)),
        ("log_softmax", [ROWS], {}, lambda x: x.log_softmax(-1)),
        ("sum", [ROWS], {}, lambda x: x.sum(-1)),
        ("argmax", [ROWS], {}, lambda x: x.argmax(-1)),
        ("rms_norm", [ROWS, WEIGHT], {}, lambda x, w: F.rms_norm(x, WEIGHT, w, 1e-6)),
        (
            "add_rms_norm",
            [ROWS, ROWS, WEIGHT],
            {},
            lambda x, r, w: (F.rms_norm(x + r, WEIGHT, w, 1e-6), x + r),
        ),
        ("layer_norm", [ROWS, WEIGHT, WEIGHT], {}, lambda x, w, b: F.layer_norm(x, WEIGHT, w, b)),
    ],
)
def test_reference(op: str, shapes: list[tuple[int, ...]], attrs: dict[str, Any], oracle: Any) -> None:
    torch.manual_seed(0)
    inputs = [torch.randn(shape) for shape in shapes]
    torch.testing.assert_close(dispatch(op, *inputs, backend="reference", **attrs), oracle(*inputs))


def test_references_with_indices() -> None:
    x, ids = torch.randn(6, 9), torch.tensor([0, 5, 3, 3, 1, 2])
    torch.testing.assert_close(dispatch("embedding", x, ids, backend="reference"), x[ids])
    loss = dispatch("cross_entropy", x, ids, ignore_index=3, backend="reference")
    torch.testing.assert_close(loss, F.cross_entropy(x, ids, ignore_index=3, reduction="none"))


def test_embedding_backward_matches_autograd() -> None:
    table, grad = torch.randn(7, 9, requires_grad=True), torch.randn(6, 9)
    ids = torch.tensor([0, 5, 3, 3, 1, 3])
    F.embedding(ids, table).backward(grad)
    torch.testing.assert_close(dispatch("embedding_backward", grad, ids, vocabulary=7), table.grad)


def test_moe_router_matches_softmax_then_topk() -> None:
    torch.manual_seed(0)
    logits = torch.randn(2, 5, 60)
    weights, ids = logits.softmax(-1).topk(6)
    torch.testing.assert_close(dispatch("moe_router", logits, k=6), (weights, ids.int()))
    scaled, _ = dispatch("moe_router", logits, k=6, renormalize=True)
    torch.testing.assert_close(scaled, weights / weights.sum(-1, keepdim=True))


def test_adamw_reference_over_several_steps() -> None:
    expected = torch.nn.Parameter(torch.randn(50))
    optimizer = torch.optim.AdamW([expected], lr=0.1)
    state = param, m, v = expected.detach().clone(), torch.zeros(50), torch.zeros(50)
    for step in range(1, 6):
        expected.grad = torch.randn(50)
        optimizer.step()
        dispatch(
            "adamw", param, expected.grad, m, v, torch.tensor(step), lr=0.1, out=state, backend="reference"
        )
    torch.testing.assert_close(param, expected.detach())


@pytest.mark.parametrize("source", TYPES)
def test_copy_converts_as_torch_does(device: str, source: str) -> None:
    x = torch.tensor([0, 1, -2.75, 300.5, 2049], device=device).to(getattr(torch, source))
    for target in TYPES:
        expected = x.to(getattr(torch, target))
        assert torch.equal(dispatch("copy", x, out=torch.empty_like(expected)), expected), target


def test_every_bit_of_an_i64_survives(device: str) -> None:
    x = torch.tensor([[2**63 - 1, 2**53 + 1], [-(2**63), -(2**62) - 1]])
    assert torch.equal(dispatch("transpose", x, backend="reference"), x.T)
    assert torch.equal(dispatch("transpose", x.to(device)).cpu(), x.T)


def test_dropout_mask(device: str) -> None:
    ones = torch.ones(300, 400, device=device)
    kept = dispatch("dropout", ones, p=0.25, seed=1) != 0
    assert kept.float().mean().item() == pytest.approx(0.75, abs=0.005)
    assert torch.equal(dispatch("dropout", ones.view(400, 300).T, p=0.25, seed=1) != 0, kept)
    offset = torch.tensor(200, device=device)
    assert torch.equal(dispatch("dropout", ones[1:], offset=offset, p=0.25, seed=1) != 0, kept[1:])
    for seed in (2, 2**32 + 1):
        other = dispatch("dropout", ones, p=0.25, seed=seed) != 0
        assert (other & kept).float().mean().item() == pytest.approx(0.75**2, abs=0.005)


@pytest.mark.parametrize("op", ["dropout", "dropout_backward", "sample"])
def test_a_random_op_needs_a_seed(op: str) -> None:
    with pytest.raises(ArgumentError, match=f"{op}: attribute seed is required"):
        dispatch(op, torch.ones(4))


def test_rope_in_place_on_a_fused_qkv(device: str) -> None:
    qkv, cos, sin = (torch.randn(shape, device=device) for shape in [(2, 5, 8, 64), (1, 5, 32), (1, 5, 32)])
    q, k, v = qkv.transpose(1, 2).split([4, 2, 2], 1)
    expected = rotate(q, cos, sin), rotate(k, cos, sin), v.clone()
    dispatch("rope", q, k, cos, sin, out=(q, k))
    torch.testing.assert_close((q, k, v), expected)


@pytest.mark.parametrize("cols", [264, 16384, 300000])
@pytest.mark.parametrize("op", ["softmax", "sum", "rms_norm", "layer_norm"])
def test_a_row_has_the_same_bits_alone(device: str, op: str, cols: int) -> None:
    x = torch.randn(5, cols, device=device)
    weights = [torch.randn(cols, device=device)] if op.endswith("norm") else []
    assert torch.equal(dispatch(op, x[3], *weights), dispatch(op, x, *weights)[3])
