#include <tilegym/op.h>

TG_BENCHMARK(hyper_mix, "dtype=bf16 batch=8192 N=4 C=4096 M=4 branch=1 post=1 mix.dtype=f32 post.dtype=f32",
             "dtype=f32 batch=256 N=4 C=1024 M=1");
