#include "harness/run/trial.h"

#include "base/system/memory.h"
#include "harness/cases/layout.h"
#include "harness/judge/verify.h"
#include "harness/run/graph.h"
#include "measure/data.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Beyond this many elements in an operand, a case runs only once. */
enum { REPEAT_LIMIT = 1 << 21, WORKSPACE_ALIGNMENT = 256 };

typedef struct rig {
    const tgh_trial *trial;
    tg_device device;
    tg_plan *plan;
    tgh_operands *operands;
    tgh_buffer workspace;
    tg_tensor workspace_values;
    tg_stream stream;
    tgh_call call;
} rig;

static const rig *volatile running;

void tgh_locate_fault(const void *address, char *text, size_t size) {
    const rig *r = running;
    char where[128];
    for (int i = 0; r && r->operands && i <= TGH_OPERANDS; i++)
        if (tgh_buffer_locate(i < TGH_OPERANDS ? &r->operands->buffer[i] : &r->workspace, address, where,
                              sizeof where))
            snprintf(text, size, "%s was accessed %s",
                     i < TGH_OPERANDS ? tgh_spec(r->trial->item->op, i)->name : "the workspace", where);
}

tg_device tgh_device_for(const tg_impl *impl) {
    return tgh_runs_on_host(impl) ? TG_HOST : tg_default_device();
}

bool tgh_takes_all(const tg_impl *impl, const tg_target *target) {
    if (!strcmp(impl->backend, "cutile"))
        return target->arch >= 90; /* before that, CUDA Tile has no fp8 */
    return tgh_lists("cpu,cuda,reference", impl->backend) && (target->arch == 0 || target->arch >= 80);
}

static tg_status ask(const tgh_trial *trial, const tg_target *target) {
    tg_plan *plan;
    tg_status status = tgh_plan_for(trial->item, trial->impl, target, &plan);
    tg_plan_destroy(plan);
    return status;
}

static bool suits_another_gpu(const tgh_trial *trial) {
    tg_target target;
    for (const char *const *arch = TG_LINES("sm_80", "sm_90a", "sm_100"); *arch; arch++)
        if (tg_describe_target(*arch, &target) == TG_OK && ask(trial, &target) == TG_OK)
            return true;
    return false;
}

static tgh_outcome judge_decline(const tgh_trial *trial, const tg_target *target) {
    if (tgh_takes_all(trial->impl, target)) {
        tg_fail(TG_ERR_UNSUPPORTED, "this backend must take every valid call: %s", tg_last_error());
        return TGH_FAILED;
    }
    bool elsewhere = target->arch && suits_another_gpu(trial);
    ask(trial, target); /* brings back this machine's reason */
    return elsewhere ? TGH_SKIPPED : TGH_DECLINED;
}

static bool has_too_large_a_kernel(const tgh_trial *trial, const tg_target *target) {
    tg_plan *plan;
    tg_kernel_report report = {0};
    if (tgh_plan_for(trial->item, trial->impl, target, &plan) != TG_OK)
        return false;
    for (size_t step = 0; step < tg_plan_step_count(plan) && tg_plan_compile(plan, step, &report) == TG_OK;)
        step++;
    tg_plan_destroy(plan);
    return report.is_too_large;
}

/* A plan that can be described but not made lacks a compiler or a library, unless its tiles are too large. */
static tgh_outcome make_plan(rig *r) {
    const tgh_trial *trial = r->trial;
    tg_target target;
    if (tg_device_target(r->device, &target) != TG_OK)
        return TGH_FAILED;
    tg_status status = ask(trial, &target);
    if (status != TG_OK)
        return status == TG_ERR_UNSUPPORTED ? judge_decline(trial, &target) : TGH_FAILED;
    tgh_describe(trial->item, r->device, &r->call);
    r->call.call.backend = trial->impl->backend;
    status = tgh_keep_only_reason(tg_plan_create(trial->item->op->name, &r->call.call, &r->plan),
                                  trial->impl->backend);
    if (status == TG_ERR_UNSUPPORTED && !tgh_lists("cpu,reference", trial->impl->backend))
        return has_too_large_a_kernel(trial, &target) ? TGH_FAILED : TGH_SKIPPED;
    if (status != TG_OK)
        return TGH_FAILED;
    if (!strcmp(tg_plan_backend(r->plan), trial->impl->backend))
        return TGH_PASSED;
    tg_fail(TG_ERR_RUNTIME, "the call went to %s instead", tg_plan_backend(r->plan));
    return TGH_FAILED;
}

/* Here too, a plan that can be described but not made lacks a compiler. */
static tgh_outcome make_plan_on_cpu(rig *r) {
    const tgh_trial *trial = r->trial;
    tg_target target;
    if (tg_describe_target(trial->on_cpu, &target) != TG_OK)
        return TGH_FAILED;
    tg_plan *described;
    tg_status status = tgh_draft_for(trial->item, trial->impl, &target, &described);
    bool suits = status == TG_OK && tgh_has_only_tile_kernels(described);
    tg_plan_destroy(described);
    if (status != TG_OK)
        return status == TG_ERR_UNSUPPORTED && !tgh_takes_all(trial->impl, &target) ? TGH_DECLINED
                                                                                    : TGH_FAILED;
    tgh_describe(trial->item, TG_HOST, &r->call);
    r->call.call.backend = trial->impl->backend;
    status = tg_plan_for_cpu(trial->item->op->name, &r->call.call, &target, &r->plan);
    return status == TG_OK                ? TGH_PASSED
           : status != TG_ERR_UNSUPPORTED ? TGH_FAILED
           : suits                        ? TGH_SKIPPED
                                          : TGH_DECLINED;
}

static tg_status make_workspace(rig *r) {
    size_t bytes = r->call.call.workspace_size = tg_plan_workspace_size(r->plan);
    TG_TRY(tgh_check_room(&r->call, r->device == TG_HOST ? 2 : 1));
    int64_t count = tgh_round_up((int64_t)bytes, WORKSPACE_ALIGNMENT) / (int64_t)sizeof(float);
    tg_tensor described = tg_view(NULL, TG_F32, r->device, 1, &count);
    tgh_buffer_options options = {.copies = 1, .is_output = true, .ends_bare = r->trial->is_watched};
    TG_TRY(tgh_buffer_create(&described, options, &r->workspace));
    TG_TRY(tgh_alloc_like(&described, &r->workspace_values));
    r->call.call.workspace = r->workspace.tensor.data;
    return TG_OK;
}

static tg_status poison_workspace(const rig *r) {
    tgh_poison(&r->workspace_values);
    return tgh_buffer_write(&r->workspace, 0, &r->workspace_values);
}

static tg_status set_up(rig *r) {
    const tg_known_answer *answer = r->trial->answer;
    TG_TRY(tgh_values_create(r->trial->item, &r->operands));
    for (int i = 0; answer && i < TG_MAX_INPUTS; i++) {
        const tg_tensor *values = &r->operands->values[i];
        for (int64_t at = 0; answer->in[i].count && at < tg_element_count(values); at++)
            tg_set(values, at, answer->in[i].at[(size_t)at % answer->in[i].count]);
    }
    TG_TRY(tgh_buffers_create(r->operands, r->device, 1, r->trial->is_watched));
    TG_TRY(tg_stream_create(r->device, &r->stream));
    tgh_operands_call(r->operands, 0, &r->call);
    r->call.call.backend = r->trial->impl->backend;
    r->call.call.stream = r->stream;
    return make_workspace(r);
}

/* After a GPU fault these steps fail too, and their messages must not replace the one that matters. */
static void tear_down(rig *r) {
    char *message = strdup(tg_last_error());
    if (r->stream)
        tg_stream_destroy(r->device, r->stream);
    tgi_aligned_free(r->workspace_values.data);
    tgh_buffer_destroy(&r->workspace);
    tgh_operands_destroy(r->operands);
    tg_plan_destroy(r->plan);
    if (message)
        tg_fail(TG_OK, "%s", message);
    free(message);
}

static tg_status run(const rig *r) {
    TG_TRY(tg_plan_run(r->plan, &r->call.call));
    return tg_synchronize(r->device, r->stream);
}

static tg_status verify(const rig *r) {
    if (tgh_buffer_read(&r->workspace, 0, &r->workspace_values) != TG_OK)
        return tg_fail(TG_ERR_RUNTIME, "the workspace: %s", tg_last_error());
    if (r->trial->answer)
        return tgh_verify_known(r->operands, r->trial->answer);
    /* On the host, a case that must be sampled anyway has taken long enough. */
    bool is_quick = r->device == TG_HOST && tgh_traits_of(r->trial->item).work > TGH_THOROUGH;
    return tgh_verify_with_shares(r->operands, 0, is_quick ? TGH_QUICK : TGH_THOROUGH,
                                  r->trial->shares ? r->trial->shares : &(tgi_shares){0});
}

static uint64_t hash_outputs(const tgh_operands *operands) {
    uint64_t hash = 0;
    for (int i = TGH_FIRST_OUTPUT; i < TGH_OPERANDS; i++) {
        size_t bytes = tgh_bytes(&operands->values[i]);
        for (size_t at = 0; at < bytes; at += sizeof hash) {
            uint64_t word = 0;
            memcpy(&word, (const char *)operands->values[i].data + at,
                   bytes - at < sizeof word ? bytes - at : sizeof word);
            word ^= hash;
            hash = tgi_random(&word);
        }
    }
    return hash;
}

static bool must_repeat(const tgh_case *item) {
    int attr = tgh_find_attr(item->op, "deterministic");
    bool is_asked = attr >= 0 && item->op->attrs[attr].type == TG_ATTR_BOOL && tgh_attr(item, attr).i;
    return is_asked || !item->op->nondeterministic;
}

static tg_status repeat(rig *r) {
    uint64_t before = hash_outputs(r->operands);
    if (r->device == TG_HOST) {
        TG_TRY(tgh_operands_reset(r->operands, 0));
        TG_TRY(run(r));
    } else {
        TG_TRY(tgh_replay(r->plan, &r->call.call, r->operands));
    }
    TG_TRY(tgh_operands_collect(r->operands, 0));
    if (hash_outputs(r->operands) == before)
        return TG_OK;
    TG_TRY(verify(r));
    return must_repeat(r->trial->item)
               ? tg_fail(TG_ERR_RUNTIME, "the bits differ from run to run; look for a race")
               : TG_OK;
}

static tg_status run_and_verify(rig *r) {
    bool once = r->trial->is_watched || tgh_traits_of(r->trial->item).elements > REPEAT_LIMIT;
    if (!once) {
        TG_TRY(poison_workspace(r));
        TG_TRY(tgh_operands_spoil(r->operands));
        TG_TRY(run(r));
    }
    TG_TRY(poison_workspace(r)); /* a run may leave it as the next one needs it */
    TG_TRY(tgh_operands_reset(r->operands, 0));
    TG_TRY(run(r));
    TG_TRY(verify(r));
    tg_status status = once ? TG_OK : repeat(r);
    if (status == TG_OK)
        return TG_OK;
    return tg_fail(status, "one run was right, but not the next%s:\n%s",
                   r->device == TG_HOST ? "" : ", from a captured graph (is all work on the call's stream?)",
                   tg_last_error());
}

/* An imported kernel learns only from a run that it is in place, or what its run-time attributes are. */
static tgh_outcome judge_run(const rig *r, tg_status status) {
    tg_target target;
    if (status == TG_ERR_UNSUPPORTED && tg_device_target(r->device, &target) == TG_OK &&
        !tgh_takes_all(r->trial->impl, &target))
        return TGH_DECLINED;
    return status == TG_OK ? TGH_PASSED : TGH_FAILED;
}

tgh_outcome tgh_try(const tgh_trial *trial) {
    rig r = {.trial = trial, .device = tgh_device_of(trial)};
    if (r.device == TG_HOST && !trial->on_cpu && !tgh_runs_on_host(trial->impl)) {
        tg_fail(TG_ERR_DEVICE, "%s", tg_default_device_reason());
        return TGH_SKIPPED;
    }
    running = &r;
    tgh_outcome outcome = trial->on_cpu ? make_plan_on_cpu(&r) : make_plan(&r);
    if (outcome == TGH_PASSED) {
        tg_status status = set_up(&r);
        if (status != TG_OK)
            outcome = status == TG_ERR_OUT_OF_MEMORY ? TGH_SKIPPED : TGH_FAILED;
        else
            outcome = judge_run(&r, run_and_verify(&r));
    }
    running = NULL;
    tear_down(&r);
    return outcome;
}
