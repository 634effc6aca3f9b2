/* What a GPU kernel is told of a view when it is compiled. */
#ifndef TILEGYM_TILING_LAYOUT_H
#define TILEGYM_TILING_LAYOUT_H

#include <tilegym/op.h>

typedef enum tgi_order { TGI_ORDER_ANY, TGI_ORDER_ROWS, TGI_ORDER_COLS } tgi_order; /* what is contiguous */

typedef struct tgi_layout {
    tgi_order order;
    bool aligned; /* the address, the contiguous extent and the other strides are multiples of 16 bytes */
} tgi_layout;

/* For rank 2 or more. A single column counts as rows of one element, unless it is `staged`. */
tgi_layout tgi_layout_of(const tg_tensor *view, bool staged);

#endif
