#include "common/family.h"
#include "common/random.h"
#include "rows/sample/settings.h"

static tg_status check(const tg_problem *p) {
    long long rows = tg_rows(p->in[0]);
    if (rows > 0 && tg_cols(p->in[0]) == 0)
        return tg_fail(TG_ERR_SHAPE, "input logits has %lld rows of length N = 0, which leave no choice",
                       rows);
    if (!p->in[TGI_SEEN] && (p->in[TGI_PENALTIES] || tg_attr_float(p, "repetition_penalty") != 1))
        return tg_fail(TG_ERR_ARGUMENT,
                       "a repetition penalty needs the input seen, which says where it applies");
    if (p->in[TGI_OFFSET] && p->in[TGI_ROW_OFFSETS])
        return tg_fail(TG_ERR_ARGUMENT, "give offset or row_offsets, not both");
    return TG_OK;
}

/* Each setting goes round a few values, the last of which it does not take. */
#define FILL_SETTING(name, ...)                                                                              \
    static void fill_##name(const tg_problem *p, const tg_tensor *column, uint64_t seed) {                   \
        (void)p, (void)seed;                                                                                 \
        static const double values[] = {__VA_ARGS__};                                                        \
        int64_t valid = sizeof values / sizeof *values - 1;                                                  \
        for (int64_t row = 0; row < tg_element_count(column); row++)                                         \
            tg_set(column, row, values[row == 3 * valid ? valid : row % valid]);                             \
    }
FILL_SETTING(temperatures, 0.7, 1, 0, 2, -1)
FILL_SETTING(top_ps, 1, 0.83, 0.41, NAN)
FILL_SETTING(top_ks, 5, 1, 1e9, 40, 2, 0)
FILL_SETTING(min_ps, 0, 0.11, 0, 0.013, 1, 0, 0.3, 2)
FILL_SETTING(penalties, 1.371, 0.613, 0)

#define PER_ROW(name, types)                                                                                 \
    { #name, "[...]", types, .optional = true, .broadcast = true, .fill = fill_##name }

#define EVERY_SETTING(keys)                                                                                  \
    ("dtype=bf16 batch=23 temperatures=1 top_ps=1 top_ks=1 min_ps=1 penalties=1 seen=1 row_offsets=1 " keys)

TG_OP(
    sample,
    .doc = "y = an index drawn from softmax(logits / temperature) along the last axis, among those that "
           "top_k, top_p and min_p keep, in that order; equal logits are kept or cut together. Above "
           "temperature 0, NaN counts as -inf, and a row with nothing above -inf gives -1. Each element's "
           "random number follows from the seed, the offset and its position, as in dropout, so backends "
           "agree but for near ties. For a fresh draw, "
           "change the seed or advance the offset by the number of elements. Before all that, "
           "the logits where seen is true are penalised. The inputs from temperatures to penalties each take "
           "an attribute's place, row by row; a value outside its range gives -1. With row_offsets, each row "
           "draws as it would alone with that offset.",
    .inputs = {{"logits", "[..., N]", TG_FLOATS},
               {"offset", "[]", TG_TYPE(TG_I64), .optional = true, .fill = fill_offset},
               PER_ROW(temperatures, TG_TYPE(TG_F32)),
               PER_ROW(top_ps, TG_TYPE(TG_F32)),
               PER_ROW(top_ks, TG_INDICES),
               PER_ROW(min_ps, TG_TYPE(TG_F32)),
               PER_ROW(penalties, TG_TYPE(TG_F32)),
               {"seen", "[..., N]", TG_TYPE(TG_BOOL), .optional = true},
               {"row_offsets", "[...]", TG_TYPE(TG_I64), .optional = true, .fill = fill_offset}},
    .outputs = {{"y", "[...]", TG_TYPE(TG_I64)}},
    .attrs = {{"temperature", TG_ATTR_FLOAT, .fallback.f = 1, .max = 1e6, .runtime = true,
               .doc = "Divides the logits. With 0 nothing is drawn, and y is what argmax gives."},
              {"top_p", TG_ATTR_FLOAT, .fallback.f = 1, .max = 1, .runtime = true,
               .doc = "Keeps the likeliest that together reach this share of the probability."},
              TGI_SEED_ATTR,
              {"top_k", TG_ATTR_INT, .min = 1, .max = 0x1p48, .optional = true,
               .doc = "Keeps so many of the likeliest."},
              {"min_p", TG_ATTR_FLOAT, .max = 1,
               .doc = "Keeps those with at least this share of the likeliest one's probability."},
              {"repetition_penalty", TG_ATTR_FLOAT, .fallback.f = 1, .min = 1e-6, .max = 1e6,
               .doc = "Divides a seen logit that is positive, and multiplies any other."}},
    .check = check, .reference = tgi_sample_reference,
    .cases =
        TG_LINES("batch=37 N=8,255 offset=1 top_p=0.6", "dtype=bf16 batch=2x3 N=255 row_offsets=1",
                 "dtype=f32 batch=2x3 N=255 temperature=0,0.3 top_p=0,1 seed=-12345678901",
                 "dtype=f32 batch=1 N=151936 top_p=0.9",
                 "dtype=bf16 batch=9 N=255 data=nan,masked temperature=0,1 top_p=0.8", EVERY_SETTING("N=72"),
                 "dtype=f32 batch=2 N=4099 top_k=50 min_p=0.3 repetition_penalty=1.3 seen=1 data=normal,nan",
                 EVERY_SETTING("N=2064 data=offset,nan"),
                 "dtype=bf16 batch=3 N=17001 top_k=50,9000 top_p=0.2 data=offset,masked"),
    .added = "temperatures top_ps top_ks min_ps penalties seen row_offsets top_k min_p repetition_penalty");
TG_TILE_IMPL(sample, .plan = tgi_plan_sample);
