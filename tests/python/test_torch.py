"""PyTorch tensors, on the host and on a GPU, against PyTorch's own ops."""

import weakref
from typing import Any

import pytest

from tilegym_c import ArgumentError, DTypeError, dispatch

CASES: dict[str, Any] = {
    "add": ([(33, 264), (264,)], {}, lambda a, b: a + b),
    "softmax": ([(33, 264)], {}, lambda x: x.softmax(-1)),
    "rms_norm": (
        [(33, 264), (264,)],
        {"eps": 0.5},
        lambda x, weight: x * (x.square().mean(-1, keepdim=True) + 0.5).rsqrt() * weight,
    ),
    "matmul": ([(33, 72), (40, 72)], {"trans_b": True}, lambda a, b: a @ b.T),
}


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
@pytest.mark.parametrize("op", CASES)
def test_op_agrees_with_torch(torch: Any, device: str, op: str, dtype: str) -> None:
    shapes, attrs, oracle = CASES[op]
    torch.manual_seed(0)
    inputs = [torch.randn(shape).to(device, getattr(torch, dtype)) for shape in shapes]
    expected = oracle(*(each.double() for each in inputs)).to(inputs[0].dtype)
    torch.testing.assert_close(dispatch(op, *inputs, **attrs), expected)


def test_views_are_read_and_written_where_they_lie(torch: Any, device: str, tensor_type: Any) -> None:
    x = torch.arange(12.0, device=device).reshape(3, 4).as_subclass(tensor_type)
    out = x.new_zeros(3, 4)[:, 1:3]
    assert dispatch("add", x.T[1:, ::2], x[0, 1:2].expand(3, 2), out=out) is out
    assert out.tolist() == [[2, 10], [3, 11], [4, 12]]


@pytest.mark.usefixtures("probes")
@pytest.mark.parametrize("dtype", ["bfloat16", "float8_e4m3fn", "float8_e5m2", "int32", "int64", "bool"])
def test_every_type_keeps_its_meaning(torch: Any, tensor_type: Any, dtype: str) -> None:
    x = torch.tensor([0, 1.5, -6]).to(getattr(torch, dtype)).as_subclass(tensor_type)
    assert dispatch("probe_echo", x, out=torch.empty(3)).tolist() == x.float().tolist()
    copy = dispatch("probe_echo", x)
    assert (type(copy), copy.dtype, copy.float().tolist()) == (tensor_type, x.dtype, x.float().tolist())


def test_empty_and_scalar_tensors(torch: Any, device: str) -> None:
    assert dispatch("rms_norm", torch.empty(3, 0, 2520, device=device)).shape == (3, 0, 2520)
    two = torch.tensor(2.0, device=device)
    assert dispatch("add", two, two).tolist() == 4


def test_tensors_that_cannot_be_read(torch: Any, tensor_type: Any) -> None:
    with pytest.raises(ArgumentError, match="softmax: x: "):
        dispatch("softmax", torch.eye(2).to_sparse())
    with pytest.raises(ArgumentError, match="softmax: x: "):
        dispatch("softmax", torch.ones(2, device="meta").as_subclass(tensor_type))
    with pytest.raises(DTypeError, match="softmax: x: "):
        dispatch("softmax", torch.ones(2, dtype=torch.complex64).as_subclass(tensor_type))


def test_a_lazily_negated_view_is_refused(torch: Any, tensor_type: Any) -> None:
    minus_two = torch.tensor([1 + 2j]).conj().imag.as_subclass(tensor_type)  # its memory holds +2
    with pytest.raises(ArgumentError, match=r"add: b: .*resolve_neg"):
        dispatch("add", minus_two.resolve_neg(), minus_two)
    assert dispatch("add", minus_two.resolve_neg(), minus_two.resolve_neg()).tolist() == [-4]


@pytest.mark.usefixtures("probes")
def test_no_tensor_is_kept_alive(torch: Any, device: str, tensor_type: Any) -> None:
    x = torch.ones(8, device=device).as_subclass(tensor_type)
    y = dispatch("probe_workspace", x)
    assert y.tolist() == [4] * 8
    references = [weakref.ref(x), weakref.ref(y)]
    del x, y
    assert [reference() for reference in references] == [None, None]
