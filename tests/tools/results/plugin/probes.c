/* Host backends that give the benchmark something to catch. */
#include <signal.h>
#include <stdlib.h>
#include <tilegym/op.h>

static void negate(const tg_problem *p) {
    for (int64_t i = 0; i < tg_dim(p, "N"); i++)
        tg_set(p->out[0], i, -tg_get(p->in[0], i));
}

static double bytes(const tg_problem *p) {
    return tg_attr_int(p, "boast") ? 1e15 : 8.0 * (double)tg_dim(p, "N");
}

TG_OP(probe, .doc = "y = -x.", .inputs = {{"x", "[N]", TG_TYPE(TG_F32)}},
      .outputs = {{"y", "[N]", .like = "x"}},
      .attrs = {{"boast", TG_ATTR_BOOL, .doc = "Counts far more bytes than it moves."},
                {"signal", TG_ATTR_INT, .doc = "Sends the process this signal."}},
      .reference = negate, .independent = "N", .bytes = bytes, .cases = TG_LINES("N=8"));

TG_BENCHMARK(probe, "N=4000000000", "N=64,128");

/* Each plan counts its calls, and gives a wrong answer once it has made `right_calls`. */
typedef struct counter {
    int64_t calls, right_calls;
} counter;

static tg_status run(const void *state, const tg_problem *p, tg_stream stream, void *workspace) {
    (void)stream, (void)workspace;
    counter *count = (counter *)state;
    negate(p);
    if (count->calls++ >= count->right_calls)
        tg_set(p->out[0], 0, 1e6);
    if (count->calls == 1 && tg_attr_int(p, "signal"))
        raise((int)tg_attr_int(p, "signal"));
    return TG_OK;
}

static tg_status record(tg_planner *planner, int64_t right_calls) {
    counter *count = malloc(sizeof *count);
    if (!count)
        return tg_fail(TG_ERR_OUT_OF_MEMORY, "no memory for a counter");
    *count = (counter){0, right_calls};
    return tg_record_callback(planner, &(tg_callback){.run = run, .destroy = free, .state = count});
}

static tg_status plan_right(tg_planner *planner, const tg_problem *p) {
    return (void)p, record(planner, INT64_MAX);
}
static tg_status plan_wrong(tg_planner *planner, const tg_problem *p) { return (void)p, record(planner, 0); }
static tg_status plan_tiring(tg_planner *planner, const tg_problem *p) { return (void)p, record(planner, 3); }
static tg_status plan_fussy(tg_planner *planner, const tg_problem *p) {
    return tg_dim(p, "N") == 64 ? plan_right(planner, p) : tg_decline(planner, "it takes only N = 64");
}

TG_IMPL(probe, cpu, .plan = plan_right);
TG_IMPL(probe, wrong, .plan = plan_wrong, .toolchain = TG_TOOLCHAIN_HOST);
TG_IMPL(probe, tiring, .plan = plan_tiring, .toolchain = TG_TOOLCHAIN_HOST);
TG_IMPL(probe, fussy, .plan = plan_fussy, .toolchain = TG_TOOLCHAIN_HOST);
