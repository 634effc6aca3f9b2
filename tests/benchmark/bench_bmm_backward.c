#include <tilegym/op.h>

TG_BENCHMARK(bmm_backward, "dtype=f32 B=4 M=128 N=128 K=128 da=1 db=1",
             "dtype=bf16 B=32 M=1024 N=1024 K=1024 da=1 db=1",
             "dtype=bf16 B=32 M=1024 N=1024 K=1024 counts=1 da=1 db=1");
