#include <tilegym/op.h>

TG_BENCHMARK(fmha, "dtype=bf16 B=4 Hq=32 Hkv=32 Sq=4096 Sk=4096 D=128 Dv=128 causal=1,0",
             "dtype=bf16 B=1 Hq=32 Hkv=8 Sq=16384 Sk=16384 D=128 Dv=128 causal=1",
             "dtype=bf16 B=16 Hq=32 Hkv=8 Sq=1024 Sk=1024 D=128 Dv=128 causal=1",
             "dtype=bf16 B=4 Hq=32 Hkv=32 Sq=4096 Sk=4096 D=64 Dv=64 causal=1",
             "dtype=bf16 B=4 Hq=8 Hkv=8 Sq=4096 Sk=4096 D=256 Dv=256 causal=1",
             "dtype=bf16 B=1 Hq=64 Hkv=64 Sq=4096 Sk=4096 D=192 Dv=128 causal=1",
             "dtype=bf16 B=1 Hq=32 Hkv=16 Sq=8192 Sk=8192 D=128 Dv=128 causal=1 window=4096 soft_cap=50",
             "dtype=bf16 B=1 Hq=8 Hkv=2 Sq=1024 Sk=1024 D=128 Dv=128 causal=1");
