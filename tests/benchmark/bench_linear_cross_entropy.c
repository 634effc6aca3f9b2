#include <tilegym/op.h>

/* Small, since the check cannot take slices of this op. The yardstick has a real size. */
TG_BENCHMARK(linear_cross_entropy, "dtype=f32 N=128 D=128 V=1024 x_slope=1 weight_slope=1",
             "dtype=bf16 N=128 D=128 V=8192 x_slope=1 weight_slope=1");
