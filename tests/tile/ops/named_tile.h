/* The primitives that each op tests, as lists that both C and the kernels read. A case names one of them, so
 * a failure does too. The kernel learns which at run time, so that it compiles once for all. */
#pragma once

#define AS_CONSTANT(name) IS_##name,
#define AS_WORD(name) " " #name
#define CHOICES(list) (&list(AS_WORD)[1])

// clang-format off
#define FUNCTIONS(X) \
    X(sin) X(cos) X(erf) X(log1p) X(expm1) X(log2) X(quick_log2) X(tanh_of_small) X(pow) X(scalar_functions) \
    X(floor) X(ceil) X(trunc) X(rint) X(fma) X(isnan) X(bitcast) X(assignments) X(integer_assignments) X(scalars)
#define ATOMICS(X) X(add) X(max) X(min) X(add_row) X(add_column) X(add_at) X(max_at) X(min_at) X(count_at)
#define SHAPES(X) \
    X(load) X(scatter) X(atomic_add) X(row_sum) X(row_max) X(row_min) X(col_sum) X(col_max) X(col_min) X(any) \
    X(gather_runs) X(load_span) X(row_histogram) \
    X(join_sums) X(join_maxima) X(row_cumsum) X(row_cumsum_from_end) X(col_cumsum) X(row_scan) X(col_scan) \
    X(transpose) X(reshape) X(join_rows) X(join_cols) \
    X(subtile) X(one_row) X(one_column) X(item) X(with_subtile) X(swap_neighbours) \
    X(row_top_indices) X(row_argmax) X(row_top) X(row_sort) X(row_sort_indices) \
    X(row_sorted) X(row_sorted_indices) X(row_merged)
// clang-format on

enum { FUNCTIONS(AS_CONSTANT) };
enum { ATOMICS(AS_CONSTANT) };
enum { SHAPES(AS_CONSTANT) };

/* A GPU compiles the shapes in five kernels, which takes less time and fewer registers than one. */
#define GROUP_OF(which)                                                                                      \
    (((which) >= IS_row_cumsum) + ((which) >= IS_transpose) + ((which) >= IS_row_top_indices) +              \
     ((which) >= IS_row_sorted))
