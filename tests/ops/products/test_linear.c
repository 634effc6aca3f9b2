#include <tilegym/test.h>

TG_TEST_OP(linear);

/* relu(3 - 8 + 7) * (6 + 4 - 1) + 100, and relu(3 - 8 + 0) * anything + 200. */
Test(linear, every_part_has_its_place) {
    TG_EXPECT("linear M=1 K=2 N=2 activation=relu bias=1 residual=1 w_up=1 up_bias=1",
              .in = {TG_VALUES(3, 4), TG_VALUES(1, -2), TG_VALUES(7, 0), TG_VALUES(100, 200), TG_VALUES(2, 1),
                     TG_VALUES(-1)},
              .out = {TG_VALUES(118, 200)});
}

/* The root mean square of 1 and 7 is 5. */
Test(linear, rows_of_any_size_are_normalised) {
    static const double sizes[] = {1, 0x1p80, 0x1p-80};
    for (const double *size = sizes; size < sizes + 3; size++) {
        tg_values x = TG_VALUES(*size, 7 * *size), w = TG_VALUES(5, 0), y = TG_VALUES(64);
        TG_EXPECT("linear dtype=bf16 M=1,2 K=128 N=8 normalise=1 eps=0", .in = {x, w}, .out = {y});
    }
}
