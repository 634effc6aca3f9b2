/* Backends with one deliberate fault each, which the generated tests must catch. Beside each family stands
 * the same code with no fault, which must pass. */
#ifndef WRONG_H
#define WRONG_H

#include <tilegym/op.h>

/* These backends are plain loops over the first two inputs. */
static inline bool is_plain_and_quick(const tg_problem *p) {
    if (p->in[2] || p->in[3] || p->in[4] || tg_attr_int(p, "activation"))
        return false;
    return !p->op->flops || p->op->flops(p) < 1e6 || (tg_dim(p, "K") <= 16 && p->op->flops(p) < 4e7);
}

/* A host backend named `fault`, which evaluates `statement` on the problem `p`. */
#define HOST_BACKEND(op_name, fault, statement)                                                              \
    static tg_status run_##fault(const void *state, const tg_problem *p, tg_stream stream,                   \
                                 void *workspace) {                                                          \
        (void)state, (void)p, (void)stream, (void)workspace;                                                 \
        statement;                                                                                           \
        return TG_OK;                                                                                        \
    }                                                                                                        \
    static tg_status plan_##fault(tg_planner *planner, const tg_problem *p) {                                \
        if (!is_plain_and_quick(p))                                                                          \
            return tg_decline(planner, "it takes only small, plain problems");                               \
        tg_scratch(planner, TG_F32, 1, (int64_t[]){WORKSPACE_FLOATS});                                       \
        return tg_record_callback(planner, &(tg_callback){.run = run_##fault});                              \
    }                                                                                                        \
    TG_IMPL(op_name, fault, .plan = plan_##fault, .toolchain = TG_TOOLCHAIN_HOST)

enum { WORKSPACE_FLOATS = 64 };

#endif
