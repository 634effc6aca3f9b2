#include <tilegym/cublas.h>

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    if (p->in[2])
        return tg_decline(planner, "takes no counts");
    tg_cublas_product product = {
        .a = p->in[0], .b = p->in[1], .c = p->out[0], .tf32 = tg_attr_int(p, "tf32")};
    return tg_plan_cublas(planner, p, &product);
}

TG_IMPL(bmm, cublas, .plan = plan);
