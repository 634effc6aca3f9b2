#include <tilegym/op.h>

TG_BENCHMARK(sum, "dtype=bf16 batch=16384 N=4096", "dtype=f32 batch=1024 N=4096", "dtype=f32 N=33554432");
