#include <tilegym/op.h>

TG_BENCHMARK(matmul, "dtype=bf16 M=4096 N=4096 K=4096 trans_b=1", "dtype=bf16 M=8192 N=8192 K=8192 trans_b=1",
             "dtype=bf16 M=2048 N=2048 K=2048 trans_b=1", "dtype=bf16 M=4096 N=4096 K=4096",
             "dtype=f16 M=4096 N=4096 K=4096 trans_b=1", "dtype=f32 M=4096 N=4096 K=4096 trans_b=1",
             "dtype=f32 M=1024 N=1024 K=1024", "dtype=bf16 M=1024 N=1024 K=1024 trans_b=1");
