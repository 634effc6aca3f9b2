#include <tilegym/op.h>

TG_BENCHMARK(cumsum, "dtype=bf16 batch=16384 N=4096", "dtype=f32 batch=1024 N=4096");
TG_BENCHMARK(cumsum_backward, "dtype=bf16 batch=16384 N=4096", "dtype=f32 batch=1024 N=4096");
