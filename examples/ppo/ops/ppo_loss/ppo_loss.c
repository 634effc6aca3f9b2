#include <math.h>
#include <tilegym/op.h>

enum { LOGITS, ACTION, OLD_LOG_PROB, ADVANTAGE, VALUE, TARGET };
enum { LOSS, DLOGITS, DVALUE };

static double log_sum_exp(const tg_tensor *x, int64_t row) {
    double top = -INFINITY, total = 0;
    for (int64_t col = 0; col < tg_cols(x); col++)
        top = fmax(top, tg_get_at(x, row, col));
    for (int64_t col = 0; col < tg_cols(x); col++)
        total += exp(tg_get_at(x, row, col) - top);
    return top + log(total);
}

static void reference(const tg_problem *p) {
    const tg_tensor *logits = p->in[LOGITS];
    double clip = tg_attr_float(p, "clip"), value_weight = tg_attr_float(p, "value_weight");
    double entropy_weight = tg_attr_float(p, "entropy_weight"), scale = tg_attr_float(p, "scale");
    int64_t actions = tg_dim(p, "A");
    for (int64_t row = 0; row < tg_dim(p, "N"); row++) {
        double lse = log_sum_exp(logits, row), entropy = 0;
        for (int64_t col = 0; col < actions; col++) {
            double log_prob = tg_get_at(logits, row, col) - lse;
            entropy -= log_prob == -INFINITY ? 0 : exp(log_prob) * log_prob;
        }
        int64_t action = (int64_t)tg_get(p->in[ACTION], row);
        double chosen = action >= 0 && action < actions ? tg_get_at(logits, row, action) : NAN;
        double ratio = exp(chosen - lse - tg_get(p->in[OLD_LOG_PROB], row));
        double advantage = tg_get(p->in[ADVANTAGE], row);
        double plain = ratio * advantage, clipped = fmin(fmax(ratio, 1 - clip), 1 + clip) * advantage;
        double gain = clipped < plain ? clipped : plain, slope = clipped < plain ? 0 : plain;
        double miss = tg_get(p->in[VALUE], row) - tg_get(p->in[TARGET], row);

        tg_set(p->out[LOSS], row, scale * (value_weight * miss * miss - gain - entropy_weight * entropy));
        tg_set(p->out[DVALUE], row, scale * 2 * value_weight * miss);
        for (int64_t col = 0; col < actions; col++) {
            double log_prob = tg_get_at(logits, row, col) - lse, chance = exp(log_prob);
            double spread = chance > 0 ? chance * (log_prob + entropy) : 0;
            tg_set_at(p->out[DLOGITS], row, col,
                      scale * (slope * (chance - (col == action)) + entropy_weight * spread));
        }
    }
}

/* The entropy's gradient has the factor log_prob + entropy, which cancels when the policy is nearly
 * uniform. */
static tg_tolerance error(const tg_problem *p, int output) {
    double relative = tg_sum_error((double)tg_dim(p, "A"));
    double weight = fabs(tg_attr_float(p, "scale") * tg_attr_float(p, "entropy_weight"));
    return (tg_tolerance){relative, output == DLOGITS ? relative * weight : 0};
}

static void fill_action(const tg_problem *p, const tg_tensor *action, uint64_t seed) {
    uint64_t actions = (uint64_t)tg_dim(p, "A");
    for (int64_t row = 0; row < tg_element_count(action); row++)
        tg_set(action, row, actions ? (double)((seed + 7 * (uint64_t)row) % actions) : 0);
}

/* Near the new policy's, so that ratios fall on both sides of both clips. */
static void fill_old_log_prob(const tg_problem *p, const tg_tensor *old, uint64_t seed) {
    (void)seed;
    for (int64_t row = 0; row < tg_element_count(old); row++)
        tg_set(old, row, 0.25 * tg_get(old, row) - log(1.0 + (double)tg_dim(p, "A")));
}

TG_OP(
    ppo_loss,
    .doc =
        "PPO's loss for each step, and its gradients: loss = scale * (value_weight * (value - target)^2 - "
        "min(r * advantage, clamp(r, 1 - clip, 1 + clip) * advantage) - entropy_weight * entropy), where r = "
        "exp(log_softmax(logits)[action] - old_log_prob). An action out of range gives NaN.",
    .inputs = {{"logits", "[N, A]", TG_FLOATS},
               {"action", "[N]", TG_INDICES, .fill = fill_action},
               {"old_log_prob", "[N]", TG_TYPE(TG_F32), .fill = fill_old_log_prob},
               {"advantage", "[N]", TG_TYPE(TG_F32)},
               {"value", "[N]", .like = "logits"},
               {"target", "[N]", TG_TYPE(TG_F32)}},
    .outputs = {{"loss", "[N]", TG_TYPE(TG_F32)},
                {"dlogits", "[N, A]", .like = "logits"},
                {"dvalue", "[N]", .like = "value"}},
    .attrs = {{"clip", TG_ATTR_FLOAT, .fallback.f = 0.2, .max = 1, .runtime = true,
               .doc = "How far r may stray from 1."},
              {"value_weight", TG_ATTR_FLOAT, .fallback.f = 0.5, .runtime = true,
               .doc = "Of the critic's error."},
              {"entropy_weight", TG_ATTR_FLOAT, .fallback.f = 0.01, .runtime = true,
               .doc = "Of the policy's entropy."},
              {"scale", TG_ATTR_FLOAT, .fallback.f = 1, .runtime = true,
               .doc = "1 / N makes the losses sum to their mean."}},
    .reference = reference, .error = error, .independent = "N",
    .cases = TG_LINES("N=137 A=2,18 entropy_weight=0.5", "dtype=f32 N=40 A=1,264,5003 scale=0.25"));

TG_TILE_KERNEL(ppo_loss_tile);

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    enum { HELD_ROWS = 2 }; /* the logits, and their exponentials */
    return tg_plan_rows_holding(
        planner, &ppo_loss_tile_kernel, HELD_ROWS,
        TG_ARGS(tg_arg_view(p->in[LOGITS]), tg_arg_column(p->in[ACTION]), tg_arg_column(p->in[OLD_LOG_PROB]),
                tg_arg_column(p->in[ADVANTAGE]), tg_arg_column(p->in[VALUE]), tg_arg_column(p->in[TARGET]),
                tg_arg_column(p->out[LOSS]), tg_arg_view(p->out[DLOGITS]), tg_arg_column(p->out[DVALUE]),
                tg_arg_attr("clip"), tg_arg_attr("value_weight"), tg_arg_attr("entropy_weight"),
                tg_arg_attr("scale")));
}

TG_TILE_IMPL(ppo_loss, .plan = plan);
