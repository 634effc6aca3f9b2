#include <tilegym/op.h>

TG_BENCHMARK(group_gemm_backward, "dtype=f32 T=512 K=128 E=4 N=128 da=1 db=1",
             "dtype=bf16 T=16384 K=2048 E=64 N=2048 da=1 db=1");
