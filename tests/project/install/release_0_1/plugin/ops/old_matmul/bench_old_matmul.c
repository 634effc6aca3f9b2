#include <tilegym/op.h>

TG_BENCHMARK(old_matmul, "dtype=bf16 M=4096 N=4096 K=4096", "dtype=f32 M=512 N=512 K=512");
