"""fmha, fmha_varlen and fmha_backward against PyTorch's attention and autograd, in float64."""

import math
from itertools import pairwise
from typing import Any

import pytest

from tilegym_c import dispatch

B, HQ, HKV, SQ, SK, D, DV = 2, 4, 2, 70, 150, 24, 16
VARIANTS: dict[str, dict[str, Any]] = {
    "plain": {},
    "bottom_right": {"causal": True, "scale": 0.3},
    "top_left": {"causal": True, "align": "top_left"},
    "window": {"causal": True, "window": 9, "soft_cap": 1.5},
    "bool_mask": {"mask": "bool"},
    "additive_mask": {"mask": "float", "soft_cap": 1.5},
    "sinks_and_lengths": {"causal": True, "sinks": True, "kv_lens": [40, 150]},
}
# Each target is a backend, a type, and the error allowed relative to an output's largest element.
TARGETS = [
    ("reference", "float32", 1e-6),
    ("cpu", "float32", 1e-5),
    pytest.param(("hopper,cuda", "bfloat16", 2e-2), marks=pytest.mark.gpu),
]


@pytest.fixture(params=TARGETS, ids=lambda target: target[0])
def run(request: pytest.FixtureRequest, torch: Any) -> Any:
    """Dispatches float64 operands on one target, and compares each output with what is expected."""
    backend, dtype, tolerance = request.param
    device = request.getfixturevalue("gpu") if "cuda" in backend else "cpu"

    def move(name: str, value: Any) -> Any:
        if not torch.is_tensor(value):
            return value
        wanted = "float32" if name == "lse" else dtype
        return value.detach().to(device, getattr(torch, wanted) if value.is_floating_point() else None)

    def compare(op: str, expected: list[Any], inputs: dict[str, Any], **options: Any) -> None:
        keywords = {name: move(name, value) for name, value in options.items()}
        outputs = dispatch(op, *(move(*each) for each in inputs.items()), backend=backend, **keywords)
        for got, want in zip(outputs if len(expected) > 1 else [outputs], expected, strict=True):
            allowed = tolerance * want[want.isfinite()].abs().max().item()
            torch.testing.assert_close(got.cpu().double(), want.detach(), rtol=0, atol=allowed)

    return compare


def normal(torch: Any, *shape: int) -> Any:
    return torch.randn(shape).bfloat16().double().requires_grad_()


def make_options(torch: Any, variant: str) -> dict[str, Any]:
    options = dict(VARIANTS[variant])
    if "mask" in options:
        bias = normal(torch, B, 1, SQ, SK).detach()
        options["mask"] = bias > 0 if options["mask"] == "bool" else bias
    if "sinks" in options:
        options["sinks"] = normal(torch, HQ)
    if "kv_lens" in options:
        options["kv_lens"] = torch.tensor(options["kv_lens"])
    return options


def attention(torch: Any, q: Any, k: Any, v: Any, **options: Any) -> list[Any]:
    k, v = (each.repeat_interleave(HQ // HKV, 1) for each in (k, v))
    scores = q @ k.mT * options.get("scale", D**-0.5)
    if cap := options.get("soft_cap"):
        scores = cap * (scores / cap).tanh()
    if (mask := options.get("mask")) is not None:
        scores = scores.masked_fill(~mask, -math.inf) if mask.dtype == torch.bool else scores + mask
    keys = options.get("kv_lens", torch.tensor(k.shape[2])).reshape(-1, 1, 1, 1)
    key, own = torch.arange(k.shape[2]), torch.arange(q.shape[2])[:, None]
    own = own if options.get("align") == "top_left" else own + keys - q.shape[2]
    seen = key < keys
    if options.get("causal"):
        seen = seen & (key <= own) & (key > own - options.get("window", math.inf))
    sinks = options.get("sinks", torch.tensor(-math.inf)).reshape(-1, 1, 1).expand(*q.shape[:3], 1)
    logits = torch.cat([scores.masked_fill(~seen, -math.inf), sinks], -1)
    return [logits.softmax(-1)[..., :-1] * options.get("factors", 1) @ v, logits.logsumexp(-1)]


@pytest.fixture
def qkv(torch: Any) -> dict[str, Any]:
    """Stored as [B, S, H, D]."""
    torch.manual_seed(0)
    shapes = {"q": (B, SQ, HQ, D), "k": (B, SK, HKV, D), "v": (B, SK, HKV, DV)}
    return {name: normal(torch, *shape).transpose(1, 2) for name, shape in shapes.items()}


@pytest.mark.parametrize("variant", ["plain", "top_left", "bool_mask"])
def test_the_oracle_is_scaled_dot_product_attention(torch: Any, qkv: Any, variant: str) -> None:
    options = make_options(torch, variant)
    expected = torch.nn.functional.scaled_dot_product_attention(
        *qkv.values(), options.get("mask"), is_causal="causal" in options, enable_gqa=True
    )
    torch.testing.assert_close(attention(torch, **qkv, **options)[0], expected)


@pytest.mark.parametrize("variant", VARIANTS)
def test_forward_and_backward(torch: Any, run: Any, qkv: Any, variant: str) -> None:
    options = make_options(torch, variant)
    o, lse = attention(torch, **qkv, **options)
    run("fmha", [o, lse], qkv, want=("lse",), **options)

    grad, sinks = normal(torch, *o.shape), [options["sinks"]] if "sinks" in options else []
    gradients = torch.autograd.grad(o, [*qkv.values(), *sinks], grad)
    inputs = {"grad": grad, **qkv, "o": o, "lse": lse}
    run("fmha_backward", gradients, inputs, want=("dsinks",) if sinks else (), **options)


def test_left_padding_by_the_lowest_float(torch: Any, run: Any, qkv: Any) -> None:
    """The first queries see nothing but padding, and so weigh all keys alike."""
    key, own = torch.arange(SK), torch.arange(SQ)[:, None]
    mask = torch.zeros(SQ, SK).masked_fill((key > own) | (key < 8), torch.finfo(torch.bfloat16).min)
    o, lse = attention(torch, **qkv, mask=mask)
    grad = normal(torch, *o.shape)
    gradients = torch.autograd.grad(o, [*qkv.values()], grad)
    run("fmha_backward", gradients, {"grad": grad, **qkv, "o": o, "lse": lse}, mask=mask)


def test_packed_sequences(torch: Any, run: Any, qkv: Any) -> None:
    q_starts, k_starts = [0, 3, 3, SQ], [0, 50, 60, SK]
    q, k, v = (each[:1] for each in qkv.values())
    options = {"causal": True, "window": 30, "sinks": normal(torch, HQ)}
    parts = [
        attention(torch, q[:, :, slice(*queries)], k[:, :, slice(*keys)], v[:, :, slice(*keys)], **options)
        for queries, keys in zip(pairwise(q_starts), pairwise(k_starts), strict=True)
    ]
    o, lse = (torch.cat(outputs, 2)[0] for outputs in zip(*parts, strict=True))
    packed = {name: each[0].transpose(0, 1) for name, each in qkv.items()}
    starts = {"cu_seqlens_q": torch.tensor(q_starts), "cu_seqlens_k": torch.tensor(k_starts)}
    run("fmha_varlen", [o.transpose(0, 1), lse], packed | starts, want=("lse",), **options)


def kept_weights(torch: Any, shape: tuple[int, ...], offset: int, **dropout: Any) -> Any:
    """With the identity for v, o is the weights themselves."""
    *heads, queries, keys = shape
    q, k, v = torch.zeros(*heads, queries, 1), torch.zeros(*heads, keys, 1), torch.eye(keys)
    return dispatch("fmha", q, k, v.expand(*heads, -1, -1), offset=torch.tensor(offset), **dropout) != 0


def test_dropout_keeps_its_share_and_each_weight_by_itself(torch: Any) -> None:
    shape, chance = (2, 2, 256, 256), 0.3
    count = math.prod(shape)

    def is_near(events: Any, expected: float) -> bool:
        deviation = math.sqrt(expected * (1 - expected) / events.numel())
        return bool(abs(events.double().mean() - expected) < 5 * deviation)

    kept = kept_weights(torch, shape, 0, dropout=chance, seed=1)
    assert is_near(kept, 1 - chance)
    assert torch.equal(kept_weights(torch, shape, 0, dropout=chance, seed=1), kept)
    others = [kept.roll(1, axis) for axis in range(4)]
    others += [kept.roll(8, axes) for axes in (2, 3)] + [kept.roll((8, 8), (2, 3))]  # these share a draw
    others += [kept_weights(torch, shape, at, dropout=chance, seed=seed) for at, seed in ((count, 1), (0, 2))]
    assert [is_near(kept != other, 2 * chance * (1 - chance)) for other in others] == [True] * len(others)


@pytest.mark.parametrize("variant", ["window", "additive_mask", "sinks_and_lengths"])
def test_dropout(torch: Any, run: Any, qkv: Any, variant: str) -> None:
    options, dropout = make_options(torch, variant), {"dropout": 0.25, "seed": 11}
    factors = kept_weights(torch, (B, HQ, SQ, SK), 77, **dropout) / torch.tensor(0.75).double()
    if "mask" in options:
        options["mask"] = options["mask"].expand(B, HQ, SQ, SK).clone().requires_grad_()
    o, lse = attention(torch, **qkv, **options, factors=factors)
    options |= dropout | {"offset": torch.tensor(77)}
    run("fmha", [o, lse], qkv, want=("lse",), **options)

    grad, sinks = normal(torch, *o.shape), [options["sinks"]] if "sinks" in options else []
    gradients = torch.autograd.grad(o, [*qkv.values(), *sinks], grad, retain_graph=True)
    inputs = {"grad": grad, **qkv, "o": o}
    run("fmha_backward", gradients, inputs | {"lse": lse}, want=("dsinks",) if sinks else (), **options)
    if "mask" in options:
        run("fmha_mask_backward", torch.autograd.grad(o, options["mask"], grad), inputs, **options)


def test_a_packed_sequence_drops_as_a_call_of_its_own(torch: Any, run: Any, qkv: Any) -> None:
    q_starts, k_starts, dropout = [0, 21, SQ], [0, 53, SK], {"dropout": 0.25, "seed": 11}
    q, k, v = (each[:1] for each in qkv.values())
    parts = []
    for (first, end), keys in zip(pairwise(q_starts), pairwise(k_starts), strict=True):
        own = q[:, :, first:end], k[:, :, slice(*keys)], v[:, :, slice(*keys)]
        kept = kept_weights(torch, (1, HQ, end - first, keys[1] - keys[0]), HQ * SK * first, **dropout)
        parts.append(attention(torch, *own, factors=kept.double() / 0.75))
    o, lse = (torch.cat(outputs, 2)[0] for outputs in zip(*parts, strict=True))
    o, packed = o.transpose(0, 1), {name: each[0].transpose(0, 1) for name, each in qkv.items()}
    starts = {"cu_seqlens_q": torch.tensor(q_starts), "cu_seqlens_k": torch.tensor(k_starts)}
    run("fmha_varlen", [o, lse], packed | starts, want=("lse",), **dropout)

    grad = normal(torch, *o.shape)
    gradients = [each[0].transpose(0, 1) for each in torch.autograd.grad(o, [*qkv.values()], grad)]
    inputs = {"grad": grad, **packed, "o": o, "lse": lse, **starts}
    run("fmha_varlen_backward", gradients, inputs, **dropout)


def test_deterministic_gradients_repeat(torch: Any, device: str) -> None:
    grad, q, k, v = torch.randn(4, 1, 2, 700, 64).to(device, torch.bfloat16)
    o, lse = dispatch("fmha", q, k, v, want=("lse",))
    first, second = (dispatch("fmha_backward", grad, q, k, v, o, lse, deterministic=True) for _ in range(2))
    assert all(map(torch.equal, first, second))
