/* The seam between dispatch and the backends: dispatch hands recorded launches to an engine, one per
 * toolchain, and knows nothing of how it compiles or runs them. */
#ifndef TILEGYM_DISPATCH_PLAN_ENGINE_H
#define TILEGYM_DISPATCH_PLAN_ENGINE_H

#include <tilegym/inspect.h>

/* ---- Stand-in addresses: [slot + 1 : 6 bits][log2 of the alignment : 3][2^54 + offset : 55] ---- */

enum {
    TGI_FIRST_OUTPUT_SLOT = TG_MAX_INPUTS,
    TGI_WORKSPACE_SLOT = TG_MAX_INPUTS + TG_MAX_OUTPUTS,
    TGI_SLOT_COUNT,
    TGI_MAX_ALIGNMENT = 16,
};
#define TGI_MAX_BYTES (INT64_C(1) << 53) /* the most that a tensor may span */

/* The low bits show the alignment too, so that a plan's own `address % 16` tells the truth. */
static inline void *tgi_stand_in(int slot, int alignment) {
    uint64_t bits = (uint64_t)(slot + 1) << 58 | (uint64_t)__builtin_ctz((unsigned)alignment) << 55;
    bits |= UINT64_C(1) << 54 | (uint64_t)(alignment % TGI_MAX_ALIGNMENT);
    return (void *)(uintptr_t)bits; // NOLINT(performance-no-int-to-ptr)
}
/* -1 for a real address. */
static inline int tgi_stand_in_slot(const void *address) { return (int)((uintptr_t)address >> 58) - 1; }
static inline int tgi_stand_in_alignment(const void *address) { return 1 << ((uintptr_t)address >> 55 & 7); }
static inline int64_t tgi_stand_in_offset(const void *address) {
    const void *base = tgi_stand_in(tgi_stand_in_slot(address), tgi_stand_in_alignment(address));
    return (int64_t)((uintptr_t)address - (uintptr_t)base);
}

/* ---- Steps ---- */

/* One recorded launch, already validated: `blocks` and `slices` are 1 to 2^31 - 1, `cluster` is at least 1,
 * views have rank 2 or more, and tensors that are not absent have stand-in addresses. */
typedef struct tgi_step {
    tg_launch launch;
    tg_toolchain toolchain;
    const tg_op *op;
    const tg_table *table;    /* the impl's, which holds launch.kernel->file */
    const tg_table *builtins; /* the library's, which holds <tilegym/...> headers */
    int arg_count;
    tg_arg *args; /* a TG_ARG_ATTR's value.i is its index in op->attrs */
} tgi_step;

/* What changes from run to run. */
typedef struct tgi_frame {
    char *base[TGI_SLOT_COUNT];
    const tg_value *attr;
    tg_stream stream;
} tgi_frame;

/* TG_ERR_UNSUPPORTED from any of these declines the call, with tg_last_error() as the reason. */
typedef struct tgi_engine {
    /* With `key_only`, see tg_plan_kernel_key; else tg_plan_compile. NULL if there is nothing to compile. */
    tg_status (*compile)(const tgi_step *step, const tg_target *target, bool key_only,
                         tg_kernel_report *report);
    /* Compiles and loads. For a GPU, this and `run` are called between tgi_gpu_enter and tgi_gpu_leave. */
    tg_status (*prepare)(const tgi_step *step, tg_device device, const tg_target *target, void **prepared);
    tg_status (*run)(const void *prepared, const tgi_frame *frame);
    void (*release)(void *prepared); /* makes no call into a driver */
} tgi_engine;

extern const tgi_engine tgi_host_engine;
extern const tgi_engine tgi_gpu_engine; /* serves TG_TOOLCHAIN_NVRTC and TG_TOOLCHAIN_TILE_IR */

/* The plan() of the `reference` backend, which the registry gives every op. */
tg_status tgi_plan_reference(tg_planner *planner, const tg_problem *problem);

/* Registers the backend that a manifest of imported kernels describes. */
tg_status tgi_manifest_load(const char *path);

#endif
