/* Exact tests of whether strided tensors share memory. They allocate nothing, and their work is bounded. */
#ifndef TILEGYM_DISPATCH_TENSOR_OVERLAP_H
#define TILEGYM_DISPATCH_TENSOR_OVERLAP_H

#include <tilegym/tilegym.h>

typedef enum tgi_overlap { TGI_DISJOINT, TGI_OVERLAPPING, TGI_UNDECIDED } tgi_overlap;

/* Whether any byte belongs to both. Both have passed tgi_check_tensor. */
tgi_overlap tgi_overlap_of(const tg_tensor *first, const tg_tensor *second);
/* Whether two positions of the tensor have one address. */
tgi_overlap tgi_self_overlap_of(const tg_tensor *tensor);

/* For a message: "output y VERB input x". */
static inline const char *tgi_overlap_verb(tgi_overlap overlap) {
    return overlap == TGI_UNDECIDED ? "has strides too tangled to show that it does not overlap" : "overlaps";
}

#endif
