#include <math.h>
#include <tilegym/test.h>

TG_TEST_OP(top_k);
TG_TEST_OP(top_k_backward);
TG_TEST_OP(sort);

Test(sort, ties_keep_their_order_and_nan_is_greatest) {
    TG_EXPECT("sort N=6", .in = {TG_VALUES(NAN, 2, INFINITY, -INFINITY, 2, -3)},
              .out = {TG_VALUES(-INFINITY, -3, 2, 2, INFINITY, NAN), TG_VALUES(3, 5, 1, 4, 2, 0)});
    TG_EXPECT("sort N=3 descending=1", .in = {TG_VALUES(-0.0, 0, -0.0)}, .out = {[1] = TG_VALUES(0, 1, 2)});
}

Test(top_k, of_equal_elements_the_first_are_taken) {
    TG_EXPECT("top_k N=5000 k=3", .in = {TG_VALUES(-INFINITY)},
              .out = {TG_VALUES(-INFINITY), TG_VALUES(0, 1, 2)});
    TG_EXPECT("top_k N=5000 k=3 descending=0", .in = {TG_VALUES(4, 1)},
              .out = {TG_VALUES(1), TG_VALUES(1, 3, 5)});
}

Test(top_k_backward, an_index_out_of_range_spoils_only_its_row) {
    TG_EXPECT("top_k_backward batch=4 K=2 length=3 indices.dtype=i64",
              .in = {TG_VALUES(5, 7), TG_VALUES(0, 3, 2, 0, -1, 1, 1, 0x1p32)},
              .out = {TG_VALUES(NAN, NAN, NAN, 7, 0, 5, NAN, NAN, NAN, NAN, NAN, NAN)});
}

Test(top_k_backward, a_row_of_several_tiles_is_spoilt_whole) {
    enum { K = 300 };
    double indices[K];
    for (int i = 0; i < K; i++)
        indices[i] = K - i;
    TG_EXPECT("top_k_backward dtype=f32 K=300 length=300", .in = {TG_VALUES(1), {indices, K}},
              .out = {TG_VALUES(NAN)});
}
