#include <tilegym/op.h>

TG_BENCHMARK(top_k, "dtype=bf16 batch=256 N=128256 k=8,50", "dtype=f32 batch=256 N=1024 k=8");
TG_BENCHMARK(sort, "dtype=bf16 batch=64 N=128256", "dtype=f32 batch=64 N=1024");
TG_BENCHMARK(top_k_backward, "dtype=bf16 batch=4096 K=64 length=32768",
             "dtype=f32 batch=256 K=8 length=1024");
