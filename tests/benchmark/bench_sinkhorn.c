#include <tilegym/op.h>

TG_BENCHMARK(sinkhorn, "dtype=f32 batch=8192 N=4");
