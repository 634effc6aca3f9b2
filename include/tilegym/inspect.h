/* tilegym for tools: list what is registered, and plan or compile without running.
 *
 * Descriptors and names returned here live as long as the process. */
#ifndef TILEGYM_INSPECT_H
#define TILEGYM_INSPECT_H

#include <tilegym/op.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- The registry. Each *_at gives NULL past the end. ---- */

/* Reports a plugin of TILEGYM_PLUGINS that was refused. Calls fail with the same message. */
TG_API tg_status tg_registry_status(void);
TG_API const tg_table *tg_table_at(size_t index);
TG_API const tg_op *tg_op_at(size_t index); /* sorted by name */
/* Fails with the nearest name. */
TG_API tg_status tg_op_find(const char *name, const tg_op **op);
/* An op's backends, `reference` too, by falling priority, with toolchain and priority filled in. */
TG_API const tg_impl *tg_impl_at(const tg_op *op, size_t index);
/* Fails, with the nearest name, if a comma list holds a backend that is not known. */
TG_API tg_status tg_backend_list_check(const char *list);

/* ---- Schemas ---- */

/* The name of tg_problem.dim[index]. */
TG_API const char *tg_dim_name(const tg_op *op, size_t index);
/* One axis of a shape pattern: scale * dim[index] + offset. A plain number has index -1. Any other
 * formula has index TG_FORMULA, and is read by tg_extent_dims and tg_extent_value. */
enum { TG_FORMULA = -2 };
typedef struct tg_extent {
    int32_t index, scale, offset;
} tg_extent;
typedef struct tg_pattern {
    bool has_batch; /* it begins with "..." */
    int32_t rank;   /* the axes after that */
    tg_extent axis[TG_MAX_RANK];
    const char *text; /* as the op spells it */
} tg_pattern;
/* The parsed shape of one of a registered op's operands. */
TG_API const tg_pattern *tg_operand_pattern(const tg_op *op, const tg_operand_spec *operand);
/* The same, or that of its when_given, in a call that has the inputs whose bits are set. */
TG_API const tg_pattern *tg_operand_pattern_given(const tg_op *op, const tg_operand_spec *operand,
                                                  uint32_t inputs);
/* The named extents that an axis of one of the op's patterns uses: a bit for each index. */
TG_API uint32_t tg_extent_dims(const tg_op *op, tg_extent extent);
/* Its length, from the problem's `op`, `dim` and `attr`; -1 if that is negative, divides by zero or
 * overflows. */
TG_API int64_t tg_extent_value(const tg_problem *problem, tg_extent extent);

/* A problem with room for its tensors. It points into itself, so do not copy it. */
typedef struct tg_bound_problem {
    tg_problem problem;
    tg_tensor in[TG_MAX_INPUTS], out[TG_MAX_OUTPUTS];
} tg_bound_problem;
/* Checks a call against the schema: all but its pointers and whether its device exists. */
TG_API tg_status tg_problem_bind(const char *op, const tg_call *call, tg_bound_problem *bound);
/* Writes the problem line, "matmul dtype=bf16 M=127 K=65 N=33 trans_b=1", as snprintf would. */
TG_API size_t tg_problem_format(const tg_problem *problem, char *text, size_t size);

/* ---- Planning for any GPU, on any machine ---- */

TG_API tg_status tg_device_target(tg_device device, tg_target *target);
/* A typical card of an architecture: "sm_80", "sm_90a", "sm_100"; or "compute_80", the portable mode. */
TG_API tg_status tg_describe_target(const char *arch, tg_target *target);

/* Plans for `target` in place of the tensors' device, and compiles nothing. Such a plan does not run. */
TG_API tg_status tg_plan_describe(const char *op, const tg_call *call, const tg_target *target,
                                  tg_plan **plan);
/* Plans for `target` too, but the plan runs: on the CPU, over host tensors, with that GPU's tiles and blocks.
 * It is for tests. Each new shape of a kernel is compiled by $CXX or c++, and kept in the cache.
 * TG_ERR_UNSUPPORTED if a step is no tile kernel, if there is no such compiler, or if the library is linked
 * statically. */
TG_API tg_status tg_plan_for_cpu(const char *op, const tg_call *call, const tg_target *target,
                                 tg_plan **plan);
TG_API size_t tg_plan_step_count(const tg_plan *plan);
/* NULL for a callback. */
TG_API const tg_launch *tg_plan_launch(const tg_plan *plan, size_t step);

typedef struct tg_kernel_report {
    char key[65];      /* names the compiled variant in the cache; empty for host code and callbacks */
    bool was_cached;   /* no compiler ran */
    double seconds;    /* spent compiling or loading */
    int32_t registers; /* per thread; 0 if the toolchain does not say */
    int32_t spill_bytes, stack_bytes;
    bool serialised_wgmma; /* ptxas could not overlap the tensor-core instructions */
    bool is_too_large;     /* it compiled, but needs more shared memory than the GPU has */
    uint64_t reserved[4];
} tg_kernel_report;
/* Fills in only `key`, which is cheap: tools use it to compile each variant once. */
TG_API tg_status tg_plan_kernel_key(const tg_plan *plan, size_t step, tg_kernel_report *report);
/* Brings a step's kernel into the disk cache. TG_ERR_UNSUPPORTED if that needs a compiler that is missing, or
 * if the kernel `is_too_large`. */
TG_API tg_status tg_plan_compile(const tg_plan *plan, size_t step, tg_kernel_report *report);

#ifdef __cplusplus
}
#endif
#endif
