#include <math.h>
#include <tilegym/test.h>

TG_TEST_OP(divergence);
TG_TEST_OP(divergence_backward);

#define HALVES_AGAINST_CERTAINTY .in = {TG_VALUES(0.5, 0.5, 0), TG_VALUES(1, 0, 0)}, .tolerance = 1e-6

Test(divergence, a_class_with_no_chance_adds_nothing) {
    TG_EXPECT("divergence V=3 log_x=0", HALVES_AGAINST_CERTAINTY, .out = {TG_VALUES(0.6931472)});
    TG_EXPECT("divergence V=3 log_x=0 kind=reverse_kl", HALVES_AGAINST_CERTAINTY,
              .out = {TG_VALUES(INFINITY)});
    TG_EXPECT("divergence V=3 log_x=0 kind=jensen_shannon", HALVES_AGAINST_CERTAINTY,
              .out = {TG_VALUES(0.2157616)});
    TG_EXPECT("divergence V=3 log_x=0 kind=total_variation", HALVES_AGAINST_CERTAINTY,
              .out = {TG_VALUES(0.5)});
}

Test(divergence, a_masked_row_may_hold_anything) {
    TG_EXPECT("divergence V=2 mask=1", .in = {TG_VALUES(NAN), TG_VALUES(NAN), TG_VALUES(0)},
              .out = {TG_VALUES(0)});
    TG_EXPECT("divergence_backward V=2 mask=1",
              .in = {TG_VALUES(NAN), TG_VALUES(NAN), TG_VALUES(NAN), TG_VALUES(0)}, .out = {TG_VALUES(0)});
}
