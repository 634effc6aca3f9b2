"""Converted kernels against plain hand-written Triton with the same tiles, warps and stages. Needs a GPU.

python python/benchmarks/converted.py FOLDER

FOLDER holds matmul.py and attention.py of tests/python/convert/fixtures, converted. Other conversions of
them, such as matmul_tma_none.py, are timed too.
"""

import runpy
import sys
from functools import partial
from pathlib import Path

import torch
import triton
import triton.language as tl


@triton.jit
def plain_matmul(a, b, c, M, N, K, TM: tl.constexpr, TN: tl.constexpr, TK: tl.constexpr):
    band, rest = tl.program_id(0) // (8 * tl.cdiv(N, TN)), tl.program_id(0) % (8 * tl.cdiv(N, TN))
    height = min(tl.cdiv(M, TM) - band * 8, 8)
    rows = ((band * 8 + rest % height) * TM + tl.arange(0, TM))[:, None]
    cols = (rest // height * TN + tl.arange(0, TN))[None, :]
    steps = tl.arange(0, TK)
    a += rows % M * K + steps[None, :]
    b += steps[:, None] * N + cols % N
    acc = tl.zeros((TM, TN), tl.float32)
    for k in range(0, K, TK):
        acc = tl.dot(tl.load(a, steps[None, :] < K - k, 0.0), tl.load(b, steps[:, None] < K - k, 0.0), acc)
        a += TK
        b += TK * N
    tl.store(c + rows * N + cols, acc, (rows < M) & (cols < N))


@triton.jit
def plain_attention(q, k, v, out, scale, S, GROUP, TM: tl.constexpr, TN: tl.constexpr, D: tl.constexpr):
    block, head = tl.program_id(0), tl.program_id(1)
    rows, depth = (block * TM + tl.arange(0, TM))[:, None], tl.arange(0, D)[None, :]
    queries = tl.load(q + (head * S + rows) * D + depth, rows < S, 0.0)
    peak, total = tl.full((TM,), -float("inf"), tl.float32), tl.zeros((TM,), tl.float32)
    acc = tl.zeros((TM, D), tl.float32)
    for start in range(0, min((block + 1) * TM, S), TN):
        cols = start + tl.arange(0, TN)
        at = (head // GROUP * S + cols[:, None]) * D + depth
        scores = tl.dot(queries, tl.load(k + at, cols[:, None] < S, 0.0).T) * (scale * 1.4426950408889634)
        scores = tl.where(cols[None, :] <= rows, scores, -1e30)
        new_peak = tl.maximum(peak, tl.max(scores, 1))
        weights, decay = tl.exp2(scores - new_peak[:, None]), tl.exp2(peak - new_peak)
        total = total * decay + tl.sum(weights, 1)
        acc = tl.dot(weights.to(queries.dtype), tl.load(v + at, cols[:, None] < S, 0.0), acc * decay[:, None])
        peak = new_peak
    tl.store(out + (head * S + rows) * D + depth, acc / total[:, None], rows < S)


def matmul(a, b, tiles):
    (m, k), n = a.shape, b.shape[1]
    c = a.new_empty(m, n)
    grid = (triton.cdiv(m, tiles[0]) * triton.cdiv(n, tiles[1]),)
    plain_matmul[grid](a, b, c, m, n, k, *tiles, num_warps=8, num_stages=3)
    return c


def attention(q, k, v, tiles):
    batches, heads, length, depth = q.shape
    out, grid = torch.empty_like(q), (triton.cdiv(length, tiles[0]), batches * heads)
    plain_attention[grid](
        q, k, v, out, depth**-0.5, length, heads // k.shape[1], *tiles, depth, num_warps=8, num_stages=3
    )
    return out


PROBLEMS = [
    (matmul, [(4096, 4096)] * 2, (128, 256, 64)),
    (matmul, [(4096, 4096)] * 2, (128, 128, 64)),
    (matmul, [(2048, 2048)] * 2, (128, 128, 64)),
    (attention, [(4, 32, 4096, 128), (4, 8, 4096, 128), (4, 8, 4096, 128)], (128, 128)),
    (attention, [(4, 32, 2048, 128), (4, 8, 2048, 128), (4, 8, 2048, 128)], (128, 64)),
    (attention, [(4, 32, 1024, 128), (4, 8, 1024, 128), (4, 8, 1024, 128)], (128, 64)),
]


def on_current_stream(function, *inputs, **options):
    return function(torch.cuda.current_stream(), *inputs, **options)


def contenders(folder):
    """For each problem: its title, the hand-written call, and the converted ones by name."""
    for plain, shapes, tiles in PROBLEMS:
        inputs = [torch.randn(shape, dtype=torch.float16, device="cuda") for shape in shapes]
        converted = {
            path.stem: partial(
                on_current_stream, runpy.run_path(str(path))[plain.__name__], *inputs, tiles=tiles
            )
            for path in sorted(folder.glob(f"{plain.__name__}*.py"))
        }
        yield f"{plain.__name__} {shapes[0]} in {tiles}", partial(plain, *inputs, tiles), converted


def compare(title, plain, converted):
    baseline = triton.testing.do_bench_cudagraph(plain, rep=5)
    print(f"{title}: hand-written {baseline * 1e3:.1f} us")
    for name, run in converted.items():
        torch.testing.assert_close(run(), plain(), rtol=2e-3, atol=2e-3)
        took = triton.testing.do_bench_cudagraph(run, rep=5)
        print(f"  {name:20} {took * 1e3:8.1f} us, {baseline / took:.2f} of its speed", flush=True)


if __name__ == "__main__":
    for problem in contenders(Path(sys.argv[1])):
        compare(*problem)
