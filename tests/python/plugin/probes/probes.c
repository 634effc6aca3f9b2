/* Ops that show the Python tests what the binding passed on. */
#include <threads.h>
#include <tilegym/op.h>

#define ANY_TYPE (TG_FLOATS | TG_FP8S | TG_INDICES | TG_TYPE(TG_BOOL))

static void echo(const tg_problem *p) {
    for (int64_t i = 0; i < tg_element_count(p->in[0]); i++) {
        tg_set(p->out[0], i, tg_get(p->in[0], i));
        if (p->out[1])
            tg_set(p->out[1], i, tg_get(p->in[0], i) != 0);
    }
    if (!p->out[2])
        return;
    const double seen[] = {(double)tg_attr_int(p, "count"), (double)tg_attr_int(p, "flag"),
                           tg_attr_float(p, "scale"), (double)tg_attr_int(p, "mode")};
    for (int i = 0; i < 4; i++)
        tg_set(p->out[2], i, seen[i]);
}

TG_OP(probe_echo, .doc = "Copies x, and reports its attributes.", .inputs = {{"x", "[...]", ANY_TYPE}},
      .outputs = {{"y", "[...]", ANY_TYPE, "x"},
                  {"nonzero", "[...]", TG_TYPE(TG_BOOL), .optional = true},
                  {"seen", "[4]", TG_TYPE(TG_F32), .optional = true}},
      .attrs = {{"count", TG_ATTR_INT, .fallback.i = 3, .doc = "Any number."},
                {"flag", TG_ATTR_BOOL},
                {"scale", TG_ATTR_FLOAT, .fallback.f = 0.5},
                {"mode", TG_ATTR_STR, .choices = "first second"}},
      .reference = echo);

static void stretch(const tg_problem *p) {
    for (int64_t i = 0; i < tg_element_count(p->in[0]); i++)
        tg_set(p->out[0], i, tg_attr_float(p, "lambda") * tg_get(p->in[0], i));
}

TG_OP(probe_keywords, .doc = "y = lambda * in. Both names are keywords of Python.",
      .inputs = {{"in", "[...]", TG_FLOATS}}, .outputs = {{"y", "[...]", .like = "in"}},
      .attrs = {{"lambda", TG_ATTR_FLOAT, .fallback.f = 1}}, .reference = stretch,
      .backward = "probe_keywords grad=in din=y");

static void handshake(const tg_problem *p) {
    const volatile int32_t *answer = p->in[0]->data;
    volatile int32_t *state = p->out[0]->data;
    *state = 1;
    for (int tries = 0; tries < 10000 && !*answer; tries++)
        (void)thrd_sleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    *state = *answer;
}

TG_OP(probe_handshake, .doc = "Sets state to 1, waits for another thread to set answer, and copies that.",
      .inputs = {{"answer", "[]", TG_TYPE(TG_I32)}}, .outputs = {{"state", "[]", TG_TYPE(TG_I32)}},
      .reference = handshake);

static void quadruple(const tg_problem *p) {
    for (int64_t i = 0; i < tg_element_count(p->in[0]); i++)
        tg_set(p->out[0], i, 4 * tg_get(p->in[0], i));
}

TG_OP(probe_workspace, .doc = "y = 4 x, in two kernels with the workspace between them.",
      .inputs = {{"x", "[...]", TG_FLOATS}}, .outputs = {{"y", "[...]", .like = "x"}},
      .reference = quadruple);

TG_TILE_KERNEL(twice);

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    const tg_tensor *x = p->in[0], *y = p->out[0];
    tg_tensor between = tg_scratch(planner, x->dtype, x->rank, x->shape);
    tg_status status =
        tg_plan_elementwise(planner, &twice_kernel, TG_ARGS(tg_arg_view(x), tg_arg_view(&between)));
    if (status != TG_OK)
        return status;
    return tg_plan_elementwise(planner, &twice_kernel, TG_ARGS(tg_arg_view(&between), tg_arg_view(y)));
}

TG_TILE_IMPL(probe_workspace, .plan = plan);

static void repack(const tg_problem *p) {
    for (int64_t i = 0; i < tg_cols(p->in[1]); i++) {
        tg_set(p->out[0], i, tg_get_unpacked(p->in[0], 0, i));
        tg_set_packed(p->out[1], 0, i, tg_get(p->in[1], i));
    }
}

TG_OP(probe_pairs, .doc = "Unpacks `pairs`, and packs `values` into the same type.",
      .inputs = {{"pairs", "[N]", TG_PAIRS}, {"values", "[2N]", TG_TYPE(TG_F32)}},
      .outputs = {{"unpacked", "[2N]", .like = "values"}, {"packed", "[N]", .like = "pairs"}},
      .reference = repack);

TG_TILE_KERNEL(repack);

static tg_status plan_pairs(tg_planner *planner, const tg_problem *p) {
    return tg_plan_rows(planner, &repack_kernel,
                        TG_ARGS(tg_arg_view(p->in[1]), tg_arg_view(p->out[0]), tg_arg_view(p->in[0]),
                                tg_arg_view(p->out[1])));
}

TG_TILE_IMPL(probe_pairs, .plan = plan_pairs);
