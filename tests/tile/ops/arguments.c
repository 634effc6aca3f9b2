#include "square.h"

enum { TERMS = TG_MAX_ARGS / 2 - 1, START = 5 };

static void reference(const tg_problem *p) {
    for (int64_t col = 0; col < tg_dim(p, "N"); col++) {
        double sum = START;
        for (int row = 0; row < TERMS; row++)
            sum += tg_get_at(p->in[0], row, col) * (row % 2 ? tg_attr_float(p, "weight") : row + 1);
        tg_set(p->out[0], col, sum);
    }
}

static void fill_whole(const tg_problem *p, const tg_tensor *x, uint64_t seed) {
    (void)p;
    fill_between(x, seed, -100, 100);
}

TG_OP(tile_arguments, .doc = "A weighted sum of rows, with an argument for each row and each weight.",
      .inputs = {{"x", "[31, N]", TG_TYPE(TG_F32), .fill = fill_whole}},
      .outputs = {{"y", "[1, N]", .like = "x"}},
      .attrs = {MAP_ATTR, {"weight", TG_ATTR_FLOAT, .fallback.f = 2, .runtime = true}},
      .reference = reference, .cases = TG_LINES("N=37,40"));

TG_TILE_KERNEL(tile_arguments);

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    tg_arg args[TG_MAX_ARGS + 1] = {0}, *next = args;
    for (int row = 0; row < TERMS; row++) {
        tg_tensor one = tg_narrow(p->in[0], 0, row, 1);
        *next++ = tg_arg_view(&one);
        *next++ = row % 2 ? tg_arg_attr("weight") : tg_arg_float(row + 1);
    }
    *next++ = tg_arg_int(START);
    *next = tg_arg_view(p->out[0]);
    return plan_squares(planner, p, &tile_arguments_kernel, p->out[0], args);
}

TG_TILE_IMPL(tile_arguments, .plan = plan);
