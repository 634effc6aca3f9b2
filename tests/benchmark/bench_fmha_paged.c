#include <tilegym/op.h>

TG_BENCHMARK(fmha_paged, "dtype=bf16 B=2 Tq=4096 Hq=32 Hkv=8 D=128 Dv=128 pages=512 page_size=64 P=128");
