#include <tilegym/op.h>

TG_BENCHMARK(sum, "dtype=bf16 batch=16384 N=4096", "dtype=f32 batch=1024 N=4096", "dtype=f32 N=33554432");
TG_BENCHMARK(sum_backward, "dtype=bf16 shape=16384 length=4096", "dtype=f32 shape=1024 length=4096");
