#include <tilegym/op.h>

enum { PATIENCE_SECONDS = 20 };

static void reference(const tg_problem *p) { (void)p; /* only a GPU has SMs to hold */ }

TG_OP(hold_sms, .doc = "Takes nearly all the shared memory of so many SMs, until counts[1] is set.",
      .inputs = {{"x", "[3]", TG_TYPE(TG_I32)}}, .outputs = {{"counts", "[3]", .like = "x", .in_place = "x"}},
      .attrs = {{"sms", TG_ATTR_INT}}, .reference = reference);

static const tg_kernel kernel = {.name = "hold_sms", .file = "hold_sms.cu"};

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    tg_launch launch = {.kernel = &kernel,
                        .tile = {PATIENCE_SECONDS},
                        .threads = 32,
                        .blocks = tg_attr_int(p, "sms"),
                        .shared_bytes = tg_planner_target(planner)->shared_bytes - 4096};
    return tg_record(planner, &launch, TG_ARGS(tg_arg_pointer(p->out[0])));
}

TG_IMPL(hold_sms, cuda, .plan = plan);
