/* Calls the kernel of softmax.py, with no Python: imported_softmax MANIFEST [BACKEND]. It needs a GPU. */
#include "../example.h"

enum { ROWS = 64, COLS = 1000 };
static float host_x[ROWS][COLS], host_y[ROWS][COLS], expected[ROWS][COLS];

static tg_tensor view(float (*rows)[COLS]) {
    return tg_view(rows, TG_F32, TG_HOST, 2, (int64_t[]){ROWS, COLS});
}

int main(int argc, char **argv) {
    if (argc < 2) {
        fprintf(stderr, "usage: %s MANIFEST [BACKEND]\n", argv[0]);
        return 2;
    }
    const char *backend = argc > 2 ? argv[2] : "triton";
    for (int row = 0; row < ROWS; row++)
        for (int col = 0; col < COLS; col++)
            host_x[row][col] = (float)((row + 7 * col) % 23) / 4;
    tg_device device = choose_device();
    tg_tensor x = upload(view(host_x), device), y = upload(view(host_y), device);

    must(tg_load_plugin(argv[1]));
    must(tg_dispatch("softmax", &(tg_call){.in = {&x}, .out = {&y}, .backend = backend}));

    tg_tensor input = view(host_x), result = view(host_y), wanted = view(expected);
    must(tg_copy(&result, &y, NULL));
    must(tg_dispatch("softmax", &(tg_call){.in = {&input}, .out = {&wanted}, .backend = "reference"}));
    tg_free(&x);
    tg_free(&y);

    int wrong = 0;
    for (int row = 0; row < ROWS; row++) {
        for (int col = 0; col < COLS; col++) {
            float ratio = host_y[row][col] / expected[row][col];
            wrong += !(ratio > 0.99999F && ratio < 1.00001F);
        }
    }
    return report("imported softmax", wrong, ROWS * COLS);
}
