#include <tilegym/op.h>

TG_BENCHMARK(hyper_mix_backward,
             "dtype=bf16 batch=8192 N=4 C=4096 M=4 branch=1 mix.dtype=f32 post.dtype=f32 dx=1 dmix=1 "
             "dbranch=1 dpost=1",
             "dtype=f32 batch=256 N=4 C=1024 M=1 dx=1 dmix=1");
