/* Imported kernels: a JSON manifest binds ready cubins to an op. docs/import.md gives the format. */
#ifndef TILEGYM_BACKENDS_MANIFEST_H
#define TILEGYM_BACKENDS_MANIFEST_H

#include "backends/manifest/expression.h"
#include "base/json.h"
#include "base/sha256.h"

enum { TGI_MAX_PARAMETERS = 128, TGI_MAX_REQUIREMENTS = 128, TGI_GRID_AXES = 3 };

typedef enum tgi_parameter_type {
    TGI_PARAMETER_POINTER,
    TGI_PARAMETER_SCRATCH, /* the plan's workspace */
    TGI_PARAMETER_NULL,
    TGI_PARAMETER_I32,
    TGI_PARAMETER_I64,
    TGI_PARAMETER_F32,
} tgi_parameter_type;

typedef struct tgi_parameter {
    tgi_parameter_type type;
    int slot;          /* a pointer's operand */
    const char *value; /* a number's expression */
    bool varies;       /* it reads a run-time attribute */
} tgi_parameter;

/* One cubin, and the calls that it serves. Its strings belong to the manifest's JSON. */
typedef struct tgi_imported {
    const char *file, *sha256, *symbol;
    char *image;
    int32_t arch, threads, shared_bytes, scratch_bytes;
    tg_tensor operands[TGI_BOUND_SLOTS]; /* only types and ranks; TG_NO_DTYPE where it takes none */
    int32_t alignment[TGI_BOUND_SLOTS];
    int requirement_count, grid_rank, parameter_count;
    const char *requirements[TGI_MAX_REQUIREMENTS], *grid[TGI_GRID_AXES];
    tgi_parameter parameters[TGI_MAX_PARAMETERS];
    uint32_t attrs; /* a bit for each attribute that it takes into account */
} tgi_imported;

typedef struct tgi_manifest {
    tg_table table; /* first, so that a plan finds its manifest from its table */
    tg_impl impl;
    const tg_impl *impls[2];
    tgi_json *json;
    char digest[TGI_SHA256_DIGITS + 1];
    bool in_place;
    int kernel_count;
    tgi_imported *kernels;
} tgi_manifest;

/* Checks every field against the op's schema, and touches no file. `text` has a zero after its `size` bytes.
 * Free the manifest whatever the result. */
tg_status tgi_manifest_read(const char *text, size_t size, tgi_manifest **manifest);
void tgi_manifest_free(tgi_manifest *manifest);

/* The plan() of every such backend. */
tg_status tgi_manifest_plan(tg_planner *planner, const tg_problem *problem);

#endif
