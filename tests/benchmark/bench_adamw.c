#include <tilegym/op.h>

TG_BENCHMARK(adamw, "dtype=f32 shape=4096x4096,1024x1024");
