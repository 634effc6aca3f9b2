#include "square.h"

static void reference(const tg_problem *p) {
    for (int64_t row = 0; row < tg_dim(p, "M"); row++) {
        for (int64_t col = 0; col < tg_dim(p, "N"); col++) {
            double sum = tg_get_at(p->in[2], row, col) + 3 * tg_get_at(p->in[3], 0, col) +
                         5 * tg_get_at(p->in[3], 1, col) + 7 * tg_get(p->in[4], row) +
                         (double)(row % 7 + col % 5 * 8);
            for (int64_t k = 0; k < tg_cols(p->in[0]); k++)
                sum += tg_get_at(p->in[0], row, k) * tg_get_at(p->in[1], k, col);
            tg_set_at(p->out[0], row, col, sum);
        }
    }
}

/* On Hopper the cases take tiles that are plain, narrow, turned, and finished late. */
TG_OP(tile_patches, .doc = "multiply(), with a function that uses all that a patch gives.",
      .inputs = {{"a", "[M, K]", TG_TYPE(TG_F16), .fill = fill_small},
                 {"b", "[K, N]", .like = "a", .transposed_by = "trans_b", .fill = fill_small},
                 {"addend", "[M, N]", .like = "a", .fill = fill_small},
                 {"rows", "[2, N]", .like = "a", .fill = fill_small},
                 {"column", "[M]", TG_TYPE(TG_F32), .fill = fill_small}},
      .outputs = {{"c", "[M, N]", .like = "a"}}, .attrs = {{"trans_b", TG_ATTR_BOOL}, {"slow", TG_ATTR_BOOL}},
      .reference = reference, .error = no_error,
      .cases = TG_LINES("M=33 N=136,131 K=24 trans_b=1", "M=5 N=136 K=72 trans_b=1",
                        "M=70 N=136 K=8 trans_b=1", "M=33 N=26008 K=8 trans_b=1 slow=1"));

TG_TILE_KERNEL(tile_patches);

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    return (tg_attr_int(p, "slow") ? tg_plan_multiply_with_slow_finish : tg_plan_multiply)(
        planner, &tile_patches_kernel,
        TG_ARGS(tg_arg_view(p->in[0]), tg_arg_view(p->in[1]), tg_arg_view(p->out[0]), tg_arg_view(p->in[2]),
                tg_arg_view(p->in[3]), tg_arg_column(p->in[4]), tg_arg_const((int)tg_attr_int(p, "slow"))));
}

TG_TILE_IMPL(tile_patches, .plan = plan);

static void no_reference(const tg_problem *p) { (void)p; /* the kernel is only compiled */ }

TG_OP(tile_asks_bid, .doc = "Calls bid() beside multiply(), which a kernel should not.",
      .inputs = {{"a", "[M, K]", TG_TYPE(TG_F16)}, {"b", "[K, N]", .like = "a"}},
      .outputs = {{"c", "[M, N]", .like = "a"}}, .reference = no_reference);

TG_TILE_KERNEL(tile_asks_bid);

static tg_status plan_asking(tg_planner *planner, const tg_problem *p) {
    return tg_plan_multiply_with_slow_finish(
        planner, &tile_asks_bid_kernel,
        TG_ARGS(tg_arg_view(p->in[0]), tg_arg_view(p->in[1]), tg_arg_view(p->out[0])));
}

TG_TILE_IMPL(tile_asks_bid, .plan = plan_asking);
