#include <tilegym/op.h>

TG_BENCHMARK(gated_delta_rule_backward, "dtype=bf16 B=1 T=8192 H=32 D=128 Dv=128 g.dtype=f32",
             "dtype=bf16 B=8 T=2048 H=32 D=128 Dv=128 g.dtype=f32");
