#include <tilegym/op.h>

/* The small problem comes first, for --brief: this op cannot be checked on a sample. */
TG_BENCHMARK(dropout, "dtype=f32 shape=1024x4096", "dtype=bf16 shape=16384x4096");
TG_BENCHMARK(dropout_backward, "dtype=f32 shape=1024x4096", "dtype=bf16 shape=16384x4096");
