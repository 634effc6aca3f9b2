/* The recurrence, token by token, and then the chain rule back through it. Each column of v has a state of
 * its own, so only one column's states are kept at a time. */
#include "scans/gated_delta_rule_backward/reference.h"

#include "common/family.h"
#include "scans/gated_delta_rule_backward/operands.h"

#include <stdlib.h>

enum { MOST_DEPTH = 256 };

/* One head of one sequence. */
typedef struct head {
    const tg_problem *p;
    int64_t number;       /* of its state */
    int64_t first, count; /* its tokens */
    int64_t heads, depth, columns;
} head;

typedef struct token {
    double q[MOST_DEPTH], k[MOST_DEPTH], decay, beta;
    double faded[MOST_DEPTH],
        miss; /* of the column in hand: the state after the gate, and v less k times it */
    double dq[MOST_DEPTH], dk[MOST_DEPTH], dg, dbeta;
} token;

static int64_t row_of(const head *h, int64_t t) { return (h->first + t) * h->heads + h->number % h->heads; }

static double state_at(const head *h, int input, int64_t d, int64_t column) {
    return h->p->in[input] ? tg_get_at(h->p->in[input], h->number * h->depth + d, column) : 0;
}

static bool is_finite_row(const tg_tensor *tensor, int64_t row) {
    for (int64_t col = 0; tensor && col < tg_cols(tensor); col++)
        if (!isfinite(tg_get_at(tensor, row, col)))
            return false;
    return true;
}

static bool has_finite_inputs(const head *h) {
    const tg_tensor *const *in = h->p->in;
    for (int64_t t = 0; t < h->count; t++) {
        int64_t row = row_of(h, t);
        if (!is_finite_row(in[Q], row) || !is_finite_row(in[K], row) || !is_finite_row(in[V], row) ||
            !is_finite_row(in[GRAD], row) || !isfinite(exp(tg_get(in[G], row))) ||
            !isfinite(tg_get(in[BETA], row)))
            return false;
    }
    for (int64_t row = h->number * h->depth; row < (h->number + 1) * h->depth; row++)
        if (!is_finite_row(in[INITIAL_STATE], row) || !is_finite_row(in[GRAD_FINAL_STATE], row))
            return false;
    return true;
}

static void read_tokens(const head *h, token *tokens) {
    for (int64_t t = 0; t < h->count; t++) {
        for (int64_t d = 0; d < h->depth; d++) {
            tokens[t].q[d] = tg_get_at(h->p->in[Q], row_of(h, t), d);
            tokens[t].k[d] = tg_get_at(h->p->in[K], row_of(h, t), d);
        }
        tokens[t].decay = exp(tg_get(h->p->in[G], row_of(h, t)));
        tokens[t].beta = tg_get(h->p->in[BETA], row_of(h, t));
    }
}

static void go_forward(const head *h, token *tokens, int64_t column) {
    double state[MOST_DEPTH];
    for (int64_t d = 0; d < h->depth; d++)
        state[d] = state_at(h, INITIAL_STATE, d, column);
    for (int64_t t = 0; t < h->count; t++) {
        token *now = &tokens[t];
        double miss = tg_get_at(h->p->in[V], row_of(h, t), column);
        for (int64_t d = 0; d < h->depth; d++) {
            now->faded[d] = state[d] * now->decay;
            miss -= now->k[d] * now->faded[d];
        }
        now->miss = miss;
        for (int64_t d = 0; d < h->depth; d++)
            state[d] = now->faded[d] + now->k[d] * now->beta * miss;
    }
}

static void go_back(const head *h, token *tokens, int64_t column) {
    const tg_problem *p = h->p;
    double dstate[MOST_DEPTH], scale = scale_of(p);
    for (int64_t d = 0; d < h->depth; d++)
        dstate[d] = state_at(h, GRAD_FINAL_STATE, d, column);
    for (int64_t t = h->count - 1; t >= 0; t--) {
        token *now = &tokens[t];
        double dout = scale * tg_get_at(p->in[GRAD], row_of(h, t), column);
        double update = now->beta * now->miss, dupdate = 0, dgate = 0;
        for (int64_t d = 0; d < h->depth; d++) {
            now->dq[d] += dout * (now->faded[d] + now->k[d] * update);
            dstate[d] += dout * now->q[d];
            dupdate += dstate[d] * now->k[d];
        }
        double dmiss = dupdate * now->beta;
        for (int64_t d = 0; d < h->depth; d++) {
            now->dk[d] += dstate[d] * update - dmiss * now->faded[d];
            dstate[d] -= dmiss * now->k[d];
            dgate += dstate[d] * now->faded[d];
            dstate[d] *= now->decay;
        }
        now->dg += dgate;
        now->dbeta += dupdate * now->miss;
        tg_set_at(p->out[DV], row_of(h, t), column, dmiss);
    }
    for (int64_t d = 0; p->out[DINITIAL_STATE] && d < h->depth; d++)
        tg_set_at(p->out[DINITIAL_STATE], h->number * h->depth + d, column, dstate[d]);
}

static void write_sums(const head *h, const token *tokens) {
    for (int64_t t = 0; t < h->count; t++) {
        for (int64_t d = 0; d < h->depth; d++) {
            tg_set_at(h->p->out[DQ], row_of(h, t), d, tokens[t].dq[d]);
            tg_set_at(h->p->out[DK], row_of(h, t), d, tokens[t].dk[d]);
        }
        tg_set(h->p->out[DG], row_of(h, t), tokens[t].dg);
        tg_set(h->p->out[DBETA], row_of(h, t), tokens[t].dbeta);
    }
}

static void differentiate(const head *h) {
    token *tokens = calloc((size_t)h->count + 1, sizeof *tokens);
    if (!tokens)
        return;
    read_tokens(h, tokens);
    for (int64_t column = 0; column < h->columns; column++) {
        go_forward(h, tokens, column);
        go_back(h, tokens, column);
    }
    write_sums(h, tokens);
    free(tokens);
}

static int64_t first_token(const tg_problem *p, int64_t sequence) {
    return p->in[OFFSETS] ? (int64_t)tg_get(p->in[OFFSETS], sequence) : sequence * tg_dim(p, "T");
}

static bool has_good_offsets(const tg_problem *p) {
    const tg_tensor *offsets = p->in[OFFSETS];
    int64_t sequences = tg_dim(p, "B");
    for (int64_t n = 0; n < sequences; n++)
        if (tg_get(offsets, n) > tg_get(offsets, n + 1))
            return false;
    return tg_get(offsets, 0) == 0 && tg_get(offsets, sequences) == (double)tg_dim(p, "T");
}

static void fill_with_zeros(const tg_problem *p) {
    for (int output = DQ; output <= DBETA; output++)
        for (int64_t i = 0; i < tg_element_count(p->out[output]); i++)
            tg_set(p->out[output], i, 0);
}

void tgi_delta_rule_gradients(const tg_problem *p) {
    if (tg_dim(p, "Dv") == 0) { /* the forward pass has no results */
        fill_with_zeros(p);
        return;
    }
    tgi_fill_with_nan(p); /* which stays where offsets or values are bad */
    head h = {p, .heads = tg_dim(p, "H"), .depth = tg_dim(p, "D"), .columns = tg_dim(p, "Dv")};
    if (h.depth > MOST_DEPTH || (p->in[OFFSETS] && !has_good_offsets(p)))
        return;
    for (; h.number < tg_dim(p, "B") * h.heads; h.number++) {
        h.first = first_token(p, h.number / h.heads);
        h.count = first_token(p, h.number / h.heads + 1) - h.first;
        if (has_finite_inputs(&h))
            differentiate(&h);
    }
}
