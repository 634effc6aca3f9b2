#include "harness/operands/buffer.h"

#include "base/system/memory.h"
#include "harness/cases/layout.h"
#include "measure/data.h"
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FENCE_BYTES = 1 << 20, CHUNK_BYTES = 1 << 22, HUGE_PAGE_BYTES = 1 << 21 };

/* ---- Patterns, by element size. Each is a NaN in every float type of that size. ---- */

static const uint64_t poison_bits[] = {[1] = 0xff, [2] = 0xffa5, [4] = 0xffa5a5a5, [8] = 0xfff5a5a5a5a5a5a5};
static const uint64_t input_guard_bits[] = {
    [1] = 0x7f, [2] = 0x7fda, [4] = 0x7fdadada, [8] = 0x7ffadadadadadada};

static void fill_bits(void *memory, size_t bytes, const uint64_t *bits, size_t size) {
    if (bytes == 0)
        return;
    memcpy(memory, &bits[size], size);
    tgi_repeat(memory, size, bytes);
}

void tgh_poison(const tg_tensor *values) {
    fill_bits(values->data, tgh_bytes(values), poison_bits, tg_dtype_size(values->dtype));
}

bool tgh_is_poison(const tg_tensor *values, int64_t index) {
    size_t size = tg_dtype_size(values->dtype);
    return !memcmp((const char *)values->data + (size_t)index * size, &poison_bits[size], size);
}

/* Whether 8 bytes hold a poisoned element: after the xor, such an element is zero, and so it borrows. */
static bool word_has_poison(const char *word, uint64_t poison, uint64_t low_bits, uint64_t high_bits) {
    uint64_t bits;
    memcpy(&bits, word, sizeof bits);
    bits ^= poison;
    return (bits - low_bits) & ~bits & high_bits;
}

int64_t tgh_find_poison(const tg_tensor *values, int64_t start) {
    int64_t size = (int64_t)tg_dtype_size(values->dtype), count = tg_element_count(values), lanes = 8 / size;
    uint64_t low_bits = UINT64_MAX / (UINT64_MAX >> (64 - 8 * size)), high_bits = low_bits << (8 * size - 1);
    uint64_t poison = low_bits * poison_bits[size];
    const char *data = values->data;
    while (start + lanes <= count && !word_has_poison(data + start * size, poison, low_bits, high_bits))
        start += lanes;
    for (; start < count; start++)
        if (tgh_is_poison(values, start))
            return start;
    return -1;
}

/* ---- Memory ---- */

static tg_status alloc_host(size_t bytes, void **memory) {
    bool huge = bytes >= (size_t)4 * HUGE_PAGE_BYTES;
    if (!(*memory = tgi_aligned_alloc(huge ? HUGE_PAGE_BYTES : TGH_ALIGNMENT, bytes ? bytes : 1)))
        return tg_fail(TG_ERR_OUT_OF_MEMORY, "the host has no %zu bytes to spare", bytes);
    if (huge)
        tgi_prefer_huge_pages(*memory, bytes);
    return TG_OK;
}

tg_status tgh_alloc_like(const tg_tensor *model, tg_tensor *values) {
    *values = tg_view(NULL, model->dtype, TG_HOST, model->rank, model->shape);
    return alloc_host(tgh_bytes(values), &values->data);
}

static int64_t piece_bytes(const tgh_buffer *buffer) { return buffer->front + buffer->span + buffer->back; }

static char *piece_start(const tgh_buffer *buffer, size_t copy, int64_t piece) {
    char *first = (char *)buffer->piece.data - tgh_bytes_before(&buffer->piece) - buffer->front;
    return first + (int64_t)copy * buffer->copy_pitch + piece * buffer->piece_pitch;
}

static int64_t used_bytes(const tgh_buffer *buffer) {
    return (int64_t)(buffer->options.copies - 1) * buffer->copy_pitch +
           (buffer->pieces - 1) * buffer->piece_pitch + piece_bytes(buffer);
}

static void place(tgh_buffer *buffer, char *start) {
    buffer->piece.data = buffer->tensor.data = start + buffer->front + tgh_bytes_before(&buffer->piece);
}

static bool open_pages(char *start, int64_t bytes, int64_t page) {
    int64_t lead = (int64_t)((uintptr_t)start % (uintptr_t)page);
    if (bytes >= INT64_C(4) * HUGE_PAGE_BYTES)
        tgi_prefer_huge_pages(start - lead, (size_t)(lead + bytes));
    return tgi_open_pages(start - lead, (size_t)(lead + bytes));
}

/* Reserves addresses, and opens only the pages that hold pieces. */
static tg_status map_host(tgh_buffer *buffer, bool runs_backwards) {
    int64_t page = (int64_t)tgi_page_bytes(), used = used_bytes(buffer);
    buffer->memory_bytes = tgh_round_up(used, page) + INT64_C(2) * FENCE_BYTES;
    void *memory = tgi_reserve_pages((size_t)buffer->memory_bytes);
    bool mapped = memory != NULL;
    if (mapped) {
        buffer->memory = memory;
        place(buffer, buffer->memory + FENCE_BYTES + (runs_backwards ? 0 : tgh_round_up(used, page) - used));
    }
    for (size_t copy = 0; copy < buffer->options.copies; copy++)
        for (int64_t piece = 0; mapped && piece < buffer->pieces; piece++)
            mapped = open_pages(piece_start(buffer, copy, piece), piece_bytes(buffer), page);
    return mapped ? TG_OK : tg_fail(TG_ERR_OUT_OF_MEMORY, "the host cannot map %" PRId64 " bytes", used);
}

static tg_tensor byte_view(const void *data, tg_device device, int64_t bytes) {
    return tg_view(data, TG_F8E4M3, device, 1, &bytes);
}

static tg_status alloc_gpu(tgh_buffer *buffer) {
    tg_tensor memory = byte_view(NULL, buffer->tensor.device, used_bytes(buffer));
    TG_TRY(tg_alloc(&memory));
    buffer->memory = memory.data;
    buffer->memory_bytes = used_bytes(buffer);
    place(buffer, buffer->memory);
    return TG_OK;
}

tg_status tgh_buffer_create(const tg_tensor *described, tgh_buffer_options options, tgh_buffer *buffer) {
    *buffer = (tgh_buffer){.tensor = *described, .piece = *described, .options = options};
    if (tg_element_count(described) == 0)
        return TG_OK;
    int far_axis = options.is_far ? tgh_far_axis(described) : -1;
    buffer->pieces = 1;
    if (far_axis >= 0) {
        buffer->pieces = described->shape[far_axis];
        buffer->piece_pitch = described->stride[far_axis] * (int64_t)tg_dtype_size(described->dtype);
        buffer->piece.shape[far_axis] = 1;
    }
    bool on_host = described->device == TG_HOST, fenced = on_host && options.copies == 1;
    bool runs_backwards = fenced && described->rank > 0 && described->stride[described->rank - 1] < 0;
    int64_t shift = ((int64_t)(uintptr_t)described->data - tgh_bytes_before(described)) % TGH_ALIGNMENT;
    buffer->span = tgh_bytes_spanned(&buffer->piece);
    buffer->front = shift + (runs_backwards ? 0 : TGH_GUARD_BYTES);
    int64_t end = buffer->front + buffer->span;
    if (fenced && !runs_backwards)
        buffer->back = tgh_round_up(end, TGH_ALIGNMENT) - end;
    else if (on_host || !options.ends_bare)
        buffer->back = tgh_round_up(end, TGH_GUARD_BYTES) + TGH_GUARD_BYTES - end;
    buffer->copy_pitch =
        tgh_round_up((buffer->pieces - 1) * buffer->piece_pitch + piece_bytes(buffer), TGH_GUARD_BYTES);
    return on_host ? map_host(buffer, runs_backwards) : alloc_gpu(buffer);
}

void tgh_buffer_destroy(tgh_buffer *buffer) {
    tg_tensor memory = byte_view(buffer->memory, buffer->tensor.device, buffer->memory_bytes);
    if (buffer->tensor.device != TG_HOST)
        tg_free(&memory);
    else if (buffer->memory)
        tgi_release_pages(buffer->memory, (size_t)buffer->memory_bytes);
    buffer->memory = NULL;
}

tg_tensor tgh_buffer_tensor(const tgh_buffer *buffer, size_t copy) {
    tg_tensor tensor = buffer->tensor;
    if (tensor.data)
        tensor.data = (char *)tensor.data + (int64_t)copy * buffer->copy_pitch;
    return tensor;
}

static void describe_offset(const tgh_buffer *buffer, int64_t offset, char *text, size_t size) {
    int64_t element = (int64_t)tg_dtype_size(buffer->tensor.dtype), span = tgh_bytes_spanned(&buffer->tensor);
    int64_t distance = (offset < 0      ? -offset - 1
                        : offset < span ? offset
                                        : offset - span) /
                           element +
                       (offset < 0 || offset >= span);
    const char *where = offset < 0      ? "before the start"
                        : offset < span ? "from the start, in a gap that the strides skip"
                                        : "past the end";
    snprintf(text, size, "%" PRId64 " element%s %s", distance, distance == 1 ? "" : "s", where);
}

bool tgh_buffer_locate(const tgh_buffer *buffer, const void *address, char *text, size_t size) {
    if (!buffer->memory || (uintptr_t)address - (uintptr_t)buffer->memory >= (uintptr_t)buffer->memory_bytes)
        return false;
    describe_offset(buffer, (const char *)address - piece_start(buffer, 0, 0) - buffer->front, text, size);
    return true;
}

/* ---- Transfers. Each goes through an image of a piece on the host, but a large span with no gaps skips it.
 * ---- */

static tg_status transfer(void *to, tg_device to_device, const void *from, tg_device from_device,
                          int64_t bytes) {
    tg_tensor target = byte_view(to, to_device, bytes), source = byte_view(from, from_device, bytes);
    return tg_copy(&target, &source, NULL);
}

static bool is_direct(const tgh_buffer *buffer) {
    int64_t step = 1;
    for (int axis = buffer->tensor.rank - 1; axis >= 0; step *= buffer->tensor.shape[axis--])
        if (buffer->tensor.stride[axis] != step)
            return false;
    return buffer->span >= CHUNK_BYTES / 16;
}

static int64_t image_bytes(const tgh_buffer *buffer) {
    return piece_bytes(buffer) - (is_direct(buffer) ? buffer->span : 0);
}

static const uint64_t *guard_bits(const tgh_buffer *buffer) {
    return buffer->options.is_output ? poison_bits : input_guard_bits;
}

/* Puts packed values into an image, or takes them out and leaves guard values in their place. */
static void exchange(const tgh_buffer *buffer, char *image, char *packed, bool take) {
    const tg_tensor *piece = &buffer->piece;
    int64_t size = (int64_t)tg_dtype_size(piece->dtype), rows = tg_rows(piece), cols = tg_cols(piece);
    int64_t step = piece->rank ? piece->stride[piece->rank - 1] : 1, run = step == 1 ? cols : 1;
    size_t run_bytes = (size_t)(run * size);
    for (int64_t row = 0; row < rows; row++) {
        int64_t offset = 0, rest = row;
        for (int axis = piece->rank - 2; axis >= 0; rest /= piece->shape[axis--])
            offset += rest % piece->shape[axis] * piece->stride[axis];
        char *first = image + buffer->front + tgh_bytes_before(piece) + offset * size;
        for (int64_t col = 0; col < cols; col += run, packed += run_bytes) {
            char *spread = first + col * step * size;
            memcpy(take ? packed : spread, take ? spread : packed, run_bytes);
            if (take)
                fill_bits(spread, run_bytes, guard_bits(buffer), (size_t)size);
        }
    }
}

static tg_status write_piece(const tgh_buffer *buffer, char *start, char *image, char *packed) {
    tg_device device = buffer->tensor.device;
    fill_bits(image, (size_t)image_bytes(buffer), guard_bits(buffer), tg_dtype_size(buffer->tensor.dtype));
    if (!is_direct(buffer)) {
        exchange(buffer, image, packed, false);
        return transfer(start, device, image, TG_HOST, image_bytes(buffer));
    }
    TG_TRY(transfer(start, device, image, TG_HOST, buffer->front));
    TG_TRY(transfer(start + buffer->front, device, packed, TG_HOST, buffer->span));
    return transfer(start + buffer->front + buffer->span, device, image, TG_HOST, buffer->back);
}

tg_status tgh_buffer_write(const tgh_buffer *buffer, size_t copy, const tg_tensor *values) {
    void *image;
    TG_TRY(alloc_host((size_t)image_bytes(buffer), &image));
    tg_status status = TG_OK;
    for (int64_t piece = 0; piece < buffer->pieces && status == TG_OK; piece++)
        status = write_piece(buffer, piece_start(buffer, copy, piece), image,
                             (char *)values->data + (size_t)piece * tgh_bytes(&buffer->piece));
    tgi_aligned_free(image);
    return status;
}

tg_status tgh_buffer_replicate(const tgh_buffer *buffer) {
    tg_device device = buffer->tensor.device;
    for (size_t copy = 1; copy < buffer->options.copies; copy++)
        for (int64_t piece = 0; piece < buffer->pieces; piece++)
            TG_TRY(transfer(piece_start(buffer, copy, piece), device, piece_start(buffer, 0, piece), device,
                            piece_bytes(buffer)));
    return TG_OK;
}

/* The image holds nothing but guard values by now, unless something trespassed. */
static tg_status check_guards(const tgh_buffer *buffer, const char *image, int64_t piece) {
    size_t size = tg_dtype_size(buffer->tensor.dtype), bytes = (size_t)image_bytes(buffer);
    const uint64_t *guard = &guard_bits(buffer)[size];
    if (bytes == 0 || (!memcmp(image, guard, size) && !memcmp(image, image + size, bytes - size)))
        return TG_OK;
    int64_t offset = 0;
    while (!memcmp(image + offset, guard, size))
        offset += (int64_t)size;
    offset -= buffer->front;
    if (offset >= 0 && is_direct(buffer))
        offset += buffer->span;
    char where[128];
    describe_offset(buffer, offset + piece * buffer->piece_pitch, where, sizeof where);
    return tg_fail(TG_ERR_RUNTIME, "was written %s", where);
}

/* With NULL for `packed`, a direct span is left out. */
static tg_status read_piece(const tgh_buffer *buffer, const char *start, char *image, char *packed) {
    tg_device device = buffer->tensor.device;
    if (!is_direct(buffer)) {
        TG_TRY(transfer(image, TG_HOST, start, device, image_bytes(buffer)));
        exchange(buffer, image, packed, true);
        return TG_OK;
    }
    TG_TRY(transfer(image, TG_HOST, start, device, buffer->front));
    TG_TRY(transfer(packed, TG_HOST, start + buffer->front, device, packed ? buffer->span : 0));
    return transfer(image + buffer->front, TG_HOST, start + buffer->front + buffer->span, device,
                    buffer->back);
}

tg_status tgh_buffer_read(const tgh_buffer *buffer, size_t copy, const tg_tensor *values) {
    void *image;
    TG_TRY(alloc_host((size_t)image_bytes(buffer), &image));
    tg_status status = TG_OK;
    for (int64_t piece = 0; piece < buffer->pieces && status == TG_OK; piece++) {
        char *packed = values ? (char *)values->data + (size_t)piece * tgh_bytes(&buffer->piece) : NULL;
        status = read_piece(buffer, piece_start(buffer, copy, piece), image, packed);
        if (status == TG_OK)
            status = check_guards(buffer, image, piece);
    }
    tgi_aligned_free(image);
    return status;
}

static tg_status compare_chunk(const tg_tensor *values, size_t start, const char *chunk, size_t bytes) {
    const char *expected = (const char *)values->data + start;
    if (!memcmp(chunk, expected, bytes))
        return TG_OK;
    size_t offset = 0;
    while (chunk[offset] == expected[offset])
        offset++;
    return tg_fail(TG_ERR_RUNTIME, "was changed at element %zu",
                   (start + offset) / tg_dtype_size(values->dtype));
}

tg_status tgh_buffer_compare(const tgh_buffer *buffer, size_t copy, const tg_tensor *values) {
    bool direct = is_direct(buffer);
    size_t bytes = tgh_bytes(values), step = direct && bytes > CHUNK_BYTES ? CHUNK_BYTES : bytes;
    tg_tensor chunk = *values;
    TG_TRY(alloc_host(step, &chunk.data));
    tg_status status = tgh_buffer_read(buffer, copy, direct ? NULL : &chunk);
    for (size_t start = 0; start < bytes && status == TG_OK; start += step) {
        size_t length = step < bytes - start ? step : bytes - start;
        if (direct)
            status = transfer(chunk.data, TG_HOST, (char *)tgh_buffer_tensor(buffer, copy).data + start,
                              buffer->tensor.device, (int64_t)length);
        if (status == TG_OK)
            status = compare_chunk(values, start, chunk.data, length);
    }
    tgi_aligned_free(chunk.data);
    return status;
}
