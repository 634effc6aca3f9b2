#include "products/matmul/product.h"

static tg_tensor or_none(const tg_tensor *tensor) { return tensor ? *tensor : (tg_tensor){0}; }

tgi_product tgi_product_of(const tg_problem *p) {
    return (tgi_product){.a = *p->in[0],
                         .b = *p->in[1],
                         .c = *p->out[0],
                         .bias = or_none(p->in[2]),
                         .scale_a = or_none(p->in[3]),
                         .scale_b = or_none(p->in[4]),
                         .activation = (int)tg_attr_int(p, "activation"),
                         .tf32 = p->in[0]->dtype == TG_F32 && tg_attr_int(p, "tf32")};
}

tg_tolerance tgi_product_error(const tg_problem *p, int output) {
    (void)output;
    tg_dtype dtype = p->in[0]->dtype;
    double k = (double)tg_dim(p, "K");
    if (dtype == TG_F32 && !tg_attr_int(p, "tf32"))
        return (tg_tolerance){.relative = tg_sum_error(k)};
    /* Each term may be off by two roundings to tf32, or by what Hopper's 14-bit fp8 sums drop. The terms'
     * errors are independent, so their sum stays within a few times that, relative to the answer's size. */
    double per_term = dtype == TG_F32 ? 0x1p-10 : tg_dtype_size(dtype) == 1 ? 0x1p-11 : 0;
    return (tg_tolerance){.relative = tg_mma_error(k) + 4 * per_term};
}
