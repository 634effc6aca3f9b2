/* Where a scan's problem has its operands. */
#ifndef TILEGYM_TILING_SCAN_OPERANDS_H
#define TILEGYM_TILING_SCAN_OPERANDS_H

#include <string.h>
#include <tilegym/scan.h>

enum { TGI_MOST_SCAN_DEPTH = 256 };

typedef struct tgi_scan_operands {
    const tg_tensor *q, *k, *v, *initial, *offsets, *o, *final;
    int64_t sequences, tokens, heads, depth, columns;
} tgi_scan_operands;

static inline const tg_tensor *tgi_input_named(const tg_problem *p, const char *name) {
    for (int i = 0; i < TG_MAX_INPUTS && p->op->inputs[i].name; i++)
        if (strcmp(p->op->inputs[i].name, name) == 0)
            return p->in[i];
    return NULL;
}

static inline tgi_scan_operands tgi_scan_operands_of(const tg_problem *p) {
    return (tgi_scan_operands){.q = p->in[0],
                               .k = p->in[1],
                               .v = p->in[2],
                               .initial = tgi_input_named(p, "initial_state"),
                               .offsets = tgi_input_named(p, "cu_seqlens"),
                               .o = p->out[0],
                               .final = p->out[1],
                               .sequences = tg_dim(p, "B"),
                               .tokens = tg_dim(p, "T"),
                               .heads = tg_dim(p, "H"),
                               .depth = tg_dim(p, "D"),
                               .columns = tg_dim(p, "Dv")};
}

#endif
