#include "named_tile.h"
#include "square.h"
#include <math.h>
#include <string.h>

TG_TILE_KERNEL(tile_tall);
TG_TILE_KERNEL(tile_wide);
TG_TILE_KERNEL(tile_odd);
TG_TILE_KERNEL(tile_blank);

static const tg_kernel *const KERNELS[] = {&tile_tall_kernel, &tile_wide_kernel, &tile_odd_kernel};

enum { BLANK = -50, I = 1, J = 1 }; /* the latter two are the position of a subtile */

/* One slice of the input, and the sizes of the kernel's tile and subtile. */
typedef struct sample {
    const tg_tensor *x;
    int64_t slice, which;
    int64_t rows, cols, sub_rows, sub_cols;
} sample;

static double at(const sample *s, int64_t row, int64_t col) {
    int64_t height = s->x->shape[1];
    return row < height && col < tg_cols(s->x) ? tg_get_at(s->x, s->slice * height + row, col) : 1;
}

static double piece_at(const sample *s, int64_t row, int64_t col) {
    return at(s, row, s->sub_cols + col) + 100;
}

static double step(int64_t which, double so_far, double next) {
    switch (which) {
    case IS_row_max:
    case IS_col_max:
    case IS_join_maxima:
        return fmax(so_far, next);
    case IS_row_min:
    case IS_col_min:
        return fmin(so_far, next);
    case IS_row_scan:
    case IS_col_scan:
        return next != 0 ? next : so_far;
    default:
        return so_far + next;
    }
}

/* Of the row or column through an element, up to that element. */
static double folded(const sample *s, bool along_row, int64_t row, int64_t col) {
    double so_far = along_row ? at(s, row, 0) : at(s, 0, col);
    for (int64_t n = 1; n <= (along_row ? col : row); n++)
        so_far = step(s->which, so_far, along_row ? at(s, row, n) : at(s, n, col));
    return so_far;
}

static int count_of(const sample *s, int64_t row, double value) {
    int count = 0;
    for (int64_t col = 0; col < s->cols; col++)
        count += at(s, row, col) == value;
    return count;
}

/* The columns of a row, from the largest element down. */
static void rank_row(const sample *s, int64_t row, int64_t *order) {
    double keys[s->cols];
    for (int64_t col = 0; col < s->cols; col++) {
        double x = at(s, row, col);
        keys[col] = s->which == IS_row_top_indices ? -fabs(fmod(x, 2)) : isnan(x) ? INFINITY : fmin(x, 1e30);
    }
    for (int64_t col = 0; col < s->cols; col++) {
        int64_t ahead = 0;
        for (int64_t other = 0; other < s->cols; other++)
            ahead += keys[other] > keys[col] || (keys[other] == keys[col] && other < col);
        order[ahead] = col;
    }
}

static double expected(const sample *s, const int64_t *order, int64_t row, int64_t col) {
    const int64_t rows = s->rows, cols = s->cols, r = s->sub_rows, c = s->sub_cols, place = row * rows + col;
#define WHEN(name, height, width, value)                                                                     \
    if (s->which == IS_##name)                                                                               \
    return row < (height) && col < (width) ? (double)(value) : BLANK
    WHEN(load, r, c, piece_at(s, row, col));
    WHEN(row_sum, rows, 1, folded(s, true, row, cols - 1) + (double)cols);
    WHEN(row_max, rows, 1, folded(s, true, row, cols - 1) - 20);
    WHEN(row_min, rows, 1, folded(s, true, row, cols - 1) + 20);
    WHEN(col_sum, 1, cols, folded(s, false, rows - 1, col) + (double)rows);
    WHEN(col_max, 1, cols, folded(s, false, rows - 1, col) - 20);
    WHEN(col_min, 1, cols, folded(s, false, rows - 1, col) + 20);
    WHEN(any, 1, 1, 2);
    WHEN(gather_runs, rows, cols, at(s, row, col ^ 2));
    WHEN(load_span, rows, cols, col + 3 < cols - 2 ? at(s, row, col + 3) : 1);
    WHEN(row_histogram, rows, 8, count_of(s, row, (double)col) + count_of(s, row, (double)col - 3));
    WHEN(join_sums, rows, 1, 3 * folded(s, true, row, cols - 1) + (double)cols);
    WHEN(join_maxima, rows, 1, folded(s, true, row, cols - 1) - 20);
    WHEN(transpose, cols, rows, at(s, col, row));
    WHEN(row_cumsum, rows, cols, folded(s, true, row, col));
    WHEN(row_cumsum_from_end, rows, cols,
         folded(s, true, row, cols - 1) - folded(s, true, row, col) + at(s, row, col));
    WHEN(col_cumsum, rows, cols, folded(s, false, row, col));
    WHEN(row_scan, rows, cols, folded(s, true, row, col));
    WHEN(col_scan, rows, cols, folded(s, false, row, col));
    WHEN(subtile, r, c, at(s, I * r + row, J * c + col));
    WHEN(one_row, 1, cols, at(s, rows - I, col));
    WHEN(one_column, rows, 1, at(s, row, cols - J - J));
    WHEN(item, 1, 1, at(s, I, J));
    WHEN(with_subtile, rows, cols,
         row / r == I && col / c == J ? piece_at(s, row % r, col % c) : at(s, row, col));
    WHEN(join_rows, 2 * r, c, (row < r ? 1 : -1) * piece_at(s, row % r, col));
    WHEN(join_cols, r, 2 * c, (col < c ? 1 : -1) * piece_at(s, row, col % c));
    WHEN(reshape, cols, rows, at(s, place / cols, place % cols));
    WHEN(swap_neighbours, rows, cols, at(s, row, col ^ 1));
    WHEN(scatter, rows + 1, cols, row == 0 ? BLANK : at(s, row - 1, col));
    WHEN(atomic_add, r, 2 * c, BLANK + (col < c ? 0 : piece_at(s, row, col - c)));
    WHEN(row_top_indices, rows, 4, order[col]);
    WHEN(row_argmax, rows, 1, order[col]);
    WHEN(row_top, rows, 4, at(s, row, order[col]));
    WHEN(row_sort, rows, cols, at(s, row, order[col]));
    WHEN(row_sort_indices, rows, cols, order[col]);
    WHEN(row_sorted, rows, cols, at(s, row, order[col]));
    const int64_t width = cols & (cols - 1) ? 64 : cols;
    WHEN(row_sorted_indices, rows, width, width - 10 - col);
    WHEN(row_merged, rows, width, row - (col < 5 ? col : (col + 5) / 2));
#undef WHEN
    return NAN;
}

static void expect_slice(const sample *s, const tg_tensor *y) {
    int64_t order[s->cols];
    for (int64_t row = 0; row < y->shape[1]; row++) {
        if (s->which >= IS_row_top_indices && row < s->rows)
            rank_row(s, row, order);
        for (int64_t col = 0; col < tg_cols(y); col++)
            tg_set_at(y, s->slice * y->shape[1] + row, col, expected(s, order, row, col));
    }
}

static void reference(const tg_problem *p) {
    const int32_t *sizes = KERNELS[tg_attr_int(p, "sides")]->host_tile;
    for (int64_t slice = 0; slice < tg_dim(p, "B"); slice++)
        expect_slice(
            &(sample){p->in[0], slice, tg_attr_int(p, "primitive"), sizes[0], sizes[1], sizes[2], sizes[3]},
            p->out[0]);
}

/* Small whole numbers make exact sums, and many ties. Rankings also get the values that have special places.
 */
static void fill_x(const tg_problem *p, const tg_tensor *x, uint64_t seed) {
    static const double special[] = {NAN, -INFINITY, -0.0, INFINITY, -NAN};
    fill_between(x, seed, -9, 9);
    for (int64_t n = 0; tg_attr_int(p, "primitive") >= IS_row_argmax && n * 29 < tg_element_count(x); n++)
        tg_set(x, n * 29, special[n % 5]);
}

#define AS_CASES(name)                                                                                       \
    "B=2 M=125 N=16 P=130 Q=20 sides=tall map=mma,runs primitive=" #name,                                    \
        "B=2 M=4 N=252 P=6 Q=260 sides=wide map=warps,cluster primitive=" #name,                             \
        "B=2 M=32 N=72 P=72 Q=76 sides=odd map=runs,warps,mma primitive=" #name,

TG_OP(tile_shapes,
      .doc = "Reductions, scans, rankings, subtiles, joins and reshapes, on tiles of several sizes.",
      .inputs = {{"x", "[B, M, N]", TG_TYPE(TG_F32), .fill = fill_x}},
      .outputs = {{"y", "[B, P, Q]", .like = "x"}},
      .attrs = {{"map", TG_ATTR_STR, .choices = "runs warps mma cluster"},
                {"sides", TG_ATTR_STR, .choices = "tall wide odd"},
                {"primitive", TG_ATTR_STR, .choices = CHOICES(SHAPES)}},
      .reference = reference, .error = no_error, .cases = TG_LINES(SHAPES(AS_CASES) NULL));

/* In the order of the attribute's choices. The last has a row across two thread blocks. */
static const tg_launch MAPS[] = {
    {.map = TG_MAP_ROWS, .threads = 128, .threads_per_row = 8, .run = 4},
    {.map = TG_MAP_ROWS, .threads = 256, .threads_per_row = 64, .run = 1},
    {.map = TG_MAP_MMA, .threads = 128},
    {.map = TG_MAP_ROWS, .threads = 256, .threads_per_row = 32, .run = 2, .cluster = 2},
};

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    int64_t which = tg_attr_int(p, "primitive");
    tg_launch launch = MAPS[tg_attr_int(p, "map")];
    if (tg_planner_target(planner)->arch < 90 || tg_planner_toolchain(planner) != TG_TOOLCHAIN_NVRTC)
        launch.cluster = 1;
    launch.kernel = KERNELS[tg_attr_int(p, "sides")];
    memcpy(launch.tile, launch.kernel->host_tile, sizeof launch.tile);
    launch.blocks = 1;
    launch.slices = tg_dim(p, "B");
    TG_TRY(tg_plan_elementwise(planner, &tile_blank_kernel, TG_ARGS(tg_arg_view(p->out[0]))));
    return tg_record(planner, &launch,
                     TG_ARGS(tg_arg_view(p->in[0]), tg_arg_view(p->out[0]), tg_arg_const(GROUP_OF(which)),
                             tg_arg_int(which), tg_arg_int(I), tg_arg_int(J)));
}

TG_TILE_IMPL(tile_shapes, .plan = plan);
