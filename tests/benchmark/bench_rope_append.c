#include <tilegym/op.h>

TG_BENCHMARK(rope_append, "dtype=bf16 B=1 Hq=32 Hkv=8 S=1,2048 Sk=4096 R=64 cos.dtype=f32 sin.dtype=f32");
