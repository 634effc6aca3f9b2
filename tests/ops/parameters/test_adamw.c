#include <math.h>
#include <string.h>
#include <tilegym/test.h>

TG_TEST_OP(adamw);

/* The corrections undo the averaging exactly, whatever the size of the gradient. */
Test(adamw, the_first_step_moves_by_lr) {
    TG_EXPECT("adamw dtype=f32 shape=2 lr=0.5 weight_decay=0",
              .in = {TG_VALUES(1), TG_VALUES(2, -40), TG_VALUES(0), TG_VALUES(0), TG_VALUES(1)},
              .out = {TG_VALUES(0.5, 1.5), TG_VALUES(0.2, -4), TG_VALUES(0.004, 1.6)}, .tolerance = 1e-6);
}

Test(adamw, lr_scale_scales_the_decay_too) {
    TG_EXPECT(
        "adamw dtype=f32 shape=1 lr=0.5 weight_decay=1 lr_scale=1",
        .in = {TG_VALUES(8), TG_VALUES(0), TG_VALUES(0), TG_VALUES(0), TG_VALUES(1000000), TG_VALUES(0.5)},
        .out = {TG_VALUES(6), TG_VALUES(0), TG_VALUES(0)}, .tolerance = 1e-6);
}

typedef struct one_parameter {
    float storage[4];
    int64_t step_value;
    tg_tensor param, grad, m, v, step;
    tg_call call;
} one_parameter;

/* A parameter of 1, with no history, updated in place. */
static void set_up(one_parameter *it, tg_dtype dtype, tg_dtype state_dtype) {
    *it = (one_parameter){.step_value = 1};
    tg_tensor *tensors[] = {&it->param, &it->grad, &it->m, &it->v};
    for (int i = 0; i < 4; i++)
        *tensors[i] = tg_view(&it->storage[i], i < 2 ? dtype : state_dtype, TG_HOST, 0, NULL);
    it->step = tg_view(&it->step_value, TG_I64, TG_HOST, 0, NULL);
    it->call = (tg_call){.in = {&it->param, &it->grad, &it->m, &it->v, &it->step},
                         .out = {&it->param, &it->m, &it->v}};
    tg_set(&it->param, 0, 1);
}

Test(adamw, a_step_below_one_is_refused_and_changes_nothing) {
    for (int64_t step = -1; step <= 0; step++) {
        one_parameter it;
        set_up(&it, TG_F32, TG_F32);
        it.step_value = step;
        cr_expect_eq(tg_dispatch("adamw", &it.call), TG_ERR_ARGUMENT);
        cr_expect(strstr(tg_last_error(), "steps count from 1"), "%s", tg_last_error());
        cr_expect_eq(tg_get(&it.param, 0), 1);
        it.call.backend = "reference";
        cr_expect(tg_dispatch("adamw", &it.call) == TG_OK && isnan(tg_get(&it.param, 0)));
    }
}

Test(adamw, a_state_too_narrow_to_update_is_refused) {
    one_parameter it;
    set_up(&it, TG_F16, TG_F16);
    cr_expect_eq(tg_dispatch("adamw", &it.call), TG_ERR_DTYPE);
    set_up(&it, TG_BF16, TG_BF16);
    cr_expect_eq(tg_dispatch("adamw", &it.call), TG_ERR_DTYPE);
    cr_expect(strstr(tg_last_error(), "rounds a decay of 0.999 away"), "%s", tg_last_error());
}

Test(adamw, an_f16_parameter_follows_small_gradients) {
    one_parameter it;
    set_up(&it, TG_F16, TG_F32);
    for (; it.step_value <= 2; it.step_value++) {
        tg_set(&it.grad, 0, it.step_value == 1 ? 1e-3 : 0);
        cr_assert_eq(tg_dispatch("adamw", &it.call), TG_OK, "%s", tg_last_error());
    }
    cr_expect_float_eq(tg_get(&it.param, 0), 0.9983, 0x1p-11);
}

Test(adamw, a_gradient_whose_square_overflows) {
    TG_EXPECT("adamw dtype=f32 shape=1 lr=0.5 weight_decay=0",
              .in = {TG_VALUES(1), TG_VALUES(1e20), TG_VALUES(0), TG_VALUES(0), TG_VALUES(1)},
              .out = {TG_VALUES(0.5)}, .tolerance = 1e-6);
}
