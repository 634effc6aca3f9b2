/* The `reference` backend, which every op has: it calls tg_op.reference. */
#include "backends/backends.h"
#include "base/error.h"
#include "dispatch/tensor/tensor.h"

#include <string.h>

static bool is_overwritten(const tg_problem *problem, const tg_tensor *input) {
    for (int i = 0; i < TG_MAX_OUTPUTS; i++)
        if (problem->out[i] && input->data && problem->out[i]->data == input->data)
            return true;
    return false;
}

static tg_status copy_of(const tg_tensor *tensor, tg_tensor *copy) {
    *copy = tg_view(NULL, tensor->dtype, TG_HOST, tensor->rank, tensor->shape);
    TG_TRY(tg_alloc(copy));
    for (int64_t i = 0, count = tg_element_count(tensor); i < count; i++)
        memcpy(tg_address_of(copy, i), tg_address_of(tensor, i), tg_dtype_size(tensor->dtype));
    return TG_OK;
}

/* In place, the loops read a copy, so the oracle is right in whatever order they go. That is the one run
 * that allocates: a plan cannot know which calls will be in place, and all would pay for a workspace. */
static tg_status run(const void *state, const tg_problem *problem, tg_stream stream, void *workspace) {
    (void)state, (void)stream, (void)workspace;
    tg_problem apart = *problem;
    tg_tensor copies[TG_MAX_INPUTS] = {{0}};
    tg_status status = TG_OK;
    for (int i = 0; i < TG_MAX_INPUTS && status == TG_OK; i++) {
        if (problem->in[i] && is_overwritten(problem, problem->in[i])) {
            status = copy_of(problem->in[i], &copies[i]);
            apart.in[i] = &copies[i];
        }
    }
    if (status == TG_OK)
        problem->op->reference(&apart);
    for (int i = 0; i < TG_MAX_INPUTS; i++)
        tg_free(&copies[i]);
    return status;
}

tg_status tgi_plan_reference(tg_planner *planner, const tg_problem *problem) {
    (void)problem;
    return tg_record_callback(planner, &(tg_callback){.run = run});
}
