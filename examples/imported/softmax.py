"""A softmax in cuTile, for rows that fit one tile. docs/import.md takes it from here to softmax.c."""

import math

import cuda.tile as ct


@ct.kernel
def softmax(x, y, TILE: ct.Constant[int]):
    row = ct.load(x, (ct.bid(0), 0), (1, TILE), padding_mode=ct.PaddingMode.NEG_INF).astype(ct.float32)
    top = ct.max(row)
    weights = ct.exp(row - ct.where(top == -math.inf, 0.0, top))
    total = ct.sum(weights)
    scale = ct.where(total == 0, 0.0, 1 / total)  # a row that is all -inf gives zeros
    ct.store(y, (ct.bid(0), 0), (weights * scale).astype(y.dtype))
