#include <tilegym/op.h>

TG_BENCHMARK(matmul_backward, "dtype=f32 M=256 N=256 K=256 da=1 db=1",
             "dtype=bf16 M=8192 N=8192 K=2048 trans_b=1 da=1 db=1");
