#include <tilegym/op.h>

TG_BENCHMARK(block_scaled_matmul, "dtype=e4m3 M=4096,64 N=7168 K=7168 w.dtype=e4m3");
TG_BENCHMARK(block_scaled_group_gemm, "dtype=e4m3 M=16384 E=32 N=4096 K=7168 w.dtype=e4m3");
