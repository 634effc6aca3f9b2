/* The smallest whole program: describe tensors, and dispatch an op by name. */
#include "example.h"

enum { COUNT = 100000 };
static float host_a[COUNT], host_b[COUNT], host_y[COUNT];

int main(void) {
    for (int i = 0; i < COUNT; i++) {
        host_a[i] = (float)i;
        host_b[i] = 0.5f * (float)(i % 7);
    }

    tg_device device = choose_device();
    const int64_t shape[] = {COUNT};
    tg_tensor a = upload(tg_view(host_a, TG_F32, TG_HOST, 1, shape), device);
    tg_tensor b = upload(tg_view(host_b, TG_F32, TG_HOST, 1, shape), device);
    tg_tensor y = tg_view(NULL, TG_F32, device, 1, shape);
    must(tg_alloc(&y));

    tg_call call = {.in = {&a, &b}, .out = {&y}};
    must(tg_dispatch("add", &call));

    tg_tensor result = tg_view(host_y, TG_F32, TG_HOST, 1, shape);
    must(tg_copy(&result, &y, NULL)); /* waits for the kernel */
    tg_free(&a);
    tg_free(&b);
    tg_free(&y);

    int wrong = 0;
    for (int i = 0; i < COUNT; i++)
        wrong += host_y[i] != host_a[i] + host_b[i];
    return report("vector add", wrong, COUNT);
}
