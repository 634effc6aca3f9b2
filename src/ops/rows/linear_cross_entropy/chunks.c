/* Plans linear_cross_entropy, one chunk of rows after another. The slopes come from the same logits as the
 * loss, so training takes three products and not four. */
#include "rows/linear_cross_entropy/chunks.h"
#include "common/column_sums.h"

TG_TILE_KERNEL(chunk_product);
TG_TILE_KERNEL(chunk_losses);
TG_TILE_KERNEL(sum_rows);

enum { MOST_LOGITS = 1 << 28, ROW_STEP = 128, LINE = 64 };

typedef struct chunks {
    const tg_problem *p;
    int64_t rows, count;
    tg_tensor logits, losses; /* [rows, V] and [N] */
    tg_tensor weight_sums;    /* [V, D]: of the chunks so far */
    tg_tensor bias_parts;     /* [count, V] */
} chunks;

static int64_t rows_of_a_chunk(const tg_problem *p) {
    int64_t all = tg_dim(p, "N"), most = tg_attr_int(p, "chunk_rows");
    if (most == 0) {
        most = MOST_LOGITS / (tg_dim(p, "V") ? tg_dim(p, "V") : 1) / ROW_STEP * ROW_STEP;
        most = most > ROW_STEP ? most : ROW_STEP;
    }
    return all < most ? all : most;
}

static tg_status plan_product(tg_planner *planner, const tg_tensor *a, const tg_tensor *b, const tg_tensor *c,
                              const tg_tensor *bias, const tg_tensor *earlier, double soft_cap) {
    return tg_plan_multiply(planner, &chunk_product_kernel,
                            TG_ARGS(tg_arg_view(a), tg_arg_view(b), tg_arg_view(c), tg_arg_view(bias),
                                    tg_arg_view(earlier), tg_arg_float(soft_cap),
                                    tg_arg_const(soft_cap > 0)));
}

static tg_status plan_slopes(tg_planner *planner, const chunks *all, int64_t index, const tg_tensor *slopes) {
    const tg_problem *p = all->p;
    int64_t first = index * all->rows, rows = slopes->shape[0];
    if (p->out[TGI_X_SLOPE]) {
        tg_tensor x_slope = tg_narrow(p->out[TGI_X_SLOPE], 0, first, rows);
        TG_TRY(plan_product(planner, slopes, p->in[TGI_WEIGHT], &x_slope, NULL, NULL, 0));
    }
    if (p->out[TGI_WEIGHT_SLOPE]) {
        tg_tensor by_class = tg_swap_axes(slopes, 0, 1), x = tg_narrow(p->in[TGI_X], 0, first, rows);
        const tg_tensor *sums = index == all->count - 1 ? p->out[TGI_WEIGHT_SLOPE] : &all->weight_sums;
        TG_TRY(plan_product(planner, &by_class, &x, sums, NULL, index > 0 ? &all->weight_sums : NULL, 0));
    }
    if (!p->out[TGI_BIAS_SLOPE])
        return TG_OK;
    tg_tensor part = tg_narrow(&all->bias_parts, 0, index, 1);
    part = tg_view(part.data, part.dtype, part.device, 1, &part.shape[1]);
    return tgi_plan_column_sums(planner, slopes, &part);
}

static tg_status plan_chunk(tg_planner *planner, const chunks *all, int64_t index) {
    const tg_problem *p = all->p;
    int64_t first = index * all->rows, left = tg_dim(p, "N") - first,
            rows = left < all->rows ? left : all->rows;
    double soft_cap = tg_attr_float(p, "soft_cap");
    bool has_slopes = p->out[TGI_X_SLOPE] || p->out[TGI_WEIGHT_SLOPE] || p->out[TGI_BIAS_SLOPE];
    tg_tensor x = tg_narrow(p->in[TGI_X], 0, first, rows), weight = tg_swap_axes(p->in[TGI_WEIGHT], 0, 1);
    tg_tensor target = tg_narrow(p->in[TGI_TARGET], 0, first, rows);
    tg_tensor logits = tg_narrow(&all->logits, 0, 0, rows), losses = tg_narrow(&all->losses, 0, first, rows);
    TG_TRY(plan_product(planner, &x, &weight, &logits, p->in[TGI_BIAS], NULL, soft_cap));
    TG_TRY(tg_plan_rows_holding(planner, &chunk_losses_kernel, has_slopes,
                                TG_ARGS(tg_arg_view(&logits), tg_arg_column(&target), tg_arg_column(&losses),
                                        tg_arg_view(has_slopes ? &logits : NULL), tg_arg_attr("ignore_index"),
                                        tg_arg_float(soft_cap), tg_arg_const(soft_cap > 0))));
    return plan_slopes(planner, all, index, &logits);
}

tg_status tgi_plan_linear_cross_entropy(tg_planner *planner, const tg_problem *p) {
    int64_t classes = tg_dim(p, "V"), padded = tg_ceil_div(classes, LINE) * LINE;
    chunks all = {p, .rows = rows_of_a_chunk(p)};
    all.count = all.rows ? tg_ceil_div(tg_dim(p, "N"), all.rows) : 1;
    all.logits = tg_scratch(planner, p->in[TGI_X]->dtype, 2, (int64_t[]){all.rows, padded});
    all.logits.shape[1] = classes;
    all.losses = tg_scratch(planner, TG_F32, 1, p->in[TGI_TARGET]->shape);
    const tg_tensor *weight_slope = p->out[TGI_WEIGHT_SLOPE];
    if (weight_slope)
        all.weight_sums = weight_slope->dtype == TG_F32 || all.count <= TGI_MOST_ROUNDED_CHUNKS
                              ? *weight_slope
                              : tg_scratch(planner, TG_F32, 2, weight_slope->shape);
    if (p->out[TGI_BIAS_SLOPE])
        all.bias_parts = tg_scratch(planner, TG_F32, 2, (int64_t[]){all.count, classes});

    for (int64_t index = 0; index < all.count; index++)
        TG_TRY(plan_chunk(planner, &all, index));
    if (p->out[TGI_BIAS_SLOPE])
        TG_TRY(tgi_plan_column_sums(planner, &all.bias_parts, p->out[TGI_BIAS_SLOPE]));
    return tg_plan_rows_holding(planner, &sum_rows_kernel, 0,
                                TG_ARGS(tg_arg_view(&all.losses), tg_arg_column(p->out[TGI_LOSS])));
}
