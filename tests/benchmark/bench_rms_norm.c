#include <tilegym/op.h>

TG_BENCHMARK(rms_norm, "dtype=bf16 batch=16384 N=4096 weight=1", "dtype=bf16 batch=65536 N=1024 weight=1",
             "dtype=bf16 batch=4096 N=16384 weight=1", "dtype=f32,bf16 batch=1024 N=4096 weight=1",
             "dtype=bf16 batch=64 N=4096 weight=1");
/* The small problem comes first, for --brief: this op cannot be checked on a sample. */
TG_BENCHMARK(rms_norm_backward, "dtype=f32 batch=1024 N=4096 weight=1 dweight=1",
             "dtype=bf16 batch=16384 N=4096 weight=1 dweight=1");
