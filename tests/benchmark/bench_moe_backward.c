#include <tilegym/op.h>

/* Small, since the check cannot take slices of this op. The yardstick has a real size. */
TG_BENCHMARK(moe_backward, "dtype=bf16 T=512 D=512 E=8 I=128 k=2 dx=1 dw_gate_up=1 dw_down=1 dtopk_weights=1",
             "dtype=f32 T=256 D=256 E=8 I=128 k=2 dx=1 dw_gate_up=1 dw_down=1 dtopk_weights=1");
