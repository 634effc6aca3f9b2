#include <tilegym/op.h>

#define HEADS "dtype=bf16 Hq=32 Hkv=8 D=128 Dv=128 "

TG_BENCHMARK(fmha_decode, HEADS "B=64 Sq=1 Sk=4096",
             HEADS "B=64 Sq=1 page_table=1 pages=16384 page_size=16 P=256",
             HEADS "B=64 Sq=1 page_table=1 pages=1024 page_size=256 P=16", HEADS "B=1 Sq=1 Sk=8192,131072",
             HEADS "B=1 Sq=1 page_table=1 pages=512 page_size=16 P=512", HEADS "B=16 Sq=8 Sk=4096",
             HEADS "B=256 Sq=1 Sk=512");
