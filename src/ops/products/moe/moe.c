#include "common/activations.h"
#include "common/family.h"
#include "products/moe/layer.h"

enum { COLUMNS_AT_A_TIME = 8192, NO_EXPERT = -1 };

/* Adds one expert's share of the columns from `first` on. */
static void add_expert(const tg_problem *p, int64_t token, int64_t expert, double weight, int64_t first,
                       int64_t count, double *sums) {
    const tg_tensor *x = p->in[0], *w_gate_up = p->in[1], *w_down = p->in[2];
    int64_t width = tg_dim(p, "D"), units = tg_dim(p, "I");
    for (int64_t unit = 0; unit < units; unit++) {
        double gate = 0, up = 0;
        for (int64_t col = 0; col < width; col++) {
            double value = tg_get_at(x, token, col);
            gate += value * tg_get_at(w_gate_up, 2 * expert * units + unit, col);
            up += value * tg_get_at(w_gate_up, (2 * expert + 1) * units + unit, col);
        }
        double hidden = weight * exact_silu(gate) * up;
        for (int64_t col = 0; col < count; col++)
            sums[col] += hidden * tg_get_at(w_down, expert * width + first + col, unit);
    }
}

static void reference(const tg_problem *p) {
    const tg_tensor *weights = p->in[3], *ids = p->in[4];
    int64_t width = tg_dim(p, "D");
    for (int64_t token = 0; token < tg_dim(p, "T"); token++) {
        for (int64_t first = 0; first < width; first += COLUMNS_AT_A_TIME) {
            int64_t count = width - first < COLUMNS_AT_A_TIME ? width - first : COLUMNS_AT_A_TIME;
            double sums[COLUMNS_AT_A_TIME] = {0};
            bool in_range = true;
            for (int64_t choice = 0; choice < tg_cols(ids) && in_range; choice++) {
                double id = tg_get_at(ids, token, choice);
                in_range = id >= NO_EXPERT && id < (double)tg_dim(p, "E");
                if (in_range && id != NO_EXPERT)
                    add_expert(p, token, (int64_t)id, tg_get_at(weights, token, choice), first, count, sums);
            }
            for (int64_t col = 0; col < count; col++)
                tg_set_at(p->out[0], token, first + col, in_range ? sums[col] : NAN);
        }
    }
}

/* Rows of length 1 give gates of the size that a trained layer has, and a hidden layer that fits f16. */
static void fill_x(const tg_problem *p, const tg_tensor *x, uint64_t seed) {
    (void)p, (void)seed;
    for (int64_t row = 0, cols = tg_cols(x); row < tg_rows(x); row++) {
        double squares = 0;
        for (int64_t col = 0; col < cols; col++) {
            double value = tg_get_at(x, row, col);
            squares += value * value;
        }
        for (int64_t col = 0; col < cols && isnormal(squares); col++)
            tg_set_at(x, row, col, tg_get_at(x, row, col) / sqrt(squares));
    }
}

/* A token's weights have one sign. Two for the same expert could otherwise cancel, and leave only the
 * rounding. */
static void fill_weights(const tg_problem *p, const tg_tensor *weights, uint64_t seed) {
    (void)p, (void)seed;
    for (int64_t row = 0; row < tg_rows(weights); row++)
        for (int64_t col = 1; col < tg_cols(weights); col++)
            tg_set_at(weights, row, col, copysign(tg_get_at(weights, row, col), tg_get_at(weights, row, 0)));
}

static void fill_ids(const tg_problem *p, const tg_tensor *ids, uint64_t seed) {
    tgi_fill_indices(ids, tg_dim(p, "E"), seed);
}

/* The hidden layer is rounded to x's type. The units' errors are independent, so their sum stays within a few
 * roundings of the answer's size. */
static tg_tolerance error(const tg_problem *p, int output) {
    (void)output;
    tg_dtype dtype = p->in[0]->dtype;
    double rounding = dtype == TG_BF16 ? 0x1p-8 : dtype == TG_F16 ? 0x1p-11 : 0x1p-24;
    /* Short rows are judged by the mean token's size, and some have several times that. */
    if (tg_dim(p, "D") < 32)
        rounding *= 4;
    double units = (double)tg_dim(p, "I") * (double)tg_dim(p, "k");
    return (tg_tolerance){.relative =
                              4 * rounding + 3 * tg_mma_error((double)tg_dim(p, "D")) + tg_mma_error(units),
                          .absolute = dtype == TG_F16 ? 0x1p-22 * sqrt(units) : 0 /* its subnormals */};
}

static double expert_weights(const tg_problem *p) {
    return 3.0 * (double)tg_dim(p, "D") * (double)tg_dim(p, "I");
}

static double flops(const tg_problem *p) {
    return 2 * (double)tg_element_count(p->in[4]) * expert_weights(p);
}

/* Only the chosen experts are read: as many as an even draw is expected to choose. */
static double bytes(const tg_problem *p) {
    double experts = fmax(1, (double)tg_dim(p, "E"));
    double chosen = experts * (1 - pow(1 - 1 / experts, (double)tg_element_count(p->in[4])));
    return (chosen * expert_weights(p) + 2 * (double)tg_element_count(p->in[0])) *
           (double)tg_dtype_size(p->in[0]->dtype);
}

TG_OP(moe,
      .doc = "A mixture of SwiGLU experts. Row t of y is the sum over j of topk_weights[t, j] * w_down[e] "
             "(silu(gate) * up), where e is topk_ids[t, j], and gate and up are the halves of w_gate_up[e] "
             "x[t]. The hidden layer is rounded to x's type. An id of -1 adds nothing, whatever its weight. "
             "Any other id out of range gives a row of NaN.",
      .inputs = {{"x", "[T, D]", TG_FLOATS, .fill = fill_x},
                 {"w_gate_up", "[E, 2I, D]", .like = "x"},
                 {"w_down", "[E, D, I]", .like = "x"},
                 {"topk_weights", "[T, k]", TG_TYPE(TG_F32), "x", .fill = fill_weights},
                 {"topk_ids", "[T, k]", TG_INDICES, .fill = fill_ids}},
      .outputs = {{"y", "[T, D]", .like = "x"}}, .reference = reference, .backward = "moe_backward",
      .splits = "T", .independent = "T", .error = error, .flops = flops, .bytes = bytes,
      .cases = TG_LINES("T=21 D=40 E=5 I=24 k=2",
                        "dtype=bf16 T=1 D=72 E=70 I=17 k=8 topk_ids.dtype=i64 topk_weights.dtype=f32",
                        "dtype=bf16 T=3 D=2056 E=2 I=8 k=2", "dtype=bf16 T=4200 D=32 E=3 I=8 k=3"),
      .large_cases = TG_LINES("dtype=bf16 T=131080 D=2048 E=8 I=8 k=8"));

TG_TILE_IMPL(moe, .plan = tgi_plan_moe);
