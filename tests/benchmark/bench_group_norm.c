#include <tilegym/op.h>

TG_BENCHMARK(group_norm, "dtype=bf16 B=32 C=512 S=4096 groups=32 weight=1 bias=1",
             "dtype=f32 B=8 C=128 S=1024 groups=32 weight=1 bias=1");
TG_BENCHMARK(group_norm_backward, "dtype=f32 B=8 C=128 S=1024 groups=32 weight=1 dweight=1 dbias=1",
             "dtype=bf16 B=32 C=512 S=4096 groups=32 weight=1 dweight=1 dbias=1");
