/* The three kinds of hyper_weights' columns, which its backward knows too. */
#ifndef TILEGYM_OPS_HYPER_WEIGHTS_COLUMNS_H
#define TILEGYM_OPS_HYPER_WEIGHTS_COLUMNS_H

#include <tilegym/op.h>

#define TGI_SCALE_ATTR(name, of)                                                                             \
    { name, TG_ATTR_FLOAT, .fallback.f = 1, .runtime = true, .doc = "Multiplies " of "." }
#define TGI_COLUMN_ATTRS                                                                                     \
    {"streams", TG_ATTR_INT,      .min = 1,                                                                  \
     .max = 32, .required = true, .doc = "How many streams a token has: n above."},                          \
        TGI_SCALE_ATTR("pre_scale", "the first n columns"), TGI_SCALE_ATTR("post_scale", "the next n"),      \
        TGI_SCALE_ATTR("mix_scale", "the rest")

/* What multiplies the column's sigmoid, or 0 if it has none. */
static inline double tgi_gate_height(const tg_problem *p, int64_t col) {
    int64_t streams = tg_attr_int(p, "streams");
    return col < streams ? 1 : col < 2 * streams ? 2 : 0;
}

static inline double tgi_column_scale(const tg_problem *p, int64_t col) {
    double height = tgi_gate_height(p, col);
    return tg_attr_float(p, height == 1 ? "pre_scale" : height == 2 ? "post_scale" : "mix_scale");
}

#endif
