#include <tilegym/attention.h>

enum { THREADS = 128 };

static const tg_kernel kernel = {.name = "OP_NAME_BACKEND_NAME", .file = "OP_FOLDER/OP_NAME_BACKEND_NAME.cu"};

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    const tg_tensor *q = p->in[0], *k = p->in[1], *v = p->in[2], *o = p->out[0];
    tg_launch launch = {.kernel = &kernel,
                        .tile = {THREADS},
                        .threads = THREADS,
                        .blocks = tg_ceil_div(tg_element_count(o), THREADS)};
    return tg_record(planner, &launch,
                     TG_ARGS(tg_arg_view(q), tg_arg_view(k), tg_arg_view(v), tg_arg_view(o),
                             tg_arg_int(tg_rows(o)), tg_arg_int(tg_dim(p, "Hq")),
                             tg_arg_int(tg_dim(p, "Hkv")), tg_arg_float(tg_attention_scale(p))));
}

TG_IMPL(OP_NAME, BACKEND_NAME, .plan = plan);
