#include <tilegym/op.h>

TG_BENCHMARK(fmha_backward,
             "dtype=bf16 B=4 Hq=32 Hkv=32 Sq=4096 Sk=4096 D=128 Dv=128 causal=1 deterministic=0,1",
             "dtype=bf16 B=4 Hq=32 Hkv=32 Sq=4096 Sk=4096 D=64 Dv=64 causal=1",
             "dtype=bf16 B=4 Hq=8 Hkv=8 Sq=4096 Sk=4096 D=256 Dv=256 causal=1",
             "dtype=bf16 B=1 Hq=8 Hkv=8 Sq=1024 Sk=1024 D=64 Dv=64 causal=1");
