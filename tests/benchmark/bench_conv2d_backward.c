#include <tilegym/op.h>

TG_BENCHMARK(conv2d_backward,
             "dtype=bf16 B=64 H=28 W=28 C=256 F=256 R=3 S=3 padding=1 stride=2,1 dx=1 dw=1 dbias=1",
             "dtype=bf16 B=64 H=56 W=56 C=64 F=64 R=3 S=3 padding=1 dx=1 dw=1",
             "dtype=f32 B=2 H=28 W=28 C=64 F=64 R=3 S=3 padding=1 dx=1 dw=1");
