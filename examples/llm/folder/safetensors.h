/* A safetensors file: eight bytes of length, a JSON header of that length, and the tensors' bytes. */
#ifndef LLM_SAFETENSORS_H
#define LLM_SAFETENSORS_H

#include "common/json.h"

#include <tilegym/tilegym.h>

typedef struct stored_tensor {
    const char *name, *type_name;
    tg_dtype dtype; /* TG_NO_DTYPE unless it is f32, f16, bf16, e4m3 or i32 */
    int rank;
    int64_t shape[TG_MAX_RANK];
    span bytes; /* within the file, and perhaps not aligned */
} stored_tensor;

typedef struct safetensors {
    cJSON *header;
    stored_tensor *tensors; /* by name */
    size_t count;
} safetensors;

/* Checks every size against the others and the file's, which it borrows. Free the result even on failure. */
bool safetensors_parse(span file, safetensors *parsed);
/* NULL, with no failure, if there is none. */
const stored_tensor *safetensors_find(const safetensors *parsed, const char *name);
void safetensors_free(safetensors *parsed);

#endif
