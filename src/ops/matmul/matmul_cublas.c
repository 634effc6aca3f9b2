#include "backends/cublas/cublas.h"

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    return tgi_cublas_plan(planner, p, &(tgi_cublas_product){.a = p->in[0], .b = p->in[1], .c = p->out[0]});
}

TG_IMPL(matmul, cublas, .plan = plan);
