/* A plan: the call that it was made for, and the steps that a backend recorded for it. */
#ifndef TILEGYM_DISPATCH_PLAN_PLAN_H
#define TILEGYM_DISPATCH_PLAN_PLAN_H

#include "dispatch/plan/choices.h"
#include "dispatch/plan/engine.h"
#include "dispatch/registry/registry.h"
#include "dispatch/tensor/tensor.h"

typedef struct tgi_plan_operand {
    int slot;
    uint32_t in_place;     /* slots of the inputs that this output may be, given the same address */
    bool in_place_only;    /* it must be that input */
    uintptr_t misaligned;  /* address bits that must be zero */
    tgi_span span;         /* `end` is 0 if it is empty */
    tg_tensor given, seen; /* as the caller describes it, and as the op sees it; with stand-in addresses */
} tgi_plan_operand;

typedef struct tgi_plan_step {
    const tgi_engine *engine; /* NULL for a callback */
    void *prepared;
    bool is_prepared;
    tgi_step recorded;
    tg_callback callback;
} tgi_plan_step;

struct tg_plan {
    const tgi_schema *schema;
    char *backend_list; /* that was asked for; NULL for the default order */
    const char *backend;
    tg_device device;
    bool is_described; /* made for a target, not a device: it does not run */
    size_t workspace_size;
    size_t step_count;
    tgi_plan_step *steps;
    tg_target target;
    tg_problem problem;     /* points at the operands' `seen` */
    int holders;            /* for the cache: see cache.c */
    uint32_t present;       /* a bit for each operand's slot */
    uint32_t unknown_attrs; /* a bit for each run-time one that the backend does not know: see additions.h */
    int input_count, operand_count;
    tgi_plan_operand operands[]; /* those present, by slot */
};

typedef struct tgi_plan_request {
    const tgi_registered_op *op;
    const tg_call *call;
    const tg_target *target; /* NULL for the tensors' device */
    bool has_real_data;      /* the pointers are those of a run, so it is worth asking whose they are */
    bool is_quiet;           /* no program made the call, so the log leaves it out */
    tgi_choices *choices;    /* the tuner's, to try them; NULL for the tuned ones */
} tgi_plan_request;

/* Messages name the op. */
tg_status tgi_plan_make(const tgi_plan_request *request, tg_plan **plan);
/* Asks backends in order until one records its steps in the plan. `problem` is for messages. */
tg_status tgi_choose_backend(const tgi_plan_request *request, const tg_problem *problem, tg_plan *plan);
/* Runs the backend's plan(). After a failure, the plan may hold steps to drop. */
tg_status tgi_record_steps(const tgi_backend *backend, tgi_choices *choices, tg_plan *plan);
void tgi_drop_steps(tg_plan *plan);
/* Hands the kernels of the steps from `first` on to workers, for that device. */
void tgi_compile_soon(const tg_plan *plan, size_t first, tg_device device, tgi_turn turn);
/* The table of the backend that is planning. */
const tg_table *tgi_planner_table(const tg_planner *planner);
/* The bytes that it has set aside so far. */
size_t tgi_planner_workspace_size(const tg_planner *planner);
/* tg_record, for a launch whose thread blocks share tiles. */
tg_status tgi_record_shared(tg_planner *planner, const tg_launch *launch, const tgi_sharing *sharing,
                            const tg_arg *args);

/* Fails for an address that is not aligned to the element's size, or as planned. */
tg_status tgi_misaligned(const tg_plan *plan, const tgi_plan_operand *operand, const void *data);

static inline const char *tgi_operand_label(const tg_plan *plan, const tgi_plan_operand *operand) {
    return plan->schema->operands[operand->slot].label;
}

#endif
