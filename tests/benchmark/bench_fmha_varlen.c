#include <tilegym/op.h>

TG_BENCHMARK(fmha_varlen, "dtype=bf16 B=8,64 Tq=16384 Tk=16384 Hq=32 Hkv=8 D=128 Dv=128 causal=1",
             "dtype=bf16 B=4 Tq=2048 Tk=2048 Hq=8 Hkv=2 D=64 Dv=64 causal=1");
