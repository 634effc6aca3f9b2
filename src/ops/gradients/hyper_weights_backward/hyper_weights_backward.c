#include "common/family.h"
#include "gradients/hyper_weights_backward/plan.h"
#include "gradients/matmul_backward/cancelling.h"
#include "hyper_connections/hyper_weights/columns.h"

#include <stdlib.h>

/* The gradient of u. */
static double before_gate(const tg_problem *p, int64_t row, int64_t col) {
    double y = tg_get_at(p->in[Y], row, col), height = tgi_gate_height(p, col);
    return tg_get_at(p->in[GRAD], row, col) * (height == 0 ? 1 : y * (1 - y / height));
}

/* What a row of x is multiplied by, for its gradient through rms. A saturated gate passes nothing. */
static double through_rms(const tg_problem *p, int64_t row) {
    double sum = 0;
    for (int64_t col = 0; col < tg_cols(p->in[Y]); col++) {
        double y = tg_get_at(p->in[Y], row, col), height = tgi_gate_height(p, col);
        if (height != 0 && (y == 0 || y == height))
            continue;
        double u = height == 0 ? y : log(y / (height - y));
        sum += before_gate(p, row, col) * (u - tg_get(p->in[BIAS], col));
    }
    return -sum / (double)tg_dim(p, "K") / pow(tg_get(p->in[RMS], row), 2);
}

static void set_dx(const tg_problem *p, const double *dsums) {
    int64_t cols = tg_cols(p->in[Y]);
    for (int64_t row = 0; row < tg_dim(p, "T"); row++) {
        double factor = through_rms(p, row);
        for (int64_t k = 0; k < tg_dim(p, "K"); k++) {
            double sum = factor * tg_get_at(p->in[X], row, k);
            for (int64_t col = 0; col < cols; col++)
                sum += dsums[row * cols + col] * tg_get_at(p->in[WEIGHT], k, col);
            tg_set_at(p->out[DX], row, k, sum);
        }
    }
}

static void reference(const tg_problem *p) {
    int64_t rows = tg_dim(p, "T"), cols = tg_cols(p->in[Y]);
    double *dsums = calloc((size_t)(rows * cols + 1), sizeof *dsums);
    if (!dsums) {
        tgi_fill_with_nan(p);
        return;
    }
    for (int64_t i = 0; i < rows * cols; i++)
        dsums[i] =
            before_gate(p, i / cols, i % cols) * tgi_column_scale(p, i % cols) / tg_get(p->in[RMS], i / cols);
    if (p->out[DX])
        set_dx(p, dsums);
    for (int64_t i = 0; p->out[DWEIGHT] && i < tg_element_count(p->out[DWEIGHT]); i++) {
        double sum = 0;
        for (int64_t row = 0; row < rows; row++)
            sum += tg_get_at(p->in[X], row, i / cols) * dsums[row * cols + i % cols];
        tg_set(p->out[DWEIGHT], i, sum);
    }
    for (int64_t col = 0; p->out[DBIAS] && col < cols; col++) {
        double sum = 0;
        for (int64_t row = 0; row < rows; row++)
            sum += before_gate(p, row, col);
        tg_set(p->out[DBIAS], col, sum);
    }
    free(dsums);
}

/* Some gates are saturated, at either end. */
static void fill_y(const tg_problem *p, const tg_tensor *y, uint64_t seed) {
    (void)seed;
    for (int64_t i = 0, count = tg_element_count(y); i < count; i++) {
        double height = tgi_gate_height(p, i % tg_cols(y)), u = tg_get(y, i) * (i % 7 == 3 ? 1e30 : 1);
        if (height != 0)
            tg_set(y, i, height / (1 + exp(-u)));
    }
}

static void fill_rms(const tg_problem *p, const tg_tensor *rms, uint64_t seed) {
    (void)p, (void)seed;
    for (int64_t i = 0, count = tg_element_count(rms); i < count; i++)
        tg_set(rms, i, 0.5 + fabs(tg_get(rms, i)));
}

/* The gradient of the product is rounded to x's type, for the tensor cores. */
static tg_tolerance error(const tg_problem *p, int output) {
    if (output == DBIAS)
        return tgi_cancelling_error(p->in[GRAD], NULL, tg_dim(p, "T"));
    tg_tolerance tolerance = output == DX ? tgi_cancelling_error(p->in[GRAD], p->in[X], tg_cols(p->in[Y]))
                                          : tgi_cancelling_error(p->in[GRAD], p->in[X], tg_dim(p, "T"));
    tolerance.relative += 4 * tg_unit_roundoff(p->in[X]->dtype);
    return tolerance;
}

TG_OP(hyper_weights_backward,
      .doc = "The gradients of hyper_weights' inputs, for n streams. It finds u again from y, so it needs no "
             "pass over x for that.",
      .inputs = {{"x", "[T, K]", TG_FLOATS},
                 {"weight", "[K, streams*(streams+2)]", .like = "x"},
                 {"bias", "[streams*(streams+2)]", TG_TYPE(TG_F32), "x"},
                 {"y", "[T, streams*(streams+2)]", TG_TYPE(TG_F32), .fill = fill_y},
                 {"rms", "[T]", TG_TYPE(TG_F32), .fill = fill_rms},
                 {"grad", "[T, streams*(streams+2)]", TG_TYPE(TG_F32)}},
      .outputs = {{"dx", "[T, K]", .like = "x", .optional = true},
                  {"dweight", "[K, streams*(streams+2)]", .like = "x", .optional = true},
                  {"dbias", "[streams*(streams+2)]", TG_TYPE(TG_F32), "bias", .optional = true}},
      .attrs = {TGI_COLUMN_ATTRS}, .reference = reference, .splits = "T", .error = error,
      .cases = TG_LINES("T=19 K=72 streams=4 pre_scale=0.5 post_scale=-1 mix_scale=2 dx=1 dweight=1 dbias=1",
                        "dtype=bf16 T=300 K=131 streams=3 bias.dtype=f32 dx=1 dweight=1 dbias=1",
                        "dtype=bf16 T=5 K=40 streams=8 dx=1 dweight=1"));

TG_TILE_IMPL(hyper_weights_backward, .plan = tgi_plan_hyper_weights_backward);
