#include "attention/fmha/dropout/dropout.h"

#include "common/random.h"

#include <math.h>
#include <string.h>

enum { APART = 8 }; /* the queries, and the keys, that share a draw: see dropout_tile.h */

void tgi_fill_dropout_offset(const tg_problem *p, const tg_tensor *offset, uint64_t seed) {
    fill_offset(p, offset, seed);
}

static const tg_tensor *offset_of(const tg_problem *p) {
    for (int input = 0; input < TG_MAX_INPUTS && p->op->inputs[input].name; input++)
        if (strcmp(p->op->inputs[input].name, "offset") == 0)
            return p->in[input];
    return NULL;
}

tgi_dropout tgi_dropout_of(const tg_problem *p) {
    double chance = tg_attr_float(p, "dropout");
    if (!(chance > 0))
        return (tgi_dropout){.gain = 1};
    return (tgi_dropout){.threshold = (uint32_t)lround(chance * 0x1p16),
                         .gain = chance < 1 ? 1 / (1 - chance) : 1,
                         .is_on = true,
                         .seed = (uint64_t)tg_attr_int(p, "seed"),
                         .offset = offset_of(p)};
}

tg_status tgi_check_dropout(const tg_problem *p) {
    if (tgi_dropout_of(p).is_on && !tg_attr_given(p, "seed"))
        return tg_fail(TG_ERR_ARGUMENT, "dropout is %g, which needs a seed", tg_attr_float(p, "dropout"));
    return TG_OK;
}

uint64_t tgi_first_counter(const tgi_dropout *dropout) {
    return dropout->offset ? *(const uint64_t *)dropout->offset->data : 0;
}

double tgi_dropout_factor(const tgi_dropout *dropout, tgi_weight_matrix head, int64_t query, int64_t key) {
    if (!dropout->is_on)
        return 1;
    uint64_t place = head.before + (uint64_t)(query & ~APART) * head.keys + (uint64_t)(key & ~APART);
    uint32_t word = random_bits(tgi_first_counter(dropout) + place, query & APART, dropout->seed);
    return (key & APART ? word >> 16 : word & 0xffff) < dropout->threshold ? 0 : dropout->gain;
}

double tgi_dropout_factor_at(const tgi_dropout *dropout, const tg_tensor *q, const tg_tensor *k, int64_t row,
                             int64_t key) {
    int64_t query = row % q->shape[2];
    uint64_t keys = (uint64_t)k->shape[2];
    return tgi_dropout_factor(dropout, (tgi_weight_matrix){(uint64_t)(row - query) * keys, keys}, query, key);
}

void tgi_softmax_add_scaled(tg_softmax *row, double score, const tg_tensor *value_line, double factor) {
    if (factor == 1) {
        tg_softmax_add(row, score, value_line);
        return;
    }
    double values[TG_MAX_VALUE_WIDTH];
    int64_t count = value_line->shape[0];
    for (int64_t i = 0; i < count; i++)
        values[i] = factor == 0 ? 0 : factor * tg_get(value_line, i);
    tg_softmax_add(row, score,
                   &(tg_tensor){values, TG_F64, TG_HOST, .rank = 1, .shape = {count}, .stride = {1}});
}
