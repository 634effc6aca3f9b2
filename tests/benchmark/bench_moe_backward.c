#include <tilegym/op.h>

TG_BENCHMARK(moe_backward,
             "dtype=bf16 T=4096 D=2048 E=128 I=768 k=8 dx=1 dw_gate_up=1 dw_down=1 dtopk_weights=1",
             "dtype=f32 T=256 D=256 E=8 I=128 k=2 dx=1 dw_gate_up=1 dw_down=1 dtopk_weights=1");
