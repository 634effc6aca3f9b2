/* Ops of integers: one takes any, and one takes indices and says so. */
#include "wrong.h"

typedef enum fault { NONE, THROUGH_32_BITS, THROUGH_A_FLOAT, DROPS_THE_SIGN } fault;

static void keep(const tg_problem *p, fault has) {
    for (int64_t i = 0; i < tg_dim(p, "N"); i++) {
        double x = tg_get(p->in[0], i);
        tg_set(p->out[0], i,
               has == THROUGH_32_BITS           ? (int32_t)(int64_t)x
               : has == THROUGH_A_FLOAT         ? (double)(float)x
               : has == DROPS_THE_SIGN && x < 0 ? -x
                                                : x);
    }
}

static void keep_reference(const tg_problem *p) { keep(p, NONE); }

TG_OP(keep, .doc = "y = x.", .inputs = {{"x", "[N]", TG_INDICES}}, .outputs = {{"y", "[N]", .like = "x"}},
      .reference = keep_reference, .independent = "N", .cases = TG_LINES("N=64"));

HOST_BACKEND(keep, right_keep, keep(p, NONE));
HOST_BACKEND(keep, goes_through_32_bits, keep(p, THROUGH_32_BITS));
HOST_BACKEND(keep, goes_through_a_float, keep(p, THROUGH_A_FLOAT));
HOST_BACKEND(keep, drops_the_sign, keep(p, DROPS_THE_SIGN));

static void fill_places(const tg_problem *p, const tg_tensor *places, uint64_t seed) {
    int64_t count = tg_dim(p, "N");
    for (int64_t i = 0; i < count; i++)
        tg_set(places, i, (double)(((int64_t)(seed % 1009) + (int64_t)tg_get(places, i) * i) % count));
}

static void pick(const tg_problem *p) {
    for (int64_t i = 0; i < tg_dim(p, "N"); i++)
        tg_set(p->out[0], i, tg_get(p->in[0], (int64_t)tg_get(p->in[1], i)));
}

TG_OP(pick, .doc = "y = x[places].",
      .inputs = {{"x", "[N]", TG_FLOATS}, {"places", "[N]", TG_INDICES, .fill = fill_places}},
      .outputs = {{"y", "[N]", .like = "x"}}, .reference = pick, .cases = TG_LINES("N=64"));

HOST_BACKEND(pick, right_pick, pick(p));
