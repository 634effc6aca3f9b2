#include <tilegym/op.h>

TG_BENCHMARK(matmul, "dtype=bf16 M=4096 N=4096 K=4096 trans_b=1", "dtype=bf16 M=8192 N=8192 K=8192 trans_b=1",
             "dtype=bf16 M=2048 N=2048 K=2048 trans_b=1", "dtype=bf16 M=4096 N=4096 K=4096",
             "dtype=f16 M=4096 N=4096 K=4096 trans_b=1", "dtype=f32 M=4096 N=4096 K=4096 trans_b=1 tf32=0,1",
             "dtype=f32 M=1024 N=1024 K=1024", "dtype=bf16 M=1024 N=1024 K=1024 trans_b=1",
             "dtype=e4m3 M=4096 N=4096 K=4096 trans_b=1", "dtype=bf16 M=1,16,64 N=8192 K=8192 trans_b=1",
             "dtype=bf16 M=4096 N=4096 K=4096 trans_b=1 bias=1 activation=gelu_tanh",
             "dtype=bf16 M=4095 N=4097 K=4099 trans_b=1",
             "dtype=bf16 M=4096 N=4096 K=4096 trans_b=1 alpha=0.5 beta=2 c0=1");
