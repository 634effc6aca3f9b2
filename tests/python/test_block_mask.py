"""attend_blocks(), through the ALiBi plugin, on the lists that PyTorch's create_block_mask makes."""

import pytest

import tilegym_c

HEADS, SIZE, LENGTHS = 2, 64, [300, 20, 270]


@pytest.fixture
def problem(torch, device, plugin_path):
    from torch.nn.attention.flex_attention import create_block_mask

    if "alibi_documents" not in tilegym_c.ops():
        tilegym_c.load_plugin(plugin_path.with_name("libalibi_plugin.so"))
    positions = torch.cat([torch.arange(length, dtype=torch.int32) for length in LENGTHS])
    tokens = len(positions)
    mask = create_block_mask(
        lambda b, h, i, j: (j <= i) & (i - j <= positions[i]), None, None, tokens, tokens, device="cpu"
    )
    lists = mask.full_kv_num_blocks, mask.full_kv_indices, mask.kv_num_blocks, mask.kv_indices
    assert mask.full_kv_num_blocks.sum() > 0
    qkv = torch.randn(3, 1, HEADS, tokens, SIZE, generator=torch.Generator().manual_seed(0)).bfloat16()
    return [x.to(device) for x in (*qkv, torch.tensor([0.1, 0.01]), positions, *(x[0, 0] for x in lists))]


def test_it_gives_attention_within_documents(torch, problem):
    q, k, v, slopes, positions = (x.cpu().double() for x in problem[:5])
    back = torch.arange(len(positions))[:, None] - torch.arange(len(positions))
    bias = (-slopes[:, None, None] * back).masked_fill((back < 0) | (back > positions[:, None]), -torch.inf)
    expected = torch.nn.functional.scaled_dot_product_attention(q, k, v, bias)
    o = tilegym_c.dispatch("alibi_documents", *problem)
    torch.testing.assert_close(o.cpu().double(), expected, atol=2e-2, rtol=2e-2)


@pytest.mark.parametrize(("operand", "value"), [(5, -1), (7, 6), (6, 5), (8, -1)])
def test_a_bad_list_spoils_only_its_queries(problem, operand, value):
    problem[5][1], problem[6][1, 0] = 1, 0
    problem[operand][1] = value
    is_nan = tilegym_c.dispatch("alibi_documents", *problem).isnan()
    assert is_nan[:, :, 128:256].all()
    assert is_nan.sum() == HEADS * 128 * SIZE
