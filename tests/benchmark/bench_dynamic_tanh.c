#include <tilegym/op.h>

TG_BENCHMARK(dynamic_tanh, "dtype=bf16 batch=16384 N=4096 bias=1", "dtype=f32 batch=1024 N=4096 bias=1");
TG_BENCHMARK(dynamic_tanh_backward, "dtype=f32 batch=1024 N=4096 dalpha=1 dweight=1 dbias=1",
             "dtype=bf16 batch=16384 N=4096 dalpha=1 dweight=1 dbias=1");
