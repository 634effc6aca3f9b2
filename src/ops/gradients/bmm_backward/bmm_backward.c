#include "gradients/group_gemm_backward/weights.h"
#include "gradients/matmul_backward/cancelling.h"
#include "gradients/matmul_backward/factors.h"
#include "products/bmm/counts.h"

enum { COUNTS = B + 1 };

static void set_da(const tg_problem *p) {
    int64_t m = tg_dim(p, "M"), n = tg_dim(p, "N"), k = tg_dim(p, "K");
    for (int64_t i = 0; i < tg_element_count(p->out[DA]); i++) {
        int64_t row = i / k, count = tgi_counted_rows(p, p->in[COUNTS], row / m);
        double sum = count < 0 ? NAN : 0;
        for (int64_t col = 0; row % m < count && col < n; col++)
            sum += tg_get_at(p->in[GRAD], row, col) * tg_get_at(p->in[B], row / m * k + i % k, col);
        tg_set(p->out[DA], i, sum);
    }
}

static void set_db(const tg_problem *p) {
    int64_t m = tg_dim(p, "M"), n = tg_dim(p, "N"), k = tg_dim(p, "K");
    for (int64_t i = 0; i < tg_element_count(p->out[DB]); i++) {
        int64_t slice = i / n / k, count = tgi_counted_rows(p, p->in[COUNTS], slice);
        double sum = count < 0 ? NAN : 0;
        for (int64_t row = slice * m; row < slice * m + count; row++)
            sum += tg_get_at(p->in[GRAD], row, i % n) * tg_get_at(p->in[A], row, i / n % k);
        tg_set(p->out[DB], i, sum);
    }
}

static void reference(const tg_problem *p) {
    if (p->out[DA])
        set_da(p);
    if (p->out[DB])
        set_db(p);
}

static tg_tolerance error(const tg_problem *p, int output) {
    tg_tolerance tolerance =
        tgi_cancelling_error(p->in[GRAD], p->in[output == DA ? B : A], tg_dim(p, output == DA ? "N" : "M"));
    tolerance.relative += 4 * tgi_tf32_error(p);
    return tolerance;
}

static double flops(const tg_problem *p) {
    int products = (p->out[DA] != NULL) + (p->out[DB] != NULL);
    return 2.0 * products * (double)tg_element_count(p->in[GRAD]) * (double)tg_dim(p, "K");
}

TG_OP(bmm_backward,
      .doc = "The gradients of bmm's inputs. One that is broadcast gets a gradient for each slice, and "
             "autograd adds those up. Rows past a count add nothing to db, and are zeros in da. A count that "
             "bmm does not take makes that slice of both NaN.",
      .inputs = {{"grad", "[B, M, N]", TG_FLOATS},
                 {"a", "[B, M, K]", .like = "grad", .broadcast = true, .exact_axes = 2,
                  .transposed_by = "trans_a"},
                 {"b", "[B, K, N]", .like = "grad", .broadcast = true, .exact_axes = 2,
                  .transposed_by = "trans_b"},
                 {"counts", "[B]", TG_INDICES, .optional = true, .fill = tgi_fill_counts}},
      .outputs = {{"da", "[B, M, K]", .like = "grad", .optional = true, .transposed_by = "trans_a"},
                  {"db", "[B, K, N]", .like = "grad", .optional = true, .transposed_by = "trans_b"}},
      .attrs = {TGI_FACTOR_ATTRS}, .reference = reference, .splits = "B N", .independent = "B",
      .error = error, .flops = flops,
      .cases = TG_LINES("B=3 M=24 N=40 K=16 da=1 db=1",
                        "dtype=bf16 B=3 M=24 N=40 K=16 b.shape=1x16x40 da=1 db=1",
                        "dtype=bf16 B=6 M=150 N=40 K=24 trans_b=0,1 counts=1 da=1 db=1"));

TG_TILE_KERNEL(counted_terms);

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    const tg_tensor *counts = p->in[COUNTS];
    if (p->out[DA]) {
        tgi_product da = tgi_product_for_da(p, p->in[GRAD]);
        TG_TRY(tgi_plan_bmm(planner, &da, counts));
    }
    if (!p->out[DB])
        return TG_OK;
    tgi_product db = tgi_product_for_db(p, p->in[GRAD]);
    if (!counts)
        return tgi_plan_product(planner, &db);
    tg_tensor left = tg_swap_axes(&db.a, -1, -2);
    return tgi_plan_row_products(planner, &counted_terms_kernel, &left, &db.b, &db.c, counts);
}

TG_TILE_IMPL(bmm_backward, .plan = plan);
