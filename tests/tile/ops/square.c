#include "square.h"

/* In the order of MAP_ATTR: a row within a warp, a row across two warps, and the tensor cores' order. */
static const tg_launch MAPS[] = {
    {.tile = {32}, .map = TG_MAP_ROWS, .threads = 128, .threads_per_row = 8, .run = 4},
    {.tile = {64}, .map = TG_MAP_ROWS, .threads = 256, .threads_per_row = 64, .run = 1},
    {.tile = {32}, .map = TG_MAP_MMA, .threads = 64},
};

tg_status plan_squares(tg_planner *planner, const tg_problem *problem, const tg_kernel *kernel,
                       const tg_tensor *grid, const tg_arg *args) {
    tg_launch launch = {.tile = {kernel->host_tile[0]}};
    if (tg_planner_toolchain(planner) == TG_TOOLCHAIN_NVRTC)
        launch = MAPS[tg_attr_int(problem, "map")];
    launch.kernel = kernel;
    launch.blocks =
        tg_ceil_div(grid->shape[grid->rank - 2], launch.tile[0]) * tg_ceil_div(tg_cols(grid), launch.tile[0]);
    launch.slices = 1;
    for (int axis = 0; axis < grid->rank - 2; axis++)
        launch.slices *= grid->shape[axis];
    return launch.slices == 0 ? TG_OK : tg_record(planner, &launch, args);
}

tg_tolerance no_error(const tg_problem *problem, int output) {
    (void)problem, (void)output;
    return (tg_tolerance){0, 0};
}

void set_stacked(const tg_tensor *stack, int64_t row, int64_t col, const double *values) {
    for (int64_t n = 0; n < stack->shape[0]; n++)
        tg_set_at(stack, n * stack->shape[1] + row, col, values[n]);
}

double kept_as(tg_dtype dtype, double value) {
    double room = 0;
    tg_tensor scalar = tg_view(&room, dtype, TG_HOST, 0, NULL);
    tg_set(&scalar, 0, value);
    return tg_get(&scalar, 0);
}

void fill_between(const tg_tensor *tensor, uint64_t seed, int64_t low, int64_t high) {
    for (int64_t i = 0, count = tg_element_count(tensor); i < count; i++) {
        seed = seed * UINT64_C(6364136223846793005) + 1;
        tg_set(tensor, i, (double)(low + (int64_t)(seed >> 24) % (high - low + 1)));
    }
}

void fill_small(const tg_problem *problem, const tg_tensor *tensor, uint64_t seed) {
    (void)problem;
    fill_between(tensor, seed, -2, 2);
}
