#include <tilegym/op.h>

TG_BENCHMARK(hyper_weights_backward, "dtype=f32 T=256 K=4096 streams=4 dx=1 dweight=1 dbias=1",
             "dtype=bf16 T=8192 K=16384 streams=4 dx=1 dweight=1 dbias=1");
