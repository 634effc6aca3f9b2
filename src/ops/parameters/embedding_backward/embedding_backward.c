#include "common/family.h"

#include <string.h>
#include <tilegym/tiling.h>

enum { COLS = 4096, IDS = 1024 }; /* the kernel's tile sizes, on every backend */

static bool has_bad_id(const tg_tensor *ids, int64_t vocabulary) {
    for (int64_t t = 0; t < ids->shape[0]; t++)
        if (tg_get(ids, t) < -1 || tg_get(ids, t) >= (double)vocabulary)
            return true;
    return false;
}

static void reference(const tg_problem *p) {
    enum { PIECE = 4096 }; /* rows of the table that are summed at a time */
    const tg_tensor *grad = p->in[0], *ids = p->in[1], *table = p->out[0];
    if (has_bad_id(ids, table->shape[0])) {
        tgi_fill_with_nan(p);
        return;
    }
    double sums[PIECE];
    for (int64_t col = 0; col < tg_cols(table); col++) {
        for (int64_t first = 0; first < table->shape[0]; first += PIECE) {
            int64_t count = table->shape[0] - first < PIECE ? table->shape[0] - first : PIECE;
            memset(sums, 0, (size_t)count * sizeof *sums);
            for (int64_t t = 0; t < grad->shape[0]; t++) {
                double row = tg_get(ids, t) - (double)first;
                if (row >= 0 && row < (double)count)
                    sums[(int64_t)row] += tg_get_at(grad, t, col);
            }
            for (int64_t row = 0; row < count; row++)
                tg_set_at(table, first + row, col, sums[row]);
        }
    }
}

static void fill_ids(const tg_problem *p, const tg_tensor *ids, uint64_t seed) {
    int64_t vocabulary = tg_attr_int(p, "vocabulary");
    tgi_fill_indices(ids, vocabulary, seed);
    for (int64_t t = 0; t < ids->shape[0]; t++) /* a bad id would leave nothing to compare */
        tg_set(ids, t, fmin(tg_get(ids, t), (double)(vocabulary - 1)));
}

TG_OP(embedding_backward,
      .doc =
          "Row v of dtable is the sum of the rows of grad whose id is v, and zeros if there are none. The id "
          "-1 adds nothing, and any other that is out of range makes all of dtable NaN. The sums are in f32, "
          "and in the order of the tokens, so every run "
          "gives the same bits. One block adds up all the tokens of an id, so give padding the id -1.",
      .inputs = {{"grad", "[T, D]", TG_FLOATS}, {"ids", "[T]", TG_INDICES, .fill = fill_ids}},
      .outputs = {{"dtable", "[vocabulary, D]", .like = "grad"}},
      .attrs = {{"vocabulary", TG_ATTR_INT, .min = 1, .max = INT32_MAX, .required = true,
                 .doc = "How many rows the table has."}},
      .reference = reference, .splits = "T D", .independent = "D",
      .cases = TG_LINES("T=37 vocabulary=50 D=1,72,255", "T=9 vocabulary=3 D=4104 ids.dtype=i64",
                        "dtype=bf16 T=2500 vocabulary=2,4200 D=8"),
      .large_cases = TG_LINES("dtype=bf16 T=16 vocabulary=600000 D=4096"));

TG_TILE_KERNEL(embedding_backward);

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    tg_tensor grad = *p->in[0], table = *p->out[0];
    int64_t rows = table.shape[0], across = tg_ceil_div(tg_cols(&table), COLS);
    tg_tensor spans = tg_scratch(planner, TG_I64, 2, (int64_t[]){2, rows + 1});
    tg_launch launch = {&embedding_backward_kernel, {COLS, IDS}, .map = TG_MAP_ROWS, .threads = 128};
    launch.run = tg_run_length((tg_tensor *[]){&grad, &table}, 2);
    for (int pass = 0; pass < 3; pass++) {
        launch.blocks = pass == 2 ? rows * across : tg_ceil_div(pass == 0 ? rows + 1 : grad.shape[0], IDS);
        TG_TRY(tg_record(planner, &launch,
                         TG_ARGS(tg_arg_view(&grad), tg_arg_index_view(p->in[1]), tg_arg_index_view(&spans),
                                 tg_arg_view(&table), tg_arg_const(pass))));
    }
    return TG_OK;
}

TG_TILE_IMPL(embedding_backward, .plan = plan);
