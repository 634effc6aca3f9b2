#include <tilegym/op.h>

TG_BENCHMARK(copy, "dtype=bf16 shape=16384x4096", "dtype=f32 shape=16384x4096,1024x4096 y.dtype=bf16");
