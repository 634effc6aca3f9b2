#include <tilegym/op.h>

TG_BENCHMARK(sparsemax, "dtype=bf16 batch=16384 N=4096", "dtype=f32 batch=1024 N=4096");
TG_BENCHMARK(sparsemax_backward, "dtype=bf16 batch=16384 N=4096", "dtype=f32 batch=1024 N=4096");
