/* What conv2d shares with its backward. */
#ifndef TILEGYM_OPS_CONV2D_CONVOLUTION_H
#define TILEGYM_OPS_CONV2D_CONVOLUTION_H

#include <tilegym/op.h>

#define TGI_CONVOLVED_SHAPE                                                                                  \
    "[B, (H+2*padding-dilation*(R-1)-1)/stride+1, (W+2*padding-dilation*(S-1)-1)/stride+1, F]"

#define TGI_CONVOLUTION_ATTRS                                                                                \
    {"stride", TG_ATTR_INT,           .fallback.i = 1,                                                       \
     .min = 1, .max = TG_MOST_PIXELS, .doc = "Pixels from one place of a filter to the next."},              \
        {"padding", TG_ATTR_INT, .max = TG_MOST_PIXELS,                                                      \
         .doc = "Pixels of zeros on every side of an image."},                                               \
    {                                                                                                        \
        "dilation", TG_ATTR_INT, .fallback.i = 1, .min = 1, .max = TG_MOST_PIXELS,                           \
                                 .doc = "Pixels from one tap to the next."                                   \
    }

tg_status tgi_check_convolution(const tg_tensor *x, const tg_tensor *w, const tg_tensor *y);
tg_windows tgi_forward_windows(const tg_problem *p, const tg_tensor *y);

#endif
