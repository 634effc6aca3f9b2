/* What a backend's plan() records into. Engines trust their steps, so an author's mistakes are caught
 * here. */
#include "base/error.h"
#include "dispatch/parts.h"
#include "dispatch/plan/additions.h"
#include "dispatch/plan/plan.h"
#include "dispatch/schema/attrs.h"
#include "dispatch/tensor/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_THREADS = 1024 };

struct tg_planner {
    tg_plan *plan;
    const tgi_backend *backend;
    tgi_choices *choices;
    tg_status status; /* the first failure or decline: it stands even if plan() drops it */
};

static tg_status remember(tg_planner *planner, tg_status status) {
    if (planner->status == TG_OK)
        planner->status = status;
    return planner->status;
}

tg_status tgi_record_steps(const tgi_backend *backend, tgi_choices *choices, tg_plan *plan) {
    choices->taken.count = 0;
    tg_planner planner = {.plan = plan, .backend = backend, .choices = choices};
    TG_TRY(tgi_check_additions(backend, plan));
    return remember(&planner, backend->impl.plan(&planner, &plan->problem));
}

const tg_target *tg_planner_target(const tg_planner *planner) { return &planner->plan->target; }

tg_toolchain tg_planner_toolchain(const tg_planner *planner) { return planner->backend->impl.toolchain; }

size_t tgi_planner_workspace_size(const tg_planner *planner) { return planner->plan->workspace_size; }

const tg_table *tgi_planner_table(const tg_planner *planner) { return planner->backend->table; }

tg_status tg_decline(tg_planner *planner, const char *format, ...) {
    if (planner->status != TG_OK)
        return planner->status;
    va_list arguments;
    va_start(arguments, format);
    tgi_set_error(format, arguments);
    va_end(arguments);
    return remember(planner, TG_ERR_UNSUPPORTED);
}

static tg_status check_configs(const tg_config *configs, int count) {
    if (!configs || count < 1)
        return TGI_FAIL(TG_ERR_ARGUMENT, "tg_choose_config needs one configuration or more; got %d",
                        configs ? count : 0);
    for (int i = 0; i < count; i++) {
        const char *name = configs[i].name;
        if (!*name || !memchr(name, '\0', sizeof configs[i].name))
            return TGI_FAIL(TG_ERR_ARGUMENT, "configuration %d needs a name of 1 to %zu bytes", i,
                            sizeof configs[i].name - 1);
        for (int earlier = 0; earlier < i; earlier++)
            if (strcmp(name, configs[earlier].name) == 0)
                return TGI_FAIL(TG_ERR_ARGUMENT, "configurations %d and %d are both named \"%s\"", earlier, i,
                                name);
    }
    return TG_OK;
}

int tg_choose_config(tg_planner *planner, const tg_config *configs, int count) {
    tgi_choices *choices = planner->choices;
    int choice = choices->taken.count, taken = 0;
    if (planner->status != TG_OK || remember(planner, check_configs(configs, count)) != TG_OK || count == 1 ||
        choice == TG_MAX_CHOICES)
        return 0;
    tgi_offer *offer = &choices->offers[choice];
    offer->count = count < TG_MAX_CONFIGS ? count : TG_MAX_CONFIGS;
    for (int i = 0; i < offer->count; i++) {
        offer->configs[i] = configs[i];
        if (choice < choices->wanted.count && strcmp(configs[i].name, choices->wanted.at[choice].name) == 0)
            taken = i;
    }
    choices->taken.at[choices->taken.count++] = configs[taken];
    return taken;
}

static tg_status place_scratch(tg_plan *plan, tg_tensor *scratch) {
    TG_TRY(tgi_check_shape(scratch, "a scratch tensor"));
    int64_t offset =
        tg_ceil_div((int64_t)plan->workspace_size, TGI_WORKSPACE_ALIGNMENT) * TGI_WORKSPACE_ALIGNMENT;
    int64_t end = offset + tgi_span_of(scratch).end;
    if (end > TGI_MAX_BYTES)
        return TGI_FAIL(TG_ERR_SHAPE, "a workspace of %lld bytes overflows the limit of 2^53",
                        (long long)end);
    scratch->data = (char *)scratch->data + offset;
    plan->workspace_size = (size_t)end;
    return TG_OK;
}

tg_tensor tg_scratch(tg_planner *planner, tg_dtype dtype, int rank, const int64_t *shape) {
    void *workspace = tgi_stand_in(TGI_WORKSPACE_SLOT, TGI_MAX_ALIGNMENT);
    tg_tensor scratch = tg_view(workspace, dtype, planner->plan->device, rank, shape);
    if (planner->status != TG_OK || remember(planner, place_scratch(planner->plan, &scratch)) != TG_OK)
        return tg_view(workspace, TG_F32, planner->plan->device, 1, (int64_t[]){0}); /* safe to go on with */
    return scratch;
}

static tg_status add_step(tg_plan *plan, const tgi_plan_step *step) {
    size_t count = plan->step_count;
    bool is_full = (count & (count - 1)) == 0; /* the room doubles */
    tgi_plan_step *steps =
        is_full ? realloc(plan->steps, (count ? 2 * count : 1) * sizeof *steps) : plan->steps;
    if (!steps)
        return TGI_OUT_OF_MEMORY();
    plan->steps = steps;
    steps[plan->step_count++] = *step;
    return TG_OK;
}

/* ---- Arguments ---- */

/* The memory behind a stand-in address; false if the address is none of this plan's. */
static bool find_owner(const tg_plan *plan, int slot, tgi_span *span) {
    *span = (tgi_span){0, (int64_t)plan->workspace_size};
    for (int i = 0; i < plan->operand_count; i++) {
        if (plan->operands[i].slot == slot) {
            *span = plan->operands[i].span;
            return true;
        }
    }
    return slot == TGI_WORKSPACE_SLOT;
}

static tg_status check_tensor_arg(const tg_plan *plan, const tg_tensor *tensor, const char *label) {
    TG_TRY(tgi_check_tensor(tensor, label));
    tgi_span owner, span = tgi_span_of(tensor);
    if (!find_owner(plan, tgi_stand_in_slot(tensor->data), &owner))
        return TGI_FAIL(TG_ERR_ARGUMENT, "%s has address %p, which is of no operand and no tg_scratch", label,
                        tensor->data);
    int64_t offset = tgi_stand_in_offset(tensor->data);
    if (span.end > 0 && (offset + span.begin < owner.begin || offset + span.end > owner.end))
        return TGI_FAIL(TG_ERR_ARGUMENT, "%s reaches bytes %lld to %lld of memory that has %lld to %lld",
                        label, (long long)(offset + span.begin), (long long)(offset + span.end),
                        (long long)owner.begin, (long long)owner.end);
    return TG_OK;
}

static void make_matrix(tg_arg *view) {
    tg_tensor *tensor = &view->tensor;
    if (tensor->rank >= 2)
        return;
    tensor->shape[1] = view->absent ? 0 : tg_cols(tensor);
    tensor->stride[1] = tensor->rank == 1 ? tensor->stride[0] : 1;
    tensor->shape[0] = view->absent ? 0 : 1;
    tensor->stride[0] = 0;
    tensor->rank = 2;
}

static tg_status resolve_arg(const tg_plan *plan, int index, tg_arg *arg) {
    char label[32];
    (void)snprintf(label, sizeof label, "argument %d", index);
    if (!TGI_RESERVED_IS_ZERO(arg))
        return TGI_FAIL(TG_ERR_ARGUMENT, "%s has reserved fields that are not zero", label);
    switch (arg->kind) {
    case TG_ARG_VIEW:
    case TG_ARG_POINTER:
        if (!arg->absent)
            TG_TRY(check_tensor_arg(plan, &arg->tensor, label));
        if (arg->kind == TG_ARG_VIEW)
            make_matrix(arg);
        return TG_OK;
    case TG_ARG_ATTR: {
        const char *name = arg->value.s;
        arg->value.i = tgi_attr_index(plan->schema->op, name);
        return arg->value.i < 0 ? tgi_unknown_attr(plan->schema->op, name) : TG_OK;
    }
    case TG_ARG_INT:
    case TG_ARG_FLOAT:
    case TG_ARG_CONST:
        return TG_OK;
    default:
        return TGI_FAIL(TG_ERR_ARGUMENT, "%s is of kind %d, which is no tg_arg_kind", label, (int)arg->kind);
    }
}

static tg_status copy_args(const tg_plan *plan, const tg_arg *args, tgi_step *step) {
    while (args && args[step->arg_count].kind != TG_ARG_END)
        if (++step->arg_count > TG_MAX_ARGS)
            return TGI_FAIL(TG_ERR_ARGUMENT, "it has more than %d arguments", TG_MAX_ARGS);
    step->args = calloc((size_t)step->arg_count + 1, sizeof *step->args);
    if (!step->args)
        return TGI_OUT_OF_MEMORY();
    for (int i = 0; args && i < step->arg_count; i++) {
        step->args[i] = args[i];
        TG_TRY(resolve_arg(plan, i, &step->args[i]));
    }
    return TG_OK;
}

/* ---- Launches ---- */

static tgi_phrase tile_phrase(const int32_t *tile) {
    int64_t sizes[TG_MAX_TILE_SIZES] = {0};
    int count = 0;
    for (; count < TG_MAX_TILE_SIZES && tile[count]; count++)
        sizes[count] = tile[count];
    return tgi_list_phrase(count, sizes);
}

static tg_status check_host_launch(const tg_launch *launch) {
    const tg_kernel *kernel = launch->kernel;
    if (!kernel->host)
        return TGI_FAIL(TG_ERR_ARGUMENT, "it is not compiled for the host: only TILE_EXPORT does that");
    if (memcmp(launch->tile, kernel->host_tile, sizeof launch->tile) != 0)
        return TGI_FAIL(TG_ERR_ARGUMENT, "its tile is %s; on the host it must be its host_tile, %s",
                        tile_phrase(launch->tile).text, tile_phrase(kernel->host_tile).text);
    return TG_OK;
}

static tg_status check_gpu_launch(const tg_launch *launch) {
    if (!launch->kernel->file)
        return TGI_FAIL(TG_ERR_ARGUMENT, "it names no source file");
    if (launch->threads < 0 || launch->threads > MAX_THREADS)
        return TGI_FAIL(TG_ERR_ARGUMENT, "it has %d threads; the limit is %d", launch->threads, MAX_THREADS);
    if (launch->cluster < 0 || launch->stages < 0 || launch->shared_bytes < 0)
        return TGI_FAIL(TG_ERR_ARGUMENT,
                        "it has cluster %d, stages %d and shared_bytes %d; none may be negative",
                        launch->cluster, launch->stages, launch->shared_bytes);
    return TG_OK;
}

static tg_status check_launch(const tg_launch *launch, bool on_host) {
    if (!TGI_RESERVED_IS_ZERO(launch) || !TGI_RESERVED_IS_ZERO(launch->kernel))
        return TGI_FAIL(TG_ERR_ARGUMENT, "it or its launch has reserved fields that are not zero");
    bool negative = launch->blocks < 0 || launch->slices < 0;
    if (negative || launch->blocks > INT32_MAX || launch->slices > INT32_MAX)
        return TGI_FAIL(negative ? TG_ERR_ARGUMENT : TG_ERR_UNSUPPORTED,
                        "it has %lld blocks and %lld slices; each must be 0 to %d", (long long)launch->blocks,
                        (long long)launch->slices, INT32_MAX);
    return on_host ? check_host_launch(launch) : check_gpu_launch(launch);
}

static tg_status record(const tg_planner *planner, const tg_launch *launch, const tgi_sharing *sharing,
                        const tg_arg *args) {
    tg_toolchain toolchain = tg_planner_toolchain(planner);
    TG_TRY(check_launch(launch, toolchain == TG_TOOLCHAIN_HOST));
    if (launch->blocks == 0)
        return TG_OK;

    tgi_plan_step step = {
        .engine = toolchain == TG_TOOLCHAIN_HOST ? tgi_parts.host_engine : tgi_parts.gpu_engine,
        .recorded = {.launch = *launch,
                     .sharing = *sharing,
                     .toolchain = toolchain,
                     .op = planner->plan->schema->op,
                     .table = planner->backend->table,
                     .builtins = tgi_parts.builtins},
    };
    step.recorded.launch.slices = launch->slices ? launch->slices : 1;
    step.recorded.launch.cluster = launch->cluster > 0 ? launch->cluster : 1;
    tg_status status = copy_args(planner->plan, args, &step.recorded);
    if (status == TG_OK)
        status = add_step(planner->plan, &step);
    if (status != TG_OK)
        free(step.recorded.args);
    return status;
}

tg_status tgi_record_shared(tg_planner *planner, const tg_launch *launch, const tgi_sharing *sharing,
                            const tg_arg *args) {
    TG_TRY(planner->status);
    if (!launch || !launch->kernel || !launch->kernel->name)
        return remember(planner, TGI_FAIL(TG_ERR_ARGUMENT, "tg_record needs a launch with a named kernel"));
    tg_status status = record(planner, launch, sharing, args);
    if (status != TG_OK)
        tg_fail(status, "kernel %s: %s", launch->kernel->name, tg_last_error());
    return remember(planner, status);
}

tg_status tg_record(tg_planner *planner, const tg_launch *launch, const tg_arg *args) {
    return tgi_record_shared(planner, launch, &(tgi_sharing){0}, args);
}

static tg_status record_callback(const tg_planner *planner, const tg_callback *callback) {
    TG_TRY(planner->status);
    if (!callback || !callback->run || !TGI_RESERVED_IS_ZERO(callback))
        return TGI_FAIL(TG_ERR_ARGUMENT,
                        "tg_record_callback needs a callback with `run`, and `reserved` zero");
    return add_step(planner->plan, &(tgi_plan_step){.callback = *callback});
}

tg_status tg_record_callback(tg_planner *planner, const tg_callback *callback) {
    tg_status status = record_callback(planner, callback);
    if (status != TG_OK && callback && callback->destroy)
        callback->destroy(callback->state);
    return remember(planner, status);
}
