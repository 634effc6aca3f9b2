#include <tilegym/op.h>

TG_BENCHMARK(grpo_loss, "dtype=f32 batch=1024 V=4096",
             "dtype=bf16 batch=4096 V=128256 old_logp=1 lse=1 slope=1");
TG_BENCHMARK(grpo_loss_backward, "batch=4096 V=128256 logits.dtype=bf16", "batch=1024 V=4096");
