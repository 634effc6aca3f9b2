#include <tilegym/op.h>

TG_BENCHMARK(rope, "dtype=bf16 B=4 Hq=32 Hkv=8 S=4096 D=128 R=128 cos.shape=1x4096x128 sin.shape=1x4096x128",
             "dtype=bf16 B=64 Hq=32 Hkv=8 S=1 D=128 R=128");
TG_BENCHMARK(rope_backward,
             "dtype=bf16 B=4 Hq=32 Hkv=8 S=4096 D=128 R=128 cos.shape=1x4096x128 sin.shape=1x4096x128",
             "dtype=bf16 B=64 Hq=32 Hkv=8 S=1 D=128 R=128");
