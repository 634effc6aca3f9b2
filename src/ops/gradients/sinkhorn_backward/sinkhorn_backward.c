#include "common/family.h"
#include "hyper_connections/sinkhorn/rounds.h"

#include <stdlib.h>
#include <string.h>

enum { X, GRAD };

/* Takes a gradient back through tgi_normalize_logs, which gave `logs`. */
static void pass_back(double *grads, const double *logs, int64_t count, int64_t step) {
    double total = 0;
    for (int64_t n = 0; n < count; n++)
        total += grads[n * step];
    for (int64_t n = 0; n < count; n++)
        grads[n * step] -= exp(logs[n * step]) * total;
}

/* `logs` has room for the matrix before each half of a round, and after the last. */
static void differentiate(const tg_problem *p, int64_t first, double *logs) {
    int64_t side = tg_dim(p, "N"), size = side * side, halves = 2 * tg_attr_int(p, "iterations");
    const int64_t steps[] = {1, side}; /* along a row, and down a column */
    for (int64_t i = 0; i < size; i++)
        logs[i] = tg_get(p->in[X], first + i);
    for (int64_t half = 0; half < halves; half++, logs += size) {
        memcpy(logs + size, logs, (size_t)size * sizeof *logs);
        for (int64_t line = 0; line < side; line++)
            tgi_normalize_logs(logs + size + line * steps[1 - half % 2], side, steps[half % 2]);
    }
    double grads[TGI_WIDEST_SINKHORN * TGI_WIDEST_SINKHORN] = {0};
    for (int64_t i = 0; i < size; i++)
        grads[i] = tg_get(p->in[GRAD], first + i) * exp(logs[i]);
    for (int64_t half = halves - 1; half >= 0; half--, logs -= size) {
        for (int64_t line = 0; line < side; line++) {
            int64_t start = line * steps[1 - half % 2];
            pass_back(grads + start, logs + start, side, steps[half % 2]);
        }
    }
    for (int64_t i = 0; i < size; i++)
        tg_set(p->out[0], first + i, grads[i]);
}

static void reference(const tg_problem *p) {
    int64_t size = tg_dim(p, "N") * tg_dim(p, "N");
    double *logs = calloc((size_t)((2 * tg_attr_int(p, "iterations") + 1) * size + 1), sizeof *logs);
    if (!logs) {
        tgi_fill_with_nan(p);
        return;
    }
    for (int64_t first = 0; first < tg_element_count(p->in[X]); first += size)
        differentiate(p, first, logs);
    free(logs);
}

/* A result is a difference of terms of grad * y, which cancel where y is nearly a permutation. So part of the
 * error follows those terms. */
static tg_tolerance error(const tg_problem *p, int output) {
    (void)output;
    double terms = (double)tg_dim(p, "N") * (double)tg_attr_int(p, "iterations");
    return (tg_tolerance){tgi_sinkhorn_error(p, p->in[X]),
                          tg_sum_error(terms) * tgi_largest(p->in[GRAD]) / 4};
}

TG_OP(sinkhorn_backward,
      .doc = "The gradient of sinkhorn's x. It runs the rounds again and goes back through each, so it is "
             "right whether or not they have converged.",
      .inputs = {{"x", "[..., N, N]", TG_FLOATS}, {"grad", "[..., N, N]", .like = "x"}},
      .outputs = {{"dx", "[..., N, N]", .like = "x", .in_place = "grad"}}, .attrs = {TGI_ITERATIONS_ATTR},
      .check = tgi_check_sinkhorn, .reference = reference, .splits = "...", .independent = "...",
      .error = error,
      .cases = TG_LINES("batch=3 N=4 iterations=6", "dtype=f32 batch=2x3 N=1,8,11 iterations=3",
                        "dtype=f32 batch=2 N=3 iterations=1,34"));

TG_TILE_KERNEL(sinkhorn_backward);

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    return tgi_plan_matrices(planner, &sinkhorn_backward_kernel,
                             TG_ARGS(tg_arg_view(p->in[X]), tg_arg_view(p->in[GRAD]), tg_arg_view(p->out[0]),
                                     tg_arg_attr("iterations")));
}

TG_TILE_IMPL(sinkhorn_backward, .plan = plan);
