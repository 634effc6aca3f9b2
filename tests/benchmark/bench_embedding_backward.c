#include <tilegym/op.h>

TG_BENCHMARK(embedding_backward, "dtype=f32 T=256 vocabulary=1024 D=1024",
             "dtype=bf16 T=16384 vocabulary=128256 D=4096");
