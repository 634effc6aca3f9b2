#include <tilegym/op.h>

TG_BENCHMARK(old_rowwise, "dtype=bf16 batch=16384 N=4096", "dtype=f32 batch=512 N=1024");
