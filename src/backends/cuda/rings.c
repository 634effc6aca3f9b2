#include "backends/cuda/rings.h"

#include "backends/cuda/launch.h"

#include <tilegym/tiling.h>

enum { ALIGNMENT = 1024, RESERVED_BYTES = 1024, SM_REGISTERS = 65536, AMPLE_STAGES = 4, MOST_STAGES = 8 };

typedef struct depths {
    const tgi_needs *needs;
    int of[TGI_MAX_RINGS];
    int bytes, stages; /* that all of them take */
} depths;

static int aligned(int bytes) { return (int)tg_ceil_div(bytes, ALIGNMENT) * ALIGNMENT; }

static bool has_barriers(enum tile_need kind) {
    return kind != TILE_NEEDS_COPIES && kind != TILE_NEEDS_OUTBOX;
}

static void add_stages(depths *d, int ring, int count) {
    d->of[ring] += count;
    d->bytes += count * aligned(d->needs->rings[ring].stage_bytes);
    d->stages += has_barriers(d->needs->rings[ring].kind) ? count : 0;
}

/* Gives the rings of a kind one more stage each, in turn, until they have `most` or the room is gone. */
static void deepen(depths *d, enum tile_need kind, int most, int room) {
    for (int depth = 1; depth < most; depth++) {
        for (int ring = 0; ring < TGI_MAX_RINGS; ring++) {
            const tgi_ring_need *need = &d->needs->rings[ring];
            if (d->of[ring] == depth && need->kind == kind && d->stages < TILE_MOST_STAGES &&
                d->bytes + aligned(need->stage_bytes) <= room)
                add_stages(d, ring, 1);
        }
    }
}

static depths least_depths(const tgi_step *step, const tgi_needs *needs) {
    depths d = {.needs = needs};
    for (int ring = 0; ring < TGI_MAX_RINGS; ring++) {
        enum tile_need kind = needs->rings[ring].kind;
        if (needs->rings[ring].stage_bytes > 0)
            add_stages(&d, ring,
                       kind == TILE_NEEDS_COPIES   ? tgi_copied_stages(step)
                       : kind == TILE_NEEDS_STREAM ? 2
                                                   : 1);
    }
    return d;
}

/* The largest box that divides so many lines, and is whole repeats of the permutation in shared memory. */
static int box_for(int lines) {
    int box = tg_min(lines, TGI_MAX_BOX_LINES);
    while (box > 0 && lines % box != 0)
        box -= 8;
    return box;
}

static void place_rings(const depths *d, tile_ring *rings) {
    for (int ring = 0, offset = 0, stage = 0; ring < TGI_MAX_RINGS; ring++) {
        const tgi_ring_need *need = &d->needs->rings[ring];
        int stride = aligned(need->stage_bytes), first = has_barriers(need->kind) ? stage : 0;
        rings[ring] = (tile_ring){offset - first * stride, stride, first, first + d->of[ring],
                                  box_for(need->box_lines)};
        offset += d->of[ring] * stride;
        stage += has_barriers(need->kind) ? d->of[ring] : 0;
    }
}

static int sm_bytes(const tg_target *target) { return target->shared_bytes + RESERVED_BYTES; }

static int64_t resident_clusters(const tgi_step *step, const tg_target *target, const tgi_needs *needs,
                                 int shared_bytes) {
    if (step->sharing.clusters)
        return step->sharing.clusters;
    int registers = (int)tg_ceil_div(tg_max(needs->registers, 1), 8) * 8;
    int per_sm = tg_min(sm_bytes(target) / (aligned(needs->static_bytes) + shared_bytes),
                        SM_REGISTERS / (registers * (step->launch.threads + TGI_PRODUCER_THREADS)));
    return tg_max(target->sm_count * per_sm / step->launch.cluster, 1);
}

static void schedule_jobs(const tgi_step *step, int64_t resident, tgi_arrangement *made) {
    const tgi_sharing *sharing = &step->sharing;
    int64_t tiles = step->launch.blocks * step->launch.slices;
    int64_t jobs = tiles + (int64_t)sharing->shared_tiles * sharing->pieces;
    bool divides_k = step->launch.cluster > tgi_peers(step);
    int64_t wave = divides_k || jobs < resident ? jobs : resident;
    int64_t section = step->launch.section < step->launch.slices ? step->launch.section : step->launch.slices;
    made->uses_counters = jobs > wave || sharing->shared_tiles > 0;
    made->layout.schedule = (tile_schedule){
        .jobs = (unsigned)jobs,
        .blocks = (unsigned)step->launch.blocks,
        .slices = (unsigned)step->launch.slices,
        .section = section > 1 ? (unsigned)section : 1,
        .wave = (unsigned)wave,
        /* A first ticket takes a microsecond, which only a longer launch can win back. */
        .dealt = tiles < 2 * wave ? (unsigned)wave : 0,
        .whole_tiles = (unsigned)(tiles - sharing->shared_tiles),
        .shared_tiles = (unsigned)sharing->shared_tiles,
        .pieces = (unsigned)sharing->pieces,
        .piece_steps = (unsigned)sharing->piece_steps,
    };
}

tg_status tgi_arrange(const tgi_step *step, const tg_target *target, const tgi_needs *needs,
                      tgi_arrangement *made) {
    const tg_launch *launch = &step->launch;
    *made = (tgi_arrangement){0};
    depths d = least_depths(step, needs);
    int fixed = aligned(needs->static_bytes);
    if (fixed + d.bytes > sm_bytes(target))
        return tg_fail(TG_ERR_UNSUPPORTED,
                       "kernel %s needs %d bytes of shared memory, and this GPU has %d; choose smaller tiles",
                       launch->kernel->name, fixed - RESERVED_BYTES + d.bytes, target->shared_bytes);
    if (d.stages > TILE_MOST_STAGES)
        return tg_fail(TG_ERR_UNSUPPORTED,
                       "kernel %s holds and stages too many tiles: they need %d stages, of %d",
                       launch->kernel->name, d.stages, TILE_MOST_STAGES);
    if (tgi_is_replayed(step, target)) {
        int room = sm_bytes(target) / tg_max(launch->blocks_per_sm, 1) - fixed;
        int most = launch->stages ? launch->stages : MOST_STAGES;
        deepen(&d, TILE_NEEDS_STREAM, tg_min(most, AMPLE_STAGES), room);
        deepen(&d, TILE_NEEDS_OUTBOX, 2, room);
        if (launch->blocks * launch->slices > (int64_t)target->sm_count * tg_max(launch->blocks_per_sm, 1))
            deepen(&d, TILE_NEEDS_HELD, 2, room);
        deepen(&d, TILE_NEEDS_STREAM, most, room);
        if (launch->stages) /* one job may hold tiles again and again, too */
            deepen(&d, TILE_NEEDS_HELD, 2, room);
        schedule_jobs(step, resident_clusters(step, target, needs, d.bytes), made);
        made->layout.schedule.stages = d.stages;
    }
    place_rings(&d, made->layout.rings);
    made->shared_bytes = tg_max(d.bytes, (int)tgi_own_shared_bytes(step));
    return TG_OK;
}
