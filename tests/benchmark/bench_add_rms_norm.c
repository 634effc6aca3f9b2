#include <tilegym/op.h>

TG_BENCHMARK(add_rms_norm, "dtype=bf16 batch=16384 N=4096", "dtype=f32 batch=1024 N=4096");
/* The small problem comes first, for --brief: this op cannot be checked on a sample. */
TG_BENCHMARK(add_rms_norm_backward, "dtype=f32 batch=1024 N=4096 grad_sum=1 dweight=1",
             "dtype=bf16 batch=16384 N=4096 grad_sum=1 dweight=1");
