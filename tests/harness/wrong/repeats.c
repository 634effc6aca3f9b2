/* An op whose bits may vary, unless a call asks that they do not. None of its cases asks. */
#include <tilegym/op.h>
#include <tilegym/tiling.h>

static void reference(const tg_problem *p) {
    for (int64_t col = 0; col < tg_dim(p, "N"); col++) {
        double sum = 0;
        for (int64_t row = 0; row < tg_dim(p, "M"); row++)
            sum += tg_get_at(p->in[0], row, col);
        tg_set(p->out[0], col, sum);
    }
}

TG_OP(add_rows, .doc = "y = the sum of x's rows.", .inputs = {{"x", "[M, N]", TG_TYPE(TG_F32)}},
      .outputs = {{"y", "[N]", .like = "x"}},
      .attrs = {{"deterministic", TG_ATTR_BOOL, .doc = "Makes the bits repeat."}}, .reference = reference,
      .independent = "N", .nondeterministic = true, .cases = TG_LINES("M=16 N=64"));

static tg_status clear(const void *state, const tg_problem *p, tg_stream stream, void *workspace) {
    (void)state, (void)stream, (void)workspace;
    for (int64_t col = 0; col < tg_dim(p, "N"); col++)
        tg_set(p->out[0], col, 0);
    return TG_OK;
}

static tg_status add_in_order(const void *state, const tg_problem *p, tg_stream stream, void *workspace) {
    (void)state, (void)stream, (void)workspace;
    reference(p);
    return TG_OK;
}

TG_TILE_KERNEL(add_row);

static tg_status plan_atomics(tg_planner *planner, const tg_problem *p) {
    tg_launch launch = tg_host_launch(&add_row_kernel);
    launch.blocks = tg_dim(p, "M");
    TG_TRY(tg_record_callback(planner, &(tg_callback){.run = clear}));
    return tg_record(planner, &launch, TG_ARGS(tg_arg_view(p->in[0]), tg_arg_view(p->out[0])));
}

static tg_status plan_as_asked(tg_planner *planner, const tg_problem *p) {
    return tg_attr_int(p, "deterministic") ? tg_record_callback(planner, &(tg_callback){.run = add_in_order})
                                           : plan_atomics(planner, p);
}

TG_IMPL(add_rows, steady_when_asked, .plan = plan_as_asked, .toolchain = TG_TOOLCHAIN_HOST);
TG_IMPL(add_rows, ignores_deterministic, .plan = plan_atomics, .toolchain = TG_TOOLCHAIN_HOST);
