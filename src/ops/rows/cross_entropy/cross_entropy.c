#include "common/exponentials.h"
#include "common/family.h"

/* From here on, rounding lse to f32 would change the chances by more than 1e-5. */
enum { COARSE_LSE = 256 };

static bool is_ignored(const tg_problem *p, double target) {
    return target == (double)tg_attr_int(p, "ignore_index");
}
static bool is_class(const tg_problem *p, double target) {
    return target >= 0 && target < (double)tg_dim(p, "V");
}

static void reference(const tg_problem *p) {
    const tg_tensor *logits = p->in[0], *loss = p->out[0], *lse = p->out[1];
    for (int64_t row = 0, rows = tg_rows(logits); row < rows; row++) {
        tgi_exponentials sum = exact_exponentials(logits, row);
        double target = tg_get(p->in[1], row);
        double chosen = is_class(p, target) ? tg_get_at(logits, row, (int64_t)target) : NAN;
        tg_set(loss, row, is_ignored(p, target) ? 0 : (sum.shift - chosen) + log(sum.total));
        if (lse)
            tg_set(lse, row, sum.shift + log(sum.total));
    }
}

static double remainder_of(const tg_tensor *logits, int64_t row, double lse) {
    if (!(fabs(lse) >= COARSE_LSE))
        return 0;
    double total = 0;
    for (int64_t col = 0, cols = tg_cols(logits); col < cols; col++)
        total += exp(tg_get_at(logits, row, col) - lse);
    return log(total);
}

static void backward_reference(const tg_problem *p) {
    const tg_tensor *logits = p->in[1], *dlogits = p->out[0];
    for (int64_t row = 0, rows = tg_rows(logits), cols = tg_cols(logits); row < rows; row++) {
        double target = tg_get(p->in[2], row), lse = tg_get(p->in[3], row);
        double scale = is_class(p, target) ? tg_get(p->in[0], row) : NAN;
        double remainder = remainder_of(logits, row, lse);
        bool ignored = is_ignored(p, target);
        for (int64_t col = 0; col < cols; col++) {
            double slope = exp(tg_get_at(logits, row, col) - lse - remainder) - ((double)col == target);
            tg_set_at(dlogits, row, col, ignored ? 0 : slope * scale);
        }
    }
}

static void fill_target(const tg_problem *p, const tg_tensor *target, uint64_t seed) {
    tgi_fill_indices(target, tg_dim(p, "V"), seed);
    if (tg_element_count(target) > 3)
        tg_set(target, 3, (double)tg_attr_int(p, "ignore_index"));
}

#define TARGET                                                                                               \
    { "target", "[N]", TG_INDICES, .fill = fill_target }
#define IGNORE_INDEX                                                                                         \
    {                                                                                                        \
        "ignore_index", TG_ATTR_INT, .fallback.i = -100, .runtime = true,                                    \
                                     .doc = "A row with this target has no loss and no gradient."            \
    }

TG_OP(cross_entropy,
      .doc = "loss = lse - logits[target], where lse = log(sum(exp(logits))) per row. A target out of range "
             "gives a loss of NaN.",
      .inputs = {{"logits", "[N, V]", TG_FLOATS}, TARGET},
      .outputs = {{"loss", "[N]", TG_TYPE(TG_F32)}, {"lse", "[N]", TG_TYPE(TG_F32), .optional = true}},
      .attrs = {IGNORE_INDEX}, .reference = reference, .backward = "cross_entropy_backward", .splits = "N",
      .independent = "N",
      .cases = TG_LINES("N=37 V=255,264 lse=1", "dtype=f16 N=37 V=1,8",
                        "dtype=f32 N=6 V=1000 target.dtype=i64 ignore_index=5",
                        "dtype=bf16 N=5 V=5003,32776 lse=1"),
      .large_cases = TG_LINES("dtype=bf16 N=16800 V=128256 lse=1"));

TG_OP(cross_entropy_backward,
      .doc = "dlogits = grad * (exp(logits - lse) - 1 at the target). A target out of range gives a row of "
             "NaN. lse is cross_entropy's; where it is 256 or more in size, and so too coarse, the row is "
             "summed again.",
      .inputs = {{"grad", "[N]", TG_TYPE(TG_F32)},
                 {"logits", "[N, V]", TG_FLOATS},
                 TARGET,
                 {"lse", "[N]", TG_TYPE(TG_F32)}},
      .outputs = {{"dlogits", "[N, V]", .like = "logits", .in_place = "logits"}}, .attrs = {IGNORE_INDEX},
      .reference = backward_reference, .splits = "N", .independent = "N", .error = tgi_elementwise_error,
      .cases = TG_LINES("N=37 V=1,8,255,264 logits.dtype=f32,f16,bf16",
                        "N=6 V=1000 target.dtype=i64 ignore_index=5",
                        "N=5 V=4104,5003 logits.dtype=bf16 logits.data=masked"),
      .large_cases = TG_LINES("N=16800 V=128256 logits.dtype=bf16"));

TG_TILE_KERNEL(cross_entropy);
TG_TILE_KERNEL(cross_entropy_remainder);
TG_TILE_KERNEL(cross_entropy_backward);

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    return tg_plan_rows_holding(planner, &cross_entropy_kernel, 0,
                                TG_ARGS(tg_arg_view(p->in[0]), tg_arg_column(p->in[1]),
                                        tg_arg_column(p->out[0]), tg_arg_column(p->out[1]),
                                        tg_arg_attr("ignore_index")));
}

static tg_status plan_backward(tg_planner *planner, const tg_problem *p) {
    tg_tensor remainder = tg_scratch(planner, TG_F32, 1, p->in[3]->shape);
    TG_TRY(tg_plan_tiles(planner, &cross_entropy_remainder_kernel,
                         TG_ARGS(tg_arg_column(&remainder), tg_arg_column(p->in[3]), tg_arg_view(p->in[1]),
                                 tg_arg_float(COARSE_LSE))));
    return tg_plan_tiles(planner, &cross_entropy_backward_kernel,
                         TG_ARGS(tg_arg_view(p->in[1]), tg_arg_column(p->in[0]), tg_arg_column(p->in[2]),
                                 tg_arg_column(p->in[3]), tg_arg_column(&remainder), tg_arg_view(p->out[0]),
                                 tg_arg_attr("ignore_index")));
}

TG_TILE_IMPL(cross_entropy, .plan = plan);
TG_TILE_IMPL(cross_entropy_backward, .plan = plan_backward);
