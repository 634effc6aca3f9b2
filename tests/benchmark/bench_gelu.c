#include <tilegym/op.h>

TG_BENCHMARK(gelu, "dtype=bf16 shape=16384x4096", "dtype=f32 shape=1024x4096");
TG_BENCHMARK(gelu_backward, "dtype=bf16 shape=16384x4096", "dtype=f32 shape=1024x4096");
