/* How fast each pair of a head's columns turns with a token's position. */
#ifndef LLM_ROPE_H
#define LLM_ROPE_H

#include "common/json.h"

/* Both scalings slow the low frequencies by `factor`, keep the high ones, and blend those between. */
typedef struct rope {
    enum { ROPE_PLAIN, ROPE_LLAMA3, ROPE_YARN } type;
    double theta, factor, original_context;
    double few_turns, many_turns; /* in the original context: where the blend begins and ends */
    bool blends_whole_pairs;      /* YaRN's `truncate` */
    double amplitude;             /* of the cosines and sines */
} rope;

/* From config.json. YaRN may lengthen *context. */
bool rope_read(const cJSON *json, int64_t most_context, int64_t *context, rope *r);
/* In radians per position. */
double rope_frequency(const rope *r, int64_t head_size, int64_t pair);

#endif
