/* One allocation for many tensors, so that what does not fit is known before anything is loaded. */
#ifndef LLM_ARENA_H
#define LLM_ARENA_H

#include "common/support.h"

#include <tilegym/tilegym.h>

/* The rank and shape arguments of tg_view. */
#define SHAPE(...) (int)(sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)), ((int64_t[]){__VA_ARGS__})

typedef struct arena {
    tg_device device;
    size_t bytes;
    struct reservation {
        tg_tensor *tensor;
        size_t offset;
    } * reservations;
    size_t count;
    tg_tensor block;
} arena;

/* Describes *tensor, which must stay where it is until arena_allocate has given it its data. */
void arena_reserve(arena *memory, tg_tensor *tensor, tg_dtype dtype, int rank, const int64_t *shape);
bool arena_allocate(arena *memory);
void arena_free(arena *memory);

static inline size_t byte_count(const tg_tensor *tensor) {
    return (size_t)tg_element_count(tensor) * tg_dtype_size(tensor->dtype);
}

/* A row-major view of a row-major tensor's elements from `first` on. */
static inline tg_tensor view_from(const tg_tensor *whole, int64_t first, int rank, const int64_t *shape) {
    return tg_view((char *)whole->data + (size_t)first * tg_dtype_size(whole->dtype), whole->dtype,
                   whole->device, rank, shape);
}

#endif
