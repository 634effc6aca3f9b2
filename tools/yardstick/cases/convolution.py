"""ResNet-50's 3x3 convolutions, against cuDNN."""

from collections.abc import Iterator

import torch.nn.functional as F
from torch import Tensor

from cases.case import Case, Function, randn
from cases.trained import ours, with_gradients


def conv_cases(batch: int = 128) -> Iterator[Case]:
    def conv(x: Tensor, w: Tensor, stride: int = 1) -> Tensor:
        return F.conv2d(x.permute(0, 3, 1, 2), w.permute(0, 3, 1, 2), stride=stride, padding=1).permute(
            0, 2, 3, 1
        )

    def case(c: int, side: int) -> Case:
        return Case(
            f"conv3x3/n{batch}c{c}hw{side}",
            lambda: (randn(batch, side, side, c), randn(c, 3, 3, c)),
            {"cudnn": conv},
            "conv2d",
            {"padding": 1},
            18.0 * batch * side**2 * c**2,
            conv,
        )

    def both_passes(c: int, side: int, stride: int) -> Case:
        out = side // stride
        forward: dict[str, Function] = {
            "cudnn": lambda x, w: conv(x, w, stride),
            "tilegym": lambda x, w: ours("conv2d")(x, w, stride=stride, padding=1),
        }
        both = {name: with_gradients(function, 2, 1) for name, function in forward.items()}
        return Case(
            f"conv3x3/both/n{batch}c{c}hw{side}s{stride}",
            lambda: (randn(batch, side, side, c), randn(c, 3, 3, c), randn(batch, out, out, c)),
            both,
            flops=54.0 * batch * out**2 * c**2,
            oracle=both["cudnn"],
        )

    for c, side in [(64, 56), (128, 28), (256, 14), (512, 7)]:
        yield case(c, side)
        yield both_passes(c, side, 1)
    yield both_passes(256, 28, 2)
