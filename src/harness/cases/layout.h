/* Where a layout puts a tensor's elements. */
#ifndef TILEGYM_HARNESS_CASES_LAYOUT_H
#define TILEGYM_HARNESS_CASES_LAYOUT_H

#include <tilegym/op.h>

typedef enum tgh_layout {
    TGH_CONTIGUOUS,
    TGH_PADDED,     /* a gap after each row, and every row aligned */
    TGH_STRIDED,    /* every other element */
    TGH_MISALIGNED, /* contiguous, one element past a 16-byte boundary */
    TGH_PERMUTED,   /* the first axis is the fastest */
    TGH_REVERSED,   /* negative strides */
    TGH_FLIPPED,    /* the same, but for the last axis */
    TGH_GAPPED,     /* leading axes that cannot merge */
    TGH_FAR,        /* the outermost axis spans more than 2^31 elements */
    TGH_LAYOUTS,
} tgh_layout;

enum { TGH_ALIGNMENT = 16, TGH_GUARD_BYTES = 1024 };

/* Sets the strides of a tensor that has its type and shape, and a stand-in `data` of the right alignment. */
void tgh_lay_out(tg_tensor *tensor, tgh_layout layout);
/* The axis that TGH_FAR stretches, or -1 if the tensor has only one row. */
int tgh_far_axis(const tg_tensor *tensor);
/* The bytes from the lowest address that a non-empty tensor uses up to its `data`, and up to its end. */
int64_t tgh_bytes_before(const tg_tensor *tensor);
int64_t tgh_bytes_spanned(const tg_tensor *tensor);

static inline int64_t tgh_round_up(int64_t value, int64_t step) { return tg_ceil_div(value, step) * step; }

#endif
