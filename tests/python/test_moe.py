"""moe against a loop over the experts in PyTorch."""

from typing import Any

import pytest

from tilegym_c import dispatch

TOKENS, WIDTH, EXPERTS, UNITS, CHOICES = 150, 72, 6, 40, 3


def by_torch(torch: Any, x: Any, w_gate_up: Any, w_down: Any, weights: Any, ids: Any) -> Any:
    y = torch.zeros_like(x, dtype=torch.float64)
    for expert in range(len(w_down)):
        tokens, choices = torch.where(ids == expert)
        gate, up = (x[tokens].double() @ w_gate_up[expert].double().T).chunk(2, dim=-1)
        results = (torch.nn.functional.silu(gate) * up) @ w_down[expert].double().T
        y.index_add_(0, tokens, results * weights[tokens, choices, None].double())
    return y


def layer(torch: Any, device: str, dtype: Any) -> list[Any]:
    torch.manual_seed(0)
    x = torch.randn(TOKENS, WIDTH)
    w_gate_up = torch.randn(EXPERTS, 2 * UNITS, WIDTH) / WIDTH**0.5
    w_down = torch.randn(EXPERTS, WIDTH, UNITS) / UNITS**0.5
    routing = torch.randn(TOKENS, EXPERTS, device=device).softmax(-1).topk(CHOICES)
    return [*(each.to(device, dtype) for each in (x, w_gate_up, w_down)), *routing]


@pytest.mark.parametrize(("dtype", "error"), [("float32", 1e-5), ("float16", 2e-3), ("bfloat16", 1.5e-2)])
def test_moe_agrees_with_torch(torch: Any, device: str, dtype: str, error: float) -> None:
    inputs = layer(torch, device, getattr(torch, dtype))
    expected = by_torch(torch, *inputs)
    size = expected.square().mean().sqrt().item()
    torch.testing.assert_close(dispatch("moe", *inputs).double(), expected, rtol=error, atol=2 * error * size)


def test_the_reference_agrees_with_torch(torch: Any) -> None:
    inputs = layer(torch, "cpu", torch.float32)
    torch.testing.assert_close(
        dispatch("moe", *inputs, backend="reference"), by_torch(torch, *inputs).float()
    )


@pytest.mark.usefixtures("gpu")
def test_a_graph_follows_new_routing(torch: Any) -> None:
    inputs = layer(torch, "cuda", torch.bfloat16)
    before = dispatch("moe", *inputs)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        y = dispatch("moe", *inputs)
    inputs[-1].add_(1).remainder_(EXPERTS)
    graph.replay()
    assert torch.equal(y, dispatch("moe", *inputs))
    assert not torch.equal(y, before)
