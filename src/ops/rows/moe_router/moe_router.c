#include "common/family.h"

#include <tilegym/tiling.h>

enum { MOST_EXPERTS = 2048, MOST_CHOSEN = 32, THREADS = 128 };

static tg_status check(const tg_problem *p) {
    long long experts = tg_dim(p, "E"), k = tg_attr_int(p, "k");
    if (experts < k || experts > MOST_EXPERTS)
        return tg_fail(TG_ERR_ARGUMENT, "expected from k=%lld to %d experts, got E=%lld", k, MOST_EXPERTS,
                       experts);
    return TG_OK;
}

/* The first of the greatest logits that is not taken yet. */
static int64_t next_expert(const tg_tensor *logits, int64_t row, const bool *taken) {
    int64_t best = -1;
    double most = 0;
    for (int64_t e = 0; e < tg_cols(logits); e++) {
        double x = tg_get_at(logits, row, e);
        if (!taken[e] && (best < 0 || (!isnan(most) && !(x <= most)))) {
            best = e;
            most = x;
        }
    }
    return best;
}

static void reference(const tg_problem *p) {
    const tg_tensor *logits = p->in[0];
    int64_t k = tg_attr_int(p, "k");
    for (int64_t row = 0, rows = tg_rows(logits); row < rows; row++) {
        bool taken[MOST_EXPERTS] = {0};
        double chosen[MOST_CHOSEN] = {0}, total = 0;
        for (int64_t slot = 0; slot < k; slot++) {
            int64_t e = next_expert(logits, row, taken);
            taken[e] = true;
            chosen[slot] = tg_get_at(logits, row, e);
            tg_set_at(p->out[1], row, slot, (double)e);
        }
        for (int64_t e = 0; e < tg_cols(logits); e++)
            if (taken[e] || !tg_attr_int(p, "renormalize"))
                total += exp(tg_get_at(logits, row, e) - chosen[0]);
        for (int64_t slot = 0; slot < k; slot++)
            tg_set_at(p->out[0], row, slot, exp(chosen[slot] - chosen[0]) / total);
    }
}

TG_OP(moe_router,
      .doc =
          "Chooses each token's experts for moe: the k greatest of softmax(logits), the greatest first. Of "
          "equal logits the first wins. A NaN counts as the greatest, and makes its row's weights NaN. E is "
          "at most 2048.",
      .inputs = {{"logits", "[..., E]", TG_FLOATS}},
      .outputs = {{"topk_weights", "[..., k]", TG_TYPE(TG_F32)}, {"topk_ids", "[..., k]", TG_INDICES}},
      .attrs = {{"k", TG_ATTR_INT, .min = 1, .max = MOST_CHOSEN, .required = true,
                 .doc = "How many experts a token gets."},
                {"renormalize", TG_ATTR_BOOL, .doc = "Scales a token's k weights so that they add up to 1."}},
      .check = check, .reference = reference, .independent = "...",
      .cases = TG_LINES("batch=37 E=256 k=8", "batch=2x3 E=60 k=6 renormalize=1 topk_ids.dtype=i64",
                        "dtype=bf16 batch=5 E=1 k=1", "dtype=f32 batch=3 E=1000 k=20"),
      .large_cases = TG_LINES("dtype=bf16 batch=8388609 E=256 k=8"));

TG_TILE_KERNEL(moe_router);

/* A warp takes a row, unless that would give a thread over 16 logits. */
static tg_status plan(tg_planner *planner, const tg_problem *p) {
    tg_arg args[5] = {tg_arg_view(p->in[0]), tg_arg_view(p->out[0]), tg_arg_index_view(p->out[1]),
                      tg_arg_const((int32_t)tg_attr_int(p, "renormalize"))};
    tg_stack_rows(args);
    int width = (int)tg_power_of_two_above(tg_dim(p, "E"), 32), across = tg_max(32, width / 16);
    int top = (int)tg_power_of_two_above(tg_attr_int(p, "k"), 1), rows = THREADS / across;
    tg_launch launch = {&moe_router_kernel, {rows, width, top}, .map = TG_MAP_ROWS, .threads = THREADS};
    launch.threads_per_row = across;
    if (tg_planner_toolchain(planner) == TG_TOOLCHAIN_HOST)
        launch = tg_host_launch(&moe_router_kernel);
    launch.slices = tg_slice_count(&args[0].tensor);
    launch.blocks = tg_ceil_div(tg_rows(&args[0].tensor) / launch.slices, launch.tile[0]);
    return tg_record(planner, &launch, args);
}

TG_TILE_IMPL(moe_router, .plan = plan);
