#include <tilegym/op.h>

TG_BENCHMARK(fmha_varlen_backward, "dtype=f32 B=4 Tq=256 Tk=256 Hq=2 Hkv=1 D=64 Dv=64 causal=1",
             "dtype=bf16 B=16 Tq=8192 Tk=8192 Hq=32 Hkv=8 D=64 Dv=64 causal=1");
