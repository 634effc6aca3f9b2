/* Calls one op of docs/tutorial.md on a few numbers in host memory, and prints its output. */
#include "../example.h"

#include <string.h>
#include <tilegym/op.h>

static tg_tensor floats(float *values, int rank, const int64_t *shape) {
    return tg_view(values, TG_F32, TG_HOST, rank, shape);
}

static void run(const char *op, tg_call call) {
    tg_tensor out = {0};
    call.out[0] = &out;
    must(tg_infer(op, &call)); /* fills in the output's shape, type and device */
    must(tg_alloc(&out));
    must(tg_dispatch(op, &call));

    for (int64_t row = 0; row < tg_rows(&out); row++) {
        for (int64_t col = 0; col < tg_cols(&out); col++)
            printf("%7.4g", tg_get_at(&out, row, col));
        printf("\n");
    }
    tg_free(&out);
}

static void add(void) {
    tg_tensor a = floats((float[]){1, 2, 3, 4, 5, 6}, 1, (int64_t[]){6});
    tg_tensor b = floats((float[]){10, 20, 30, 40, 50, 60}, 1, (int64_t[]){6});
    run("my_add", (tg_call){.in = {&a, &b}});
}

static void softmax(void) {
    tg_tensor x = floats((float[]){0, 0, 0, 0, 1000, 1000, 1001, 1001}, 2, (int64_t[]){2, 4});
    run("my_softmax", (tg_call){.in = {&x}});
}

static void matmul(void) {
    tg_tensor a = floats((float[]){1, 2, 3, 4, 5, 6}, 2, (int64_t[]){2, 3});
    tg_tensor b = floats((float[]){1, 0, 0, 1, 1, 1}, 2, (int64_t[]){3, 2});
    run("my_matmul", (tg_call){.in = {&a, &b}});
}

static void linear(void) {
    tg_tensor a = floats((float[]){1, 2, 3, 4, 5, 6}, 2, (int64_t[]){2, 3});
    tg_tensor b = floats((float[]){1, 0, 0, 1, 1, 1}, 2, (int64_t[]){3, 2});
    tg_tensor bias = floats((float[]){100, 200}, 1, (int64_t[]){2});
    run("my_linear", (tg_call){.in = {&a, &b, &bias}});
}

static void attention(void) {
    const int64_t shape[] = {1, 1, 3, 2}; /* one sequence, one head, three tokens of two numbers */
    tg_tensor q = floats((float[]){0, 0, 0, 0, 50, 0}, 4, shape);
    tg_tensor k = floats((float[]){1, 0, 0, 1, 1, 0}, 4, shape);
    tg_tensor v = floats((float[]){10, 1, 20, 2, 40, 4}, 4, shape);
    run("my_attention", (tg_call){.in = {&q, &k, &v}});
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*run)(void);
    } steps[] = {
        {"add", add}, {"softmax", softmax}, {"matmul", matmul}, {"linear", linear}, {"attention", attention}};
    for (size_t i = 0; argc == 2 && i < sizeof steps / sizeof *steps; i++) {
        if (strcmp(argv[1], steps[i].name) == 0) {
            steps[i].run();
            return EXIT_SUCCESS;
        }
    }
    fprintf(stderr, "usage: tilegym_tutorial add|softmax|matmul|linear|attention\n");
    return 2;
}
