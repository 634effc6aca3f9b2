#include "named_tile.h"
#include "square.h"
#include <math.h>

typedef union word {
    float real;
    int32_t bits;
} word;

static double on_scalars(float s) {
    double whole = fmaxf(floorf(s) + ceilf(s) + truncf(s) + rintf(s), 1) + 6;
    whole += fmin(whole, 9) * fmax(whole, 10) + ((word){s}.bits & 7);
    return fmaf(fminf(fmaxf(s, -1), fabsf(s) / 2), 2, (float)whole);
}

static double functions_on_scalars(double s) {
    return exp(s) + exp2(s) + expm1(s) + log(s) + log2(s) + log1p(s) + pow(s, 1.5) + sqrt(s) + 1 / sqrt(s) +
           sin(s) + cos(s) + tanh(s) + erf(s) + erfc(-s / sqrt(2)) / 2;
}

static double answer(int64_t which, float x, float row, int64_t col, float scalar) {
    const double wide = x;
    const double answers[] = {
        [IS_sin] = sin(wide),
        [IS_cos] = cos(wide),
        [IS_erf] = erf(wide),
        [IS_log1p] = log1p(wide),
        [IS_expm1] = expm1(wide),
        [IS_log2] = log2(wide),
        [IS_quick_log2] = log2(fabs(wide) + 2),
        [IS_tanh_of_small] = tanh(wide / 4),
        [IS_pow] = pow(fabs(wide), row) + wide * wide + exp2((double)row),
        [IS_scalar_functions] = functions_on_scalars(scalar),
        [IS_floor] = floor(wide),
        [IS_ceil] = ceil(wide),
        [IS_trunc] = trunc(wide),
        [IS_rint] = rint(floor(wide * 4) / 4),
        [IS_fma] = fmaf(x, row, fmaf(row, 3, 1)),
        [IS_isnan] = (x != x) + (row == row),
        [IS_bitcast] = (word){.bits = (word){x}.bits ^ (INT32_MIN + 1)}.real,
        [IS_assignments] = ((x + row) / 4 - 1) * x,
        [IS_integer_assignments] =
            (double)(((((((word){x}.bits >> 9) & 0xfff) | 0x11) ^ (col & 7)) << 2) % 1000 + 1),
        [IS_scalars] = on_scalars(scalar),
    };
    return answers[which];
}

static void reference(const tg_problem *p) {
    for (int64_t i = 0; i < tg_dim(p, "M"); i++)
        for (int64_t j = 0; j < tg_dim(p, "N"); j++)
            tg_set_at(p->out[0], i, j,
                      answer(tg_attr_int(p, "primitive"), (float)tg_get_at(p->in[0], i, j),
                             (float)tg_get(p->in[1], j), j, (float)tg_attr_float(p, "scalar")));
}

static tg_tolerance error(const tg_problem *p, int output) {
    return tg_attr_int(p, "primitive") < IS_floor ? (tg_tolerance){.relative = 8 * 0x1p-23}
                                                  : no_error(p, output);
}

#define AS_CASE(name) "M=33 N=35 data=normal,small,inf,nan primitive=" #name,

TG_OP(tile_functions, .doc = "Functions of floats, bit casts, and += and its kind.",
      .inputs = {{"x", "[M, N]", TG_TYPE(TG_F32)}, {"row", "[N]", .like = "x"}},
      .outputs = {{"y", "[M, N]", .like = "x"}},
      .attrs = {MAP_ATTR,
                {"primitive", TG_ATTR_STR, .choices = CHOICES(FUNCTIONS)},
                {"scalar", TG_ATTR_FLOAT, {.f = 1.3}, .runtime = true}},
      .reference = reference, .error = error,
      .cases = TG_LINES(FUNCTIONS(AS_CASE) "M=1 N=1 primitive=scalars scalar=-2.5"));

TG_TILE_KERNEL(tile_functions);

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    return plan_squares(planner, p, &tile_functions_kernel, p->in[0],
                        TG_ARGS(tg_arg_view(p->in[0]), tg_arg_view(p->in[1]), tg_arg_view(p->out[0]),
                                tg_arg_int(tg_attr_int(p, "primitive")), tg_arg_attr("scalar")));
}

TG_TILE_IMPL(tile_functions, .plan = plan);
