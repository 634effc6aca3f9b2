"""The gated delta rule, against a loop in PyTorch."""

import torch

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
