#include <tilegym/op.h>

TG_BENCHMARK(squared_relu, "dtype=bf16 shape=16384x4096", "dtype=f32 shape=1024x4096");
TG_BENCHMARK(squared_relu_backward, "dtype=bf16 shape=16384x4096", "dtype=f32 shape=1024x4096");
