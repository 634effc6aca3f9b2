#include <tilegym/op.h>

TG_BENCHMARK(old_elementwise, "dtype=bf16 shape=16384x4096", "dtype=f32 shape=512x1024");
