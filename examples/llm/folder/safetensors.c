#include "safetensors.h"

#include <stdlib.h>
#include <string.h>

enum { LENGTH_BYTES = 8, MAX_HEADER_BYTES = 100 << 20 };
#define MAX_SIZE (INT64_C(1) << 53)

static const struct {
    const char *name;
    tg_dtype dtype;
    int size;
} TYPES[] = {{"F32", TG_F32, 4},
             {"F16", TG_F16, 2},
             {"BF16", TG_BF16, 2},
             {"F8_E4M3", TG_F8E4M3, 1},
             {"I32", TG_I32, 4}};

static bool read_shape(const cJSON *shape, stored_tensor *tensor, int64_t *elements) {
    if (!cJSON_IsArray(shape) || cJSON_GetArraySize(shape) > TG_MAX_RANK)
        return fail("its shape is no list of at most %d extents", TG_MAX_RANK);
    *elements = 1;
    for (const cJSON *item = shape->child; item; item = item->next) {
        int64_t extent = whole_number(item, MAX_SIZE);
        if (extent < 0 || __builtin_mul_overflow(*elements, extent, elements) || *elements > MAX_SIZE)
            return fail("extent %d of its shape is no whole number, or too large", tensor->rank);
        tensor->shape[tensor->rank++] = extent;
    }
    return true;
}

static bool read_tensor(const cJSON *entry, span data, stored_tensor *tensor) {
    *tensor = (stored_tensor){.name = entry->string, .type_name = string_member(entry, "dtype")};
    int64_t elements = 0, element_size = 0;
    for (size_t i = 0; i < sizeof TYPES / sizeof *TYPES; i++) {
        if (strcmp(tensor->type_name, TYPES[i].name) == 0) {
            tensor->dtype = TYPES[i].dtype;
            element_size = TYPES[i].size;
        }
    }
    if (!read_shape(member(entry, "shape"), tensor, &elements))
        return false;

    const cJSON *offsets = member(entry, "data_offsets");
    long long begin = whole_number(cJSON_GetArrayItem(offsets, 0), MAX_SIZE),
              end = whole_number(cJSON_GetArrayItem(offsets, 1), MAX_SIZE);
    if (cJSON_GetArraySize(offsets) != 2 || begin < 0 || end < begin)
        return fail("its data_offsets are not two whole numbers in order");
    if ((size_t)end > data.size)
        return fail("it ends at byte %lld of the data, but there are only %zu: the file is cut off", end,
                    data.size);
    long long needed = elements * element_size;
    if (tensor->dtype && end - begin != needed)
        return fail("it has %lld bytes, but its shape and type need %lld", end - begin, needed);
    tensor->bytes = (span){data.at + begin, (size_t)(end - begin)};
    return true;
}

static int by_place(const void *a, const void *b) {
    span first = ((const stored_tensor *)a)->bytes, second = ((const stored_tensor *)b)->bytes;
    return first.at != second.at ? (first.at > second.at) - (first.at < second.at)
                                 : (first.size > second.size) - (first.size < second.size);
}

static int by_name(const void *a, const void *b) {
    return strcmp(((const stored_tensor *)a)->name, ((const stored_tensor *)b)->name);
}

/* The format has every byte of the data in exactly one tensor. */
static bool check_coverage(safetensors *parsed, span data) {
    qsort(parsed->tensors, parsed->count, sizeof *parsed->tensors, by_place);
    const char *next = data.at;
    for (const stored_tensor *it = parsed->tensors; it < parsed->tensors + parsed->count; it++) {
        if (it->bytes.at != next)
            return fail("tensor %s starts at byte %td, which %s", it->name, it->bytes.at - data.at,
                        it->bytes.at < next ? "overlaps another" : "leaves a gap");
        next += it->bytes.size;
    }
    return next == data.at + data.size ||
           fail("%td bytes follow the last tensor", data.at + data.size - next);
}

static bool index_by_name(safetensors *parsed) {
    qsort(parsed->tensors, parsed->count, sizeof *parsed->tensors, by_name);
    for (size_t i = 1; i < parsed->count; i++)
        if (by_name(&parsed->tensors[i - 1], &parsed->tensors[i]) == 0)
            return fail("two tensors are named %s", parsed->tensors[i].name);
    return true;
}

bool safetensors_parse(span file, safetensors *parsed) {
    *parsed = (safetensors){0};
    if (file.size < LENGTH_BYTES)
        return fail("it has only %zu bytes: the file is cut off", file.size);
    unsigned long long length = 0;
    for (int i = LENGTH_BYTES - 1; i >= 0; i--)
        length = length << 8 | (unsigned char)file.at[i];
    if (length > MAX_HEADER_BYTES)
        return fail("it claims a header of %llu bytes, so it is no safetensors file", length);
    if (length > file.size - LENGTH_BYTES)
        return fail("its header needs %llu bytes, but there are only %zu: the file is cut off", length,
                    file.size - LENGTH_BYTES);
    parsed->header = parse_json((span){file.at + LENGTH_BYTES, length}, LARGE_JSON);
    if (!parsed->header)
        return fail("its header: %s", failure());

    span data = {file.at + LENGTH_BYTES + length, file.size - LENGTH_BYTES - length};
    parsed->tensors = allocate((size_t)cJSON_GetArraySize(parsed->header), sizeof *parsed->tensors);
    for (const cJSON *entry = parsed->header->child; entry; entry = entry->next)
        if (strcmp(entry->string, "__metadata__") != 0 &&
            !read_tensor(entry, data, &parsed->tensors[parsed->count++]))
            return fail("tensor %s: %s", entry->string, failure());
    return check_coverage(parsed, data) && index_by_name(parsed);
}

const stored_tensor *safetensors_find(const safetensors *parsed, const char *name) {
    return bsearch(&(stored_tensor){.name = name}, parsed->tensors, parsed->count, sizeof *parsed->tensors,
                   by_name);
}

void safetensors_free(safetensors *parsed) {
    cJSON_Delete(parsed->header);
    free(parsed->tensors);
    *parsed = (safetensors){0};
}
