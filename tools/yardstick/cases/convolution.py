"""ResNet-50's 3x3 convolutions, against cuDNN."""

from collections.abc import Iterator
from functools import partial

import torch.nn.functional as F

from cases.case import Case, randn


def conv_cases(batch: int = 128) -> Iterator[Case]:
    conv = partial(F.conv2d, padding=1)

    def case(c: int, side: int) -> Case:
        return Case(
            f"conv3x3/n{batch}c{c}hw{side}",
            lambda: (randn(batch, side, side, c).permute(0, 3, 1, 2), randn(c, 3, 3, c).permute(0, 3, 1, 2)),
            {"cudnn": conv},
            flops=18.0 * batch * side**2 * c**2,
            oracle=conv,
        )

    for c, side in [(64, 56), (128, 28), (256, 14), (512, 7)]:
        yield case(c, side)
