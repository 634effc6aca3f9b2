#include <tilegym/op.h>

TG_BENCHMARK(scale, "dtype=f32 shape=1024x1024 factor.shape=scalar",
             "dtype=bf16 shape=128256x2048 factor.shape=scalar");
