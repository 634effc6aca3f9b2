/* What conv2d shares with its backward. */
#ifndef TILEGYM_OPS_CONV2D_CONVOLUTION_H
#define TILEGYM_OPS_CONV2D_CONVOLUTION_H

#include <tilegym/op.h>

enum { TGI_MOST_PIXELS = 1 << 29 }; /* the kernels count pixels and steps in 32 bits */

#define TGI_CONVOLVED_SHAPE                                                                                  \
    "[B, (H+2*padding-dilation*(R-1)-1)/stride+1, (W+2*padding-dilation*(S-1)-1)/stride+1, F]"

#define TGI_CONVOLUTION_ATTRS                                                                                \
    {"stride",                                                                                               \
     TG_ATTR_INT,                                                                                            \
     .fallback.i = 1,                                                                                        \
     .min = 1,                                                                                               \
     .max = TGI_MOST_PIXELS,                                                                                 \
     .doc = "Pixels from one place of a filter to the next."},                                               \
        {"padding", TG_ATTR_INT, .max = TGI_MOST_PIXELS,                                                     \
         .doc = "Pixels of zeros on every side of an image."},                                               \
    {                                                                                                        \
        "dilation", TG_ATTR_INT, .fallback.i = 1, .min = 1, .max = TGI_MOST_PIXELS,                          \
                                 .doc = "Pixels from one tap to the next."                                   \
    }

tg_status tgi_check_convolution(const tg_tensor *x, const tg_tensor *w, const tg_tensor *y);

/* Pairs are down, then across. Padding and dilation may be negative. */
typedef struct tgi_convolution {
    tg_tensor x, y; /* a row for each pixel */
    tg_tensor w;    /* [taps, the channels of y, those of x] */
    const tg_tensor *bias;
    const int64_t *x_sides, *y_sides, *taps;
    int64_t stride, padding, dilation;
} tgi_convolution;

tg_status tgi_plan_convolution(tg_planner *planner, const tgi_convolution *c);

#endif
