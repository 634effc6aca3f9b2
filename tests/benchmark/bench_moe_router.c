#include <tilegym/op.h>

TG_BENCHMARK(moe_router, "dtype=f32 batch=16384,16 E=256 k=8");
