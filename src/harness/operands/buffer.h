/* One operand's memory on a device. Guard values fill all that lies around and between its elements. On the
 * host it also ends at an unmapped page, so that even a read past the end faults. */
#ifndef TILEGYM_HARNESS_OPERANDS_BUFFER_H
#define TILEGYM_HARNESS_OPERANDS_BUFFER_H

#include "harness/cases/case.h"

typedef struct tgh_buffer_options {
    size_t copies;
    bool is_output; /* its guards differ from an input's, so that copying one onto the other shows */
    bool is_far;
    bool ends_bare; /* no guard at the end on a GPU, where compute-sanitizer watches instead */
} tgh_buffer_options;

/* A copy is one piece, or in the far layout one for each index of the far axis. Sizes are in bytes. */
typedef struct tgh_buffer {
    tg_tensor tensor; /* the first copy */
    tg_tensor piece;  /* its first piece */
    tgh_buffer_options options;
    int64_t pieces, piece_pitch, copy_pitch;
    int64_t front, span, back; /* a piece is a guard, the elements' span, and a guard */
    char *memory;
    int64_t memory_bytes;
} tgh_buffer;

/* Gives memory to a tensor from tgh_describe. */
tg_status tgh_buffer_create(const tg_tensor *described, tgh_buffer_options options, tgh_buffer *buffer);
void tgh_buffer_destroy(tgh_buffer *buffer);
tg_tensor tgh_buffer_tensor(const tgh_buffer *buffer, size_t copy);

/* `values` is a contiguous host tensor of the same type and shape. */
tg_status tgh_buffer_write(const tgh_buffer *buffer, size_t copy, const tg_tensor *values);
/* Makes every copy like the first. */
tg_status tgh_buffer_replicate(const tgh_buffer *buffer);
/* Fails, saying where, if a guard was overwritten. */
tg_status tgh_buffer_read(const tgh_buffer *buffer, size_t copy, const tg_tensor *values);
/* The same, but it also fails if the elements differ from `values`. */
tg_status tgh_buffer_compare(const tgh_buffer *buffer, size_t copy, const tg_tensor *values);
/* Says where an address lies: "1 element past the end". False if it is nowhere near. */
bool tgh_buffer_locate(const tgh_buffer *buffer, const void *address, char *text, size_t size);

/* Poison is a NaN that no arithmetic makes, or a negative integer. These take contiguous host tensors. */
void tgh_poison(const tg_tensor *values);
bool tgh_is_poison(const tg_tensor *values, int64_t index);
/* The index of the first poisoned element from `start` on, or -1. */
int64_t tgh_find_poison(const tg_tensor *values, int64_t start);

/* A contiguous host tensor of another's type and shape, to be released with free(). */
tg_status tgh_alloc_like(const tg_tensor *model, tg_tensor *values);
static inline size_t tgh_bytes(const tg_tensor *values) {
    return (size_t)tg_element_count(values) * tg_dtype_size(values->dtype);
}

#endif
