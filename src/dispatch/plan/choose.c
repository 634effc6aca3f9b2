/* Asks backends in order. Only a decline moves on to the next; any other failure is the call's. */
#include "base/error.h"
#include "base/log.h"
#include "dispatch/parts.h"
#include "dispatch/plan/plan.h"
#include "dispatch/tensor/device.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct decline {
    struct decline *next;
    tgi_word backend;
    bool lacks_tool; /* it wanted the call, but a compiler or driver is missing or old */
    char reason[];
} decline;

typedef struct choice {
    const tgi_plan_request *request;
    const tgi_registered_op *op;
    const tg_problem *problem;
    tg_plan *plan;
    const tgi_backend *promoted; /* cutile, where it goes before cuda */
    decline *declines, **last_link;
} choice;

typedef struct problem_line {
    char text[1024];
} problem_line;

static problem_line line_of(const choice *choice) {
    problem_line line;
    tg_problem_format(choice->problem, line.text, sizeof line.text);
    return line;
}

/* Keeps this thread's message as the backend's reason. */
static tg_status note_decline(choice *choice, tgi_word backend, bool lacks_tool) {
    size_t size = (size_t)tgi_word_of(tg_last_error()).length + 1;
    decline *noted = malloc(sizeof *noted + size);
    if (!noted)
        return TGI_OUT_OF_MEMORY();
    noted->next = NULL;
    noted->backend = backend;
    noted->lacks_tool = lacks_tool;
    (void)snprintf(noted->reason, size, "%s", tg_last_error());
    *choice->last_link = noted;
    choice->last_link = &noted->next;
    return TG_ERR_UNSUPPORTED;
}

/* ---- Asking one backend ---- */

static bool suits_device(const tgi_backend *backend, const tg_plan *plan) {
    return (backend->impl.toolchain == TG_TOOLCHAIN_HOST) == (plan->device == TG_HOST);
}

static bool has_work(const tg_plan *plan) {
    for (int i = plan->input_count; i < plan->operand_count; i++)
        if (plan->operands[i].span.end > 0)
            return true;
    return false;
}

static tg_status prepare_each_step(tg_plan *plan, bool *lacks_tool) {
    for (size_t i = 0; i < plan->step_count; i++) {
        tgi_plan_step *step = &plan->steps[i];
        if (step->engine) {
            tg_status status =
                step->engine->prepare(&step->recorded, plan->device, &plan->target, &step->prepared);
            step->is_prepared = status == TG_OK;
            *lacks_tool = status == TG_ERR_UNSUPPORTED;
            TG_TRY(status);
        } else if (step->callback.prepare) {
            TG_TRY(step->callback.prepare(step->callback.state));
        }
    }
    return TG_OK;
}

static tg_status prepare_steps(tg_plan *plan, bool *lacks_tool) {
    if (plan->device == TG_HOST)
        return prepare_each_step(plan, lacks_tool);
    tgi_gpu_scope scope;
    TG_TRY(tgi_gpu_enter(plan->device, &scope));
    tgi_compile_soon(plan, 1, plan->device, (tgi_turn){.urgency = TGI_AWAITED});
    tg_status status = prepare_each_step(plan, lacks_tool);
    tgi_gpu_leave(&scope);
    if (status != TG_OK && plan->step_count > 1) /* no job may read a plugin's sources after the call */
        tgi_finish_jobs(TGI_AWAITED);
    return status;
}

static tg_status attempt(const choice *choice, const tgi_backend *backend, bool *lacks_tool) {
    tg_plan *plan = choice->plan;
    if (!suits_device(backend, plan))
        return TGI_FAIL(TG_ERR_UNSUPPORTED, "it runs on %s, but the tensors are on %s",
                        plan->device == TG_HOST ? "a GPU" : "the CPU", tgi_device_phrase(plan->device).text);
    if (!plan->backend_list && backend->impl.priority <= 0 && backend != choice->promoted)
        return TGI_FAIL(TG_ERR_UNSUPPORTED, "it is asked only by name");
    if (!has_work(plan))
        return TG_OK;
    TG_TRY(tgi_parts.record_tuned_steps(choice->request, backend, plan));
    return plan->is_described ? TG_OK : prepare_steps(plan, lacks_tool);
}

static tg_status ask(choice *choice, const tgi_backend *backend) {
    const char *name = backend->impl.backend;
    bool lacks_tool = false;
    tg_status status = attempt(choice, backend, &lacks_tool);
    if (status == TG_OK) {
        choice->plan->backend = name;
        return TG_OK;
    }
    /* Nobody asked for a promoted one, so a kernel that leaves its compiler's subset is no failure. */
    if (status == TG_ERR_UNSUPPORTED || (status == TG_ERR_COMPILE && backend == choice->promoted))
        status = note_decline(choice, tgi_word_of(name), lacks_tool);
    else
        tg_fail(status, "%s: backend %s: %s", line_of(choice).text, name, tg_last_error());
    tgi_drop_steps(choice->plan);
    return status;
}

/* ---- The order ---- */

static tg_status ask_by_name(choice *choice, tgi_word name) {
    const tgi_registered_op *op = choice->op;
    for (size_t i = 0; i < op->backend_count; i++)
        if (tgi_word_is(name, op->backends[i].impl.backend))
            return ask(choice, &op->backends[i]);
    tg_fail(TG_ERR_UNSUPPORTED, "it does not implement %s", op->schema->op->name);
    return note_decline(choice, name, false);
}

static tg_status ask_listed(choice *choice) {
    tg_status status = TG_ERR_UNSUPPORTED;
    const char *cursor = choice->plan->backend_list;
    for (tgi_word name; status == TG_ERR_UNSUPPORTED && tgi_next_word(&cursor, &name);)
        status = ask_by_name(choice, name);
    return status;
}

/* From sm_100 to sm_110, the tensor cores' full speed takes tcgen05, which only CUDA Tile's compiler emits.
 */
static const tgi_backend *cutile_if_faster(const choice *choice) {
    tg_plan *plan = choice->plan;
    const tgi_engine *engine = tgi_parts.gpu_engine;
    if (plan->target.arch < 100 || plan->target.arch >= 120 || !engine->gains_from_tile_ir || !has_work(plan))
        return NULL;
    const tgi_backend *cutile = NULL;
    for (size_t i = 0; i < choice->op->backend_count; i++)
        if (strcmp(choice->op->backends[i].impl.backend, "cutile") == 0)
            cutile = &choice->op->backends[i];
    bool gains = false;
    if (cutile && tgi_record_steps(cutile, &(tgi_choices){0}, plan) == TG_OK)
        for (size_t i = 0; !gains && i < plan->step_count; i++)
            gains =
                plan->steps[i].engine && engine->gains_from_tile_ir(&plan->steps[i].recorded, &plan->target);
    tgi_drop_steps(plan);
    return gains ? cutile : NULL;
}

static tg_status ask_in_turn(choice *choice, const tgi_backend *backend) {
    if (backend == choice->promoted) /* it has had its turn */
        return TG_ERR_UNSUPPORTED;
    if (strcmp(backend->impl.backend, "cuda") == 0 && (choice->promoted = cutile_if_faster(choice))) {
        tg_status status = ask(choice, choice->promoted);
        if (status != TG_ERR_UNSUPPORTED)
            return status;
    }
    return ask(choice, backend);
}

/* Those for the other kind of device come last: they only have their reason to give. */
static tg_status ask_by_priority(choice *choice) {
    tg_status status = TG_ERR_UNSUPPORTED;
    for (int pass = 0; pass < 2; pass++)
        for (size_t i = 0; status == TG_ERR_UNSUPPORTED && i < choice->op->backend_count; i++)
            if (suits_device(&choice->op->backends[i], choice->plan) == (pass == 0))
                status = ask_in_turn(choice, &choice->op->backends[i]);
    return status;
}

static void report(const choice *choice, tg_status status) {
    const tg_plan *plan = choice->plan;
    bool logs = tgi_log_enabled() && !choice->request->is_quiet;
    if (status == TG_ERR_UNSUPPORTED)
        tg_fail(status, "%s: no backend takes this call on %s", line_of(choice).text,
                tgi_device_phrase(plan->device).text);
    for (const decline *each = choice->declines; each; each = each->next) {
        tgi_word name = each->backend;
        if (logs)
            tgi_log("%s: %.*s declines: %s", line_of(choice).text, name.length, name.start, each->reason);
        if (status == TG_ERR_UNSUPPORTED)
            tg_fail(status, "%s\n  %.*s: %s", tg_last_error(), name.length, name.start, each->reason);
        if (status == TG_OK && each->lacks_tool && plan->backend_list)
            tgi_warn_once("falling back from %.*s to %s: %s", name.length, name.start, plan->backend,
                          each->reason);
    }
    if (status == TG_OK && logs)
        tgi_log("%s: %s takes it on %s", line_of(choice).text, plan->backend,
                tgi_device_phrase(plan->device).text);
}

tg_status tgi_choose_backend(const tgi_plan_request *request, const tg_problem *problem, tg_plan *plan) {
    choice choice = {.request = request,
                     .op = request->op,
                     .problem = problem,
                     .plan = plan,
                     .last_link = &choice.declines};
    tg_status status = plan->backend_list ? ask_listed(&choice) : ask_by_priority(&choice);
    report(&choice, status);
    while (choice.declines) {
        decline *first = choice.declines;
        choice.declines = first->next;
        free(first);
    }
    return status;
}
