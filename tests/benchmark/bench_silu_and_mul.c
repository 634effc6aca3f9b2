#include <tilegym/op.h>

TG_BENCHMARK(silu_and_mul, "dtype=bf16 batch=8192 N=14336", "dtype=f32 batch=1024 N=4096");
TG_BENCHMARK(silu_and_mul_backward, "dtype=bf16 batch=16384 N=4096", "dtype=f32 batch=1024 N=4096");
