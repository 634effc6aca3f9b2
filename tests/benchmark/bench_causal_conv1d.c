#include <tilegym/op.h>

TG_BENCHMARK(causal_conv1d, "dtype=bf16 B=4 T=4096 C=8192 W=4 activation=silu bias=1",
             "dtype=f32 B=1 T=1024 C=1024 W=4");
TG_BENCHMARK(causal_conv1d_backward,
             "dtype=bf16 B=4 T=4096 C=8192 W=4 activation=silu bias=1 dweight=1 dbias=1",
             "dtype=f32 B=1 T=1024 C=1024 W=4 dweight=1 dbias=1");
