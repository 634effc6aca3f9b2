/* Finds the first of a manifest's kernels whose assumptions a call meets, and launches it. */
#include "dispatch/plan/plan.h"
#include "backends/cubin.h"
#include "backends/manifest/manifest.h"
#include "base/error.h"
#include "base/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_GRID_YZ = 65535 };

typedef union word {
    void *pointer;
    int32_t i32;
    int64_t i64;
    float f32;
} word;

typedef struct launch {
    const tgi_manifest *manifest;
    const tgi_imported *kernel;
    tg_device device;
    int sm_count;
    tg_tensor operands[TGI_BOUND_SLOTS]; /* in the kernel's ranks */
    tgi_cubin_launch config;
    word words[TGI_MAX_PARAMETERS];
} launch;

#define UNFIT(...) TGI_FAIL(TG_ERR_UNSUPPORTED, __VA_ARGS__)

static const tg_tensor *operand_at(const tg_problem *problem, int slot) {
    return slot < TG_MAX_INPUTS ? problem->in[slot] : problem->out[slot - TG_MAX_INPUTS];
}

static tg_status check_types(const tgi_imported *kernel, const tg_problem *problem) {
    for (int slot = 0; slot < TGI_BOUND_SLOTS; slot++) {
        const tg_tensor *given = operand_at(problem, slot);
        tg_dtype dtype = given ? given->dtype : TG_NO_DTYPE, wanted = kernel->operands[slot].dtype;
        if (dtype != wanted)
            return UNFIT("%s is %s, and the kernel was compiled with it %s",
                         tgi_slot_spec(problem->op, slot)->name, given ? tg_dtype_name(dtype) : "left out",
                         wanted ? tg_dtype_name(wanted) : "left out");
    }
    return TG_OK;
}

/* Adds leading axes, or joins them, to reach `rank`. False if their strides do not allow that. */
static bool change_rank(const tg_tensor *given, int rank, tg_tensor *result) {
    *result = *given;
    result->rank = rank;
    for (int axis = rank - 1, from = given->rank - 1; axis >= 0; axis--, from--) {
        result->shape[axis] = from >= 0 ? given->shape[from] : 1;
        result->stride[axis] = from >= 0 ? given->stride[from] : 0;
    }
    for (int from = given->rank - rank - 1; from >= 0; from--) {
        if (result->shape[0] == 1)
            result->stride[0] = given->stride[from];
        else if (given->shape[from] > 1 && result->shape[0] > 1 &&
                 given->stride[from] != result->shape[0] * result->stride[0])
            return false;
        result->shape[0] *= given->shape[from];
    }
    /* An axis of one element may have any stride. Kernels expect the row-major one. */
    for (int axis = rank - 1; axis >= 0; axis--)
        if (result->shape[axis] <= 1)
            result->stride[axis] = axis == rank - 1 ? 1 : result->shape[axis + 1] * result->stride[axis + 1];
    return true;
}

static tg_status bind_operands(launch *made, const tg_problem *problem) {
    for (int slot = 0; slot < TGI_BOUND_SLOTS; slot++) {
        const tg_tensor *given = operand_at(problem, slot);
        if (!given)
            continue;
        const char *name = tgi_slot_spec(problem->op, slot)->name;
        int rank = made->kernel->operands[slot].rank, alignment = made->kernel->alignment[slot];
        if (tg_alignment(given) % alignment != 0)
            return UNFIT("%s is aligned to %d bytes, and the kernel assumes %d", name, tg_alignment(given),
                         alignment);
        if (!change_rank(given, rank, &made->operands[slot]))
            return UNFIT("%s has strides %s, so its axes cannot be joined into the kernel's %d", name,
                         tgi_list_phrase(given->rank, given->stride).text, rank);
    }
    return TG_OK;
}

static bool transposes_an_operand(const tg_op *op, const char *attr) {
    for (int slot = 0; slot < TGI_BOUND_SLOTS; slot++) {
        const tg_operand_spec *spec = tgi_slot_spec(op, slot);
        if (spec && spec->transposed_by && strcmp(spec->transposed_by, attr) == 0)
            return true;
    }
    return false;
}

/* A kernel that knows nothing of an attribute is taken to implement its default. */
static tg_status check_attrs(const tgi_imported *kernel, const tg_problem *problem, bool runtime) {
    const tg_attr_spec *specs = problem->op->attrs;
    for (int i = 0; i < TG_MAX_ATTRS && specs[i].name; i++) {
        if (specs[i].runtime != runtime || kernel->attrs >> i & 1)
            continue;
        tg_value value = problem->attr[i],
                 fallback = specs[i].type == TG_ATTR_STR ? (tg_value){0} : specs[i].fallback;
        bool is_default = specs[i].type == TG_ATTR_FLOAT ? value.f == fallback.f : value.i == fallback.i;
        if (specs[i].optional)
            is_default = !tg_attr_given(problem, specs[i].name);
        if ((specs[i].required || !is_default) && !transposes_an_operand(problem->op, specs[i].name))
            return UNFIT("the kernel does not take %s, which this call sets", specs[i].name);
    }
    return TG_OK;
}

static double evaluate(const launch *made, const tg_problem *problem, const char *text) {
    tgi_result result;
    return tgi_evaluate(text, &(tgi_scope){problem, made->operands, made->sm_count}, &result) == TG_OK
               ? result.value
               : NAN;
}

static tg_status check_integer(const char *text, double value, double least, double most) {
    if (value >= least && value <= most && value == floor(value))
        return TG_OK;
    return UNFIT("%s is %.17g, and the kernel needs an integer from %.0f to %.0f", text, value, least, most);
}

static tg_status compute_number(const launch *made, const tg_problem *problem, const tgi_parameter *parameter,
                                word *result) {
    double value = evaluate(made, problem, parameter->value);
    if (parameter->type == TGI_PARAMETER_F32) {
        result->f32 = (float)value;
        return isnan(value) ? UNFIT("%s is not a number", parameter->value) : TG_OK;
    }
    if (parameter->type == TGI_PARAMETER_I32) {
        TG_TRY(check_integer(parameter->value, value, INT32_MIN, INT32_MAX));
        result->i32 = (int32_t)value;
    } else {
        TG_TRY(check_integer(parameter->value, value, -0x1p53, 0x1p53));
        result->i64 = (int64_t)value;
    }
    return TG_OK;
}

static tg_status compute_launch(launch *made, const tg_problem *problem) {
    const tgi_imported *kernel = made->kernel;
    for (int i = 0; i < kernel->requirement_count; i++)
        if (!(fabs(evaluate(made, problem, kernel->requirements[i])) > 0))
            return UNFIT("the kernel assumes %s", kernel->requirements[i]);
    made->config = (tgi_cubin_launch){
        .grid = {1, 1, 1}, .threads = kernel->threads, .shared_bytes = kernel->shared_bytes};
    for (int axis = 0; axis < kernel->grid_rank; axis++) {
        double blocks = evaluate(made, problem, kernel->grid[axis]);
        TG_TRY(check_integer(kernel->grid[axis], blocks, 0, axis == 0 ? INT32_MAX : MAX_GRID_YZ));
        made->config.grid[axis] = (int32_t)blocks;
    }
    for (int i = 0; i < kernel->parameter_count; i++)
        if (kernel->parameters[i].value && !kernel->parameters[i].varies)
            TG_TRY(compute_number(made, problem, &kernel->parameters[i], &made->words[i]));
    return TG_OK;
}

/* `progress` counts the stages passed, so that a decline can give the reason of the kernel that came
 * nearest. */
static tg_status fit(launch *made, const tg_problem *problem, const tg_target *target, int *progress) {
    const tgi_imported *kernel = made->kernel;
    if (kernel->arch != target->arch)
        return UNFIT("the kernel was compiled for sm_%d, and this is sm_%d", kernel->arch, target->arch);
    ++*progress;
    TG_TRY(check_types(kernel, problem));
    ++*progress;
    TG_TRY(check_attrs(kernel, problem, false));
    if (kernel->shared_bytes > target->shared_bytes)
        return UNFIT("the kernel needs %d bytes of shared memory, and a block has %d", kernel->shared_bytes,
                     target->shared_bytes);
    TG_TRY(bind_operands(made, problem));
    ++*progress;
    return compute_launch(made, problem);
}

/* ---- Running ---- */

static tg_status check_not_in_place(const tg_problem *problem) {
    for (int out = 0; out < TG_MAX_OUTPUTS; out++)
        for (int in = 0; problem->out[out] && problem->out[out]->data && in < TG_MAX_INPUTS; in++)
            if (problem->in[in] && problem->in[in]->data == problem->out[out]->data)
                return UNFIT("%s would overwrite %s, and the kernel was not imported with --in-place",
                             problem->op->outputs[out].name, problem->op->inputs[in].name);
    return TG_OK;
}

static tg_status run(const void *state, const tg_problem *problem, tg_stream stream, void *workspace) {
    const launch *planned = state;
    const tgi_imported *kernel = planned->kernel;
    TG_TRY(check_attrs(kernel, problem, true));
    if (!planned->manifest->in_place)
        TG_TRY(check_not_in_place(problem));
    word words[TGI_MAX_PARAMETERS];
    void *parameters[TGI_MAX_PARAMETERS];
    for (int i = 0; i < kernel->parameter_count; i++) {
        const tgi_parameter *parameter = &kernel->parameters[i];
        words[i] = planned->words[i];
        parameters[i] = &words[i];
        if (parameter->type == TGI_PARAMETER_POINTER)
            words[i].pointer = operand_at(problem, parameter->slot)->data;
        else if (parameter->type == TGI_PARAMETER_SCRATCH)
            words[i].pointer = workspace;
        else if (parameter->varies)
            TG_TRY(compute_number(planned, problem, parameter, &words[i]));
    }
    return tgi_gpu_launch_cubin(&planned->config, parameters, stream);
}

static tg_status prepare(void *state) {
    launch *planned = state;
    return tgi_gpu_load_cubin(planned->kernel->image, planned->kernel->symbol, planned->device,
                              &planned->config);
}

static tg_status record(tg_planner *planner, const launch *fitted) {
    const int32_t *grid = fitted->config.grid;
    if (grid[0] == 0 || grid[1] == 0 || grid[2] == 0)
        return TG_OK;
    if (fitted->kernel->scratch_bytes > 0)
        tg_scratch(planner, TG_BOOL, 4,
                   (int64_t[]){grid[0], grid[1], grid[2], fitted->kernel->scratch_bytes});
    launch *kept = malloc(sizeof *kept);
    if (!kept)
        return TGI_OUT_OF_MEMORY();
    *kept = *fitted;
    return tg_record_callback(planner,
                              &(tg_callback){.run = run, .prepare = prepare, .destroy = free, .state = kept});
}

tg_status tgi_manifest_plan(tg_planner *planner, const tg_problem *problem) {
    const tgi_manifest *manifest = (const tgi_manifest *)tgi_planner_table(planner);
    const tg_target *target = tg_planner_target(planner);
    tgi_phrase reason = {""};
    int furthest = 0;
    for (int i = 0; i < manifest->kernel_count; i++) {
        launch made = {.manifest = manifest,
                       .kernel = &manifest->kernels[i],
                       .device = problem->out[0]->device,
                       .sm_count = target->sm_count};
        int progress = 0;
        if (fit(&made, problem, target, &progress) == TG_OK)
            return record(planner, &made);
        if (progress >= furthest) {
            furthest = progress;
            tgi_writer writer = tgi_phrase_writer(&reason);
            tgi_write(&writer, "%s", tg_last_error());
        }
    }
    return tg_decline(planner, "%s", reason.text);
}
