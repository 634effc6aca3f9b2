#include <tilegym/op.h>

TG_BENCHMARK(OP_NAME, "dtype=bf16 B=1 T=4096 H=32 D=128 Dv=128");
