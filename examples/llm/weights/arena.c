#include "arena.h"

#include <stdlib.h>

enum { ALIGNMENT = 256 };

void arena_reserve(arena *memory, tg_tensor *tensor, tg_dtype dtype, int rank, const int64_t *shape) {
    *tensor = tg_view(NULL, dtype, memory->device, rank, shape);
    APPEND(memory->reservations, memory->count, (struct reservation){tensor, memory->bytes});
    memory->bytes += (byte_count(tensor) + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
}

bool arena_allocate(arena *memory) {
    memory->block = tg_view(NULL, TG_BOOL, memory->device, SHAPE((int64_t)memory->bytes));
    if (!TG(tg_alloc(&memory->block)))
        return false;
    for (size_t i = 0; i < memory->count; i++)
        memory->reservations[i].tensor->data = (char *)memory->block.data + memory->reservations[i].offset;
    return true;
}

void arena_free(arena *memory) {
    tg_free(&memory->block);
    free(memory->reservations);
}
