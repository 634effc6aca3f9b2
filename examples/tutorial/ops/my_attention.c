#include <math.h>
#include <tilegym/attention.h>

static double scale_of(const tg_problem *p) { return 1 / sqrt(fmax(1, (double)tg_dim(p, "D"))); }

/* A row counts through all sequences, heads and tokens. */
static double score_of(const tg_problem *p, int64_t query, int64_t key) {
    double dot = 0;
    for (int64_t d = 0, depth = tg_cols(p->in[0]); d < depth; d++)
        dot += tg_get_at(p->in[0], query, d) * tg_get_at(p->in[1], key, d);
    return dot * scale_of(p);
}

static void reference(const tg_problem *p) {
    const tg_tensor *v = p->in[2], *o = p->out[0];
    int64_t depth = tg_cols(o);
    for (int64_t query = 0; query < tg_rows(o); query++) {
        int64_t first = query - query % tg_dim(p, "S");
        double top = -INFINITY, total = 0, sum[256] = {0};
        for (int64_t key = first; key <= query; key++)
            top = fmax(top, score_of(p, query, key));
        for (int64_t key = first; key <= query; key++) {
            double score = score_of(p, query, key), weight = score == -INFINITY ? 0 : exp(score - top);
            total += weight;
            for (int64_t d = 0; d < depth; d++)
                sum[d] += weight * tg_get_at(v, key, d);
        }
        for (int64_t d = 0; d < depth; d++)
            tg_set_at(o, query, d, total == 0 ? 0 : sum[d] / total);
    }
}

static tg_status check(const tg_problem *p) {
    long long depth = tg_dim(p, "D");
    return depth <= 256 ? TG_OK : tg_fail(TG_ERR_SHAPE, "D is %lld; the limit is 256", depth);
}

static double largest(const tg_tensor *t) {
    double found = 0;
    for (int64_t i = 0, count = tg_element_count(t); i < count; i++)
        found = isfinite(tg_get(t, i)) ? fmax(found, fabs(tg_get(t, i))) : found;
    return found;
}

/* An error in a score is a relative one in its weight, and each weight is then rounded to v's type. */
static tg_tolerance error(const tg_problem *p, int output) {
    (void)output;
    tg_dtype dtype = p->in[0]->dtype;
    double rounding = dtype == TG_BF16 ? 0x1p-8 : dtype == TG_F16 ? 0x1p-11 : 0x1p-24;
    double scores = largest(p->in[0]) * largest(p->in[1]) * tg_mma_error((double)tg_dim(p, "D"));
    double sums = tg_mma_error((double)tg_dim(p, "S"));
    return (tg_tolerance){.absolute = (scores + rounding + sums) * largest(p->in[2])};
}

TG_OP(my_attention, .doc = "o = softmax(q k' / sqrt(D)) v, where each token sees itself and those before it.",
      .inputs = {{"q", "[B, H, S, D]", TG_FLOATS},
                 {"k", "[B, H, S, D]", .like = "q"},
                 {"v", "[B, H, S, D]", .like = "q"}},
      .outputs = {{"o", "[B, H, S, D]", .like = "q"}}, .check = check, .reference = reference,
      .independent = "B H", .error = error, .cases = TG_LINES("B=1 H=2 S=70 D=64", "B=2 H=1 S=9 D=5"));

TG_TILE_KERNEL(my_attention);

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    return tg_plan_attention(planner, &my_attention_kernel, NULL,
                             TG_ARGS(tg_arg_view(p->in[0]), tg_arg_view(p->in[1]), tg_arg_view(p->in[2]),
                                     tg_arg_view(p->out[0]), tg_arg_float(scale_of(p))));
}

TG_TILE_IMPL(my_attention, .plan = plan);
