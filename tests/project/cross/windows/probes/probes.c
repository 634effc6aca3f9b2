/* y = 2 x, with two configurations to tune, and in backends that go wrong in the ways that a worker must
 * contain. */
#include <stdlib.h>
#include <tilegym/op.h>
#include <unistd.h>

static void reference(const tg_problem *p) {
    for (int64_t i = 0; i < tg_dim(p, "N"); i++)
        tg_set(p->out[0], i, 2 * tg_get(p->in[0], i));
}

TG_OP(twice, .doc = "y = 2 x.", .inputs = {{"x", "[N]", TG_TYPE(TG_F32)}},
      .outputs = {{"y", "[N]", .like = "x"}}, .reference = reference, .independent = "N",
      .cases = TG_LINES("N=5,1024"));

enum { SLOW, QUICK, OVERRUNS, HANGS, EXITS };
static const int ways[] = {SLOW, QUICK, OVERRUNS, HANGS, EXITS};

static tg_status run(const void *state, const tg_problem *p, tg_stream stream, void *workspace) {
    (void)stream, (void)workspace;
    int way = *(const int *)state;
    reference(p);
    if (way == SLOW)
        usleep(50000);
    if (way == OVERRUNS && tg_dim(p, "N") > 2)
        ((volatile float *)p->out[0]->data)[tg_dim(p, "N") + 16384] = 0;
    if (way == HANGS)
        sleep(3600);
    if (way == EXITS)
        exit(7);
    return TG_OK;
}

static tg_status record(tg_planner *planner, int way) {
    return tg_record_callback(planner, &(tg_callback){.run = run, .state = (void *)&ways[way]});
}

#define BACKEND(name, way)                                                                                   \
    static tg_status plan_##name(tg_planner *planner, const tg_problem *p) {                                 \
        return (void)p, record(planner, way);                                                                \
    }                                                                                                        \
    TG_IMPL(twice, name, .plan = plan_##name, .toolchain = TG_TOOLCHAIN_HOST)

BACKEND(tunable, tg_choose_config(planner, (tg_config[]){{"slow"}, {"quick"}}, 2));
BACKEND(overruns, OVERRUNS);
BACKEND(hangs, HANGS);
BACKEND(exits, EXITS);
