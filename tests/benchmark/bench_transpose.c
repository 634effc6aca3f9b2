#include <tilegym/op.h>

TG_BENCHMARK(transpose, "dtype=bf16 M=8192 N=8192", "dtype=f32 M=2048 N=2048");
