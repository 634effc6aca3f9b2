#include "harness/operands/data.h"

#include "harness/cases/schema.h"
#include <float.h>
#include <math.h>
#include <string.h>

/* A large tensor repeats this many values. It is prime, so no tile, row or wrapped offset lines up with
 * it. */
enum { PERIOD = 100003 };

void tgh_repeat(void *memory, size_t period, size_t bytes) {
    size_t source = period;
    for (size_t done = period; done < bytes;) {
        size_t length = source < bytes - done ? source : bytes - done;
        memcpy((char *)memory + done, memory, length);
        done += length;
        if (source < PERIOD) /* beyond that, the source would leave the cache */
            source = done;
    }
}

double tgh_round(tg_dtype dtype, double value) {
    double storage;
    tg_tensor scalar = {.data = &storage, .dtype = dtype};
    tg_set(&scalar, 0, value);
    return tg_get(&scalar, 0);
}

/* The sum of four uniform values: near enough to normal, and far quicker. */
static double bell(uint64_t bits) {
    uint64_t sum = (bits & 0xffff) + (bits >> 16 & 0xffff) + (bits >> 32 & 0xffff) + (bits >> 48);
    return ((double)sum - 2 * 65535.0) * (sqrt(3.0) / 65536);
}

static double draw(tg_dtype dtype, tgh_data data, uint64_t bits) {
    if (!tgh_is_float(dtype))
        return dtype == TG_BOOL ? bits % 4 != 0 : (double)(bits % 8);
    switch (data) {
    case TGH_SMALL:
        return bell(bits) / 1024;
    case TGH_WIDE:
        return bell(bits) * 32;
    case TGH_OFFSET: /* enough to overflow exp, and little enough for the type to tell the values apart */
        return bell(bits) + (dtype == TG_F32 ? 1000 : 100);
    default:
        return bell(bits);
    }
}

static double lowest(tg_dtype dtype) {
    static const double by_type[] = {[TG_F32] = -FLT_MAX, [TG_F16] = -65504,    [TG_BF16] = -0x1.fep127,
                                     [TG_F8E4M3] = -448,  [TG_F8E5M2] = -57344, [TG_F64] = -DBL_MAX};
    return by_type[dtype];
}

/* Rows take turns: the first half, all, scattered elements, the second half, none. */
static void mask_rows(const tg_tensor *tensor, double value, uint64_t *state) {
    int64_t rows = tg_rows(tensor), cols = tg_cols(tensor);
    for (int64_t row = 0; row < rows; row++) {
        for (int64_t col = 0; col < cols; col++) {
            bool masked[] = {col < cols / 2, true, tgh_random(state) & 1, col >= cols / 2, false};
            if (masked[row % 5])
                tg_set_at(tensor, row, col, value);
        }
    }
}

/* Every other row stays clean, to show a value that leaks into its neighbours. */
static void sprinkle(const tg_tensor *tensor, double value, uint64_t *state) {
    for (int64_t row = 0, rows = tg_rows(tensor); row < rows; row += 2)
        tg_set_at(tensor, row, tgh_random_below(state, tg_cols(tensor)),
                  isinf(value) && row % 4 ? -value : value);
}

void tgh_fill(const tg_tensor *tensor, tgh_data data, uint64_t seed) {
    int64_t count = tg_element_count(tensor), drawn = count < PERIOD ? count : PERIOD;
    tg_tensor flat = tg_view(tensor->data, tensor->dtype, TG_HOST, 1, &drawn);
    for (int64_t i = 0; i < drawn; i++)
        tg_set(&flat, i, draw(tensor->dtype, data, tgh_random(&seed)));
    size_t size = tg_dtype_size(tensor->dtype);
    tgh_repeat(tensor->data, (size_t)drawn * size, (size_t)count * size);
    if (count == 0 || !tgh_is_float(tensor->dtype))
        return;
    if (data == TGH_MASKED || data == TGH_LOWEST)
        mask_rows(tensor, data == TGH_MASKED ? -INFINITY : lowest(tensor->dtype), &seed);
    if (data == TGH_INF || data == TGH_NAN)
        sprinkle(tensor, data == TGH_INF ? INFINITY : NAN, &seed);
}
