#include <tilegym/op.h>

TG_BENCHMARK(ppo_loss, "dtype=f32 N=65536 A=2", "dtype=bf16 N=4096 A=32768");
