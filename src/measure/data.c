#include "measure/data.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* A large tensor repeats this many values. It is prime, so no tile, row or wrapped offset lines up with
 * it. */
enum { PERIOD = 100003 };

void tgi_repeat(void *memory, size_t period, size_t bytes) {
    size_t source = period;
    for (size_t done = period; done < bytes;) {
        size_t length = source < bytes - done ? source : bytes - done;
        memcpy((char *)memory + done, memory, length);
        done += length;
        if (source < PERIOD) /* beyond that, the source would leave the cache */
            source = done;
    }
}

double tgi_round(tg_dtype dtype, double value) {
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

/* Every length in bits is as likely as any other, and one value in eight is at an end of the range.
 * References work in double, so a value has at most 53 significant bits. */
static double draw_integer(int width, uint64_t bits) {
    double end = ldexp(1, width - 1), highest = floor(nextafter(end, 0));
    uint64_t choice = tgi_random(&bits);
    if (choice % 8 == 0)
        return choice & 8 ? highest : -end;
    double fraction = (double)(tgi_random(&bits) >> 11) * 0x1p-53;
    double size = floor(ldexp(fraction, 1 + (int)(choice >> 4 & 0xffff) % (width - 1)));
    return choice & 8 ? size : -size;
}

static double draw(tg_dtype dtype, tgi_data data, uint64_t bits) {
    if (dtype == TG_BOOL)
        return bits % 4 != 0;
    if (dtype == TG_F8E8M0) /* over its whole range, most products with it would overflow */
        return ldexp(1, data == TGI_WIDE ? (int)(bits % 255) - 127 : (int)(bits % 8) - 4);
    if (TG_TYPE(dtype) & (TG_INT8S | TG_PAIRS) && data != TGI_SMALL)
        return (double)(bits % 256) - (dtype == TG_I8 ? 128 : 0);
    if (!tgi_is_float(dtype))
        return data == TGI_SMALL ? (double)(bits % 8) : draw_integer(8 * (int)tg_dtype_size(dtype), bits);
    switch (data) {
    case TGI_SMALL:
        return bell(bits) / 1024;
    case TGI_WIDE:
        return bell(bits) * 32;
    case TGI_OFFSET: /* enough to overflow exp, and little enough for the type to tell the values apart */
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
            bool masked[] = {col < cols / 2, true, tgi_random(state) & 1, col >= cols / 2, false};
            if (masked[row % 5])
                tg_set_at(tensor, row, col, value);
        }
    }
}

/* Every other row stays clean, to show a value that leaks into its neighbours. */
static void sprinkle(const tg_tensor *tensor, double value, uint64_t *state) {
    for (int64_t row = 0, rows = tg_rows(tensor); row < rows; row += 2)
        tg_set_at(tensor, row, tgi_random_below(state, tg_cols(tensor)),
                  isinf(value) && row % 4 ? -value : value);
}

void tgi_fill(const tg_tensor *tensor, tgi_data data, uint64_t seed) {
    int64_t count = tg_element_count(tensor), drawn = count < PERIOD ? count : PERIOD;
    tg_tensor flat = tg_view(tensor->data, tensor->dtype, TG_HOST, 1, &drawn);
    for (int64_t i = 0; i < drawn; i++)
        tg_set(&flat, i, draw(tensor->dtype, data, tgi_random(&seed)));
    size_t size = tg_dtype_size(tensor->dtype);
    tgi_repeat(tensor->data, (size_t)drawn * size, (size_t)count * size);
    if (count == 0 || !tgi_is_float(tensor->dtype))
        return;
    if (data == TGI_MASKED || data == TGI_LOWEST)
        mask_rows(tensor, data == TGI_MASKED ? -INFINITY : lowest(tensor->dtype), &seed);
    if (data == TGI_INF || data == TGI_NAN)
        sprinkle(tensor, data == TGI_INF ? INFINITY : NAN, &seed);
}

uint64_t tgi_input_seed(uint64_t seed, int input) {
    uint64_t state = seed * (TG_MAX_INPUTS + TG_MAX_OUTPUTS) + (uint64_t)input;
    return tgi_random(&state);
}

/* Indices and lengths come first, since valid floats may depend on them. */
void tgi_make_inputs_valid(const tg_problem *problem, const tg_tensor *given, uint64_t seed) {
    for (int floats = 0; floats < 2; floats++)
        for (int i = 0; i < TG_MAX_INPUTS; i++)
            if (problem->in[i] && problem->op->inputs[i].fill && tgi_is_float(given[i].dtype) == floats)
                problem->op->inputs[i].fill(problem, &given[i], tgi_input_seed(seed, i));
}
