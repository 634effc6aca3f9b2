#include <tilegym/op.h>

TG_BENCHMARK(layer_norm, "dtype=bf16 batch=16384 N=4096 weight=1 bias=1",
             "dtype=f32 batch=1024 N=4096 weight=1 bias=1");
/* The small problem comes first, for --brief: this op cannot be checked on a sample. */
TG_BENCHMARK(layer_norm_backward, "dtype=f32 batch=1024 N=4096 weight=1 dweight=1 dbias=1",
             "dtype=bf16 batch=16384 N=4096 weight=1 dweight=1 dbias=1");
