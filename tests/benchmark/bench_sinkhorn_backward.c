#include <tilegym/op.h>

TG_BENCHMARK(sinkhorn_backward, "dtype=f32 batch=8192 N=4");
