#include <tilegym/op.h>

TG_BENCHMARK(bmm, "dtype=bf16 B=32 M=1024 N=1024 K=1024", "dtype=f32 B=8 M=256 N=256 K=256",
             "dtype=bf16 B=32 M=1024 N=1024 K=1024 trans_b=1 counts=1");
