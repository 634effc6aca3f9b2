#include "rows/cross_entropy/terms.h"

#include "common/exponentials.h"

#include <tilegym/tiling.h>

tgi_terms tgi_terms_of(const tg_problem *p, const tg_tensor *class_weights) {
    tgi_terms terms = {.scale = tg_attr_float(p, "logit_scale"),
                       .cap = tg_attr_float(p, "soft_cap"),
                       .smoothing = tg_attr_float(p, "label_smoothing"),
                       .z_loss = tg_attr_float(p, "z_loss"),
                       .class_weights = class_weights,
                       .classes = tg_dim(p, "V")};
    terms.kinds = (terms.scale != 1 ? TGI_SCALED : 0) | (tg_attr_given(p, "soft_cap") ? TGI_CAPPED : 0) |
                  (terms.smoothing > 0 ? TGI_SMOOTHED : 0) | (terms.z_loss > 0 ? TGI_Z_LOSS : 0);
    return terms;
}

void tgi_fill_class_weights(const tg_problem *p, const tg_tensor *weights, uint64_t seed) {
    (void)p, (void)seed;
    for (int64_t i = 0; i < tg_element_count(weights); i++)
        tg_set(weights, i, 0.25 + fabs(tg_get(weights, i)));
}

bool tgi_is_ignored(const tg_problem *p, double target) {
    return target == (double)tg_attr_int(p, "ignore_index");
}

bool tgi_is_class(const tgi_terms *terms, double target) {
    return target >= 0 && target < (double)terms->classes;
}

double tgi_class_weight(const tgi_terms *terms, double target) {
    bool has_weight = terms->class_weights && tgi_is_class(terms, target);
    return has_weight ? tg_get(terms->class_weights, (int64_t)target) : 1;
}

double tgi_shaped_logit(const tgi_terms *terms, double logit) {
    double scaled = logit * terms->scale;
    return terms->kinds & TGI_CAPPED ? terms->cap * tanh(scaled / terms->cap) : scaled;
}

double tgi_target_count(const tg_problem *p, const tgi_terms *terms, const tg_tensor *targets) {
    double count = 0;
    for (int64_t row = 0; row < tg_element_count(targets); row++)
        if (!tgi_is_ignored(p, tg_get(targets, row)))
            count += tgi_class_weight(terms, tg_get(targets, row));
    return count;
}

/* The weight in a row's loss of -log(chance) of this class. */
static double label_of(const tgi_terms *terms, int64_t col, double target) {
    double share =
        ((double)col == target) * (1 - terms->smoothing) + terms->smoothing / (double)terms->classes;
    return share * tgi_class_weight(terms, (double)col);
}

double tgi_row_loss(const tgi_terms *terms, const double *shaped, double target, double *lse) {
    tg_tensor row = tg_view((void *)shaped, TG_F64, TG_HOST, 1, &terms->classes);
    tgi_exponentials sum = exact_exponentials(&row, 0);
    *lse = sum.shift + log(sum.total);
    double loss = terms->kinds & TGI_Z_LOSS ? terms->z_loss * *lse * *lse : 0;
    for (int64_t col = 0; col < terms->classes; col++)
        if (terms->kinds & TGI_SMOOTHED || (double)col == target)
            loss += label_of(terms, col, target) * ((sum.shift - shaped[col]) + log(sum.total));
    return tgi_is_class(terms, target) ? loss : NAN;
}

void tgi_row_slopes(const tgi_terms *terms, double *shaped, double target, double lse, double rest) {
    double rise = terms->kinds & TGI_Z_LOSS ? 2 * terms->z_loss * lse : 0;
    for (int64_t col = 0; col < terms->classes; col++)
        rise += label_of(terms, col, target);
    for (int64_t col = 0; col < terms->classes; col++) {
        double slope = exp(shaped[col] - lse - rest) * rise - label_of(terms, col, target);
        double flattening = terms->kinds & TGI_CAPPED ? 1 - pow(shaped[col] / terms->cap, 2) : 1;
        shaped[col] = tgi_is_class(terms, target) ? slope * flattening * terms->scale : NAN;
    }
}

TG_TILE_KERNEL(sum_rows);
TG_TILE_KERNEL(cross_entropy_totals);

tg_status tgi_plan_weight_sum(tg_planner *planner, const tgi_terms *terms, tg_arg *weight_sum) {
    *weight_sum = tg_arg_view(NULL);
    if (!terms->class_weights || !(terms->kinds & TGI_SMOOTHED))
        return TG_OK;
    tg_tensor sum = tg_scratch(planner, TG_F32, 1, (int64_t[]){1});
    *weight_sum = tg_arg_view(&sum);
    return tg_plan_rows_holding(planner, &sum_rows_kernel, 0,
                                TG_ARGS(tg_arg_view(terms->class_weights), *weight_sum));
}

tg_status tgi_plan_totals(tg_planner *planner, const tgi_terms *terms, const tg_tensor *losses,
                          const tg_tensor *targets, const tg_tensor *total, const tg_tensor *count) {
    if (!total && !count)
        return TG_OK;
    tg_arg args[7] = {tg_arg_view(losses), tg_arg_index_view(targets), tg_arg_view(terms->class_weights),
                      tg_arg_view(total),  tg_arg_view(count),         tg_arg_attr("ignore_index")};
    tg_stack_rows(args);
    tg_launch launch = tg_tile_launch(planner, &cross_entropy_totals_kernel, TG_SIZES({{1, 2048}}), args);
    launch.blocks = 1;
    return tg_record(planner, &launch, args);
}
