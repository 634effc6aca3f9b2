#include "common/costly_tiles.h"
#include "common/exponentials.h"
#include "common/family.h"
#include "common/repeated_rows.h"
#include "losses/common/mask.h"
#include "losses/divergence/divergences.h"
#include "rows/common/costly_rows.h"

enum { X, TARGET, MASK }; /* after grad, in the backward */

static bool is_backward(const tg_problem *p) { return p->op->backward == NULL; }
static const tg_tensor *const *operands_of(const tg_problem *p) { return p->in + is_backward(p); }
static bool holds_logs(const tg_problem *p, int operand) {
    return tg_attr_int(p, operand == X ? "log_x" : "log_target");
}

static double log_chance(const tg_problem *p, int operand, int64_t row, int64_t col) {
    double value = tg_get_at(operands_of(p)[operand], row, col);
    return holds_logs(p, operand) ? value : log(value);
}

static tgi_term term_at(const tg_problem *p, int64_t row, int64_t col) {
    return exact_term((int)tg_attr_int(p, "kind"), tgi_beta_of(p), log_chance(p, X, row, col),
                      log_chance(p, TARGET, row, col));
}

static void reference(const tg_problem *p) {
    for (int64_t row = 0, rows = tg_element_count(p->out[0]); row < rows; row++) {
        double total = 0;
        for (int64_t col = 0; tgi_row_counts(p->in[MASK], row) && col < tg_cols(p->in[X]); col++)
            total += term_at(p, row, col).value;
        tg_set(p->out[0], row, total);
    }
}

static void backward_reference(const tg_problem *p) {
    const tg_tensor *dx = p->out[0];
    bool by_log = holds_logs(p, X);
    for (int64_t row = 0, rows = tg_rows(dx); row < rows; row++) {
        for (int64_t col = 0; col < tg_cols(dx); col++) {
            tgi_term term = term_at(p, row, col);
            double slope = (by_log ? term.by_log_q : term.by_q) * tg_get(p->in[0], row);
            tg_set_at(dx, row, col, tgi_row_counts(operands_of(p)[MASK], row) ? slope : 0);
        }
    }
}

/* Makes each row a distribution. No chance is between 0 and what f32 can hold, where a kernel would see 0. */
static void fill_distribution(const tg_tensor *values, bool as_logs) {
    int64_t rows = tgi_distinct_rows(values, 1);
    for (int64_t row = 0; row < rows; row++) {
        tgi_exponentials sum = exact_exponentials(values, row);
        double log_total = log(sum.total);
        for (int64_t col = 0, cols = tg_cols(values); col < cols; col++) {
            double value = tg_get_at(values, row, col);
            double logarithm = value == -INFINITY ? value : value - sum.shift - log_total;
            logarithm = isfinite(logarithm) ? fmax(logarithm, -40) : logarithm;
            tg_set_at(values, row, col, as_logs ? logarithm : exp(logarithm));
        }
    }
    tgi_repeat_rows(values, rows);
}
static void fill_x(const tg_problem *p, const tg_tensor *x, uint64_t seed) {
    (void)seed;
    fill_distribution(x, holds_logs(p, X));
}
static void fill_target(const tg_problem *p, const tg_tensor *target, uint64_t seed) {
    (void)seed;
    fill_distribution(target, holds_logs(p, TARGET));
}

/* A term is a chance times a difference of logarithms, which is off by the rounding of the larger one. The
 * loss adds those errors up, and a slope has one of them. */
static tg_tolerance error(const tg_problem *p, int output) {
    (void)output;
    const tg_tensor *x = operands_of(p)[X];
    double worst = 0;
    for (int64_t row = 0, rows = tg_rows(x); row < rows; row++) {
        double total = 0;
        for (int64_t col = 0; col < tg_cols(x); col++) {
            double log_q = log_chance(p, X, row, col), log_p = log_chance(p, TARGET, row, col);
            double size = 1 + (isfinite(log_q) ? fabs(log_q) : 0) + (isfinite(log_p) ? fabs(log_p) : 0);
            size *= is_backward(p) && !holds_logs(p, X) ? 1 : exp(log_q) + exp(log_p);
            total = !isfinite(size) ? total : is_backward(p) ? fmax(total, size) : total + size;
        }
        worst = fmax(worst, total);
    }
    if (is_backward(p))
        return (tg_tolerance){tg_sum_error(1), 0x1p-23 * worst * tgi_largest(p->in[0])};
    return (tg_tolerance){tg_sum_error((double)tg_cols(x)), 0x1p-23 * worst};
}

// clang-format off
#define DISTRIBUTIONS \
    {"x", "[..., V]", TG_FLOATS, .fill = fill_x}, \
    {"target", "[..., V]", TG_TYPE(TG_F32), "x", .fill = fill_target}, \
    TGI_ROW_MASK("[...]")
#define ATTRS \
    {{"kind", TG_ATTR_STR, .choices = "kl reverse_kl jensen_shannon total_variation", .doc = "Which divergence."}, \
     {"log_x", TG_ATTR_BOOL, .fallback.i = 1, .doc = "x holds log q, and not q."}, \
     {"log_target", TG_ATTR_BOOL, .doc = "target holds log p, and not p."}, \
     TGI_BETA_ATTR}
// clang-format on

TG_OP(divergence,
      .doc = "How far each row's distribution q, in x, is from p, in target. kl is sum(p log(p / q)), and "
             "reverse_kl has them swapped. jensen_shannon is beta kl(p, m) + (1 - beta) kl(q, m), where m = "
             "beta p + (1 - beta) q. total_variation is sum(abs(p - q)) / 2. A chance below 2^-126 may count "
             "as 0, and 0 log 0 is 0. A row whose mask is false gives 0.",
      .inputs = {DISTRIBUTIONS}, .outputs = {{"loss", "[...]", TG_TYPE(TG_F32)}}, .attrs = ATTRS,
      .check = tgi_check_beta, .reference = reference, .backward = "divergence_backward", .splits = "...",
      .independent = "...", .error = error,
      .cases = TG_LINES("batch=19 V=264", "dtype=f32 batch=2x3 V=1,131 kind=reverse_kl target.dtype=f32",
                        "dtype=bf16 batch=3 V=8200 kind=jensen_shannon beta=0.25 log_target=1 mask=1",
                        "dtype=f32 batch=9 V=131 kind=total_variation,jensen_shannon log_x=0 data=masked"),
      .large_cases = TG_LINES("dtype=bf16 batch=16800 V=128256"));

/* kl's slope by log q is -p, so x is not read. */
static double backward_bytes(const tg_problem *p) {
    const tg_tensor *const *in = operands_of(p);
    size_t passes = tg_attr_int(p, "kind") == TGI_KL && holds_logs(p, X) ? 1 : 2;
    size_t each = passes * tg_dtype_size(in[X]->dtype) + tg_dtype_size(in[TARGET]->dtype);
    return (double)each * (double)tg_element_count(in[X]);
}

TG_OP(divergence_backward, .doc = "The gradient of divergence's x. A row whose mask is false gets zeros.",
      .inputs = {{"grad", "[...]", TG_TYPE(TG_F32)}, DISTRIBUTIONS},
      .outputs = {{"dx", "[..., V]", .like = "x", .in_place = "x"}}, .attrs = ATTRS, .check = tgi_check_beta,
      .reference = backward_reference, .splits = "...", .independent = "...", .error = error,
      .bytes = backward_bytes,
      .cases = TG_LINES("batch=19 V=264 x.dtype=bf16", "batch=2x3 V=131 kind=kl,reverse_kl log_x=0,1",
                        "batch=3 V=2056 x.dtype=f16 kind=jensen_shannon beta=0.25 log_target=1 mask=1",
                        "batch=9 V=131 kind=total_variation,jensen_shannon log_x=0 x.data=masked"),
      .large_cases = TG_LINES("batch=16800 V=128256 x.dtype=bf16"));

TG_TILE_KERNEL(divergence);
TG_TILE_KERNEL(divergence_backward);

#define SETTINGS(p)                                                                                          \
    tg_arg_const(holds_logs(p, X)), tg_arg_const(holds_logs(p, TARGET)), TGI_DIVERGENCE_ARGS(p)

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    const tg_arg *args = TG_ARGS(tg_arg_view(p->in[X]), tg_arg_view(p->in[TARGET]),
                                 tg_arg_column(p->in[MASK]), tg_arg_column(p->out[0]), SETTINGS(p));
    int64_t kind = tg_attr_int(p, "kind");
    bool takes_logarithms = kind == TGI_JENSEN_SHANNON ||
                            (kind != TGI_TOTAL_VARIATION && !(holds_logs(p, X) && holds_logs(p, TARGET)));
    return takes_logarithms ? tgi_plan_costly_rows(planner, &divergence_kernel, args)
                            : tg_plan_rows_holding(planner, &divergence_kernel, 0, args);
}

static tg_status plan_backward(tg_planner *planner, const tg_problem *p) {
    const tg_tensor *const *in = operands_of(p);
    const tg_arg *args = TG_ARGS(tg_arg_view(in[X]), tg_arg_view(in[TARGET]), tg_arg_column(in[MASK]),
                                 tg_arg_column(p->in[0]), tg_arg_view(p->out[0]), SETTINGS(p));
    return tg_attr_int(p, "kind") == TGI_JENSEN_SHANNON
               ? tgi_plan_costly_tiles(planner, &divergence_backward_kernel, 1, 4, args)
               : tg_plan_tiles(planner, &divergence_backward_kernel, args);
}

TG_TILE_IMPL(divergence, .plan = plan);
TG_TILE_IMPL(divergence_backward, .plan = plan_backward);
