/* The `cpu` backend's engine: runs a kernel's blocks, across OpenMP threads if the job repays waking them. */
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "backends/backends.h"
#include "backends/cpu/diagnose.h"
#include "backends/cpu/fork.h"
#include "backends/cpu/other_shapes.h"
#include "backends/cpu/stack.h"
#include "base/files.h"

#ifdef _OPENMP
#include <omp.h>
#else
static int omp_in_parallel(void) { return 0; }
static int omp_get_max_threads(void) { return 1; }
#endif

enum {
    SMALL_JOB_ELEMENTS = 1 << 16, /* in all of a launch's views together */
    TURNS_PER_THREAD = 16, /* blocks are dealt in this many parts, since some take longer than others */
    STACK_BYTES = 1 << 20,
    GPU_SHAPE_STACK_BYTES = 32 << 20, /* a cluster's row is half a megabyte */
};

typedef struct host_step {
    tgi_step step;
    const tg_host_kernel *code;
    const tgi_routines *routines;
    bool checked, small;
    int64_t total;        /* blocks in all slices */
    int64_t shuffle_step; /* coprime with `total`, so that its multiples reach every block once */
    atomic_uint runs;     /* counted only if it is checked */
    tg_arg args[];
} host_step;

/* ---- Preparing ---- */

static bool switched_on(const char *variable) {
    const char *value = tgi_setting(variable);
    return value && strcmp(value, "0") != 0;
}

static bool is_small(const tgi_step *step) {
    double elements = 0;
    for (int i = 0; i < step->arg_count; i++)
        if (step->args[i].kind == TG_ARG_VIEW && !step->args[i].absent)
            elements += (double)tg_element_count(&step->args[i].tensor);
    return elements < SMALL_JOB_ELEMENTS;
}

static bool coprime(int64_t a, int64_t b) {
    while (b != 0) {
        int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a == 1;
}

/* Steps of the golden section leave neighbours far apart, in both directions. */
static int64_t choose_shuffle_step(int64_t total) {
    int64_t step = (int64_t)((double)total * 0.618) + 1;
    while (!coprime(step, total))
        step++;
    return step;
}

static tg_status prepare(const tgi_step *step, tg_device device, const tg_target *target, void **prepared) {
    (void)device, (void)target;
    const tgi_routines *routines = NULL;
    tg_status status = tgi_choose_routines(&routines);
    if (status == TG_OK)
        status = tgi_check_host_arguments(step);
    const tg_host_kernel *code = NULL;
    if (status == TG_OK)
        status = tgi_host_code_for(step, &code);
    if (status != TG_OK)
        return status;
    size_t arg_bytes = (size_t)step->arg_count * sizeof(tg_arg);
    host_step *host = calloc(1, sizeof *host + arg_bytes);
    if (!host)
        return tg_fail(TG_ERR_OUT_OF_MEMORY, "%s: no host memory for a plan's %zu bytes", step->op->name,
                       sizeof *host + arg_bytes);
    host->step = *step;
    host->step.args = memcpy(host->args, step->args, arg_bytes);
    host->code = code;
    host->routines = routines;
    host->checked = switched_on("TILEGYM_CPU_CHECKS");
    host->small = is_small(step);
    host->total = step->launch.blocks * step->launch.slices;
    host->shuffle_step = choose_shuffle_step(host->total);
    *prepared = host;
    return TG_OK;
}

/* ---- Running ---- */

static tg_host_view bind_view(const tg_arg *arg, tg_host_parameter parameter, const tgi_frame *frame) {
    if (arg->absent)
        return (tg_host_view){.dtype = parameter == TG_HOST_VIEW ? TG_F32 : TG_I64, .source = arg};
    const tg_tensor *tensor = &arg->tensor;
    char *base = frame->base[tgi_stand_in_slot(tensor->data)];
    int64_t size = (int64_t)tg_dtype_size(tensor->dtype);
    int last = tensor->rank - 1;
    /* The stride of an axis of extent 1 may be anything, even too large to count in bytes. */
    return (tg_host_view){.rows = tensor->shape[last - 1],
                          .cols = tensor->shape[last],
                          .row_stride = tensor->shape[last - 1] > 1 ? tensor->stride[last - 1] * size : 0,
                          .col_stride = tensor->shape[last] > 1 ? tensor->stride[last] * size : 0,
                          .dtype = tensor->dtype,
                          .present = true,
                          .first_slice = base ? base + tgi_stand_in_offset(tensor->data) : NULL,
                          .source = arg};
}

static void bind_arguments(const tgi_step *step, const tgi_frame *frame, tg_host_arg *bound) {
    for (int i = 0; i < step->arg_count; i++) {
        const tg_arg *arg = &step->args[i];
        tg_host_parameter parameter = tgi_parameters_of(step->launch.kernel->host)[i];
        tg_value value = arg->kind == TG_ARG_ATTR ? frame->attr[arg->value.i] : arg->value;
        if (arg->kind == TG_ARG_VIEW)
            bound[i].view = bind_view(arg, parameter, frame);
        else if (parameter == TG_HOST_FLOAT)
            bound[i].real = (float)value.f;
        else
            bound[i].integer = value.i;
    }
}

static int64_t block_in_turn(const host_step *host, int64_t turn) {
    if (!host->checked)
        return turn;
    return (int64_t)(__extension__(__int128)(turn + 1) * host->shuffle_step % host->total);
}

/* The blocks whose turns are `first` up to `end`, and the first fault among them. */
typedef struct turns {
    const host_step *host;
    const tgi_frame *frame;
    bool backwards;
    int64_t first, end;
    tgi_fault fault;
} turns;

static void *take_turns(void *argument) {
    turns *own = argument;
    const host_step *host = own->host;
    const tgi_step *step = &host->step;
    tg_host_arg args[step->arg_count + 1];
    bind_arguments(step, own->frame, args);
    tgi_block block = {{{0, -1}, host->routines != &tgi_portable_routines, args}, host->routines, {0}};
    for (int64_t turn = own->first; turn < own->end; turn++) {
        int64_t number = block_in_turn(host, own->backwards ? host->total - 1 - turn : turn);
        int64_t slice = number / step->launch.blocks;
        if (slice != block.visible.index[1])
            for (int i = 0; i < step->arg_count; i++)
                if (step->args[i].kind == TG_ARG_VIEW)
                    tg_host_slice(&args[i].view, slice);
        block.visible.index[0] = number % step->launch.blocks;
        block.visible.index[1] = slice;
        host->code->run_block(&block.visible);
    }
    own->fault = block.fault;
    return NULL;
}

static tgi_fault run_blocks(const host_step *host, const tgi_frame *frame, bool backwards, int64_t first,
                            int64_t end) {
    turns own = {host, frame, backwards, first, end, {0}};
    size_t stack = host->code == host->step.launch.kernel->host ? STACK_BYTES : GPU_SHAPE_STACK_BYTES;
    return tgi_call_with_stack(take_turns, &own, stack) ? own.fault : (tgi_fault){.kind = TGI_FAULT_NO_STACK};
}

typedef struct team {
    const host_step *host;
    const tgi_frame *frame;
    bool backwards;
    int threads;
    tgi_fault fault;
} team;

/* The fault of the earliest turn wins, so the message does not depend on the number of threads. */
static void run_in_parallel(void *argument) {
    team *all = argument;
    const host_step *host = all->host;
    int64_t share = tg_ceil_div(host->total, (int64_t)all->threads * TURNS_PER_THREAD),
            earliest = host->total;
#pragma omp parallel for schedule(dynamic) num_threads(all->threads)
    for (int64_t first = 0; first < host->total; first += share) {
        tgi_fault found =
            run_blocks(host, all->frame, all->backwards, first, tgi_least(first + share, host->total));
        if (found.kind != TGI_FAULT_NONE) {
#pragma omp critical(tgi_host_fault)
            if (first < earliest) {
                earliest = first;
                all->fault = found;
            }
        }
    }
}

static tg_status run(const void *prepared, const tgi_frame *frame) {
    const host_step *host = prepared;
    bool alone = host->small || host->total == 1 || omp_in_parallel();
    /* So that bits which depend on the order of the blocks differ from one run to the next. */
    bool backwards = host->checked && ((host_step *)prepared)->runs++ % 2;
    team all = {host, frame, backwards, alone ? 1 : omp_get_max_threads(), {0}};
    tgi_fault fault = all.threads > 1 && tgi_call_with_openmp(run_in_parallel, &all)
                          ? all.fault
                          : run_blocks(host, frame, backwards, 0, host->total);
    if (fault.kind == TGI_FAULT_NO_STACK)
        return tg_fail(TG_ERR_OUT_OF_MEMORY,
                       "%s: under 1 MB of stack is left, and a thread with more cannot be made",
                       host->step.op->name);
    return fault.kind != TGI_FAULT_NONE ? tgi_fail_with_fault(&host->step, &fault) : TG_OK;
}

const tgi_engine tgi_host_engine = {.prepare = prepare, .run = run, .release = free};
