#include "common/family.h"
#include "norms/group_norm/groups.h"

static tg_status check(const tg_problem *p) {
    long long channels = tg_dim(p, "C"), groups = tg_attr_int(p, "groups");
    if (channels % groups != 0)
        return tg_fail(TG_ERR_SHAPE, "C = %lld channels do not make groups=%lld equal groups", channels,
                       groups);
    return TG_OK;
}

/* In row-major order, each group's elements follow each other. */
static int64_t group_size(const tg_problem *p) {
    return tg_dim(p, "C") / tg_attr_int(p, "groups") * tg_dim(p, "S");
}
static int64_t group_count(const tg_problem *p) { return tg_dim(p, "B") * tg_attr_int(p, "groups"); }

static double of_channel(const tg_tensor *values, const tg_tensor *x, int64_t index, double otherwise) {
    return values ? tg_get(values, index / x->shape[2] % x->shape[1]) : otherwise;
}

static void reference(const tg_problem *p) {
    const tg_tensor *x = p->in[0];
    for (int64_t group = 0, size = group_size(p); group < group_count(p); group++) {
        int64_t first = group * size, end = first + size;
        double total = 0, squares = 0;
        for (int64_t i = first; i < end; i++)
            total += tg_get(x, i);
        double mean = total / (double)size;
        for (int64_t i = first; i < end; i++)
            squares += pow(tg_get(x, i) - mean, 2);
        double rstd = 1 / sqrt(squares / (double)size + tg_attr_float(p, "eps"));
        if (p->out[1])
            tg_set(p->out[1], group, mean);
        if (p->out[2])
            tg_set(p->out[2], group, rstd);
        for (int64_t i = first; i < end; i++)
            tg_set(p->out[0], i,
                   (tg_get(x, i) - mean) * rstd * of_channel(p->in[1], x, i, 1) +
                       of_channel(p->in[2], x, i, 0));
    }
}

enum { GRAD, X, MEAN, RSTD, WEIGHT };

static double normal_at(const tg_problem *p, int64_t group, int64_t index) {
    return (tg_get(p->in[X], index) - tg_get(p->in[MEAN], group)) * tg_get(p->in[RSTD], group);
}

static void sum_channels(const tg_problem *p) {
    int64_t channels = tg_dim(p, "C"), length = tg_dim(p, "S"), size = group_size(p);
    for (int64_t channel = 0; channel < channels; channel++) {
        double dweight = 0, dbias = 0;
        for (int64_t n = 0, count = tg_dim(p, "B") * length; n < count; n++) {
            int64_t i = (n / length * channels + channel) * length + n % length;
            dweight += tg_get(p->in[GRAD], i) * normal_at(p, i / size, i);
            dbias += tg_get(p->in[GRAD], i);
        }
        if (p->out[1])
            tg_set(p->out[1], channel, dweight);
        if (p->out[2])
            tg_set(p->out[2], channel, dbias);
    }
}

static double weighted_grad(const tg_problem *p, int64_t index) {
    return tg_get(p->in[GRAD], index) * of_channel(p->in[WEIGHT], p->in[X], index, 1);
}

static void backward_reference(const tg_problem *p) {
    sum_channels(p);
    for (int64_t group = 0, size = group_size(p); group < group_count(p); group++) {
        double along = 0, level = 0;
        for (int64_t i = group * size; i < (group + 1) * size; i++) {
            along += weighted_grad(p, i) * normal_at(p, group, i) / (double)size;
            level += weighted_grad(p, i) / (double)size;
        }
        for (int64_t i = group * size; i < (group + 1) * size; i++)
            tg_set(p->out[0], i,
                   (weighted_grad(p, i) - level - normal_at(p, group, i) * along) *
                       tg_get(p->in[RSTD], group));
    }
}

/* A mean near 0 is what is left of larger values, and there may be no others to take its size from. */
static tg_tolerance error(const tg_problem *p, int output) {
    return (tg_tolerance){tg_sum_error((double)group_size(p)),
                          output == 1 ? 0x1p-22 * tgi_largest(p->in[0]) : 0};
}

/* As in layer_norm_backward, the rounding of a large mean gradient shows in what is left of dx. */
static tg_tolerance backward_error(const tg_problem *p, int output) {
    if (output > 0)
        return (tg_tolerance){.relative = tg_sum_error((double)tg_dim(p, "B") * (double)tg_dim(p, "S"))};
    double level = tgi_largest(p->in[GRAD]) * (p->in[WEIGHT] ? tgi_largest(p->in[WEIGHT]) : 1);
    return (tg_tolerance){tg_sum_error((double)group_size(p)), 0x1p-22 * level * tgi_largest(p->in[RSTD])};
}

#define GROUPS                                                                                               \
    { "groups", TG_ATTR_INT, .min = 1, .max = 0x1p30, .required = true, .doc = "It divides C." }
#define CASES(keys)                                                                                          \
    TG_LINES("B=2 C=6 S=72 groups=2" keys, "dtype=bf16 B=1 C=10 S=1,2051 groups=1" keys,                     \
             "dtype=f32 B=3 C=70 S=5 groups=1,70", "dtype=bf16 B=1 C=40 S=1032 groups=1" keys)

TG_OP(group_norm,
      .doc =
          "layer_norm over each group of neighbouring channels in each of B images, with a weight and a bias "
          "for each channel. S counts an image's pixels.",
      .inputs = {{"x", "[B, C, S]", TG_FLOATS},
                 {"weight", "[C]", TG_TYPE(TG_F32), "x", .optional = true},
                 {"bias", "[C]", TG_TYPE(TG_F32), "x", .optional = true}},
      .outputs = {{"y", "[B, C, S]", .like = "x", .in_place = "x"},
                  {"mean", "[B, groups]", TG_TYPE(TG_F32), .optional = true},
                  {"rstd", "[B, groups]", TG_TYPE(TG_F32), .optional = true}},
      .attrs = {GROUPS, TGI_EPS_ATTR(1e-5, "the variance")}, .check = check, .reference = reference,
      .backward = "group_norm_backward", .splits = "B", .independent = "B", .error = error,
      .cases = CASES(" weight=1 bias=1 mean=1 rstd=1 eps=0.01"),
      .large_cases = TG_LINES("dtype=bf16 B=1025 C=512 S=4096 groups=32"));

TG_OP(group_norm_backward, .doc = "The gradients of group_norm's x, weight and bias." TGI_BIAS_FOR_TYPE_DOC,
      .inputs = {{"grad", "[B, C, S]", TG_FLOATS},
                 {"x", "[B, C, S]", .like = "grad"},
                 {"mean", "[B, groups]", TG_TYPE(TG_F32)},
                 {"rstd", "[B, groups]", TG_TYPE(TG_F32)},
                 {"weight", "[C]", TG_TYPE(TG_F32), "x", .optional = true},
                 TGI_BIAS_FOR_TYPE("[C]", "weight")},
      .outputs = {{"dx", "[B, C, S]", .like = "grad", .in_place = "grad x"},
                  {"dweight", "[C]", TG_TYPE(TG_F32), "weight", .optional = true},
                  {"dbias", "[C]", TG_TYPE(TG_F32), "bias", .optional = true}},
      .attrs = {GROUPS}, .check = check, .reference = backward_reference, .splits = "B",
      .error = backward_error, .cases = CASES(" weight=1 dweight=1 dbias=1"));

TG_TILE_IMPL(group_norm, .plan = tgi_plan_group_norm);
TG_TILE_IMPL(group_norm_backward, .plan = tgi_plan_group_norm_backward);
