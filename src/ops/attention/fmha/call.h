/* One description of an fmha, fmha_varlen or fmha_backward call, from which their kernels are planned. */
#ifndef TILEGYM_OPS_FMHA_CALL_H
#define TILEGYM_OPS_FMHA_CALL_H

#include "attention/fmha/attention.h"
#include "attention/fmha/dropout/dropout.h"

/* The optional inputs that fmha and fmha_backward end with. */
// clang-format off
#define TGI_FMHA_OPTIONS \
    {"mask", "[B, Hq, Sq, Sk]", TG_TYPE(TG_F32) | TG_TYPE(TG_BOOL), "q", .optional = true, .broadcast = true}, \
    {"sinks", "[Hq]", TG_TYPE(TG_F32), "q", .optional = true}, \
    {"kv_lens", "[B]", TG_INDICES, .optional = true, .fill = tgi_fill_kv_lens}, \
    TGI_DROPOUT_OFFSET
// clang-format on

void tgi_fill_kv_lens(const tg_problem *p, const tg_tensor *kv_lens, uint64_t seed);
/* The pairs of a query and a key that the attributes leave, over all heads. */
double tgi_fmha_pairs(const tg_problem *p);

/* A row of a [B, heads, rows, ...] operand of `p`, which may be a slice, as a row of the whole operand. */
int64_t tgi_whole_row(const tg_problem *p, const char *heads, const char *rows, int64_t row);

/* Operands have the leading axes [batch, KV head, query head of its group]; k and v do not move along the
 * last of those. Packed sequences are one batch. */
typedef struct tgi_fmha {
    tg_tensor q, k, v, o;
    tg_tensor lse, mask; /* no dtype if left out; lse has one column */
    const tg_tensor *sinks, *kv_lens, *q_starts, *k_starts;
    int64_t longest; /* the most keys that a sequence is expected to have */
    tgi_scoring rule;
    tgi_dropout dropout;
} tgi_fmha;

/* Splits the head axis of a [B, H, rows, cols] or [B, H, rows] tensor in this way. It may be NULL. */
tg_tensor tgi_grouped(const tg_problem *p, const tg_tensor *tensor);
/* From operands of those shapes. */
tgi_fmha tgi_fmha_of(const tg_problem *p, const tg_tensor *const *qkv, const tg_tensor *o,
                     const tg_tensor *lse);

/* The least of 64, 128 and 256 that covers its rows. */
int tgi_head_tile(const tg_tensor *tensor);
/* Whether Hopper's copy engine can read it along its rows. */
bool tgi_has_readable_rows(const tg_tensor *grouped);

static inline int64_t tgi_heads(const tgi_fmha *f) { return f->q.shape[1] * f->q.shape[2]; }
/* Whether a kernel needs registers for a mask's value, or for random bits, beside each score. */
static inline bool tgi_has_more_per_score(const tgi_fmha *f) { return f->mask.dtype || f->dropout.is_on; }
static inline const tg_tensor *tgi_present(const tg_tensor *tensor) { return tensor->dtype ? tensor : NULL; }

/* Runs of kernel arguments: `View bias, IndexView allowed`, and what band_of() and scored() take. */
#define TGI_MASK_ARGS(mask)                                                                                  \
    tg_arg_view((mask)->dtype != TG_BOOL ? tgi_present(mask) : NULL),                                        \
        tg_arg_index_view((mask)->dtype == TG_BOOL ? (mask) : NULL)
#define TGI_SCORING_ARGS(rule)                                                                               \
    tg_arg_int((rule).causality), tg_arg_int((rule).window), tg_arg_float((rule).scale),                     \
        tg_arg_float((rule).soft_cap), tg_arg_const((rule).capping)

/* Whether Hopper's copy engine and its tensor cores take these operands, two warpgroups at a time. */
bool tgi_has_wide_tiles(const tg_planner *planner, const tgi_fmha *f);
/* How many heads should run side by side, if each reads so many bytes over and over. */
int64_t tgi_section(const tg_planner *planner, int64_t heads, int64_t bytes_per_head);

/* The launch of a tile kernel `<M, N, D, DV>` that holds an M x D tile, and perhaps an M x DV one, and
 * streams tiles of N x D and N x DV, with N up to `most_n`. The caller sets the grid. */
tg_launch tgi_fmha_tile_launch(const tg_planner *planner, const tg_kernel *kernel, const tgi_fmha *f,
                               bool holds_two, int most_n);

/* The same for a kernel `<8, D>` that computes rows again without the tensor cores, where D covers both head
 * sizes. */
tg_launch tgi_repair_launch(const tg_planner *planner, const tg_kernel *kernel, const tg_tensor *q,
                            const tg_tensor *v);

tg_status tgi_plan_fmha(tg_planner *planner, const tgi_fmha *f);

#endif
