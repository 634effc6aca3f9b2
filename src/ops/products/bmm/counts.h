/* bmm's counts: how many of each slice's first rows take part. */
#ifndef TILEGYM_OPS_BMM_COUNTS_H
#define TILEGYM_OPS_BMM_COUNTS_H

#include "common/family.h"
#include "products/matmul/product.h"

TG_TILE_KERNEL(masked_bmm);

/* For a reference: the count of a slice, which is of the whole problem's rows; or -1 if it is bad. */
static inline int64_t tgi_counted_rows(const tg_problem *p, const tg_tensor *counts, int64_t slice) {
    double all = (double)tg_dim(tg_whole(p), "M"), count = counts ? tg_get(counts, slice) : all;
    return count >= 0 && count <= all ? (int64_t)count : -1;
}

static inline void tgi_fill_counts(const tg_problem *p, const tg_tensor *counts, uint64_t seed) {
    tgi_fill_indices(counts, tg_dim(p, "M") + 1, seed);
}

/* `counts` may be NULL. */
static inline tg_status tgi_plan_bmm(tg_planner *planner, const tgi_product *p, const tg_tensor *counts) {
    if (!counts)
        return tgi_plan_product(planner, p);
    return tg_plan_product(planner, &masked_bmm_kernel,
                           TG_ARGS(tgi_factor_arg(p, &p->a), tgi_factor_arg(p, &p->b), tg_arg_view(&p->c),
                                   tg_arg_index_view(counts)));
}

#endif
