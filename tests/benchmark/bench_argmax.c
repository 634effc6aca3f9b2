#include <tilegym/op.h>

TG_BENCHMARK(argmax, "dtype=bf16 batch=16384 N=4096", "dtype=f32 batch=1024 N=4096",
             "dtype=bf16 batch=1 N=128256");
