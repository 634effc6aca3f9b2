#include <tilegym/op.h>

TG_BENCHMARK(add, "dtype=f32,bf16 shape=8192x8192", "dtype=f32 shape=2048x2048");
