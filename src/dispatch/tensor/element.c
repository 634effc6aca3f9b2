/* Element types, and reading and writing one element in double. */
#include "base/error.h"

#include <math.h>
#include <string.h>
#include <tilegym/op.h>

static const struct {
    const char *name;
    size_t size;
} dtypes[] = {
    [TG_NO_DTYPE] = {"unknown", 0}, [TG_F32] = {"f32", 4},     [TG_F16] = {"f16", 2},
    [TG_BF16] = {"bf16", 2},        [TG_F8E4M3] = {"e4m3", 1}, [TG_F8E5M2] = {"e5m2", 1},
    [TG_I32] = {"i32", 4},          [TG_I64] = {"i64", 8},     [TG_BOOL] = {"bool", 1},
    [TG_F64] = {"f64", 8},          [TG_I8] = {"i8", 1},       [TG_U8] = {"u8", 1},
    [TG_F8E8M0] = {"e8m0", 1},      [TG_I4X2] = {"i4x2", 1},   [TG_U4X2] = {"u4x2", 1},
    [TG_F4E2M1X2] = {"e2m1x2", 1},
};

static size_t dtype_index(tg_dtype dtype) { return (size_t)dtype < TGI_COUNT(dtypes) ? dtype : TG_NO_DTYPE; }

size_t tg_dtype_size(tg_dtype dtype) { return dtypes[dtype_index(dtype)].size; }

const char *tg_dtype_name(tg_dtype dtype) { return dtypes[dtype_index(dtype)].name; }

tg_dtype tg_dtype_from_name(const char *name) {
    for (size_t dtype = 0; name && dtype < TGI_COUNT(dtypes); dtype++)
        if (strcmp(name, dtypes[dtype].name) == 0)
            return (tg_dtype)dtype;
    return TG_NO_DTYPE;
}

/* ---- Floats narrower than f32. Going through `float` would round twice. ---- */

typedef struct narrow_float {
    int bits, fraction_bits, bias;
    /* The code after the greatest finite one: infinity, or NaN in a format that has none. */
    uint32_t overflow;
    uint32_t nan;
} narrow_float;

static const narrow_float F16 = {16, 10, 15, 0x7c00, 0x7e00}, BF16 = {16, 7, 127, 0x7f80, 0x7fc0};
static const narrow_float E4M3 = {8, 3, 7, 0x7f, 0x7f}, E5M2 = {8, 2, 15, 0x7c, 0x7f};
static const narrow_float E2M1 = {4, 1, 1, 8, 8}; /* no code has that magnitude */

enum { DOUBLE_FRACTION_BITS = 52, DOUBLE_BIAS = 1023 };

typedef union double_bits {
    double value;
    uint64_t bits;
} double_bits;

static inline double power_of_two(int exponent) {
    return (double_bits){.bits = (uint64_t)(exponent + DOUBLE_BIAS) << DOUBLE_FRACTION_BITS}.value;
}

static inline double widen(narrow_float format, uint32_t code) {
    uint32_t sign = code >> (format.bits - 1), magnitude = code & ((1U << (format.bits - 1)) - 1);
    int exponent = (int)(magnitude >> format.fraction_bits);
    if (exponent == 0) /* subnormals are spaced as the least normals are */
        exponent = 1;
    uint32_t significand = magnitude - ((uint32_t)(exponent - 1) << format.fraction_bits);
    double_bits wide = {significand * power_of_two(exponent - format.bias - format.fraction_bits)};
    if (magnitude >= format.overflow)
        wide.value = magnitude == format.overflow && magnitude != format.nan ? INFINITY : NAN;
    wide.bits |= (uint64_t)sign << 63;
    return wide.value;
}

static inline uint32_t narrow(narrow_float format, double value) {
    uint64_t bits = (double_bits){value}.bits, leading_one = UINT64_C(1) << DOUBLE_FRACTION_BITS;
    uint32_t sign = (uint32_t)(bits >> 63) << (format.bits - 1);
    if (isnan(value))
        return sign | format.nan;

    int exponent = (int)(bits << 1 >> (DOUBLE_FRACTION_BITS + 1)) - DOUBLE_BIAS + format.bias;
    int dropped = DOUBLE_FRACTION_BITS - format.fraction_bits;
    if (exponent < 1) {
        dropped += 1 - exponent;
        exponent = 1;
    }
    if (dropped > DOUBLE_FRACTION_BITS + 1)
        return sign;

    uint64_t significand = leading_one | (bits & (leading_one - 1));
    uint64_t just_under_half = (UINT64_C(1) << (dropped - 1)) - 1, odd = significand >> dropped & 1;
    uint32_t rounded = (uint32_t)((significand + just_under_half + odd) >> dropped);
    uint32_t magnitude = ((uint32_t)(exponent - 1) << format.fraction_bits) + rounded;
    /* fp8 and fp4 saturate, except that an infinity stays one in e5m2, and is NaN in e4m3. */
    bool saturates = format.bits < 8 || (format.bits == 8 && !isinf(value));
    return sign | (magnitude < format.overflow ? magnitude : format.overflow - saturates);
}

enum { E8M0_BIAS = 127, E8M0_NAN = 0xff };

static uint8_t nearest_power(double value) {
    return isnan(value) ? E8M0_NAN
                        : (uint8_t)(E8M0_BIAS + ilogb(fmin(fmax(value, 0x1p-127), 0x1p127) / 0.75));
}

/* Saturates, and gives 0 for NaN. */
static int64_t nearest_integer(double value, int64_t least, int64_t greatest) {
    if (isnan(value))
        return 0;
    if (value >= (double)greatest)
        return greatest;
    return value <= (double)least ? least : llrint(value);
}

/* ---- Elements ---- */

static inline double load(const tg_tensor *tensor, int64_t offset) {
    const void *data = tensor->data;
    switch (tensor->dtype) {
    case TG_F32:
        return ((const float *)data)[offset];
    case TG_F16:
        return widen(F16, ((const uint16_t *)data)[offset]);
    case TG_BF16:
        return widen(BF16, ((const uint16_t *)data)[offset]);
    case TG_F8E4M3:
        return widen(E4M3, ((const uint8_t *)data)[offset]);
    case TG_F8E5M2:
        return widen(E5M2, ((const uint8_t *)data)[offset]);
    case TG_I32:
        return ((const int32_t *)data)[offset];
    case TG_I64:
        return (double)((const int64_t *)data)[offset];
    case TG_BOOL:
        return ((const uint8_t *)data)[offset] != 0;
    case TG_F64:
        return ((const double *)data)[offset];
    case TG_I8:
        return ((const int8_t *)data)[offset];
    case TG_U8:
    case TG_I4X2:
    case TG_U4X2:
    case TG_F4E2M1X2:
        return ((const uint8_t *)data)[offset];
    case TG_F8E8M0: {
        int code = ((const uint8_t *)data)[offset];
        return code == E8M0_NAN ? NAN : power_of_two(code - E8M0_BIAS);
    }
    default:
        return NAN;
    }
}

static inline void store(const tg_tensor *tensor, int64_t offset, double value) {
    void *data = tensor->data;
    switch (tensor->dtype) {
    case TG_F32:
        ((float *)data)[offset] = (float)value;
        break;
    case TG_F16:
        ((uint16_t *)data)[offset] = (uint16_t)narrow(F16, value);
        break;
    case TG_BF16:
        ((uint16_t *)data)[offset] = (uint16_t)narrow(BF16, value);
        break;
    case TG_F8E4M3:
        ((uint8_t *)data)[offset] = (uint8_t)narrow(E4M3, value);
        break;
    case TG_F8E5M2:
        ((uint8_t *)data)[offset] = (uint8_t)narrow(E5M2, value);
        break;
    case TG_I32:
        ((int32_t *)data)[offset] = (int32_t)nearest_integer(value, INT32_MIN, INT32_MAX);
        break;
    case TG_I64:
        ((int64_t *)data)[offset] = nearest_integer(value, INT64_MIN, INT64_MAX);
        break;
    case TG_BOOL:
        ((uint8_t *)data)[offset] = value != 0;
        break;
    case TG_F64:
        ((double *)data)[offset] = value;
        break;
    case TG_I8:
        ((int8_t *)data)[offset] = (int8_t)nearest_integer(value, INT8_MIN, INT8_MAX);
        break;
    case TG_U8:
    case TG_I4X2:
    case TG_U4X2:
    case TG_F4E2M1X2:
        ((uint8_t *)data)[offset] = (uint8_t)nearest_integer(value, 0, UINT8_MAX);
        break;
    case TG_F8E8M0:
        ((uint8_t *)data)[offset] = nearest_power(value);
        break;
    default:
        break;
    }
}

/* Where row-major position `index` of the first `axes` axes lies. It divides only where strides force it. */
static inline int64_t offset_of(const tg_tensor *tensor, int axes, int64_t index) {
    if (axes <= 0)
        return 0;
    int64_t offset = 0, extent = tensor->shape[axes - 1], stride = tensor->stride[axes - 1];
    for (int axis = axes - 2; axis >= 0 && index >= extent; axis--) {
        if ((uint64_t)tensor->stride[axis] == (uint64_t)extent * (uint64_t)stride) {
            extent *= tensor->shape[axis];
            continue;
        }
        offset += index % extent * stride;
        index /= extent;
        extent = tensor->shape[axis];
        stride = tensor->stride[axis];
    }
    return offset + index * stride;
}

static inline int64_t offset_at(const tg_tensor *tensor, int64_t row, int64_t col) {
    int last = tensor->rank - 1;
    return last < 0 ? 0 : offset_of(tensor, last, row) + col * tensor->stride[last];
}

void *tg_address_of(const tg_tensor *tensor, int64_t index) {
    return (char *)tensor->data +
           offset_of(tensor, tensor->rank, index) * (int64_t)tg_dtype_size(tensor->dtype);
}

double tg_get(const tg_tensor *tensor, int64_t index) {
    return load(tensor, offset_of(tensor, tensor->rank, index));
}

void tg_set(const tg_tensor *tensor, int64_t index, double value) {
    store(tensor, offset_of(tensor, tensor->rank, index), value);
}

double tg_get_at(const tg_tensor *tensor, int64_t row, int64_t col) {
    return load(tensor, offset_at(tensor, row, col));
}

void tg_set_at(const tg_tensor *tensor, int64_t row, int64_t col, double value) {
    store(tensor, offset_at(tensor, row, col), value);
}

/* ---- Pairs ---- */

static bool holds_pairs(const tg_tensor *tensor) { return TG_TYPE(dtype_index(tensor->dtype)) & TG_PAIRS; }

double tg_get_unpacked(const tg_tensor *tensor, int64_t row, int64_t col) {
    if (!holds_pairs(tensor))
        return tg_get_at(tensor, row, col);
    uint32_t code = ((const uint8_t *)tensor->data)[offset_at(tensor, row, col / 2)] >> col % 2 * 4 & 0xf;
    if (tensor->dtype == TG_F4E2M1X2)
        return widen(E2M1, code);
    return tensor->dtype == TG_I4X2 && code >= 8 ? code - 16.0 : code;
}

void tg_set_packed(const tg_tensor *tensor, int64_t row, int64_t col, double value) {
    if (!holds_pairs(tensor)) {
        tg_set_at(tensor, row, col, value);
        return;
    }
    int64_t least = tensor->dtype == TG_I4X2 ? -8 : 0;
    uint32_t code = tensor->dtype == TG_F4E2M1X2 && !isnan(value)
                        ? narrow(E2M1, value)
                        : (uint32_t)nearest_integer(value, least, least + 15) & 0xf;
    uint8_t *pair = (uint8_t *)tensor->data + offset_at(tensor, row, col / 2);
    *pair = (uint8_t)(col % 2 ? (*pair & 0x0f) | code << 4 : (*pair & 0xf0) | code);
}
