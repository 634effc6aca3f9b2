#include <tilegym/op.h>

TG_BENCHMARK(group_gemm, "dtype=bf16 T=16384 K=4096 E=8 N=14336", "dtype=bf16 T=2048 K=2048 E=64 N=1536",
             "dtype=f32 T=1024 K=256 E=4 N=512");
