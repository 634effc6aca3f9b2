/* The cpu backend's own functions and conversions over the whole range of f32, in each instruction set. */
#include "ops/square.h"
#include "table.h"
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Every pattern of the top 16 bits, with low halves at and around each narrower type's ties. */
static const uint16_t LOW_HALVES[] = {0, 1, 0x1000, 0x3000, 0x5a5b, 0x8000, 0xffff};
enum { COUNT = sizeof LOW_HALVES / sizeof *LOW_HALVES << 16, COLS = 1024, ROWS = COUNT / COLS };
enum { EXACT_RESULTS = 11, CLOSE_RESULTS = 7, MOST_ULPS = 3 };

static float inputs[COUNT], exact[EXACT_RESULTS][COUNT], close_to[CLOSE_RESULTS][COUNT];

static void set_up(void) {
    register_test_ops();
    for (uint32_t i = 0; i < COUNT; i++) {
        uint32_t bits = i << 16 | LOW_HALVES[i >> 16];
        memcpy(&inputs[i], &bits, sizeof bits);
    }
}

static tg_tensor matrix(const void *data, tg_dtype dtype) {
    return tg_view(data, dtype, TG_HOST, 2, (int64_t[]){ROWS, COLS});
}

static void run(const char *op, tg_call call) {
    call.backend = "cpu";
    cr_assert_eq(tg_dispatch(op, &call), TG_OK, "%s", tg_last_error());
}

static bool identical(double a, double b) {
    return isnan(b) ? isnan(a) : a == b && !signbit(a) == !signbit(b);
}

static bool is_near(float got, double truth) {
    if (identical(got, (float)truth))
        return true;
    double ulp = fmax(ldexp(FLT_EPSILON, ilogb(fmax(fabs(truth), FLT_MIN))), FLT_TRUE_MIN);
    return truth != 0 && isfinite(truth) && fabs(got - truth) <= MOST_ULPS * ulp;
}

static double reciprocal_sqrt(double x) { return 1 / sqrt(x); }

static void check_functions(void) {
    static const struct {
        const char *name;
        double (*truth)(double);
    } functions[] = {{"exp", exp},  {"exp2", exp2}, {"log", log}, {"sqrt", sqrt}, {"rsqrt", reciprocal_sqrt},
                     {"tanh", tanh}};
    tg_tensor x = matrix(inputs, TG_F32);
    tg_tensor row = tg_view(inputs, TG_F32, TG_HOST, 1, (int64_t[]){COLS});
    tg_tensor column = tg_view(inputs, TG_F32, TG_HOST, 1, (int64_t[]){ROWS});
    tg_tensor exact_out = tg_view(exact, TG_F32, TG_HOST, 3, (int64_t[]){EXACT_RESULTS, ROWS, COLS});
    tg_tensor close_out = tg_view(close_to, TG_F32, TG_HOST, 3, (int64_t[]){CLOSE_RESULTS, ROWS, COLS});
    run("tile_floats", (tg_call){.in = {&x, &row, &column},
                                 .out = {&exact_out, &close_out},
                                 .attrs = {tg_float("exp_limit", INFINITY)}});
    for (size_t n = 0; n < sizeof functions / sizeof *functions; n++) {
        int i = 0;
        while (i < COUNT && is_near(close_to[n][i], functions[n].truth(inputs[i])))
            i++;
        if (i < COUNT)
            cr_expect_fail("%s(%a) is %a, not %a", functions[n].name, inputs[i], close_to[n][i],
                           functions[n].truth(inputs[i]));
    }
}

static void check_conversions(void) {
    static const tg_dtype types[] = {TG_F16, TG_BF16, TG_F8E4M3, TG_F8E5M2};
    static uint16_t codes[COUNT];
    static float results[COUNT];
    for (size_t n = 0; n < sizeof types / sizeof *types; n++) {
        tg_tensor wide = matrix(inputs, TG_F32), narrow = matrix(codes, types[n]),
                  back = matrix(results, TG_F32);
        run("copy", (tg_call){.in = {&wide}, .out = {&narrow}});
        run("copy", (tg_call){.in = {&narrow}, .out = {&back}});
        int i = 0;
        while (i < COUNT && identical(results[i], kept_as(types[n], inputs[i])) &&
               identical(results[i], tg_get(&narrow, i)))
            i++;
        if (i < COUNT)
            cr_expect_fail("%s keeps %a of %a and reads it as %a, not %a", tg_dtype_name(types[n]),
                           tg_get(&narrow, i), inputs[i], results[i], kept_as(types[n], inputs[i]));
    }
}

/* Within each width, the backend takes the widest vectors that the CPU has. */
#define TEST_VECTORS(bits)                                                                                   \
    Test(host_numbers, functions_are_within_three_ulps_##bits, .init = set_up) {                             \
        setenv("TILEGYM_CPU_VECTOR_BITS", #bits, 1);                                                         \
        check_functions();                                                                                   \
    }                                                                                                        \
    Test(host_numbers, conversions_round_to_nearest_even_##bits, .init = set_up) {                           \
        setenv("TILEGYM_CPU_VECTOR_BITS", #bits, 1);                                                         \
        check_conversions();                                                                                 \
    }

TEST_VECTORS(128)
TEST_VECTORS(256)
TEST_VECTORS(512)

Test(host_numbers, another_width_is_refused) {
    setenv("TILEGYM_CPU_VECTOR_BITS", "avx2", 1);
    tg_tensor x = matrix(inputs, TG_F32);
    cr_expect_eq(tg_dispatch("relu", &(tg_call){.in = {&x}, .out = {&x}, .backend = "cpu"}), TG_ERR_ARGUMENT);
    cr_expect(strstr(tg_last_error(), "must be 128, 256 or 512, not \"avx2\""), "%s", tg_last_error());
}
