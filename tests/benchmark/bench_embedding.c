#include <tilegym/op.h>

TG_BENCHMARK(embedding, "dtype=bf16 batch=16384 V=32000 D=4096", "dtype=f32 batch=1024 V=4096 D=1024");
