#include <math.h>
#include <tilegym/test.h>

TG_TEST_OP(cumsum);
TG_TEST_OP(cumsum_backward);

Test(cumsum, both_directions) {
    TG_EXPECT("cumsum N=4", .in = {TG_VALUES(1, 2, 4, NAN)}, .out = {TG_VALUES(1, 3, 7, NAN)});
    TG_EXPECT("cumsum N=3 reverse=1", .in = {TG_VALUES(1, 2, 4)}, .out = {TG_VALUES(7, 6, 4)});
    TG_EXPECT("cumsum_backward N=3", .in = {TG_VALUES(1, 2, 4)}, .out = {TG_VALUES(7, 6, 4)});
}
