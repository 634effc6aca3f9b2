#include "twice.h"

#include <math.h>

twice_state twice = {.cost = {[PLAIN] = 900, [QUICK] = 500, [WRONG] = 100, [LAZY] = 100, [BROKEN] = 100}};

static const int ways[WAYS] = {PLAIN, QUICK, WRONG, LAZY, BROKEN};

static void reference(const tg_problem *p) {
    for (int64_t i = 0; i < tg_dim(p, "N"); i++)
        tg_set(p->out[0], i, 2 * tg_get(p->in[0], i));
}

TG_OP(twice, .doc = "y = 2 x.", .inputs = {{"x", "[N]", TG_TYPE(TG_F32)}},
      .outputs = {{"y", "[N]", .like = "x", .in_place = "x"}},
      .attrs = {{"two_steps", TG_ATTR_BOOL, .doc = "Adds a second choice."}}, .reference = reference,
      .independent = "N");

static tg_status run(const void *state, const tg_problem *p, tg_stream stream, void *workspace) {
    (void)stream, (void)workspace;
    int way = *(const int *)state;
    int64_t last = tg_dim(p, "N") - 1;
    for (int64_t i = 0; i < last || (i == last && way != LAZY); i++) {
        float y = 2 * (float)tg_get(p->in[0], i);
        tg_set(p->out[0], i, way == WRONG && i == last ? y + 0.01F : way == QUICK ? nextafterf(y, 0) : y);
    }
    twice.clock += twice.cost[way];
    twice.runs++;
    twice.last_way = way;
    return TG_OK;
}

static tg_status prepare(void *state) {
    return *(const int *)state == BROKEN ? tg_fail(TG_ERR_COMPILE, "it does not compile") : TG_OK;
}

static tg_status only_take_time(const void *state, const tg_problem *p, tg_stream stream, void *workspace) {
    (void)p, (void)stream, (void)workspace;
    twice.last_second_way = *(const int *)state;
    twice.clock += twice.cost[twice.last_second_way];
    return TG_OK;
}

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    static const tg_config configs[WAYS] = {{"plain"}, {"quick"}, {"wrong"}, {"lazy"}, {"broken"}};
    int way = tg_choose_config(planner, configs, WAYS);
    tg_status status = tg_record_callback(
        planner, &(tg_callback){.run = run, .prepare = prepare, .state = (void *)&ways[way]});
    if (status != TG_OK || !tg_attr_int(p, "two_steps"))
        return status;
    way = tg_choose_config(planner, configs, QUICK + 1);
    return tg_record_callback(planner, &(tg_callback){.run = only_take_time, .state = (void *)&ways[way]});
}

TG_IMPL(twice, cpu, .plan = plan);
TG_IMPL(twice, fake_gpu, .plan = plan); /* for tests/dispatch/fake_gpu.c, whose memory is the host's */
