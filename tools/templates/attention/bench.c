#include <tilegym/op.h>

TG_BENCHMARK(OP_NAME, "dtype=bf16 B=4 Hq=32 Hkv=8 Sq=4096 Sk=4096 D=128 Dv=128");
