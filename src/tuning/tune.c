/* The two ways in: tg_tune, and planning, which uses what was tuned and under TILEGYM_TUNE tunes the rest. */
#include "tuning/tune.h"

#include "base/error.h"
#include "base/files.h"
#include "base/log.h"
#include "dispatch/problem/bind.h"
#include "gpu/gpu.h"
#include "tuning/search.h"
#include "tuning/store.h"

#include <pthread.h>
#include <string.h>

/* One search at a time, or each would time the other too. A callback that dispatches starts none. */
static pthread_mutex_t search_lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local bool is_searching;

static void begin_search(void) {
    pthread_mutex_lock(&search_lock);
    is_searching = true;
}

static void end_search(void) {
    is_searching = false;
    pthread_mutex_unlock(&search_lock);
}

static bool is_captured(tg_device device, tg_stream stream) {
    tgi_gpu_scope scope;
    if (device == TG_HOST || tgi_gpu_enter(device, &scope) != TG_OK)
        return false;
    bool captured = tgi_gpu_is_capturing(stream);
    tgi_gpu_leave(&scope);
    return captured;
}

static tg_status search_and_keep(const tgi_plan_request *request, const tg_plan *untuned,
                                 const tg_tuning_options *options) {
    if (is_captured(untuned->device, request->call->stream))
        return TGI_FAIL(TG_ERR_ARGUMENT, "the stream is being captured in a graph, so nothing can be tuned");
    TG_TRY(tg_synchronize(untuned->device, request->call->stream));
    tgi_tuned entry;
    tgi_tuning_key_of(untuned, untuned->backend, &entry.key);
    TG_TRY(tgi_hash_sources(untuned, &entry.key));
    TG_TRY(tgi_search(request, untuned, options, &entry.picks));
    return tgi_tuning_keep(&entry);
}

static tg_status tune(const tgi_registered_op *op, const tg_call *call, const tg_tuning_options *options) {
    tgi_choices choices = {0};
    tgi_plan_request request = {.op = op, .call = call, .choices = &choices};
    tg_plan *untuned = NULL;
    TG_TRY(tgi_plan_make(&request, &untuned));
    tg_status status = choices.taken.count > 0 ? search_and_keep(&request, untuned, options) : TG_OK;
    tg_plan_destroy(untuned);
    return status;
}

tg_status tg_tune(const char *op, const tg_call *call, const tg_tuning_options *options) {
    static const tg_tuning_options defaults;
    const tgi_registered_op *found = NULL;
    TG_TRY(tgi_open_call(op, call, &found));
    options = options ? options : &defaults;
    if (!(options->seconds >= 0) || !TGI_RESERVED_IS_ZERO(options))
        return TGI_FAIL(
            TG_ERR_ARGUMENT,
            "tg_tune: the options need `seconds` of 0 or more, and `reserved` zero; got %g seconds",
            options->seconds);
    if (is_searching)
        return TGI_FAIL(TG_ERR_ARGUMENT, "tg_tune: this thread is tuning already");
    begin_search();
    tg_status status = tune(found, call, options);
    end_search();
    return tgi_blame(op, status);
}

/* ---- While planning ---- */

static bool may_tune(const tg_plan *plan, const tg_call *call) {
    const char *setting = tgi_setting("TILEGYM_TUNE");
    return setting && strcmp(setting, "0") != 0 && !plan->is_described && !is_searching &&
           !is_captured(plan->device, call->stream);
}

static void log_trial(const tg_tuning_trial *trial, void *problem) {
    if (trial->fault)
        tgi_log("%s: %s is left out: %s", (const char *)problem, trial->config, trial->fault);
    else
        tgi_log("%s: %s takes %.1f us%s", (const char *)problem, trial->config, 1e6 * trial->seconds,
                trial->is_kept ? ", and is kept" : "");
}

/* A failure here is not the call's, which goes on with what it has. */
static void tune_in_passing(const tgi_plan_request *request, const tgi_tuning_key *key, bool is_stale) {
    tg_call call = *request->call;
    call.backend = key->backend;
    tgi_picks picks;
    begin_search();
    bool is_done = !is_stale && tgi_tuning_recall(key, &picks); /* by a thread that this one waited for */
    if (!is_done && tune(request->op, &call,
                         &(tg_tuning_options){.visit = log_trial, .context = (void *)key->problem}) != TG_OK)
        tgi_warn_once("while tuning %s: %s", key->problem, tg_last_error());
    end_search();
}

static tg_status record_again(const tgi_backend *backend, tgi_choices *choices, tg_plan *plan) {
    tgi_drop_steps(plan);
    return tgi_record_steps(backend, choices, plan);
}

typedef enum recollection { NOT_TUNED, NOT_OFFERED, TUNED } recollection;

/* Leaves the plan with its tuned steps if it has any, and else with the default ones. */
static tg_status recall(const tgi_backend *backend, const tgi_tuning_key *key, tgi_choices *choices,
                        tg_plan *plan, recollection *found) {
    *found = tgi_tuning_recall(key, &choices->wanted) ? TUNED : NOT_TUNED;
    if (*found == NOT_TUNED || tgi_same_picks(&choices->wanted, &choices->taken))
        return TG_OK;
    if (record_again(backend, choices, plan) == TG_OK && tgi_same_picks(&choices->wanted, &choices->taken))
        return TG_OK;
    *found = NOT_OFFERED;
    choices->wanted.count = 0;
    return record_again(backend, choices, plan);
}

tg_status tgi_record_tuned_steps(const tgi_plan_request *request, const tgi_backend *backend, tg_plan *plan) {
    if (request->choices)
        return tgi_record_steps(backend, request->choices, plan);
    tgi_choices choices = {0};
    TG_TRY(tgi_record_steps(backend, &choices, plan));
    if (choices.taken.count == 0)
        return TG_OK;

    tgi_tuning_key key;
    tgi_tuning_key_of(plan, backend->impl.backend, &key);
    bool was_tuned = tgi_tuning_recall(&key, &(tgi_picks){0}), tunes = may_tune(plan, request->call);
    if (!was_tuned && !tunes)
        return TG_OK;
    TG_TRY(tgi_hash_sources(plan, &key));
    recollection found = NOT_TUNED;
    TG_TRY(recall(backend, &key, &choices, plan, &found));
    if (found == TUNED)
        return TG_OK;
    if (was_tuned)
        tgi_warn_once("%s: its tuning for %s is stale, and is passed over: %s; `tilegym tune` renews it",
                      key.problem, key.backend,
                      found == NOT_OFFERED ? "that configuration is not on offer"
                                           : "the kernels' source has changed");
    if (!tunes)
        return TG_OK;
    tune_in_passing(request, &key, found == NOT_OFFERED);
    return recall(backend, &key, &choices, plan, &found);
}
