#include <tilegym/op.h>

TG_BENCHMARK(fmha_mask_backward, "dtype=f32 B=1 Hq=2 Hkv=2 Sq=128 Sk=128 D=64 Dv=64",
             "dtype=bf16 B=4 Hq=16 Hkv=16 Sq=1024 Sk=1024 D=64 Dv=64");
