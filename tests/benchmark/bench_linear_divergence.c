#include <tilegym/op.h>

TG_BENCHMARK(linear_divergence, "dtype=f32 N=128 D=128 V=1024 Dt=128 x_slope=1 weight_slope=1",
             "dtype=bf16 N=8192 D=2048 V=128256 Dt=4096 kind=jensen_shannon x_slope=1 weight_slope=1");
