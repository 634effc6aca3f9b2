#include "square.h"
#include <math.h>

enum { SIDE = 32, PADDING = 3 };

static double at_or(const tg_tensor *x, int64_t i, int64_t j, double padding) {
    return i < tg_rows(x) && j < tg_cols(x) ? tg_get_at(x, i, j) : padding;
}

static void reference(const tg_problem *p) {
    const tg_tensor *x = p->in[0], *b = p->in[1];
    for (int64_t i = 0; i < SIDE; i++) {
        for (int64_t j = 0; j < SIDE; j++) {
            double own = at_or(x, i, j, PADDING), turned = at_or(x, j, i, PADDING), place = (double)j;
            double row = place, col = (double)i, product = own;
            for (int64_t k = 0; k < SIDE; k++) {
                row += at_or(x, i, k, PADDING);
                col += at_or(x, k, j, PADDING);
                product += at_or(x, i, k, PADDING) * at_or(b, k, j, 0);
            }
            double gathered = at_or(b, i, (int64_t)fmax(own, 0), 0);
            set_stacked(p->out[0], i, j,
                        (double[]){own, own + place, row, row, col, turned, turned, gathered, product, own});
        }
    }
}

/* Small whole numbers make every result exact, and serve as indices. */
static void fill_whole(const tg_problem *p, const tg_tensor *x, uint64_t seed) {
    (void)p;
    fill_between(x, seed, 0, 10);
}

TG_OP(tile_padding, .doc = "What each kind of primitive makes of a tile's padding.",
      .inputs = {{"x", "[M, N]", TG_TYPE(TG_F32), .fill = fill_whole},
                 {"b", "[K, P]", .like = "x", .fill = fill_whole}},
      .outputs = {{"results", "[10, 32, 32]", .like = "x"}}, .reference = reference, .error = no_error,
      .cases = TG_LINES("M=1,8,31,32 N=1,7,8,23,24,32 K=5,32 P=3,16,32"));

TG_TILE_KERNEL(tile_padding);

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    return tg_record(planner, &(tg_launch){.kernel = &tile_padding_kernel, .tile = {SIDE}, .blocks = 1},
                     TG_ARGS(tg_arg_view(p->in[0]), tg_arg_view(p->in[1]), tg_arg_view(p->out[0])));
}

TG_IMPL(tile_padding, cpu, .plan = plan);
