/* What the gradients of matmul and of bmm share. Each is one more product. */
#ifndef TILEGYM_OPS_MATMUL_BACKWARD_FACTORS_H
#define TILEGYM_OPS_MATMUL_BACKWARD_FACTORS_H

#include "products/matmul/product.h"

enum { GRAD, A, B };
enum { DA, DB };

#define TGI_FACTOR_ATTRS                                                                                     \
    {"trans_a", TG_ATTR_BOOL, .doc = "a and da come transposed."},                                           \
        {"trans_b", TG_ATTR_BOOL, .doc = "b and db come transposed."}, {                                     \
        "tf32", TG_ATTR_BOOL, .doc = "Permits rounding f32 operands to 10 bits of mantissa."                 \
    }

/* How far each term of the products may be off. */
static inline double tgi_tf32_error(const tg_problem *p) {
    return p->in[GRAD]->dtype == TG_F32 && tg_attr_int(p, "tf32") ? 0x1p-10 : 0;
}

static inline tgi_product tgi_product_for_da(const tg_problem *p, const tg_tensor *grad) {
    tg_tensor b = tg_swap_axes(p->in[B], -1, -2);
    return tgi_plain_product(p, grad, &b, p->out[DA]);
}

/* A result with contiguous rows is the quickest to store. */
static inline tgi_product tgi_product_for_db(const tg_problem *p, const tg_tensor *grad) {
    bool is_turned = tg_attr_int(p, "trans_b");
    tg_tensor left = tg_swap_axes(is_turned ? grad : p->in[A], -1, -2);
    tg_tensor db = is_turned ? tg_swap_axes(p->out[DB], -1, -2) : *p->out[DB];
    return tgi_plain_product(p, &left, is_turned ? p->in[A] : grad, &db);
}

#endif
