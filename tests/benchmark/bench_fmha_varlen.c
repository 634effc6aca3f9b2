#include <tilegym/op.h>

TG_BENCHMARK(fmha_varlen, "dtype=bf16 B=8,64 Tq=16384 Tk=16384 Hq=32 Hkv=8 D=128 Dv=128 causal=1");
