/* Host backends that have fmha_decode and no matmul, as `hopper` has. */
#include <tilegym/op.h>

static tg_status run_right(const void *state, const tg_problem *p, tg_stream stream, void *workspace) {
    (void)state, (void)stream, (void)workspace;
    p->op->reference(p);
    return TG_OK;
}

static tg_status run_wrong(const void *state, const tg_problem *p, tg_stream stream, void *workspace) {
    TG_TRY(run_right(state, p, stream, workspace));
    tg_set(p->out[0], 5, tg_get(p->out[0], 5) + 0x1p-7);
    return TG_OK;
}

static tg_status plan_right(tg_planner *planner, const tg_problem *p) {
    return (void)p, tg_record_callback(planner, &(tg_callback){.run = run_right});
}

static tg_status plan_wrong(tg_planner *planner, const tg_problem *p) {
    return (void)p, tg_record_callback(planner, &(tg_callback){.run = run_wrong});
}

TG_IMPL(fmha_decode, right_decoder, .plan = plan_right, .toolchain = TG_TOOLCHAIN_HOST);
TG_IMPL(fmha_decode, wrong_decoder, .plan = plan_wrong, .toolchain = TG_TOOLCHAIN_HOST);
