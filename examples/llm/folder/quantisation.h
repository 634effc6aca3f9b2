/* What config.json's quantization_config says. */
#ifndef LLM_QUANTISATION_H
#define LLM_QUANTISATION_H

#include "common/json.h"

typedef enum weight_format { FORMAT_FLOATS, FORMAT_GPTQ, FORMAT_AWQ, FORMAT_FP8 } weight_format;

typedef struct quantisation {
    weight_format format;
    int64_t block_rows, block_cols; /* so many weights share a scale */
    bool has_order;                 /* GPTQ's act-order: a group's columns are not neighbours */
    bool lowers_zero_points;        /* GPTQ's first format stores each one less 1 */
    bool asks_to_expand;
} quantisation;

bool quantisation_read(const cJSON *json, quantisation *q);

#endif
