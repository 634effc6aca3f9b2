#include "wrong.h"

#include <math.h>
#include <string.h>

typedef enum fault { NONE, TRUNCATES, SUMS_IN_F16, TF32, TRANSPOSED, EDGE, EMPTY_SUM } fault;

enum { MMA_DEPTH = 16 };

/* The 11 significant bits of f16 and tf32, but not f16's range. */
static float to_11_bits(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    bits = (bits + 0x1000) & ~0x1fffU;
    if (isfinite(value))
        memcpy(&value, &bits, sizeof value);
    return value;
}

static float toward_zero(double value) {
    float nearest = (float)value;
    return fabsf(nearest) > fabs(value) ? nextafterf(nearest, 0) : nearest;
}

/* As tensor cores do it: a few products are summed exactly, and then added on. */
static float dot(const tg_tensor *a, const tg_tensor *b, int64_t row, int64_t col, fault has) {
    float sum = 0;
    for (int64_t start = 0, depth = a->shape[1]; start < depth; start += MMA_DEPTH) {
        double exact = sum;
        for (int64_t k = start; k < start + MMA_DEPTH && k < depth; k++) {
            double left = tg_get_at(a, row, k), right = tg_get_at(b, k, col);
            exact += has == TF32 ? (double)to_11_bits((float)left) * to_11_bits((float)right) : left * right;
        }
        bool is_narrow = a->dtype != TG_F32;
        sum = has == TRUNCATES && is_narrow ? toward_zero(exact) : (float)exact;
        if (has == SUMS_IN_F16 && is_narrow)
            sum = to_11_bits(sum);
    }
    return sum;
}

static void matmul(const tg_problem *p, fault has) {
    const tg_tensor *a = p->in[0], *b = p->in[1], *c = p->out[0];
    int64_t rows = c->shape[0], cols = c->shape[1];
    if (has == EMPTY_SUM && a->shape[1] == 0)
        return;
    for (int64_t row = 0; row < rows; row++) {
        for (int64_t col = 0; col < cols; col++) {
            bool mirrors = has == TRANSPOSED && row < cols && col < rows;
            bool strays = has == EDGE && rows > 64 && row >= rows / 64 * 64 && col >= cols / 32 * 32;
            tg_set_at(c, row, col, dot(a, b, mirrors ? col : row - strays, mirrors ? row : col, has));
        }
    }
}

HOST_BACKEND(matmul, right_matmul, matmul(p, NONE));
HOST_BACKEND(matmul, right_with_truncation, matmul(p, TRUNCATES));
HOST_BACKEND(matmul, sums_in_16_bits, matmul(p, SUMS_IN_F16));
HOST_BACKEND(matmul, uses_tf32, matmul(p, TF32));
HOST_BACKEND(matmul, transposes, matmul(p, TRANSPOSED));
HOST_BACKEND(matmul, wrong_corner_tile, matmul(p, EDGE));
HOST_BACKEND(matmul, skips_an_empty_sum, matmul(p, EMPTY_SUM));
