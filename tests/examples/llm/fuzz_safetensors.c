#include "folder/safetensors.h"

#include <stdlib.h>
#include <string.h>

static void check(const char *file, size_t size) {
    safetensors parsed;
    bool ok = safetensors_parse((span){file, size}, &parsed);
    for (size_t i = 0; ok && i < parsed.count; i++) {
        const stored_tensor *it = &parsed.tensors[i];
        size_t needed = tg_dtype_size(it->dtype);
        for (int axis = 0; axis < it->rank; axis++)
            needed *= (size_t)it->shape[axis];
        if (safetensors_find(&parsed, it->name) != it || it->bytes.at < file ||
            it->bytes.at + it->bytes.size > file + size || (it->dtype && it->bytes.size != needed))
            abort();
    }
    safetensors_free(&parsed);
}

/* Tries the input as a file, and with its first line as the header: a mutation would seldom mend the
 * length. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    check((const char *)data, size);
    const uint8_t *newline = memchr(data, '\n', size);
    uint64_t length = newline ? (size_t)(newline - data) + 1 : size;
    char *file = memcpy(allocate(sizeof length + size, 1), &length, sizeof length);
    memcpy(file + sizeof length, data, size);
    check(file, sizeof length + size);
    free(file);
    return 0;
}
