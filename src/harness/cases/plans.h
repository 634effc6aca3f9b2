/* What backends record for a case. Nothing here needs a GPU or a compiler. */
#ifndef TILEGYM_HARNESS_CASES_PLANS_H
#define TILEGYM_HARNESS_CASES_PLANS_H

#include "harness/cases/call.h"

/* The GPUs that a check plans for when it has none at hand. */
#define TGH_ARCHS TG_LINES("sm_90a", "sm_80")
enum { TGH_ARCH_COUNT = sizeof TGH_ARCHS / sizeof(char *) - 1 };

static inline bool tgh_runs_on_host(const tg_impl *impl) { return impl->toolchain == TG_TOOLCHAIN_HOST; }

/* Passes the status on. If it is the backend's decline, tg_last_error() becomes the bare reason. */
tg_status tgh_keep_only_reason(tg_status status, const char *backend);
/* tg_plan_describe for a case and one backend. After a decline, tg_last_error() is the bare reason. */
tg_status tgh_plan_for(const tgh_case *item, const tg_impl *impl, const tg_target *target, tg_plan **plan);

/* The same, without asking whether the launches fit the GPU, which is slow. */
tg_status tgh_draft_for(const tgh_case *item, const tg_impl *impl, const tg_target *target, tg_plan **plan);

/* Whether every step is a kernel in the tile language, which the CPU can run too. */
bool tgh_has_only_tile_kernels(const tg_plan *plan);
/* Of a launch's kernel and tile sizes. */
uint64_t tgh_shape_hash(const tg_launch *launch);

/* The tiles of every backend's plan for a case, on the host and on TGH_ARCHS. */
typedef struct tgh_tiles {
    int count;
    int32_t size[32]; /* each one once; all are above 1 */
    uint64_t hash;    /* of all the launches' shapes */
    bool multiplies;  /* some launch is laid out for tensor cores */
} tgh_tiles;
tgh_tiles tgh_tiles_of(const tgh_case *item);
bool tgh_has_tile_size(const tgh_tiles *tiles, int32_t size);

#endif
