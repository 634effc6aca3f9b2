/* A program in Microsoft's dialect and calling convention, with no C library. Its status is 0 if all is
 * right. */
#include <tilegym/op.h>

int _fltused; /* the compiler names this wherever floats are used */

static tg_status add(float *x, float *y) {
    tg_tensor in = tg_view(x, TG_F32, TG_HOST, 1, (int64_t[]){2}), out = in;
    out.data = y;
    TG_TRY(tg_dispatch("add", &(tg_call){.in = {&in, &in}, .out = {&out}}));
    return tg_dispatch("twice", &(tg_call){.in = {&out}, .out = {&in}, .backend = "tunable"});
}

int start(void) {
    float x[2] = {1, 2}, y[2];
    return add(x, y) != TG_OK ? 1 : x[0] == 4 && x[1] == 8 ? 0 : 2;
}
