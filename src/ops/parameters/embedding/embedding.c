#include "common/family.h"

#include <tilegym/tiling.h>

static void reference(const tg_problem *p) {
    const tg_tensor *table = p->in[0], *ids = p->in[1], *y = p->out[0];
    for (int64_t row = 0, rows = tg_rows(y); row < rows; row++) {
        double id = tg_get(ids, row);
        bool in_range = id >= 0 && id < (double)table->shape[0];
        for (int64_t col = 0; col < tg_cols(y); col++)
            tg_set_at(y, row, col, in_range ? tg_get_at(table, (int64_t)id, col) : NAN);
    }
}

static void fill_ids(const tg_problem *p, const tg_tensor *ids, uint64_t seed) {
    tgi_fill_indices(ids, tg_dim(p, "V"), seed);
}

/* Only the chosen rows are read. */
static double bytes(const tg_problem *p) {
    return 2.0 * (double)tg_element_count(p->out[0]) * (double)tg_dtype_size(p->out[0]->dtype);
}

TG_OP(embedding, .doc = "y = table[ids]. An id out of range gives a row of NaN.",
      .inputs = {{"table", "[V, D]", TG_FLOATS}, {"ids", "[...]", TG_INDICES, .fill = fill_ids}},
      .outputs = {{"y", "[..., D]", .like = "table"}}, .reference = reference,
      .backward = "embedding_backward V=vocabulary", .splits = "... D", .independent = "... D",
      .error = tgi_no_error, .bytes = bytes,
      .cases = TG_LINES("batch=37 V=50 D=1,72,255", "batch=2x3 V=6 D=2056 ids.dtype=i64", "V=5 D=8"),
      .large_cases = TG_LINES("dtype=bf16 batch=524289 V=100 D=4096",
                              "dtype=bf16 batch=4096 V=600000 D=4096"));

TG_TILE_KERNEL(embedding);

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    return tg_plan_gathering_tiles(
        planner, &embedding_kernel,
        TG_ARGS(tg_arg_view(p->out[0]), tg_arg_column(p->in[1]), tg_arg_view(p->in[0])));
}

TG_TILE_IMPL(embedding, .plan = plan);
