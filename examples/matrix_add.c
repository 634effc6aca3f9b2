/* Adds a matrix to its own transpose, which is only a view, and lets the op describe its output. */
#include "example.h"

enum { SIDE = 300 };
static float host_a[SIDE][SIDE], host_y[SIDE][SIDE];

int main(void) {
    for (int row = 0; row < SIDE; row++)
        for (int col = 0; col < SIDE; col++)
            host_a[row][col] = (float)(1000 * row - col);

    tg_tensor a = upload(tg_view(host_a, TG_F32, TG_HOST, 2, (int64_t[]){SIDE, SIDE}), choose_device());
    tg_tensor transposed = a;
    transposed.stride[0] = a.stride[1];
    transposed.stride[1] = a.stride[0];

    tg_tensor y = {0};
    tg_call call = {.in = {&a, &transposed}, .out = {&y}};
    must(tg_infer("add", &call));
    must(tg_alloc(&y));
    must(tg_dispatch("add", &call));

    tg_tensor result = tg_view(host_y, y.dtype, TG_HOST, y.rank, y.shape);
    must(tg_copy(&result, &y, NULL));
    tg_free(&a);
    tg_free(&y);

    int wrong = 0;
    for (int row = 0; row < SIDE; row++)
        for (int col = 0; col < SIDE; col++)
            wrong += host_y[row][col] != host_a[row][col] + host_a[col][row];
    return report("matrix add", wrong, SIDE * SIDE);
}
