/* Dropout of attention's weights: its part of a schema, of a reference and of a plan. */
#ifndef TILEGYM_OPS_FMHA_DROPOUT_H
#define TILEGYM_OPS_FMHA_DROPOUT_H

#include <tilegym/attention.h>

// clang-format off
#define TGI_DROPOUT_OFFSET {"offset", "[]", TG_TYPE(TG_I64), .optional = true, .fill = tgi_fill_dropout_offset}
#define TGI_DROPOUT_ATTRS \
    {"dropout", TG_ATTR_FLOAT, .max = 1, \
     .doc = "The chance that a weight becomes 0 after the softmax. The others are divided by 1 - dropout."}, \
    {"seed", TG_ATTR_INT, .optional = true, .runtime = true, \
     .doc = "Needed with dropout. The same seed and offset drop the same weights."}
// clang-format on

void tgi_fill_dropout_offset(const tg_problem *p, const tg_tensor *offset, uint64_t seed);

typedef struct tgi_dropout {
    uint32_t threshold; /* a weight is dropped if its 16 random bits are below this */
    double gain;        /* multiplies the others */
    bool is_on;
    uint64_t seed;
    const tg_tensor *offset; /* may be NULL */
} tgi_dropout;

/* It is off for an op that has no such attributes. */
tgi_dropout tgi_dropout_of(const tg_problem *p);
tg_status tgi_check_dropout(const tg_problem *p);

/* A kernel's last arguments: `IndexView offset, Index seed, Index threshold, float gain, Const drops`. */
#define TGI_DROPOUT_ARGS(dropout)                                                                            \
    tg_arg_index_view((dropout).offset), (dropout).is_on ? tg_arg_attr("seed") : tg_arg_int(0),              \
        tg_arg_int((dropout).threshold), tg_arg_float((dropout).gain), tg_arg_const((dropout).is_on)

/* ---- For references ---- */

/* The value of `offset`, or 0. */
uint64_t tgi_first_counter(const tgi_dropout *dropout);

/* One head's weights, which have `keys` in a row, and come after `before` others. */
typedef struct tgi_weight_matrix {
    uint64_t before, keys;
} tgi_weight_matrix;

/* What multiplies a weight: 0 if it is dropped, and else the gain. */
double tgi_dropout_factor(const tgi_dropout *dropout, tgi_weight_matrix head, int64_t query, int64_t key);
/* The same in an op over [B, Hq, Sq, Sk]. `row` counts the queries of all heads. */
double tgi_dropout_factor_at(const tgi_dropout *dropout, const tg_tensor *q, const tg_tensor *k, int64_t row,
                             int64_t key);

/* How far past `offset` the counters start of the packed sequence that begins at this row of q. */
static inline uint64_t tgi_weights_before(const tg_problem *p, int64_t first_query) {
    return (uint64_t)tg_dim(p, "Hq") * (uint64_t)first_query * (uint64_t)tg_dim(p, "Tk");
}

/* tg_softmax_add for a weight with that factor, which does not change the total. */
void tgi_softmax_add_scaled(tg_softmax *row, double score, const tg_tensor *value_line, double factor);

#endif
