/* What dispatch needs from the layers above it. src/library.c fills this in, and it is the one symbol that a
 * lower layer takes from a higher one. Only registering and planning read it, never a cached call. */
#ifndef TILEGYM_DISPATCH_PARTS_H
#define TILEGYM_DISPATCH_PARTS_H

#include <tilegym/plan.h>

struct tgi_backend;
struct tgi_engine;
struct tgi_plan_request;

typedef struct tgi_library_parts {
    const tg_table *builtins; /* the library's own ops, and the <tilegym/...> headers that kernels include */
    const struct tgi_engine *host_engine;
    const struct tgi_engine *gpu_engine; /* serves TG_TOOLCHAIN_NVRTC and TG_TOOLCHAIN_TILE_IR */
    /* The plan() of the `reference` backend, which the registry gives every op. */
    tg_status (*plan_reference)(tg_planner *planner, const tg_problem *problem);
    /* Registers the backend that a manifest of imported kernels describes. */
    tg_status (*load_manifest)(const char *path);
    /* As tgi_record_steps, with the configurations that tuning has found, or finds now. */
    tg_status (*record_tuned_steps)(const struct tgi_plan_request *request, const struct tgi_backend *backend,
                                    tg_plan *plan);
} tgi_library_parts;

extern const tgi_library_parts tgi_parts;

#endif
