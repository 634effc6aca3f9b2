#include <tilegym/op.h>

TG_BENCHMARK(int4_matmul, "dtype=bf16 M=1,16,128 N=14336 P=2048 w.dtype=u4x2 zero_points=1 interleaved=1",
             "dtype=f16 M=8 N=1024 P=512");
TG_BENCHMARK(int4_interleave, "batch=4096 P=2048");
