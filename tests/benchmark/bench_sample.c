#include <tilegym/op.h>

TG_BENCHMARK(sample, "dtype=f32 batch=1 N=128256 top_p=0.9",
             "dtype=bf16 batch=16 N=128256 top_k=50 top_p=0.9");
