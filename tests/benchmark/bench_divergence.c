#include <tilegym/op.h>

TG_BENCHMARK(divergence, "dtype=f32 batch=1024 V=4096",
             "dtype=bf16 batch=4096 V=128256 kind=kl,jensen_shannon log_target=1");
TG_BENCHMARK(divergence_backward, "batch=1024 V=4096",
             "batch=4096 V=128256 x.dtype=bf16 kind=reverse_kl,jensen_shannon log_target=1");
