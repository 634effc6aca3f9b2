/* Loads the plugins named, adds two vectors, and lists every op. */
#include <stdio.h>
#include <tilegym/inspect.h>

static int fail(void) {
    fprintf(stderr, "%s\n", tg_last_error());
    return 1;
}

int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++)
        if (tg_load_plugin(argv[i]) != TG_OK)
            return fail();

    float values[] = {1, 2}, sums[2];
    tg_tensor x = tg_view(values, TG_F32, TG_HOST, 1, (int64_t[]){2});
    tg_tensor y = tg_view(sums, TG_F32, TG_HOST, 1, (int64_t[]){2});
    if (tg_dispatch("add", &(tg_call){.in = {&x, &x}, .out = {&y}, .backend = "cpu"}) != TG_OK)
        return fail();
    printf("sums %g %g\n", sums[0], sums[1]);

    for (size_t i = 0; tg_op_at(i); i++)
        printf("op %s\n", tg_op_at(i)->name);
    return 0;
}
