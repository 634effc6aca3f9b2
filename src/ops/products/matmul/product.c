#include "products/matmul/product.h"

tgi_product tgi_plain_product(const tg_problem *p, const tg_tensor *a, const tg_tensor *b,
                              const tg_tensor *c) {
    return (tgi_product){
        .a = *a, .b = *b, .c = *c, .alpha = 1, .tf32 = a->dtype == TG_F32 && tg_attr_int(p, "tf32")};
}

const tg_tensor *tgi_addend(const tg_problem *p, int input) {
    return tg_attr_float(p, "beta") != 0 ? p->in[input] : NULL;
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
