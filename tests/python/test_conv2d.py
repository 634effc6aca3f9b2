"""conv2d against PyTorch's, whose channels come first."""

import pytest
import torch

import tilegym_c.torch as tg
from tilegym_c import ShapeError, dispatch


def last(tensor):
    return tensor.permute(0, 2, 3, 1)


@pytest.mark.parametrize("memory_format", [torch.channels_last, torch.contiguous_format])
@pytest.mark.parametrize("has_bias", [False, True])
@pytest.mark.parametrize(
    "attrs", [{}, {"stride": 2}, {"padding": 4}, {"dilation": 2}, {"stride": 3, "padding": 1, "dilation": 2}]
)
def test_agrees_with_torch(device, attrs, has_bias, memory_format):
    torch.manual_seed(0)
    x = torch.randint(-4, 5, (2, 5, 9, 11)).float().contiguous(memory_format=memory_format)
    w = torch.randint(-4, 5, (7, 5, 3, 2)).float().contiguous(memory_format=memory_format)
    bias = torch.arange(7.0) if has_bias else None
    want = torch.nn.functional.conv2d(x, w, bias, **attrs)
    y = torch.empty_like(want, device=device, memory_format=memory_format)
    operands = last(x).to(device), last(w).to(device), bias.to(device) if has_bias else None
    dispatch("conv2d", *operands, out=last(y), **attrs)
    assert torch.equal(y.cpu(), want)


@pytest.mark.parametrize("memory_format", [torch.channels_last, torch.contiguous_format])
@pytest.mark.parametrize(
    ("stride", "padding", "dilation"),
    [(1, 0, 1), (1, 4, 2), (2, 1, 1), (2, 0, 2), (3, 1, 2), (4, 5, 6), (10, 2, 1)],
)
def test_gradients_agree_with_torch(device, stride, padding, dilation, memory_format):
    torch.manual_seed(0)
    attrs = {"stride": stride, "padding": padding, "dilation": dilation}
    x, w = (
        torch.randint(-4, 5, shape).float().contiguous(memory_format=memory_format)
        for shape in [(2, 5, 9, 11), (7, 5, 3, 4)]
    )
    theirs = [each.requires_grad_() for each in (x, w, torch.arange(7.0))]
    ours = [each.detach().to(device).requires_grad_() for each in theirs]
    want = torch.nn.functional.conv2d(*theirs, **attrs)
    grad = torch.randint_like(want, -4, 5)
    y = tg.conv2d(last(ours[0]), last(ours[1]), ours[2], **attrs)
    got = torch.autograd.grad(y, ours, last(grad).to(device))
    torch.testing.assert_close(
        got, torch.autograd.grad(want, theirs, grad), rtol=0, atol=0, check_device=False
    )


@pytest.mark.parametrize(("images", "filters"), [(0, 2), (2, 0)])
def test_no_images_or_no_filters(images, filters):
    y = dispatch("conv2d", torch.ones(images, 4, 4, 3), torch.ones(filters, 2, 2, 3))
    assert y.shape == (images, 3, 3, filters)


@pytest.mark.parametrize("taps", [3, 4, 9])
def test_a_filter_larger_than_the_image_is_refused(taps):
    with pytest.raises(ShapeError):
        dispatch("conv2d", torch.ones(1, 2, 2, 3), torch.ones(1, 1, taps, 3), stride=2)
