"""ResNet-50's 3x3 convolutions, against cuDNN."""

from collections.abc import Iterator

import torch.nn.functional as F
from torch import Tensor

from cases.case import Case, randn


def conv_cases(batch: int = 128) -> Iterator[Case]:
    def conv(x: Tensor, w: Tensor) -> Tensor:
        return F.conv2d(x.permute(0, 3, 1, 2), w.permute(0, 3, 1, 2), padding=1).permute(0, 2, 3, 1)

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

    for c, side in [(64, 56), (128, 28), (256, 14), (512, 7)]:
        yield case(c, side)
