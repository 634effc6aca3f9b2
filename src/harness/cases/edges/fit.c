#include "harness/cases/edges/fit.h"

#include "measure/bounds.h"
#include <math.h>

enum { ENOUGH_STEPS = 1 << 16 };

uint32_t tgh_all_extents(const tgh_case *item) {
    return ((1U << item->batch.rank) - 1) | ((1U << tgh_dim_count(item->op)) - 1) << TGH_FIRST_DIM;
}

uint32_t tgh_matrix_extents(const tgh_case *item, int operand) {
    const tg_pattern *pattern = tgh_case_pattern(item, operand);
    uint32_t extents = 0;
    for (int axis = pattern->rank - 2; axis < pattern->rank; axis++) {
        if (axis >= 0)
            extents |= tg_extent_dims(item->op, pattern->axis[axis]) << TGH_FIRST_DIM;
        if (axis < 0 && pattern->has_batch && item->batch.rank + axis >= 0)
            extents |= 1U << (item->batch.rank + axis);
    }
    return extents;
}

uint32_t tgh_tiled_extents(const tgh_case *item) {
    uint32_t extents = 0;
    for (int i = 0; i < TGH_OPERANDS; i++)
        if (tgh_spec(item->op, i) && !tgh_spec(item->op, i)->optional)
            extents |= tgh_matrix_extents(item, i);
    return extents;
}

/* An op that multiplies matrices but counts no FLOPs is taken to sum its longest extent for each answer. */
static double steps_of(const tgh_case *item, bool multiplies) {
    tg_bound_problem bound;
    if (tgh_bind(item, &bound) != TG_OK)
        return INFINITY;
    const tg_op *op = item->op;
    double steps = tgh_work(&bound.problem);
    for (int dim = 0; multiplies && !op->flops && bound.problem.out[0] && dim < tgh_dim_count(op); dim++)
        if (!tgi_is_independent(op, tg_dim_name(op, (size_t)dim)))
            steps = fmax(steps, 2 * (double)tg_element_count(bound.problem.out[0]) * (double)item->dim[dim]);
    return steps;
}

static int64_t floor_of(const tgh_case *item, int extent, tgh_fitting fitting) {
    if (!(tgh_tiled_extents(item) >> extent & 1))
        return 1;
    const tg_op *op = item->op;
    for (int i = 0; i < TGH_OPERANDS; i++) {
        const tg_pattern *pattern =
            tgh_spec(op, i) && !tgh_spec(op, i)->optional ? tgh_case_pattern(item, i) : NULL;
        if (pattern && pattern->rank > 0 &&
            pattern->axis[pattern->rank - 1].index == extent - TGH_FIRST_DIM && extent >= TGH_FIRST_DIM)
            return fitting.cols;
    }
    return fitting.rows;
}

static bool halve(tgh_case *item, int extent, tgh_fitting fitting) {
    tgh_case smaller = *item;
    int64_t *length = tgh_extent(&smaller, extent), floor = floor_of(item, extent, fitting);
    if (*length <= floor)
        return false;
    *length = *length / 2 > floor ? *length / 2 : floor;
    if (!tgh_traits_of(&smaller).is_valid)
        return false;
    tgh_tiles tiles = fitting.tile ? tgh_tiles_of(&smaller) : (tgh_tiles){0};
    if (fitting.tile && !tgh_has_tile_size(&tiles, fitting.tile))
        return false;
    *item = smaller;
    return true;
}

/* Halves the largest of the extents that can be halved. */
static bool halve_one(tgh_case *item, uint32_t extents, tgh_fitting fitting) {
    while (extents) {
        int largest = __builtin_ctz(extents);
        for (int extent = 0; extent < TGH_EXTENTS; extent++)
            if (extents >> extent & 1 && *tgh_extent(item, extent) > *tgh_extent(item, largest))
                largest = extent;
        if (halve(item, largest, fitting))
            return true;
        extents &= ~(1U << largest);
    }
    return false;
}

double tgh_fit(tgh_case *item, tgh_fitting fitting) {
    if (!tgh_traits_of(item).is_valid)
        return INFINITY;
    tgh_tiles tiles = tgh_tiles_of(item);
    if (!tgh_has_tile_size(&tiles, fitting.tile))
        fitting.tile = 0;
    uint32_t free = tgh_all_extents(item) & ~fitting.fixed, tiled = tgh_tiled_extents(item);
    /* More heads or batches only repeat the same tiles, so they go first. */
    for (int turn = 0; turn < 2; turn++)
        while (steps_of(item, tiles.multiplies) > ENOUGH_STEPS &&
               halve_one(item, free & (turn ? tiled : ~tiled), fitting))
            continue;
    return steps_of(item, tiles.multiplies);
}
