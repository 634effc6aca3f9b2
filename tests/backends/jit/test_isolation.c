/* Whatever NVRTC does, the program that asked for the kernel goes on undisturbed. */
#include "base/programs/process.h"
#include "sandbox.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>

static void set_up(void) {
    enter_sandbox();
    use_stand_in_nvrtc("13.0");
}
TestSuite(isolation, .init = set_up, .fini = leave_sandbox, .timeout = 60);

static bool has_no_child(void) { return waitpid(-1, NULL, WNOHANG | __WALL) < 0 && errno == ECHILD; }

static void expect_error(const char *source, const char *reason) {
    cr_expect_eq(try_build(cuda_request(source), NULL), TG_ERR_COMPILE);
    for (const char *const *part = TG_LINES("k(f32)", "NVRTC 13.0", reason, "its last words"); *part; part++)
        EXPECT_CONTAINS(tg_last_error(), *part);
    cr_expect(count_files("cache/*") == 0 && has_no_child());
}

Test(isolation, a_crash_is_an_error_with_the_log) {
    expect_error("say and crash", "died of signal 11");
    expect_error("say and exit", "wrote no code");
    signal(SIGCHLD, SIG_IGN);
    expect_error("say and crash", "died of signal 11");
    build(cuda_request("a"));
}

Test(isolation, a_hang_is_an_error_with_the_log) {
    setenv("TILEGYM_NVRTC_TIMEOUT", "2", 1);
    expect_error("say and stall", "time limit of 2 s");
}

Test(isolation, a_read_of_freed_memory_does_no_harm) { build(cuda_request("dangle")); }

/* A profiler's preloaded library would wait for a word from its launcher, which knows nothing of a compiler.
 */
Test(isolation, a_compiler_gets_the_environment_but_nothing_preloaded) {
    setenv("LD_PRELOAD", "libm.so.6", 1);
    setenv("TILEGYM_LOG", "0", 1);
    tgi_process listing = {.arguments = TG_LINES("/usr/bin/env"), .time_limit = 30};
    MUST(tgi_process_run(&listing));
    EXPECT_CONTAINS(listing.log, "TILEGYM_LOG=0");
    cr_expect_null(strstr(listing.log, "LD_PRELOAD"));
    tgi_process_release(&listing);
}

static volatile sig_atomic_t signals;
static void count_signal(int number) { signals += number != 0; }
static void count_fork(void) { signals++; }

Test(isolation, the_program_sees_no_child_and_no_fork) {
    signal(SIGCHLD, count_signal);
    pthread_atfork(count_fork, NULL, NULL);
    build(cuda_request("a"));
    cr_expect(signals == 0 && has_no_child());
}

Test(isolation, works_with_the_standard_streams_closed) {
    pid_t daemon = fork();
    if (daemon == 0) {
        for (int file = 0; file < 64; file++)
            close(file);
        _exit(try_build(cuda_request("a"), NULL));
    }
    int status = -1;
    cr_expect(waitpid(daemon, &status, 0) == daemon && status == 0);
}

static void *compile_until_told(void *status) {
    *(tg_status *)status = try_build(cuda_request("meet begun told"), NULL);
    return NULL;
}

Test(isolation, meanwhile_it_can_wait_close_files_and_fork) {
    int ends[2], status = -1;
    pthread_t thread;
    tg_status result = TG_ERR_RUNTIME;
    cr_assert(pipe2(ends, O_NONBLOCK) == 0 &&
              pthread_create(&thread, NULL, compile_until_told, &result) == 0);
    while (count_files("begun") == 0)
        usleep(1000);
    cr_expect(waitpid(-1, NULL, WNOHANG) < 0 && errno == ECHILD);
    close(ends[1]);
    cr_expect_eq(read(ends[0], &status, 1), 0, "the compiler keeps the pipe open");

    pid_t child = fork();
    if (child == 0) { /* wants the kernel that a thread of its parent has claimed */
        close(creat("told", 0644));
        compile_until_told(&result);
        _exit(result);
    }
    cr_expect(waitpid(child, &status, 0) == child && status == 0);
    pthread_join(thread, NULL);
    cr_expect_eq(result, TG_OK);
}

Test(isolation, the_compiler_ends_with_the_program) {
    cr_assert_eq(mkfifo("pipe", 0644), 0);
    pid_t program = fork();
    if (program == 0)
        _exit(try_build(cuda_request("hold the pipe and stall"), NULL));
    char byte;
    int held = open("pipe", O_RDONLY), status = 0;
    cr_assert(read(held, &byte, 1) == 1 && kill(program, SIGTERM) == 0);
    cr_expect(waitpid(program, &status, 0) == program && WIFSIGNALED(status));
    cr_expect_eq(read(held, &byte, 1), 0, "the read ends once the compiler has gone");
}
