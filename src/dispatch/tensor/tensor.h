/* Checking and measuring a tensor's description. */
#ifndef TILEGYM_DISPATCH_TENSOR_TENSOR_H
#define TILEGYM_DISPATCH_TENSOR_TENSOR_H

#include "base/text.h"
#include "dispatch/tensor/stand_in.h"

#include <tilegym/inspect.h>

/* Checks type, rank and extents, and that the size does not overflow. `label` names it in the message. */
tg_status tgi_check_shape(const tg_tensor *tensor, const char *label);
/* The same, and that the strides do not reach too far. The rest of this file takes tensors that pass. */
tg_status tgi_check_tensor(const tg_tensor *tensor, const char *label);

/* The bytes from the lowest element to the end of the highest, counted from `data`. Zero to zero if empty. */
typedef struct tgi_span {
    int64_t begin, end;
} tgi_span;
tgi_span tgi_span_of(const tg_tensor *tensor);

/* Whether type and shape agree, and strides wherever they matter. */
bool tgi_same_layout(const tg_tensor *first, const tg_tensor *second);

static inline tgi_phrase tgi_shape_phrase(const tg_tensor *tensor) {
    return tgi_list_phrase(tensor->rank, tensor->shape);
}
/* "f32 [2, 3] with strides [3, 1]" */
tgi_phrase tgi_layout_phrase(const tg_tensor *tensor);

/* The greatest power of two, up to TGI_MAX_ALIGNMENT, that divides an address or offset. */
static inline int tgi_alignment_of(uintptr_t address) {
    address |= TGI_MAX_ALIGNMENT;
    return (int)(address & -address);
}

#endif
