#include "harness/trial.h"

#include "harness/data.h"
#include "harness/graph.h"
#include "harness/layout.h"
#include "harness/verify.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Beyond this many elements in an operand, a case runs only once. */
enum { REPEAT_LIMIT = 1 << 21, WORKSPACE_ALIGNMENT = 256 };

typedef struct bench {
    const tgh_trial *trial;
    tg_device device;
    tg_plan *plan;
    tgh_operands *operands;
    tgh_buffer workspace;
    tg_tensor workspace_values;
    tg_stream stream;
    tgh_call call;
} bench;

static const bench *volatile running;

void tgh_locate_fault(const void *address, char *text, size_t size) {
    const bench *b = running;
    char where[128];
    for (int i = 0; b && b->operands && i <= TGH_OPERANDS; i++)
        if (tgh_buffer_locate(i < TGH_OPERANDS ? &b->operands->buffer[i] : &b->workspace, address, where,
                              sizeof where))
            snprintf(text, size, "%s was accessed %s",
                     i < TGH_OPERANDS ? tgh_spec(b->trial->item->op, i)->name : "the workspace", where);
}

tg_device tgh_device_for(const tg_impl *impl) {
    return tgh_runs_on_host(impl) ? TG_HOST : tg_default_device();
}

bool tgh_takes_all(const tg_impl *impl) { return tgh_lists("cpu,cuda,cutile,reference", impl->backend); }

tg_status tgh_plan_for(const tgh_case *item, const tg_impl *impl, const tg_target *target, tg_plan **plan) {
    tgh_call call;
    *plan = NULL;
    TGH_TRY(tgh_describe(item, target->arch ? TG_CUDA(0) : TG_HOST, &call));
    call.call.backend = impl->backend;
    return tg_plan_describe(item->op->name, &call.call, target, plan);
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
    if (tgh_takes_all(trial->impl) && (target->arch == 0 || target->arch >= 80)) {
        tg_fail(TG_ERR_UNSUPPORTED, "this backend must take every valid call: %s", tg_last_error());
        return TGH_FAILED;
    }
    bool elsewhere = target->arch && suits_another_gpu(trial);
    ask(trial, target); /* brings back this machine's reason */
    return elsewhere ? TGH_SKIPPED : TGH_DECLINED;
}

/* A plan that can be described but not made lacks a compiler or a library. */
static tgh_outcome make_plan(bench *b) {
    const tgh_trial *trial = b->trial;
    tg_target target;
    if (tg_device_target(b->device, &target) != TG_OK)
        return TGH_FAILED;
    tg_status status = ask(trial, &target);
    if (status != TG_OK)
        return status == TG_ERR_UNSUPPORTED ? judge_decline(trial, &target) : TGH_FAILED;
    tgh_describe(trial->item, b->device, &b->call);
    b->call.call.backend = trial->impl->backend;
    status = tg_plan_create(trial->item->op->name, &b->call.call, &b->plan);
    if (status != TG_OK)
        return status == TG_ERR_UNSUPPORTED && !tgh_lists("cpu,reference", trial->impl->backend) ? TGH_SKIPPED
                                                                                                 : TGH_FAILED;
    if (!strcmp(tg_plan_backend(b->plan), trial->impl->backend))
        return TGH_PASSED;
    tg_fail(TG_ERR_RUNTIME, "the call went to %s instead", tg_plan_backend(b->plan));
    return TGH_FAILED;
}

static tg_status make_workspace(bench *b) {
    size_t bytes = tg_plan_workspace_size(b->plan);
    int64_t count = tgh_round_up((int64_t)bytes, WORKSPACE_ALIGNMENT) / (int64_t)sizeof(float);
    tg_tensor described = tg_view(NULL, TG_F32, b->device, 1, &count);
    tgh_buffer_options options = {.copies = 1, .is_output = true, .ends_bare = b->trial->is_watched};
    TGH_TRY(tgh_buffer_create(&described, options, &b->workspace));
    TGH_TRY(tgh_alloc_like(&described, &b->workspace_values));
    tgh_poison(&b->workspace_values);
    b->call.call.workspace = b->workspace.tensor.data;
    b->call.call.workspace_size = bytes;
    return tgh_buffer_write(&b->workspace, 0, &b->workspace_values);
}

static tg_status set_up(bench *b) {
    const tg_known_answer *answer = b->trial->answer;
    TGH_TRY(tgh_values_create(b->trial->item, &b->operands));
    for (int i = 0; answer && i < TG_MAX_INPUTS; i++) {
        const tg_tensor *values = &b->operands->values[i];
        for (int64_t at = 0; answer->in[i].count && at < tg_element_count(values); at++)
            tg_set(values, at, answer->in[i].at[(size_t)at % answer->in[i].count]);
    }
    TGH_TRY(tgh_buffers_create(b->operands, b->device, 1, b->trial->is_watched));
    TGH_TRY(tg_stream_create(b->device, &b->stream));
    tgh_operands_call(b->operands, 0, &b->call);
    b->call.call.backend = b->trial->impl->backend;
    b->call.call.stream = b->stream;
    return make_workspace(b);
}

static void tear_down(bench *b) {
    if (b->stream)
        tg_stream_destroy(b->device, b->stream);
    free(b->workspace_values.data);
    tgh_buffer_destroy(&b->workspace);
    tgh_operands_destroy(b->operands);
    tg_plan_destroy(b->plan);
}

static tg_status run(const bench *b) {
    TGH_TRY(tg_plan_run(b->plan, &b->call.call));
    return tg_synchronize(b->device, b->stream);
}

static tg_status verify(const bench *b) {
    if (tgh_buffer_read(&b->workspace, 0, &b->workspace_values) != TG_OK)
        return tg_fail(TG_ERR_RUNTIME, "the workspace: %s", tg_last_error());
    if (b->trial->answer)
        return tgh_verify_known(b->operands, b->trial->answer);
    return tgh_verify(b->operands, 0, b->device == TG_HOST ? TGH_QUICK : TGH_THOROUGH);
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
            hash = tgh_random(&word);
        }
    }
    return hash;
}

static tg_status repeat(bench *b) {
    uint64_t before = hash_outputs(b->operands);
    if (b->device == TG_HOST) {
        TGH_TRY(tgh_operands_reset(b->operands, 0));
        TGH_TRY(run(b));
    } else {
        TGH_TRY(tgh_replay(b->plan, &b->call.call, b->operands));
    }
    TGH_TRY(tgh_operands_collect(b->operands, 0));
    if (hash_outputs(b->operands) == before)
        return TG_OK;
    TGH_TRY(verify(b));
    return b->trial->item->op->nondeterministic
               ? TG_OK
               : tg_fail(TG_ERR_RUNTIME, "the bits differ from run to run; look for a race");
}

static tg_status run_and_verify(bench *b) {
    bool once = b->trial->is_watched || tgh_traits_of(b->trial->item).elements > REPEAT_LIMIT;
    if (!once) {
        TGH_TRY(tgh_operands_spoil(b->operands));
        TGH_TRY(run(b));
    }
    TGH_TRY(tgh_operands_reset(b->operands, 0));
    TGH_TRY(run(b));
    TGH_TRY(verify(b));
    tg_status status = once ? TG_OK : repeat(b);
    if (status == TG_OK)
        return TG_OK;
    return tg_fail(status, "one run was right, but not the next%s:\n%s",
                   b->device == TG_HOST ? "" : ", from a captured graph (is all work on the call's stream?)",
                   tg_last_error());
}

tgh_outcome tgh_try(const tgh_trial *trial) {
    bench b = {.trial = trial, .device = tgh_device_for(trial->impl)};
    if (b.device == TG_HOST && !tgh_runs_on_host(trial->impl)) {
        tg_fail(TG_ERR_DEVICE, "%s", tg_default_device_reason());
        return TGH_SKIPPED;
    }
    running = &b;
    tgh_outcome outcome = make_plan(&b);
    if (outcome == TGH_PASSED) {
        tg_status status = set_up(&b);
        if (status != TG_OK)
            outcome = status == TG_ERR_OUT_OF_MEMORY ? TGH_SKIPPED : TGH_FAILED;
        else if (run_and_verify(&b) != TG_OK)
            outcome = TGH_FAILED;
    }
    running = NULL;
    tear_down(&b);
    return outcome;
}
