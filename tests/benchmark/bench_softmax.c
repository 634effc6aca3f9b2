#include <tilegym/op.h>

TG_BENCHMARK(softmax, "dtype=bf16 batch=16384 N=4096", "dtype=bf16 batch=262144 N=256",
             "dtype=bf16 batch=8192 N=5003", "dtype=bf16 batch=2048 N=32768", "dtype=bf16 batch=512 N=131072",
             "dtype=f32,bf16 batch=1024 N=4096");
TG_BENCHMARK(softmax_backward, "dtype=bf16 batch=16384 N=4096", "dtype=f32 batch=1024 N=4096");
