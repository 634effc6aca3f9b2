#include <tilegym/op.h>

TG_BENCHMARK(OP_NAME, "dtype=bf16 shape=16384x4096", "dtype=f32 shape=512x1024");
