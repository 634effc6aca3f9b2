#include "rows/linear_cross_entropy/chunks.h"
#include "common/column_sums.h"

TG_TILE_KERNEL(chunk_product);
TG_TILE_KERNEL(sum_rows);

enum { USUAL_LOGITS = 1 << 27, ROW_STEP = 128, LINE = 64 };

static bool has_slopes(const tg_problem *p, const tg_tensor *bias_slope) {
    return p->out[TGI_X_SLOPE] || p->out[TGI_WEIGHT_SLOPE] || bias_slope;
}

tg_status tgi_check_slopes(const tg_problem *p, const tg_tensor *bias_slope) {
    if (p->in[TGI_X]->dtype != TG_F16 || !has_slopes(p, bias_slope))
        return TG_OK;
    return tg_fail(TG_ERR_DTYPE,
                   "x is f16, which cannot hold the slopes of a loss that is not yet scaled; to "
                   "train, use bf16 or f32, or make the logits first");
}

/* Larger chunks than usual take less room than an f32 copy of weight_slope, up to a point. */
static int64_t default_rows(const tg_problem *p) {
    const tg_tensor *slope = p->out[TGI_WEIGHT_SLOPE];
    int64_t usual = USUAL_LOGITS / (tg_dim(p, "V") ? tg_dim(p, "V") : 1) / ROW_STEP * ROW_STEP;
    int64_t few = tg_ceil_div(tg_dim(p, "N"), (int64_t)TGI_MOST_ROUNDED_CHUNKS * ROW_STEP) * ROW_STEP;
    usual = usual > ROW_STEP ? usual : ROW_STEP;
    return slope && slope->dtype != TG_F32 && few > usual && few - usual <= 2 * tg_cols(slope) ? few : usual;
}

static int64_t rows_of_a_chunk(const tg_problem *p) {
    int64_t all = tg_dim(p, "N"), given = tg_attr_int(p, "chunk_rows"),
            most = given ? given : default_rows(p);
    return all < most ? all : most;
}

tg_tensor tgi_chunk_logits(tg_planner *planner, const tgi_chunks *all) {
    int64_t classes = tg_dim(all->p, "V"), padded = tg_ceil_div(classes, LINE) * LINE;
    tg_tensor logits = tg_scratch(planner, all->p->in[TGI_X]->dtype, 2, (int64_t[]){all->rows, padded});
    logits.shape[1] = classes;
    return logits;
}

tgi_chunks tgi_chunks_of(tg_planner *planner, const tg_problem *p, const tg_tensor *bias_slope) {
    const tg_tensor *weight_slope = p->out[TGI_WEIGHT_SLOPE];
    tgi_chunks all = {p, bias_slope, has_slopes(p, bias_slope), .rows = rows_of_a_chunk(p)};
    all.count = all.rows ? tg_ceil_div(tg_dim(p, "N"), all.rows) : 1;
    all.logits = tgi_chunk_logits(planner, &all);
    all.losses = tg_scratch(planner, TG_F32, 1, p->in[TGI_X]->shape);
    if (weight_slope)
        all.weight_sums = weight_slope->dtype == TG_F32 || all.count <= TGI_MOST_ROUNDED_CHUNKS
                              ? *weight_slope
                              : tg_scratch(planner, TG_F32, 2, weight_slope->shape);
    if (bias_slope)
        all.bias_parts = tg_scratch(planner, TG_F32, 2, (int64_t[]){all.count, tg_dim(p, "V")});
    return all;
}

static int64_t rows_in(const tgi_chunks *all, int64_t index) {
    int64_t left = tg_dim(all->p, "N") - index * all->rows;
    return left < all->rows ? left : all->rows;
}

tg_tensor tgi_chunk_of(const tgi_chunks *all, int64_t index, const tg_tensor *operand) {
    return tg_narrow(operand, 0, index * all->rows, rows_in(all, index));
}

tg_tensor tgi_used_by_chunk(const tgi_chunks *all, int64_t index, const tg_tensor *logits) {
    return tg_narrow(logits, 0, 0, rows_in(all, index));
}

static tg_status plan_product(tg_planner *planner, const tg_tensor *a, const tg_tensor *b, const tg_tensor *c,
                              const tg_tensor *earlier, tgi_head finish) {
    return tg_plan_multiply(planner, &chunk_product_kernel,
                            TG_ARGS(tg_arg_view(a), tg_arg_view(b), tg_arg_view(c), tg_arg_view(finish.bias),
                                    tg_arg_view(earlier), tg_arg_float(finish.cap),
                                    tg_arg_const(finish.shaping), tg_arg_float(finish.scale)));
}

tg_status tgi_plan_chunk_logits(tg_planner *planner, const tgi_chunks *all, int64_t index, tgi_head head,
                                const tg_tensor *logits) {
    tg_tensor x = tgi_chunk_of(all, index, head.x), weight = tg_swap_axes(head.weight, 0, 1);
    return plan_product(planner, &x, &weight, logits, NULL, head);
}

tg_status tgi_plan_chunk_slopes(tg_planner *planner, const tgi_chunks *all, int64_t index) {
    const tg_problem *p = all->p;
    tg_tensor slopes = tgi_used_by_chunk(all, index, &all->logits);
    tgi_head plain = {0};
    if (p->out[TGI_X_SLOPE]) {
        tg_tensor x_slope = tgi_chunk_of(all, index, p->out[TGI_X_SLOPE]);
        TG_TRY(plan_product(planner, &slopes, p->in[TGI_WEIGHT], &x_slope, NULL, plain));
    }
    if (p->out[TGI_WEIGHT_SLOPE]) {
        tg_tensor by_class = tg_swap_axes(&slopes, 0, 1), x = tgi_chunk_of(all, index, p->in[TGI_X]);
        const tg_tensor *sums = index == all->count - 1 ? p->out[TGI_WEIGHT_SLOPE] : &all->weight_sums;
        TG_TRY(plan_product(planner, &by_class, &x, sums, index > 0 ? &all->weight_sums : NULL, plain));
    }
    if (!all->bias_slope)
        return TG_OK;
    tg_tensor part = tg_narrow(&all->bias_parts, 0, index, 1);
    part = tg_view(part.data, part.dtype, part.device, 1, &part.shape[1]);
    return tgi_plan_column_sums(planner, &slopes, &part);
}

tg_status tgi_plan_chunk_sums(tg_planner *planner, const tgi_chunks *all) {
    if (all->bias_slope)
        TG_TRY(tgi_plan_column_sums(planner, &all->bias_parts, all->bias_slope));
    return tg_plan_rows_holding(planner, &sum_rows_kernel, 0,
                                TG_ARGS(tg_arg_view(&all->losses), tg_arg_column(all->p->out[TGI_LOSS])));
}
