#include "common/family.h"

static void reference(const tg_problem *p) {
    double lr = tg_attr_float(p, "lr") * (p->in[5] ? tg_get(p->in[5], 0) : 1), step = tg_get(p->in[4], 0);
    double beta1 = tg_attr_float(p, "beta1"), beta2 = tg_attr_float(p, "beta2"),
           eps = tg_attr_float(p, "eps");
    double decay = 1 - lr * tg_attr_float(p, "weight_decay");
    double correction1 = step < 1 ? NAN : 1 - pow(beta1, step), correction2 = 1 - pow(beta2, step);
    for (int64_t i = 0, count = tg_element_count(p->in[0]); i < count; i++) {
        double param = tg_get(p->in[0], i), grad = tg_get(p->in[1], i);
        double m = beta1 * tg_get(p->in[2], i) + (1 - beta1) * grad;
        double v = beta2 * tg_get(p->in[3], i) + (1 - beta2) * grad * grad;
        tg_set(p->out[0], i, param * decay - lr * (m / correction1) / (sqrt(v / correction2) + eps));
        tg_set(p->out[1], i, m);
        tg_set(p->out[2], i, v);
    }
}

static tg_status check(const tg_problem *p) {
    double beta1 = tg_attr_float(p, "beta1"), beta2 = tg_attr_float(p, "beta2");
    if (beta1 == 1 || beta2 == 1)
        return tg_fail(TG_ERR_ARGUMENT, "beta1 is %g and beta2 is %g; expected both below 1", beta1, beta2);
    if (p->in[2]->dtype == TG_BF16 && fmax(beta1, beta2) > 0.996)
        return tg_fail(TG_ERR_DTYPE, "m and v are bf16, which rounds a decay of %g away; keep them in f32",
                       fmax(beta1, beta2));
    return TG_OK;
}

/* For v, and for step. */
static void fill_positive(const tg_problem *p, const tg_tensor *tensor, uint64_t seed) {
    (void)p, (void)seed;
    for (int64_t i = 0, count = tg_element_count(tensor); i < count; i++)
        tg_set(tensor, i, tg_get(tensor, i) == 0 ? 1 : fabs(tg_get(tensor, i)));
}

TG_OP(
    adamw,
    .doc =
        "One step of AdamW, as in PyTorch; usually in place. step counts from 1, and lr_scale multiplies lr. "
        "Both are tensors, so that they can change between replays of a CUDA graph. A step below 1 is an "
        "error on the cpu backend; elsewhere it makes param_out NaN. m and v may be bf16 only if both betas "
        "are at most 0.996, since bf16 would round a slower decay away.",
    .inputs = {{"param", "[...]", TG_FLOATS},
               {"grad", "[...]", TG_FLOATS, "param"},
               {"m", "[...]", TG_TYPE(TG_F32) | TG_TYPE(TG_BF16)},
               {"v", "[...]", .like = "m", .fill = fill_positive},
               {"step", "[]", TG_INDICES, .fill = fill_positive},
               {"lr_scale", "[]", TG_TYPE(TG_F32), .optional = true}},
    .outputs = {{"param_out", "[...]", .like = "param", .in_place = "param"},
                {"m_out", "[...]", .like = "m", .in_place = "m"},
                {"v_out", "[...]", .like = "v", .in_place = "v"}},
    .attrs = {{"lr", TG_ATTR_FLOAT, .fallback.f = 1e-3, .max = FLT_MAX, .runtime = true,
               .doc = "The learning rate."},
              {"beta1", TG_ATTR_FLOAT, .fallback.f = 0.9, .max = 1, .doc = "The decay of m; below 1."},
              {"beta2", TG_ATTR_FLOAT, .fallback.f = 0.999, .max = 1, .doc = "The decay of v; below 1."},
              TGI_EPS_ATTR(1e-8, "the root of the corrected v"),
              {"weight_decay", TG_ATTR_FLOAT, .fallback.f = 0.01, .max = FLT_MAX, .runtime = true,
               .doc = "Each step shrinks param by lr times this."}},
    .check = check, .reference = reference, .splits = "...", .independent = "...",
    .cases = TG_LINES(
        TGI_ELEMENTWISE_CASES("lr=2 m.dtype=f32"),
        "shape=264 lr=2 m.dtype=f32 lr_scale=1 beta1=0,0.5 beta2=0.9 eps=0.1 weight_decay=0.2 step.dtype=i64",
        "shape=264 lr=2 grad.dtype=bf16 m.dtype=f32,bf16 beta2=0.95"));

TG_TILE_KERNEL(adamw);

static tg_status check_step(const void *state, const tg_problem *p, tg_stream stream, void *workspace) {
    (void)state, (void)stream, (void)workspace;
    double step = tg_get(p->in[4], 0);
    return step < 1 ? tg_fail(TG_ERR_ARGUMENT, "input step is %.0f; steps count from 1", step) : TG_OK;
}

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    double beta1 = tg_attr_float(p, "beta1"), beta2 = tg_attr_float(p, "beta2");
    if (p->in[4]->device == TG_HOST) /* reading it from a GPU would stall the stream */
        TG_TRY(tg_record_callback(planner, &(tg_callback){.run = check_step}));
    return tg_plan_elementwise(
        planner, &adamw_kernel,
        TG_ARGS(tg_arg_view(p->in[0]), tg_arg_view(p->in[1]), tg_arg_view(p->in[2]), tg_arg_view(p->in[3]),
                tg_arg_view(p->out[0]), tg_arg_view(p->out[1]), tg_arg_view(p->out[2]),
                tg_arg_index_view(p->in[4]), tg_arg_view(p->in[5]), tg_arg_attr("lr"), tg_arg_attr("eps"),
                tg_arg_attr("weight_decay"), tg_arg_float(1 - beta1), tg_arg_float(log(beta1)),
                tg_arg_float(1 - beta2), tg_arg_float(log(beta2))));
}

TG_TILE_IMPL(adamw, .plan = plan);
