/* What the decoding ops' plans share. Blocks each take a split of a sequence's keys, and leave the state of
 * their softmax in scratch memory; a second kernel merges the splits. */
#ifndef TILEGYM_OPS_FMHA_DECODE_SPLITS_H
#define TILEGYM_OPS_FMHA_DECODE_SPLITS_H

#include <tilegym/op.h>

typedef struct tgi_decoding {
    int64_t groups; /* sequences times KV heads */
    int64_t rows;   /* the queries that share one of those */
    int64_t keys;   /* the most that they can see */
    int64_t width;  /* of the values */
} tgi_decoding;

/* On a GPU, exact f32 products are unrolled, and the registers hold no more columns of sums than this. */
enum { TGI_EXACT_COLS = 64 };

typedef struct tgi_splits {
    int64_t count;
    int64_t blocks;               /* one for each group, split and tile of sums */
    tg_tensor sums, tops, totals; /* [groups, count, rows, width or 1] */
} tgi_splits;

#define TGI_SPLITS_ARGS(splits)                                                                              \
    tg_arg_view(&(splits).sums), tg_arg_view(&(splits).tops), tg_arg_view(&(splits).totals)

/* For blocks that keep a tile of `rows` x `cols` sums, and of which an SM runs `blocks_per_sm` at once. */
tgi_splits tgi_split_keys(tg_planner *planner, const tgi_decoding *size, int rows, int cols,
                          int blocks_per_sm);
/* `o` is [B, heads, ..., width]. `lse`, without the last axis, and `sinks`, [heads], may be NULL. */
tg_status tgi_merge_splits(tg_planner *planner, const tgi_splits *splits, const tg_tensor *sinks,
                           const tg_tensor *o, const tg_tensor *lse);

/* The tensor with an axis of extent 1 before its last, which makes a slice of each row. */
tg_tensor tgi_rows_as_slices(const tg_tensor *tensor);

/* ---- For decoding_hopper.cuh ---- */

enum { TGI_HOPPER_KEYS = 64 };

/* TG_OK, or a decline unless the GPU is a Hopper, and the tensors, up to a NULL, have aligned 16-bit rows. */
tg_status tgi_hopper_decodes(tg_planner *planner, const tg_tensor *const *tensors);
/* For a kernel `<N, ., ., DEPTH>`; the caller sets the two sizes between, and the grid. A key has `key_width`
 * elements, and takes `stage_width` in a stage with its value. */
tg_launch tgi_hopper_decoding_launch(const tg_planner *planner, const tg_kernel *kernel,
                                     const tgi_decoding *size, int key_width, int stage_width);

#endif
