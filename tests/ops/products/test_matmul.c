#include <math.h>
#include <tilegym/test.h>

TG_TEST_OP(matmul);

Test(matmul, known_product_however_it_is_stored) {
    tg_values a = TG_VALUES(1, 2, 3, 4, 5, 6), a_transposed = TG_VALUES(1, 4, 2, 5, 3, 6);
    tg_values b = TG_VALUES(7, 8, 9, 10, 11, 12), b_transposed = TG_VALUES(7, 9, 11, 8, 10, 12);
    tg_values c = TG_VALUES(58, 64, 139, 154);
    TG_EXPECT("matmul dtype=f32,f16,bf16,e4m3 M=2 N=2 K=3", .in = {a, b}, .out = {c});
    TG_EXPECT("matmul dtype=bf16 M=2 N=2 K=3 trans_a=1", .in = {a_transposed, b}, .out = {c});
    TG_EXPECT("matmul dtype=bf16 M=2 N=2 K=3 trans_b=1", .in = {a, b_transposed}, .out = {c});
    TG_EXPECT("matmul dtype=bf16 M=2 N=2 K=3 trans_a=1 trans_b=1", .in = {a_transposed, b_transposed},
              .out = {c});
}

/* The output starts full of NaN. */
Test(matmul, an_empty_sum_is_zero) { TG_EXPECT("matmul M=8,5 N=16 K=0", .out = {TG_VALUES(0)}); }

Test(matmul, f32_is_not_tf32) {
    TG_EXPECT("matmul dtype=f32 M=2 N=8 K=2", .in = {TG_VALUES(1, 0, 0, 1), TG_VALUES(1 + 0x1p-12)},
              .out = {TG_VALUES(1 + 0x1p-12)});
}

/* A sum of ones would stick at 256 in bf16, and at 2048 in f16. */
Test(matmul, sums_in_f32) {
    TG_EXPECT("matmul M=8 N=8 K=4104 c.dtype=f32", .in = {TG_VALUES(1), TG_VALUES(1)},
              .out = {TG_VALUES(4104)});
}

/* On Hopper, several thread blocks take part in each of these sums. */
Test(matmul, every_step_of_a_shared_sum_counts_once) {
    TG_EXPECT("matmul dtype=bf16 M=264 N=520 K=4104 c.dtype=f32", .in = {TG_VALUES(1, 2, 3), TG_VALUES(1)},
              .out = {TG_VALUES(8208)});
}

Test(matmul, off_a_16_byte_boundary) {
    TG_EXPECT("matmul dtype=bf16 M=16 N=16 K=64 layout=misaligned", .in = {TG_VALUES(1, 2), TG_VALUES(1, -2)},
              .out = {TG_VALUES(96, -192)});
}

Test(matmul, scales_then_bias_then_activation) {
    TG_EXPECT("matmul dtype=bf16 M=2 N=2 K=1 bias=1 scale_a=1 scale_b.shape=scalar activation=relu",
              .in = {TG_VALUES(1, 2), TG_VALUES(3, -4), TG_VALUES(1, 10), TG_VALUES(1, 2), TG_VALUES(2)},
              .out = {TG_VALUES(7, 2, 25, 0)});
}

Test(matmul, known_activations) {
    tg_values x = TG_VALUES(-1, 2), one = TG_VALUES(1);
    TG_EXPECT("matmul dtype=f32 M=2 N=1 K=1 activation=gelu", .in = {x, one},
              .out = {TG_VALUES(-0.158655254, 1.954499736)}, .tolerance = 1e-6);
    TG_EXPECT("matmul dtype=f32 M=2 N=1 K=1 activation=gelu_tanh", .in = {x, one},
              .out = {TG_VALUES(-0.158808009, 1.954597694)}, .tolerance = 1e-6);
    TG_EXPECT("matmul dtype=f32 M=2 N=1 K=1 activation=silu", .in = {x, one},
              .out = {TG_VALUES(-0.268941421, 1.761594156)}, .tolerance = 1e-6);
}

/* Left in Hopper's fp8 accumulator, the sum would stop growing long before. Each stage's own sum keeps
 * about 14 bits, which is the bound that the schema states. */
Test(matmul, fp8_sums_in_f32) {
    TG_EXPECT("matmul dtype=e4m3 M=136 N=136 K=32768 trans_b=1 c.dtype=f32",
              .in = {TG_VALUES(1.125), TG_VALUES(1.125)}, .out = {TG_VALUES(41472)},
              .tolerance = 41472 * 0x1p-9);
}

Test(matmul, alpha_and_beta_come_before_the_activation) {
    TG_EXPECT("matmul dtype=f32,bf16 M=1 N=2 K=1 alpha=3 beta=-2 bias=1 c0=1 activation=relu",
              .in = {TG_VALUES(2), TG_VALUES(1, 2), TG_VALUES(1), [5] = TG_VALUES(4, 5)},
              .out = {TG_VALUES(0, 3)});
}

Test(matmul, a_beta_of_zero_leaves_c0_unread) {
    TG_EXPECT("matmul dtype=f32 M=1 N=2 K=1 beta=0 c0=1",
              .in = {TG_VALUES(2), TG_VALUES(1, 2), [5] = TG_VALUES(NAN)}, .out = {TG_VALUES(2, 4)});
}
