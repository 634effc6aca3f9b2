/* Backends with one deliberate fault each, which the generated tests must catch. Beside each family stands
 * the same code with no fault, which must pass. */
#ifndef WRONG_H
#define WRONG_H

#include <tilegym/op.h>

/* A host backend named `fault`, which evaluates `statement` on the problem `p`. It is plain loops, so it
 * declines what would take long. */
#define HOST_BACKEND(op_name, fault, statement)                                                              \
    static tg_status run_##fault(const void *state, const tg_problem *p, tg_stream stream,                   \
                                 void *workspace) {                                                          \
        (void)state, (void)p, (void)stream, (void)workspace;                                                 \
        statement;                                                                                           \
        return TG_OK;                                                                                        \
    }                                                                                                        \
    static tg_status plan_##fault(tg_planner *planner, const tg_problem *p) {                                \
        if (p->op->flops && p->op->flops(p) > 1e6 && tg_cols(p->in[0]) > 16)                                 \
            return tg_decline(planner, "too slow");                                                          \
        tg_scratch(planner, TG_F32, 1, (int64_t[]){WORKSPACE_FLOATS});                                       \
        return tg_record_callback(planner, &(tg_callback){.run = run_##fault});                              \
    }                                                                                                        \
    TG_IMPL(op_name, fault, .plan = plan_##fault, .toolchain = TG_TOOLCHAIN_HOST)

enum { WORKSPACE_FLOATS = 64 };

#endif
