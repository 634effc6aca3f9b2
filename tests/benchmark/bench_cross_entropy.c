#include <tilegym/op.h>

TG_BENCHMARK(cross_entropy, "dtype=bf16 N=4096 V=128256", "dtype=f32 N=1024 V=4096");
TG_BENCHMARK(cross_entropy_backward, "N=16384 V=4096 logits.dtype=bf16", "N=1024 V=4096");
