/* For ops that carry a state along a sequence, a chunk of tokens at a time: docs/scans.md.
 * <tilegym/tile/scan.h> is the kernel's side.
 *
 * Such an op's first inputs are q[B, T, H, D], k[B, T, H, D] and v[B, T, H, Dv], of a 16-bit type, and its
 * last are TG_SCAN_INPUTS. Its outputs are TG_SCAN_OUTPUTS. Each column of v has a state of its own, of D
 * values. */
#ifndef TILEGYM_SCAN_H
#define TILEGYM_SCAN_H

#include <tilegym/op.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- The schema ---- */

#define TG_SCAN_TYPES (TG_TYPE(TG_BF16) | TG_TYPE(TG_F16))
/* An operand that has these axes for each token, as in {TG_PER_TOKEN("v", "H, Dv"), .like = "q"}. */
#define TG_PER_TOKEN(operand, axes)                                                                          \
    .name = (operand), .shape = "[B, T, " axes "]", .when_given = {"cu_seqlens", "[1, T, " axes "]"}
// clang-format off
#define TG_SCAN_INPUTS                                                                                       \
    {"initial_state", "[B, H, D, Dv]", TG_TYPE(TG_F32), .optional = true},                                   \
    {"cu_seqlens", "[B+1]", TG_INDICES, .optional = true, .fill = tg_fill_offsets}
#define TG_SCAN_OUTPUTS                                                                                      \
    {TG_PER_TOKEN("o", "H, Dv"), .like = "q"},                                                               \
    {"final_state", "[B, H, D, Dv]", TG_TYPE(TG_F32), .optional = true, .in_place = "initial_state"}
// clang-format on

/* For tg_op.check: D is at most 256, and packed tokens have a sequence to be in. */
TG_API tg_status tg_scan_check(const tg_problem *problem);
/* Test data: uneven sequences that share the extent T, of which every fifth is empty. */
TG_API void tg_fill_offsets(const tg_problem *problem, const tg_tensor *offsets, uint64_t seed);

/* ---- The reference, and its tolerance. "H Dv" are independent. ---- */

typedef struct tg_scan_token {
    const tg_problem *problem;
    int64_t index; /* for tg_get of a [B, T, H] operand, and the row for tg_get_at of a [B, T, H, X] one */
    int64_t depth; /* D */
    const double *q, *k;
    uint64_t reserved[4];
} tg_scan_token;

/* Updates the state of one column by a token whose value there is `v`, and gives its element of o. */
typedef double tg_scan_step(const tg_scan_token *token, double v, double *state);

/* Writes both outputs, by taking each sequence's tokens in order. Bad offsets make them NaN. */
TG_API void tg_scan_reference(const tg_problem *problem, tg_scan_step *step);
/* For tg_op.error, if a chunk's few products each round their operands to q's type. */
TG_API tg_tolerance tg_scan_error(const tg_problem *problem, int output);

/* ---- The plan ---- */

typedef struct tg_scan {
    tg_planner *planner;
    const tg_problem *problem;
    const tg_kernel *kernel;
    int32_t columns, chunk, depth; /* the kernel's M, C and D */
    /* For TG_ARGS. A slice is one head of a sequence, whose rows are tokens. The states come as Dv x D. */
    tg_arg q, k, v, o, offsets, initial_state, final_state;
    uint64_t reserved[8];
} tg_scan;

/* Chooses the sizes of `template <int M, int C, int D>`. A block takes M columns of v, from tile bid() on,
 * through the sequence that sequence_of() gives it, C tokens at a time. */
TG_API tg_scan tg_scan_of(tg_planner *planner, const tg_problem *problem, const tg_kernel *kernel);
/* Another operand with a value, or a row of them, for each token and head: a view like the scan's q. */
TG_API tg_arg tg_arg_tokens(const tg_tensor *tensor, const tg_scan *scan);
/* Room for a tile of this size for each chunk and head, sliced like the scan's q. */
TG_API tg_tensor tg_chunk_scratch(const tg_scan *scan, tg_dtype dtype, int rows, int cols);

/* Records `template <int C, int D>`, for the work that needs no state. A block takes the chunk that
 * chunk_of() gives it, and stores to tile bid() of a scratch. It must be exported with the scan kernel's C
 * and D. */
TG_API tg_status tg_plan_chunks(const tg_scan *scan, const tg_kernel *kernel, const tg_arg *args);
/* Records the scan's kernel. */
TG_API tg_status tg_plan_scan(const tg_scan *scan, const tg_arg *args);

#ifdef __cplusplus
}
#endif
#endif
