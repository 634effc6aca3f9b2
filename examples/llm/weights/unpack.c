#include "unpack.h"

#include <stdlib.h>
#include <string.h>

/* Transposing so many rows at a time uses each line of the processor's cache while it is there. */
enum { BAND = 128 };

static int nibble(const uint8_t *pairs, int64_t index) { return pairs[index / 2] >> index % 2 * 4 & 15; }

/* Among a word's eight rows. AWQ has the even ones first, and then the odd ones. */
static int place_of_row(const stored_matrix *m, int64_t row) {
    return (int)(m->q.format == FORMAT_AWQ ? row % 8 / 2 + row % 2 * 4 : row % 8);
}

/* Of 8 by 8 values of 4 bits: it swaps the off-diagonal blocks of size 4, then 2, then 1. */
static void transpose(uint32_t words[8]) {
    static const uint32_t low_halves[] = {[4] = 0x0000ffff, [2] = 0x00ff00ff, [1] = 0x0f0f0f0f};
    for (int size = 4; size > 0; size /= 2) {
        for (int i = 0; i < 8; i++) {
            if (i & size)
                continue;
            uint32_t differing = (words[i] >> 4 * size ^ words[i + size]) & low_halves[size];
            words[i] ^= differing << 4 * size;
            words[i + size] ^= differing;
        }
    }
}

/* Eight rows of eight columns. A word of GPTQ's is a row of those, and one of AWQ's is a column. */
static void unpack_square(const stored_matrix *m, uint8_t *codes, int64_t row, int64_t col) {
    bool is_awq = m->q.format == FORMAT_AWQ;
    uint32_t words[8];
    for (int i = 0; i < 8; i++)
        words[i] =
            stored_word(m->values, is_awq ? ((col + i) * m->rows + row) / 8 : col / 8 * m->rows + row + i);
    if (is_awq)
        transpose(words);
    for (int i = 0; i < 8; i++)
        memcpy(codes + ((row + i) * m->cols + col) / 2, &words[place_of_row(m, i)], sizeof *words);
}

static void unpack_band(const stored_matrix *m, const unpacked *u, int64_t first, int64_t end) {
    for (int64_t col = 0; col < m->cols; col += 8)
        for (int64_t row = first; row < end; row += 8)
            unpack_square(m, u->codes, row, col);
    for (int64_t group = 0, groups = scales_per_row(m); group < groups; group++) {
        for (int64_t row = first; row < end; row++) {
            /* GPTQModel, which loads these for transformers, adds to the whole word, carries and all. */
            uint32_t word = stored_word(m->zero_points, (group * m->rows + row) / 8) +
                            (m->q.lowers_zero_points ? 0x11111111 : 0);
            u->zero_points[row * divide_up(groups, 2) + group / 2] |= (word >> 4 * place_of_row(m, row) & 15)
                                                                      << group % 2 * 4;
            u->scales[row * groups + group] = stored_number(m->scales, group * m->rows + row);
        }
    }
}

unpacked unpack(const stored_matrix *m) {
    int64_t scales = divide_up(m->rows, m->q.block_rows) * scales_per_row(m);
    unpacked u = {.scales = allocate((size_t)scales, sizeof(float))};
    if (!is_int4(m)) {
        for (int64_t i = 0; i < scales; i++)
            u.scales[i] = stored_number(m->scales, i);
        return u;
    }
    u.codes = allocate((size_t)m->rows, (size_t)m->cols / 2);
    u.zero_points = allocate((size_t)m->rows, (size_t)divide_up(scales_per_row(m), 2));
    for (int64_t first = 0; first < m->rows; first += BAND)
        unpack_band(m, &u, first, least(first + BAND, m->rows));
    return u;
}

void unpacked_free(unpacked *u) {
    free(u->scales);
    free(u->codes);
    free(u->zero_points);
}

void expand_rows(const stored_matrix *m, const unpacked *u, int64_t first, int64_t count, float *weights) {
    float fp8_values[256];
    for (int i = 0; i < 256; i++)
        fp8_values[i] = (float)tg_get(&(tg_tensor){.data = &(uint8_t){(uint8_t)i}, .dtype = TG_F8E4M3}, 0);
    int64_t cols = m->cols, *group = allocate((size_t)cols, sizeof *group);
    for (int64_t col = 0; col < cols; col++)
        group[col] = stored_group(m, col);
    for (int64_t row = first; row < first + count; row++, weights += cols) {
        const float *scales = u->scales + row / m->q.block_rows * scales_per_row(m);
        if (is_int4(m)) {
            const uint8_t *codes = u->codes + row * cols / 2,
                          *zero_points = u->zero_points + row * divide_up(scales_per_row(m), 2);
            for (int64_t col = 0; col < cols; col++)
                weights[col] =
                    (float)(nibble(codes, col) - nibble(zero_points, group[col])) * scales[group[col]];
        } else {
            for (int64_t col = 0; col < cols; col++)
                weights[col] =
                    fp8_values[(uint8_t)m->values->bytes.at[row * cols + col]] * scales[group[col]];
        }
    }
    free(group);
}

int32_t *order_by_group(const stored_matrix *m) {
    int32_t *order = allocate((size_t)m->cols, sizeof *order);
    int64_t *filled = allocate((size_t)scales_per_row(m), sizeof *filled);
    for (int32_t col = 0; order && col < m->cols; col++) {
        int64_t group = stored_group(m, col), place = group * m->q.block_cols + filled[group]++;
        if (filled[group] <= m->q.block_cols && place < m->cols) {
            order[place] = col;
        } else {
            free(order);
            order = NULL;
        }
    }
    free(filled);
    return order;
}

void reorder_codes(const stored_matrix *m, const int32_t *order, uint8_t *codes) {
    size_t pairs = (size_t)m->cols / 2;
    uint8_t *before = allocate(pairs, 1);
    for (int64_t row = 0; row < m->rows; row++, codes += pairs) {
        memcpy(before, codes, pairs);
        for (size_t i = 0; i < pairs; i++)
            codes[i] = (uint8_t)(nibble(before, order[2 * i]) | nibble(before, order[2 * i + 1]) << 4);
    }
    free(before);
}
