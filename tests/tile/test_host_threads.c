/* The cpu backend on threads and in processes that are not its own. */
#include <criterion/criterion.h>
#include <pthread.h>
#include <sys/wait.h>
#include <tilegym/tilegym.h>
#include <unistd.h>

enum { SIDE = 256 };
static float identity[SIDE][SIDE], product[SIDE][SIDE];

/* Large enough for several threads, and of the kernel with the most tiles alive at once. */
static void *multiply(void *succeeded) {
    for (int i = 0; i < SIDE; i++) {
        identity[i][i] = 1;
        product[i][i] = 0;
    }
    tg_tensor a = tg_view(identity, TG_F32, TG_HOST, 2, (int64_t[]){SIDE, SIDE}), c = a;
    c.data = product;
    bool right = tg_dispatch("matmul", &(tg_call){.in = {&a, &a}, .out = {&c}, .backend = "cpu"}) == TG_OK;
    for (int i = 0; i < SIDE; i++)
        right &= product[i][i] == 1;
    *(bool *)succeeded = right;
    return NULL;
}

static bool multiplies_on_a_stack_of(size_t bytes) {
    pthread_attr_t attributes;
    pthread_t thread;
    bool succeeded = false;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, bytes);
    pthread_attr_setguardsize(&attributes, 1 << 20); /* a large frame would step over one page */
    cr_assert_eq(pthread_create(&thread, &attributes, multiply, &succeeded), 0);
    pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
    return succeeded;
}

Test(host_threads, a_thread_with_a_small_stack_can_call) { cr_expect(multiplies_on_a_stack_of(256 << 10)); }

/* With this much, the blocks run on the thread's own stack. */
Test(host_threads, a_block_fits_a_megabyte) {
#if defined(__SANITIZE_ADDRESS__) || !defined(__OPTIMIZE__)
    cr_skip_test("only an optimised build without AddressSanitizer reuses the stack of dead tiles");
#endif
    cr_expect(multiplies_on_a_stack_of((1 << 20) + (32 << 10)));
}

Test(host_threads, a_forked_child_does_not_wait_for_its_parents_threads) {
    bool succeeded = false;
    multiply(&succeeded);
    cr_assert(succeeded, "%s", tg_last_error());
    pid_t child = fork();
    if (child == 0) {
        alarm(20);
        multiply(&succeeded);
        _exit(!succeeded);
    }
    int status = -1;
    cr_assert_eq(waitpid(child, &status, 0), child);
    cr_expect_eq(status, 0);
}
