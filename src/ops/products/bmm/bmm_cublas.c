#include "backends/cublas/cublas.h"

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    tgi_cublas_product product = {
        .a = p->in[0], .b = p->in[1], .c = p->out[0], .tf32 = tg_attr_int(p, "tf32")};
    return tgi_cublas_plan(planner, p, &product);
}

TG_IMPL(bmm, cublas, .plan = plan);
