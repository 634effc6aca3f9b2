"""Autograd does not see a call, so whatever would lose a gradient is an error."""

import numpy as np
import pytest
import torch
from torch.autograd import forward_ad

from tilegym_c import ArgumentError, ShapeError, dispatch


class Silu(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        ctx.save_for_forward(x)
        return dispatch("silu", x)

    @staticmethod
    def backward(ctx, grad):
        return dispatch("silu_backward", grad, *ctx.saved_tensors)

    jvp = backward


def test_a_tensor_that_requires_grad_is_refused_in_every_place(device, tensor_type):
    x = torch.ones(2, device=device)
    learnt = (2 * torch.ones(2, device=device, requires_grad=True)).as_subclass(tensor_type)
    for name, call in {
        "x": lambda: dispatch("rms_norm", learnt),
        "weight": lambda: dispatch("rms_norm", x, torch.nn.Parameter(x)),
        "y": lambda: dispatch("rms_norm", x, out=learnt),
        "eps": lambda: dispatch("rms_norm", x, eps=learnt[0]),
    }.items():
        with pytest.raises(
            ArgumentError, match=rf"rms_norm: {name}: .*requires grad.*tilegym_c.torch.*no_grad"
        ):
            call()
    assert learnt.tolist() == [2, 2]


def test_it_is_refused_behind_another_librarys_array():
    with pytest.raises(ArgumentError, match=r"add: b: .*requires grad"):
        dispatch("add", np.ones(2, np.float32), torch.ones(2, requires_grad=True))


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_it_is_plain_data_where_grad_is_off(device, tensor_type, mode):
    weight = torch.nn.Parameter(torch.ones(2, device=device))
    doubled = (2 * weight).as_subclass(tensor_type)
    with mode():
        y = dispatch("add", weight, doubled)
        dispatch("add", y, y, out=y)
    assert (type(y), y.requires_grad, y.tolist()) == (torch.Tensor, False, [6, 6])


def test_a_function_trains_through_an_op(device):
    x = torch.linspace(-2, 2, 9, device=device, requires_grad=True)
    ours, theirs = (torch.autograd.grad(silu(x).sum(), x) for silu in (Silu.apply, torch.nn.functional.silu))
    torch.testing.assert_close(ours, theirs)
    with pytest.raises(ArgumentError, match="requires grad"):  # a second derivative would be lost
        torch.autograd.grad(Silu.apply(x).sum(), x, create_graph=True)


def test_overwriting_what_autograd_saved_fails_the_backward_pass(device, tensor_type):
    y = torch.ones(2, device=device, requires_grad=True).exp()
    dispatch("relu", torch.zeros(1, device=device), out=y.detach()[1:].as_subclass(tensor_type))
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        y.sum().backward()


def test_only_what_is_written_gets_a_new_version():
    q, k, v = (torch.ones(1, 1, 1, 2) for _ in range(3))
    cos, sin, keys, values = (
        torch.ones(2, 1),
        torch.zeros(2, 1),
        torch.empty(1, 1, 2, 2),
        torch.empty(1, 1, 2, 2),
    )
    inputs = q, k, v, cos, sin, keys, values, torch.tensor([2])
    dispatch("rope_append", *inputs)
    assert [each._version for each in inputs] == [0, 0, 0, 0, 0, 1, 1, 0]
    with pytest.raises(ShapeError):
        dispatch("relu", q, out=cos)
    assert cos._version == 0


@pytest.mark.filterwarnings("ignore:.*torch.jit.script.*:DeprecationWarning")
def test_a_tangent_is_carried_or_refused(tensor_type):
    x, tangent = torch.linspace(-2, 2, 9), torch.ones(9)
    with forward_ad.dual_level():
        dual = forward_ad.make_dual(x, tangent)
        with pytest.raises(ArgumentError, match=r"silu: x: .*tangent"):
            dispatch("silu", dual.as_subclass(tensor_type))
        with pytest.raises(ArgumentError, match=r"silu: y: .*tangent"):
            dispatch("silu", x.clone(), out=dual)
        ours, theirs = Silu.apply(dual), torch.nn.functional.silu(dual)
        torch.testing.assert_close(tuple(forward_ad.unpack_dual(ours)), tuple(forward_ad.unpack_dual(theirs)))
        torch.testing.assert_close(dispatch("silu", dual.detach()), theirs.detach())
