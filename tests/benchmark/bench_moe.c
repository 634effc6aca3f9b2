#include <tilegym/op.h>

/* Many small experts, as Qwen3-30B-A3B has, in prefill and in decoding; then a few large ones, as one of four
 * GPUs has of Mixtral 8x7B. */
TG_BENCHMARK(moe, "dtype=bf16 T=4096,16 D=2048 E=128 I=768 k=8", "dtype=bf16 T=4096 D=4096 E=8 I=3584 k=2",
             "dtype=f32 T=256 D=256 E=8 I=128 k=2");
