"""The gated delta rule, against a loop in PyTorch, and its gradients against those of transformers."""

import inspect

import pytest
import torch
from transformers.models.qwen3_next.modeling_qwen3_next import torch_recurrent_gated_delta_rule

import tilegym_c.torch as tg
from tilegym_c import dispatch


def inputs(tokens):
    torch.manual_seed(0)
    q, k = (torch.nn.functional.normalize(torch.randn(1, tokens, 2, 32), dim=-1).half() for _ in "qk")
    return (
        q,
        k,
        torch.randn(1, tokens, 2, 48).half(),
        -0.1 * torch.rand(1, tokens, 2),
        torch.rand(1, tokens, 2),
    )


def by_tokens(*operands):
    state, out = torch.zeros(2, 32, 48), []
    for q, k, v, g, beta in zip(*(x[0].float() for x in operands), strict=True):
        state = state * g.exp()[:, None, None]
        state = state + k[:, :, None] * beta[:, None, None] * (v[:, None] - k[:, None] @ state)
        out.append((q[:, None] @ state)[:, 0] / 32**0.5)
    return torch.stack(out)[None], state[None]


def assert_near(got, expected):
    torch.testing.assert_close(got.float(), expected, rtol=0, atol=2e-3 * expected.abs().max().item())


def test_a_second_call_goes_on_from_the_final_state():
    operands = inputs(150)
    first, state = dispatch("gated_delta_rule", *(x[:, :70] for x in operands), want=("final_state",))
    second = dispatch("gated_delta_rule", *(x[:, 70:] for x in operands), state)
    assert_near(torch.cat([first, second], 1), by_tokens(*operands)[0])


def test_packed_sequences_each_get_a_state():
    operands, offsets = inputs(150), torch.tensor([0, 70, 150])
    o, states = dispatch("gated_delta_rule", *operands, cu_seqlens=offsets, want=("final_state",))
    alone = [by_tokens(*(x[:, part] for x in operands)) for part in (slice(70), slice(70, None))]
    assert_near(o, torch.cat([each[0] for each in alone], 1))
    assert_near(states, torch.cat([each[1] for each in alone]))


def ours(*operands, **options):
    return tg.gated_delta_rule(*operands, want="final_state", **options)


def theirs(*operands):
    *per_token, state = (x.float() for x in operands)
    plain = inspect.unwrap(torch_recurrent_gated_delta_rule)  # or an installed fla-core would stand in for it
    return plain(*per_token, initial_state=state, output_final_state=True)


def trainable(dtype, tokens=150, sequences=1):
    q, k, v, g, beta = inputs(tokens)
    return [q.to(dtype), k.to(dtype), v.to(dtype), g, beta, torch.randn(sequences, 2, 32, 48)]


def results_and_gradients(function, operands, device="cpu"):
    leaves = [x.detach().to(device).requires_grad_() for x in operands]
    results = function(*leaves)
    generator = torch.Generator().manual_seed(1)
    weights = [torch.randn(y.shape, generator=generator).bfloat16().to(y) for y in results]
    return [x.detach().cpu().double() for x in (*results, *torch.autograd.grad(results, leaves, weights))]


def assert_within(got, expected, roundings, dtype):
    """The rms error of each tensor, in roundings to the type."""
    for each, right in zip(got, expected, strict=True):
        assert (each - right).norm() <= roundings * torch.finfo(dtype).eps / 2 * right.norm()


@pytest.mark.parametrize(
    ("dtype", "roundings"), [(torch.bfloat16, 2), (torch.float16, 2), (torch.float32, 32)]
)
def test_gradients_match_those_through_transformers(device, dtype, roundings):
    operands = trainable(dtype)
    got = results_and_gradients(ours, operands, device)
    assert_within(got, results_and_gradients(theirs, operands), roundings, dtype)


def test_gradients_of_packed_sequences(device):
    def packed(*operands):
        return ours(*operands, cu_seqlens=torch.tensor([0, 70, 100], device=device))

    def apart(*operands):
        first = theirs(*(x[:, :70] for x in operands[:5]), operands[5][:1])
        second = theirs(*(x[:, 70:] for x in operands[:5]), operands[5][1:])
        return torch.cat([first[0], second[0]], 1), torch.cat([first[1], second[1]])

    operands = trainable(torch.bfloat16, 100, sequences=2)
    got = results_and_gradients(packed, operands, device)
    assert_within(got, results_and_gradients(apart, operands), 2, torch.bfloat16)


def test_weak_gates_count_after_many_that_clear_the_state(device):
    operands = trainable(torch.float32, 64)
    operands[3][:, :50] = -torch.inf
    got = results_and_gradients(ours, operands, device)
    assert_within(got, results_and_gradients(theirs, operands), 32, torch.float32)


def test_a_strong_gate_has_an_accurate_gradient(device):
    """It is tiny, but a layer that learns its gates' logarithm multiplies it by the gate."""
    operands, dg = trainable(torch.bfloat16, 100), 5
    operands[3] -= 20
    got, expected = results_and_gradients(ours, operands, device), results_and_gradients(theirs, operands)
    assert_within([got[dg]], [expected[dg]], 2, torch.bfloat16)


@pytest.mark.parametrize("output", [0, 1], ids=["o", "final_state"])
def test_either_result_alone_gives_gradients(output):
    operands = trainable(torch.float32, 5)

    def gradients(function):
        leaves = [x.detach().requires_grad_() for x in operands]
        return torch.autograd.grad(function(*leaves)[output].sum(), leaves, materialize_grads=True)

    torch.testing.assert_close(gradients(ours), gradients(theirs))
