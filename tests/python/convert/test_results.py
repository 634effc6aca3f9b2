"""Converted kernels against PyTorch."""

import functools
import itertools
import math
import runpy
import traceback
import types
from pathlib import Path

import pytest
import torch
import triton
from cuda.tile import PaddingMode

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
DTYPES = [torch.float32, torch.float16, torch.bfloat16]
assert_close = torch.testing.assert_close


@pytest.fixture(scope="session")
def converted(converted_file):
    return functools.cache(lambda *how: types.SimpleNamespace(**runpy.run_path(str(converted_file(*how)))))


@pytest.fixture
def stream():
    torch.manual_seed(0)
    return torch.cuda.current_stream() if DEVICE == "cuda" else None


def random(*shape, dtype=torch.float32):
    return torch.randn(*shape, device=DEVICE).to(dtype)


def tensor(values, dtype=torch.float32):
    return torch.tensor(values, dtype=dtype, device=DEVICE)


def check_rows(kernel, inputs, expected, *scalars, **tolerance):
    """Runs a kernel that puts one result in each row of its last array."""
    expected = torch.stack([row.flatten().double() for row in expected])
    out = torch.zeros_like(expected)
    kernel[(1,)](*inputs, out, *scalars)
    assert_close(out, expected, **({"rtol": 0, "atol": 0} | tolerance))


@pytest.mark.parametrize("gather", [False, True])
@pytest.mark.parametrize("length", [1, 1000])
def test_vector_add(converted, stream, length, gather):
    a, b = random(length), random(2 * length)[::2]
    assert torch.equal(converted("elementwise").vector_add(stream, a, b, gather), a + b)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("layout", ["aligned", "odd", "offset", "transposed", "broadcast"])
def test_matrix_add_writes_only_its_output(converted, stream, layout, dtype):
    cols = 75 if layout == "odd" else 72
    a, b = random(40, cols, dtype=dtype), random(40, cols, dtype=dtype)
    b = {"offset": random(40, 80, dtype=dtype)[:, 1:73], "transposed": b.T.contiguous().T}.get(layout, b)
    b = b[:1].expand_as(a) if layout == "broadcast" else b
    room = torch.zeros(48, 96, dtype=dtype, device=DEVICE)
    converted("elementwise", "--tma=all").matrix_add(stream, a, b, room[:40, :cols])
    assert torch.equal(room, torch.nn.functional.pad(a + b, (0, 96 - cols, 0, 8)))


@pytest.mark.parametrize("dtype", DTYPES)
def test_softmax(converted, stream, dtype):
    x = random(7, 100, dtype=dtype) - 50
    assert_close(converted("rows").softmax(stream, x), x.double().softmax(-1).to(dtype))


@pytest.mark.parametrize("dtype", DTYPES)
def test_layer_norm(converted, stream, dtype):
    x, weight, bias = random(3, 300, dtype=dtype) + 2, random(300, dtype=dtype), random(300, dtype=dtype)
    expected = torch.nn.functional.layer_norm(x.double(), (300,), weight.double(), bias.double())
    assert_close(converted("rows").layer_norm(stream, x, weight, bias), expected.to(dtype))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("trans_b", [False, True])
@pytest.mark.parametrize(("m", "n", "k"), [(136, 72, 80), (67, 33, 45)])
def test_matmul(converted, stream, m, n, k, trans_b, dtype):
    a, b = random(m, k, dtype=dtype), random(k, n, dtype=dtype)
    c = converted("matmul").matmul(stream, a, b.T.contiguous() if trans_b else b, trans_b)
    assert_close(c, (a.double() @ b.double()).to(dtype))  # tf32 would miss this for float32


def test_tf32_rounds_to_nearest_when_asked_for(converted, stream):
    a = torch.full((64, 32), 1 + 3 * 2**-12, device=DEVICE)
    c = converted("matmul").matmul(stream, a, torch.ones(32, 64, device=DEVICE), tf32=True)
    assert torch.equal(c, torch.full_like(c, 32 * (1 + 2**-10)))


@pytest.mark.parametrize("flag", ["--autotune", "--tma=all", "--tma=none"])
def test_matmul_with_flags(converted, stream, flag):
    m, k, n = (136, 80, 264) if DEVICE == "cuda" else (72, 40, 24)  # the interpreter is slow
    a, b = random(m, k, dtype=torch.float16), random(k, n, dtype=torch.float16)
    assert_close(converted("matmul", flag).matmul(stream, a, b), (a.double() @ b.double()).half())


def test_autotune_keeps_a_meaningful_tile_size_and_undoes_its_trials(converted, stream):
    x, out = tensor(range(128)), tensor([1] * 128)
    converted("traps", "--autotune").add_tile_sums(stream, x, out, 16)
    assert torch.equal(out, 1 + x + x.view(8, 16).sum(1).repeat_interleave(16))


def test_autotune_is_not_misled_by_a_warm_up_on_zeros(converted_file, stream):
    traps = runpy.run_path(str(converted_file("traps", "--autotune")))
    times = itertools.count(0, -1)  # each trial is faster than the last
    traps["add_tile_sums"].__globals__["tg_microseconds"] = lambda run: next(times)
    x, out = tensor(range(64)), tensor([0] * 64)
    traps["add_tile_sums"](stream, torch.zeros_like(x), out, 16)
    traps["add_tile_sums"](stream, x, out, 16)
    assert torch.equal(out, x + x.view(4, 16).sum(1).repeat_interleave(16))


@pytest.mark.parametrize(("window", "cap"), [(0, 0.0), (50, 0.0), (50, 2.0)])
def test_attention(converted, stream, window, cap):
    q, k, v = (random(2, heads, 150, 32, dtype=torch.float16) for heads in (4, 2, 2))
    scores = q.double() @ k.double().repeat_interleave(2, 1).mT / math.sqrt(32)
    scores = cap * torch.tanh(scores / cap) if cap else scores
    seen = torch.ones(150, 150, dtype=torch.bool, device=DEVICE).tril().triu(1 - window if window else -150)
    expected = scores.masked_fill(~seen, -math.inf).softmax(-1) @ v.double().repeat_interleave(2, 1)
    result = converted("attention").attention(stream, q, k, v, window, cap)
    assert_close(result.double(), expected, rtol=2e-3, atol=2e-3)  # the weights are rounded to float16


def test_integer_division_rounds_down(converted):
    a, b = tensor(range(-8, 8), torch.int32), tensor([3, -3, 2, -5] * 4, torch.int32)
    counts = (a > 0).flip(0).cumsum(0).flip(0)
    expected = [a // b, a % b, -(-a // b), (a >> 1) ^ ~b, tensor(range(3, -29, -2)), counts]
    check_rows(converted("traps").integers, (a, b), expected)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_math(converted, dtype):
    a, b = tensor(range(-8, 8), dtype) + 0.3, tensor([1.5, -0.7, 2.25, -1.25] * 4, dtype)
    thousandth, tenth, three_tenths = tensor([1e-3, 0.1, 0.3]).tolist()  # cuTile's constants are float32
    expected = [
        *(a / b, (a / b).floor(), a % b, a.abs() ** b, (a * thousandth).tanh(), a.atan2(b)),
        a.abs().sqrt().log() + b.cosh().log2(),
        a.sin() * b.cos() + (b / 4).tan() - b.sinh(),
        a.floor().minimum(b.ceil()),
        a.clamp(min=tenth) / three_tenths + (b == tensor(-0.7).item()),
    ]
    check_rows(converted("traps").floats, (a, b), expected, rtol=32 * torch.finfo(dtype).eps)


@pytest.mark.parametrize("dtype", DTYPES[1:])
def test_16_bit_arithmetic_is_not_widened(converted, stream, dtype):
    x = random(16, dtype=dtype)
    check_rows(
        converted("traps").stays_half,
        (x,),
        [(x + 0.25).relu() / torch.full_like(x, 3), x.max() + x, torch.ones_like(x)],
    )


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_tiny_constants_keep_their_digits(converted, dtype):
    x = tensor([1, -2] * 8, dtype)
    expected = [x * tensor(1e-7, dtype), x.where(x > 0, 3e-8), torch.full_like(x, 1e-12), x * 2**-30 - x * x]
    check_rows(converted("traps").tiny_constants, (x,), expected, 1e-12)


def test_booleans_count_as_integers_and_integers_as_conditions(converted):
    x = tensor(range(-8, 8), torch.int32)
    check_rows(converted("traps").booleans, (x,), [-(x > 0).int(), x + 2, x - 8], 3)


def test_reductions(converted, stream):
    x = torch.randint(-3, 4, (2, 4, 8), device=DEVICE).float()
    expected = [
        x.sum((0, 1)),
        x.amin(2),
        x.prod(2),
        x.argmax(2),
        x.argmin().expand(8),
        x.cumprod(1).amax((0, 1)),
    ]
    check_rows(converted("traps").reductions, (x,), expected)


def test_shapes(converted):
    x = tensor(range(32)).view(4, 8)
    t = x.T
    expected = [
        t,
        torch.cat((t[4:], t[:4]), 1),
        t.reshape(2, 4, 4).permute(2, 0, 1),
        t * 10 + t[3, 1] + 2,
        t @ t[:4],
        t - t[5, 1],
    ]
    check_rows(converted("traps", "--tma=all").shapes, (x,), expected, 1)


def test_constants(converted):
    x, flags = tensor(range(8)).view(2, 4), tensor([1, 0, 0, 1], torch.bool)
    expected = [torch.full_like(x, 7), 3 * x + 0.5, x.where(flags, -math.inf), torch.full_like(x, 321)]
    out = torch.zeros(4, 8, device=DEVICE)
    converted("traps").constants[(2,)](x, flags, out, 0.5, torch.float16)
    assert torch.equal(out, torch.stack(expected).view(4, 8))


def test_products_broadcast_and_take_small_types(converted, stream):
    x = torch.randint(-2, 3, (2, 16, 32), device=DEVICE).float()
    expected = [x @ x[0].T, x @ x.mT + 1, x[0].sum(1).expand(32, 16), (x[0] @ x[0].T).expand(2, 16, 16)]
    check_rows(converted("traps").products, (x,), expected)


def test_order_with_a_middle_axis_of_one(converted, stream):
    x, y = random(8, 3, 12), random(12, 3, 8)
    converted("traps", "--tma=all").middle_axis[(3,)](x, y)
    assert torch.equal(y, x.permute(2, 1, 0) + 1)


def test_an_unconverted_padding_mode_is_not_taken_for_zero(converted):
    with pytest.raises(KeyError, match="neg_inf"):
        converted("traps").tg_padding(PaddingMode.NEG_INF)


def test_padding(converted):
    expected = [[7, 7, 1, 2, 3] + [7] * 11, [0, 0, 1, 0, 3] + [0] * 11, [1, 2, 3] + [math.inf] * 13]
    check_rows(converted("traps").out_of_bounds, (tensor([9, 9, 1, 2, 3, 9])[2:5],), map(tensor, expected))


def test_offsets_past_32_bits(converted):
    x = torch.empty(2**31 + 64, dtype=torch.int8, device=DEVICE).as_strided((3, 16), (2**30 + 16, 1))
    x[2] = tensor(range(16))
    check_rows(converted("traps").far_apart, (x,), [x[2], x[2]])


@pytest.mark.parametrize(("start", "steps"), [(1, 0), (27, 111)])
def test_while_changes_a_parameter(converted, start, steps):
    out = tensor([-1], torch.int32)
    converted("traps").collatz[(1,)](out, start)
    assert out.item() == steps


def test_a_block_sees_its_own_writes(converted):
    x = tensor(range(4096))
    converted("traps").rotate_in_place[(1,)](x, 4096)
    assert torch.equal(x, tensor(range(4096)).roll(-37 * 20))


def test_atomics_skip_indices_out_of_bounds(converted, stream):
    x = torch.randint(-2, 12, (256,), dtype=torch.int32, device=DEVICE)
    counts, highest = tensor([0] * 10, torch.int32), tensor([0], torch.int32)
    converted("traps").histogram[(4,)](x, counts, highest)
    assert counts.tolist() == [x.tolist().count(value) for value in range(10)]
    assert highest.item() == x.max().item()


def test_compare_and_swap_skips_indices_out_of_bounds(converted):
    room = tensor([0, 1, 2, 1, 1, 1, 1, 1], torch.int32)
    check_rows(converted("traps").swap_where, (room[:4],), [room.clone()])
    assert room.tolist() == [0, 9, 2, 9, 1, 1, 1, 1]


def test_a_lock_orders_blocks(converted):
    x, total = tensor(range(64 * 256), torch.int32), tensor([0] * 256, torch.int32)
    converted("traps").locked_sum[(64,)](x, total, tensor([0], torch.int32))
    assert torch.equal(total, x.view(64, 256).sum(0).int())


def rows(kernel, inputs, count, *scalars):
    out = torch.zeros(count, 4, dtype=torch.float64, device=DEVICE)
    kernel[(1,)](*inputs, out, *scalars)
    return out.tolist()


SUBNORMAL = 2**-140


@pytest.mark.filterwarnings("ignore:divide by zero")
def test_flush_to_zero_flushes(converted):
    small = 2**-120
    expected = [
        *([0, 0, 2 * small, 8], [0, 0, small, 4], [0, 0, 0, 2**-18], [0, 0, 0, 2**-18]),
        *([0, 0, small, 4], [0, 0, small, 1], [0, 0, 2**-60, 2], [math.inf, math.inf, 2**60, 0.5]),
        *([0, 0, 0, 0], [0, 0, small, 4], [0, 4, 0, 4], [0, 0, 0, 0]),
    ]
    assert rows(converted("numerics").flushes, [tensor([0, SUBNORMAL, small, 4])], 12) == expected


def test_subnormal_numbers_are_kept_otherwise(converted):
    expected = [[value] * 4 for value in (-1, 2**-70, 2**70, 2**-131, -140)]
    assert rows(converted("numerics").keeps_subnormals, [tensor([SUBNORMAL] * 4)], 5) == expected


@pytest.mark.parametrize("dtype", [*DTYPES, torch.float64])
def test_zeros_have_cutiles_sign(converted, dtype):
    result = rows(converted("numerics").signed_zeros, [tensor([4, -4, 0, -0.0], dtype)], 5, -0.0)
    assert str(result) == str([[zero] * 4 for zero in (-0.0, 0.0, -0.0, -0.0, -0.0)])


def test_bfloat16_with_an_integer_is_bfloat16(converted):
    inputs = tensor([256, 256, 1, 3], torch.bfloat16), tensor([1, 257, 259, 171], torch.int32)
    expected = [[256, 512, 260, 174], [-255, -65536, -260, -512], [256, 256, 260, 171], [0, 1, 0, 0]]
    assert rows(converted("numerics").stays_bfloat16, inputs, 4) == expected


@pytest.mark.parametrize("dtype", DTYPES)
def test_a_constant_has_no_type_until_it_meets_a_tile(converted, dtype):
    x, small = tensor([1, 3, 7, 11], dtype), tensor([1, 27, 28, 127], torch.int8)
    tenth, root = x * tensor(0.1, dtype), x * tensor(2**0.5, dtype)
    expected = [tenth, tenth, root, tenth, small + 100, small * 2, x.float() * 0.2, x.float() * 0.1]
    check_rows(converted("numerics").constants_stay_untyped, (x, small), expected, 1, True)


def place(statement):
    lines = (Path(__file__).parent / "fixtures/numerics.py").read_text().splitlines()
    return f"numerics.py:{lines.index(f'    {statement}') + 1}"


def test_what_may_be_a_constant_is_refused_if_its_type_would_matter(converted):
    kernel, x = converted("numerics").may_be_constant, tensor([1, 3, 7, 11])
    check_rows(kernel, (x,), [x * 0.1], 1, False)
    with pytest.raises(triton.TritonError) as refusal:
        rows(kernel, [x.half()], 1, 1, False)
    causes = "".join(traceback.format_exception(refusal.value))
    assert f"{place('put(out, 0, ct.load(x, 0, 4) * scale)')}: cannot tell" in causes


def test_a_constant_that_would_wrap_is_refused(converted):
    kernel, x = converted("numerics").may_wrap, tensor([1] * 4)
    assert rows(kernel, [x], 1, 2**29, 2) == [[2**30] * 4]
    with pytest.raises(triton.TritonError, match=f"{place('size = size * 4')}: 2147483648 would wrap"):
        rows(kernel, [x], 1, 2**30, 2)


def test_an_argument_extent_or_stride_of_1_is_an_int32(converted):
    x = tensor([[127] * 4], torch.int8)
    assert rows(converted("numerics").ones_are_int32, [x], 5, 1, 1) == [[128] * 4] * 5


def test_large_constants_are_int64_and_logic_gives_booleans(converted):
    result = rows(converted("numerics").large_constants, [tensor([1] * 4, torch.int32)], 5, 2, 2**31, 3)
    assert result == [[value] * 4 for value in (2**32 + 1, 2**32 + 2, 2**32, 2**33 + 1, 2)]


def test_float_constants_are_float32_even_beside_float64(converted):
    tenth, third = tensor([0.1, 1 / 3]).tolist()
    result = rows(converted("numerics").constants_are_float32, [tensor([1] * 4, torch.float64)], 6, 1 / 3)
    assert result == [[value] * 4 for value in (tenth, 1 + third, tenth, 0, math.inf, tenth)]


@pytest.mark.parametrize(("first", "scale"), [(torch.int32, 1), (torch.float32, 0), (torch.float32, 0.0)])
def test_autotune_is_not_misled_by_integer_zeros_or_a_scalar_zero(converted_file, stream, first, scale):
    traps = runpy.run_path(str(converted_file("traps", "--autotune")))
    times = itertools.count(0, -1)
    traps["add_tile_sums"].__globals__["tg_microseconds"] = lambda run: next(times)
    x, out = tensor(range(64), first), tensor([0] * 64, first)
    traps["add_tile_sums"](stream, torch.zeros_like(x), out, 16, scale)
    traps["add_tile_sums"](stream, x, out, 16, type(scale)(1))
    assert torch.equal(out, x + x.view(4, 16).sum(1).repeat_interleave(16))
