#include "quantised/quantise/groups.h"

/* Along one axis: `count` groups of `size` values each, after `skipped` whole ones of `step`. */
typedef struct run {
    int64_t skipped, step, count, size;
} run;

static run run_of(int64_t extent, int64_t step, bool is_edge) {
    return is_edge ? (run){extent / step, step, extent % step != 0, extent % step}
                   : (run){0, step, extent / step, step};
}

static run in_units(run r, int64_t unit) { return (run){r.skipped, r.step / unit, r.count, r.size / unit}; }
static run one_each(run r) { return (run){r.skipped, 1, r.count, 1}; }

static tg_tensor cut(const tg_tensor *whole, run down, run across) {
    tg_tensor t = tg_narrow(whole, -2, down.skipped * down.step, down.count * down.size);
    t = tg_narrow(&t, -1, across.skipped * across.step, across.count * across.size);
    int64_t row_stride = t.stride[t.rank - 2], col_stride = t.stride[t.rank - 1];
    const int64_t shape[] = {down.count, across.count, down.size, across.size};
    const int64_t stride[] = {down.size * row_stride, across.size * col_stride, row_stride, col_stride};
    t.rank += 2;
    for (int n = 0; n < 4; n++) {
        t.shape[t.rank - 4 + n] = shape[n];
        t.stride[t.rank - 4 + n] = stride[n];
    }
    return t;
}

bool tgi_groups_of_shape(const tgi_grouped *whole, int shape, tgi_grouped *part) {
    const tg_tensor *values = &whole->values;
    run down = run_of(values->shape[values->rank - 2], whole->rows, shape / 2);
    run across = run_of(tg_cols(values), whole->cols, shape % 2);
    if (down.count == 0 || across.count == 0 || tg_element_count(values) == 0)
        return false;
    *part =
        (tgi_grouped){cut(values, down, across),
                      cut(&whole->codes, down, in_units(across, tg_cols(values) / tg_cols(&whole->codes))),
                      cut(&whole->scales, one_each(down), one_each(across)), down.size, across.size};
    return true;
}

tg_status tgi_check_grouped_rank(const tg_problem *p) {
    if (p->in[0]->rank + 2 <= TG_MAX_RANK)
        return TG_OK;
    return tg_fail(TG_ERR_SHAPE, "x has %d axes; the limit is %d", p->in[0]->rank, TG_MAX_RANK - 2);
}
