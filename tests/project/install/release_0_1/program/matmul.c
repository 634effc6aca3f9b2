/* A bf16 product with an f32 result, by the fast path: plan once, then run on a stream. */
#include "example.h"

enum { M = 200, N = 136, K = 328 };
static uint16_t host_a[M][K], host_b[N][K];
static float host_c[M][N];

/* Small integers, whose products and sums are exact, so that every backend must give the same bits. */
static int a_at(int row, int k) { return (row + 3 * k) % 11 - 5; }
static int b_at(int col, int k) { return (5 * col + k) % 13 - 6; }

static tg_tensor fill(void *data, int rows, int (*value_at)(int, int)) {
    tg_tensor tensor = tg_view(data, TG_BF16, TG_HOST, 2, (int64_t[]){rows, K});
    for (int i = 0; i < rows * K; i++)
        tg_set(&tensor, i, value_at(i / K, i % K));
    return tensor;
}

static int count_wrong(void) {
    int wrong = 0;
    for (int row = 0; row < M; row++) {
        for (int col = 0; col < N; col++) {
            int sum = 0;
            for (int k = 0; k < K; k++)
                sum += a_at(row, k) * b_at(col, k);
            wrong += host_c[row][col] != (float)sum;
        }
    }
    return wrong;
}

int main(void) {
    tg_device device = choose_device();
    tg_tensor a = upload(fill(host_a, M, a_at), device), b = upload(fill(host_b, N, b_at), device);
    tg_tensor c = tg_view(NULL, TG_F32, device, 2, (int64_t[]){M, N});
    must(tg_alloc(&c));

    tg_call call = {.in = {&a, &b}, .out = {&c}, .attrs = {tg_bool("trans_b", true)}};
    must(tg_stream_create(device, &call.stream));
    tg_plan *plan;
    must(tg_plan_create("matmul", &call, &plan));
    printf("backend: %s\n", tg_plan_backend(plan));

    call.workspace_size = tg_plan_workspace_size(plan);
    tg_tensor workspace = tg_view(NULL, TG_BOOL, device, 1, (int64_t[]){(int64_t)call.workspace_size});
    must(tg_alloc(&workspace));
    call.workspace = workspace.data;
    must(tg_plan_run(plan, &call));

    tg_tensor result = tg_view(host_c, TG_F32, TG_HOST, 2, c.shape);
    must(tg_copy(&result, &c, call.stream));
    tg_plan_destroy(plan);
    tg_stream_destroy(device, call.stream);
    tg_free(&workspace);
    tg_free(&a);
    tg_free(&b);
    tg_free(&c);
    return report("matmul", count_wrong(), M * N);
}
