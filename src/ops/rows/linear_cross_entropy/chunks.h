/* Plans a loss of the logits x times weight transposed, one chunk of their rows after another. The slopes
 * come from the same logits as the loss, so training takes three products and not four. */
#ifndef TILEGYM_OPS_LINEAR_CROSS_ENTROPY_CHUNKS_H
#define TILEGYM_OPS_LINEAR_CROSS_ENTROPY_CHUNKS_H

#include <tilegym/op.h>

/* Such an op has these operands first, the extents N and V, and this attribute. */
enum { TGI_X, TGI_WEIGHT };
enum { TGI_LOSS, TGI_X_SLOPE, TGI_WEIGHT_SLOPE };
#define TGI_CHUNK_ROWS_ATTR                                                                                  \
    {                                                                                                        \
        "chunk_rows", TG_ATTR_INT,                                                                           \
            .min = 1, .max = 0x1p40, .optional = true,                                                       \
            .doc = "The rows of a chunk. Without it, a chunk has up to 2^27 logits, or a quarter of "        \
                   "the rows if that takes less memory in all."                                              \
    }

/* Up to so many chunks add to weight_slope in its own type. That spares an f32 copy of it. */
enum { TGI_MOST_ROUNDED_CHUNKS = 4 };

typedef struct tgi_chunks {
    const tg_problem *p;
    const tg_tensor *bias_slope; /* may be NULL */
    bool has_slopes;
    int64_t rows, count;
    tg_tensor logits, losses; /* [rows, V] and [N] */
    tg_tensor weight_sums;    /* [V, D]: of the chunks so far */
    tg_tensor bias_parts;     /* [count, V] */
} tgi_chunks;

/* Refuses slopes in f16. They are found before the loss is scaled, so nothing keeps them in its range. */
tg_status tgi_check_slopes(const tg_problem *p, const tg_tensor *bias_slope);

tgi_chunks tgi_chunks_of(tg_planner *planner, const tg_problem *p, const tg_tensor *bias_slope);
/* Scratch like `logits`. */
tg_tensor tgi_chunk_logits(tg_planner *planner, const tgi_chunks *all);
/* A chunk's part of an operand with N rows, and the part of such scratch that it uses. */
tg_tensor tgi_chunk_of(const tgi_chunks *all, int64_t index, const tg_tensor *operand);
tg_tensor tgi_used_by_chunk(const tgi_chunks *all, int64_t index, const tg_tensor *logits);

typedef struct tgi_head {
    const tg_tensor *x, *weight, *bias; /* bias may be NULL */
    int shaping;                        /* TGI_SCALED and TGI_CAPPED */
    double scale, cap;
} tgi_head;

tg_status tgi_plan_chunk_logits(tg_planner *planner, const tgi_chunks *all, int64_t index, tgi_head head,
                                const tg_tensor *logits);
/* Follows the launch that has overwritten the chunk's `logits` with their slopes. */
tg_status tgi_plan_chunk_slopes(tg_planner *planner, const tgi_chunks *all, int64_t index);
/* Follows the last chunk. */
tg_status tgi_plan_chunk_sums(tg_planner *planner, const tgi_chunks *all);

#endif
