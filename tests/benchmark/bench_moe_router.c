#include <tilegym/op.h>

TG_BENCHMARK(moe_router, "dtype=f32 batch=16384,16 E=256 k=8",
             "dtype=f32 batch=16384 E=256 k=8 bias=1 scores=sigmoid renormalize=1 groups=8 top_groups=4 "
             "group_merit=best_two");
TG_BENCHMARK(moe_router_backward, "batch=16384,16 E=256 k=8");
