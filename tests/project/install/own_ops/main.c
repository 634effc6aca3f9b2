#include <stdio.h>
#include <tilegym/tilegym.h>

extern const tg_table engine_ops;

int main(void) {
    float values[] = {1, -3};
    tg_tensor x = tg_view(values, TG_F32, TG_HOST, 1, (int64_t[]){2});
    tg_call call = {.in = {&x}, .out = {&x}, .backend = "cpu"};
    if (tg_register(&engine_ops) != TG_OK || tg_dispatch("my_op", &call) != TG_OK) {
        fprintf(stderr, "%s\n", tg_last_error());
        return 1;
    }
    printf("%g %g\n", values[0], values[1]);
    return 0;
}
