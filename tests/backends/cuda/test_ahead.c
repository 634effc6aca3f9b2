/* Kernels that are made before a call needs them: on a guess, and by tg_warm_up. */
#include "../jit/sandbox.h"
#include "base/workers.h"
#include "fake_driver.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>

static void set_up(void) {
    enter_sandbox();
    use_stand_in_nvrtc("13.0");
    setenv("TILEGYM_COMPILE_AHEAD", "2", 1);
}

TestSuite(ahead, .init = set_up, .fini = leave_sandbox, .timeout = 300);

#define BF16(place, ...)                                                                                     \
    tg_view((void *)(UINT64_C(place) << 40), TG_BF16, TG_CUDA(0),                                            \
            sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t), (int64_t[]){__VA_ARGS__})

static const tg_call *product(int64_t m, int64_t n) {
    static tg_tensor a, b, c;
    static tg_call call;
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    a = BF16(1, m, 14336), b = BF16(2, n, 14336), c = BF16(3, m, n);
    call = (tg_call){.in = {&a, &b}, .out = {&c}, .attrs = {tg_bool("trans_b", true)}};
    return &call;
}

static void multiply(int64_t m) { MUST(tg_dispatch("matmul", product(m, 4096))); }

static size_t compiled(void) {
    tgi_finish_jobs(TGI_AHEAD);
    return count_files("cache/*.kernel");
}

/* ---- Guesses ---- */

Test(ahead, a_second_size_compiles_the_kernels_of_the_others_and_loads_none) {
    multiply(1);
    cr_expect_eq(compiled(), 1);
    multiply(2);
    size_t count = compiled();
    cr_expect(count > 5 && driver.loads == 1);
    for (int64_t m = 3; m <= 4096; m += 7)
        multiply(m);
    cr_expect_eq(compiled(), count);
    cr_expect_gt(driver.loads, 5);
}

Test(ahead, layers_of_one_round_batch_are_no_ground_for_a_guess) {
    for (int64_t n = 1024; n <= 8192; n *= 2)
        MUST(tg_dispatch("matmul", product(2048, n)));
    cr_expect_eq(compiled(), (size_t)driver.loads);
}

Test(ahead, layers_of_one_token_are_ground_for_a_guess_at_the_rows_of_each) {
    multiply(1);
    MUST(tg_dispatch("matmul", product(1, 1024)));
    size_t count = compiled();
    setenv("TILEGYM_COMPILE_AHEAD", "0", 1);
    for (int64_t m = 2; m <= 4096; m += 31) {
        multiply(m);
        MUST(tg_dispatch("matmul", product(m, 1024)));
    }
    cr_expect_eq(compiled(), count);
}

/* In a process of its own. */
static uint64_t launches_with(const char *workers) {
    uint64_t *hash = mmap(NULL, sizeof *hash, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pid_t child = fork();
    if (child == 0) {
        setenv("TILEGYM_COMPILE_AHEAD", workers, 1);
        for (int64_t m = 1; m < 400; m += 13)
            multiply(m);
        *hash = *workers != '0' || compiled() == (size_t)driver.loads ? driver.launched : 0;
        _exit(0);
    }
    cr_assert_eq(waitpid(child, NULL, 0), child);
    return *hash;
}

Test(ahead, calls_take_the_same_kernels_with_guesses_and_without) {
    uint64_t without = launches_with("0");
    cr_expect(without != 0 && launches_with("2") == without);
}

typedef struct compiler {
    long pid, niceness;
} compiler;

/* Waits until so many stand at the stand-in's gate. */
static void await_compilers(int count, compiler *found) {
    for (int seen = 0; seen < count; usleep(5000)) {
        size_t size;
        char *text = read_file("gate", &size), *rest = text;
        for (seen = 0; seen < count && strchr(rest, '\n'); seen++, rest++) {
            found[seen].pid = strtol(rest, &rest, 10);
            found[seen].niceness = strtol(rest, &rest, 10);
        }
        free(text);
    }
}

static void stop_two_guesses_at_the_gate(compiler found[2]) {
    multiply(1);
    write_file("gate", "", 0, 0644);
    multiply(2);
    await_compilers(2, found);
}

Test(ahead, guesses_are_few_at_a_time_have_low_priority_and_hold_up_no_call) {
    compiler found[2];
    stop_two_guesses_at_the_gate(found);
    multiply(3);
    int own = getpriority(PRIO_PROCESS, 0);
    cr_expect(own == 19 || (found[0].niceness > own && found[1].niceness > own));
    size_t size;
    char *text = read_file("gate", &size);
    cr_expect_eq(strchr(strchr(text, '\n') + 1, '\n'), text + size - 1, "more than two:\n%s", text);
    free(text);
    unlink("gate");
    cr_expect_gt(compiled(), 5);
}

Test(ahead, exit_ends_the_compilers_and_a_forked_child_has_none_to_wait_for) {
    pid_t program = fork();
    compiler found[2];
    int status = -1;
    if (program == 0) {
        stop_two_guesses_at_the_gate(found);
        pid_t child = fork();
        if (child == 0)
            _exit(compiled() != 1);
        exit(waitpid(child, &status, 0) != child || status != 0);
    }
    cr_assert(waitpid(program, &status, 0) == program && status == 0);
    await_compilers(2, found);
    for (int i = 0; i < 2; i++)
        cr_expect(kill((pid_t)found[i].pid, 0) != 0 && errno == ESRCH);
    cr_expect_eq(count_files("cache/*"), 1);
#ifdef __SANITIZE_ADDRESS__ /* LeakSanitizer remarks on a fork */
    cr_expect_null(strstr(printed(), "tilegym"), "%s", printed());
#else
    cr_expect_str_empty(printed());
#endif
}

/* ---- Warming up ---- */

static void expect_nothing_left_to_do(void (*dispatch)(int64_t size), int64_t last) {
    fake_driver before = driver;
    cr_expect_eq(driver.launched, 0);
    for (int64_t size = 1; size <= last; size++)
        dispatch(size);
    cr_expect(driver.loads == before.loads && driver.allocations == before.allocations);
    cr_expect_eq(compiled(), (size_t)driver.loads, "a kernel was made for nothing");
}

Test(ahead, after_a_warm_up_no_product_compiles_loads_or_allocates) {
    MUST(tg_warm_up("matmul", product(1, 4096), "M=1..700", NULL));
    cr_expect(driver.loads > 5 && driver.allocations > 0);
    expect_nothing_left_to_do(multiply, 700);
}

Test(ahead, the_products_of_a_large_layer_need_few_kernels) {
    const int64_t sizes[][2] = {{6144, 4096}, {4096, 4096}, {28672, 4096}, {4096, 14336}};
    for (int i = 0; i < 4; i++) {
        char ranges[64];
        snprintf(ranges, sizeof ranges, "M=1..2048 N=%ld K=%ld", sizes[i][0], sizes[i][1]);
        MUST(tg_warm_up("matmul", product(2, 64), ranges, NULL));
    }
    cr_expect_lt(driver.loads, 36, "%d kernels", driver.loads);
}

/* The heads of q, k and v lie side by side in each token's row, as a fused projection leaves them. */
static const tg_call *attention(int64_t tokens) {
    static tg_tensor q, k, o;
    static tg_call call;
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    q = BF16(1, 2, tokens, 6, 64), o = BF16(2, 2, 4, tokens, 64);
    k = q = tg_swap_axes(&q, 1, 2);
    q.shape[1] = 4;
    k.shape[1] = 1;
    call = (tg_call){.in = {&q, &k, &k}, .out = {&o}, .attrs = {tg_bool("causal", true)}};
    return &call;
}

static void attend(int64_t tokens) { MUST(tg_dispatch("fmha", attention(tokens))); }

Test(ahead, extents_may_move_together_and_layouts_are_kept) {
    MUST(tg_warm_up("fmha", attention(5), "Sq=1..300 Sk=Sq", NULL));
    expect_nothing_left_to_do(attend, 300);
}

Test(ahead, a_caller_with_its_own_workspace_is_told_the_largest) {
    size_t told = 0, largest = 0;
    MUST(tg_warm_up("matmul", product(1, 4096), "M=1..200", &told));
    for (int64_t m = 1; m <= 200; m++) {
        const tg_plan *plan;
        MUST(tg_plan_lookup("matmul", product(m, 4096), &plan));
        largest = tg_plan_workspace_size(plan) > largest ? tg_plan_workspace_size(plan) : largest;
    }
    cr_expect(told == largest && driver.allocated < largest);
}

static void *open_gate_for_two(void *unused) {
    compiler found[2];
    await_compilers(2, found);
    unlink("gate");
    return unused;
}

Test(ahead, the_kernels_of_one_call_compile_side_by_side) {
    // NOLINTBEGIN(performance-no-int-to-ptr)
    tg_tensor x = BF16(1, 8, 64), up = BF16(2, 4, 128, 64), down = BF16(3, 4, 64, 64),
              weights = BF16(4, 8, 2), ids = BF16(5, 8, 2), y = BF16(6, 8, 64);
    // NOLINTEND(performance-no-int-to-ptr)
    ids.dtype = TG_I32;
    write_file("gate", "", 0, 0644);
    pthread_t opener;
    cr_assert_eq(pthread_create(&opener, NULL, open_gate_for_two, NULL), 0);
    MUST(tg_dispatch("moe", &(tg_call){.in = {&x, &up, &down, &weights, &ids}, .out = {&y}}));
    pthread_join(opener, NULL);
    cr_expect_eq(compiled(), (size_t)driver.loads);
}

Test(ahead, bad_ranges_are_refused_before_any_compile) {
    const char *const refusals[][2] = {
        {"rows=1..4", "no extent \"rows\"; it has M K N"},
        {"M=4..1", "got \"M=4..1\""},
        {"M=1..", "got \"M=1..\""},
        {"M=-1..4", "got \"M=-1..4\""},
        {"M", "got \"M\""},
        {"M=1..99999999999999999999", "expected a range"},
        {"M=1..4 M=8", "M is given twice"},
        {"M=N N=M", "cannot follow"},
        {"M=1..2048 N=1..2048", "4194304 sizes; the limit is 1048576"},
        {"M=9223372036854775807", "matmul: "},
    };
    for (size_t i = 0; i < sizeof refusals / sizeof *refusals; i++) {
        cr_expect_neq(tg_warm_up("matmul", product(2, 64), refusals[i][0], NULL), TG_OK, "%s",
                      refusals[i][0]);
        EXPECT_CONTAINS(tg_last_error(), refusals[i][1]);
    }
    driver.is_capturing = true;
    cr_expect_eq(tg_warm_up("matmul", product(2, 64), "M=1..4", NULL), TG_ERR_ARGUMENT);
    cr_expect_eq(compiled(), 0);
}

/* ---- The notice ---- */

static int terminal;
static char shown[4096];

static void *open_gate_once_told(void *unused) {
    for (size_t length = 0; !strchr(shown, '\n');)
        length += (size_t)read(terminal, shown + length, 1);
    unlink("gate");
    return unused;
}

static void *open_gate_late(void *unused) {
    usleep(1300000);
    unlink("gate");
    return unused;
}

static void multiply_behind_gate(int64_t m, void *(*opener)(void *)) {
    pthread_t thread;
    write_file("gate", "", 0, 0644);
    cr_assert_eq(pthread_create(&thread, NULL, opener, NULL), 0);
    multiply(m);
    pthread_join(thread, NULL);
}

Test(ahead, a_long_compile_says_so_once_and_only_on_a_terminal) {
    setenv("TILEGYM_COMPILE_AHEAD", "0", 1);
    multiply_behind_gate(1, open_gate_late);
    cr_expect_str_empty(printed());

    terminal = posix_openpt(O_RDWR | O_NOCTTY);
    cr_assert(terminal >= 0 && unlockpt(terminal) == 0);
    cr_assert_geq(dup2(open(ptsname(terminal), O_WRONLY | O_NOCTTY), STDERR_FILENO), 0);
    multiply_behind_gate(32, open_gate_once_told);
    EXPECT_CONTAINS(shown, "tilegym: compiling matmul<");

    multiply_behind_gate(2048, open_gate_late);
    fcntl(terminal, F_SETFL, O_NONBLOCK);
    cr_expect(read(terminal, shown, 1) < 0 && driver.loads == 3);
}
