#include "programs.h"
#include "support/program.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static char scratch[] = "/tmp/tilegym-results-XXXXXX";
static char *texts[64];
static size_t text_count;

void enter_scratch(void) { cr_assert(mkdtemp(scratch) && chdir(scratch) == 0); }

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *place) {
    (void)info, (void)kind, (void)place;
    return remove(path);
}

void leave_scratch(void) {
    nftw(scratch, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    while (text_count)
        free(texts[--text_count]);
}

static const char *drain(FILE *file) {
    cr_assert(file && text_count < sizeof texts / sizeof *texts);
    char **text = &texts[text_count++];
    size_t capacity = 0;
    *text = NULL;
    ssize_t length = getdelim(text, &capacity, '\0', file);
    fclose(file);
    return length > 0 ? *text : "";
}

const char *text_of(const char *path) { return drain(fopen(path, "r")); }

void write_text(const char *path, const char *text) {
    FILE *file = fopen(path, "w");
    cr_assert(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

void write_result(const char *path, const char *device, const char *entries) {
    char text[8192];
    snprintf(text, sizeof text,
             "{\"context\": {\"tilegym_format\": 1, \"device\": \"%s\", \"ceiling_bytes_per_second\": 3e12,\n"
             "\"ceiling_flops_per_second\": {\"f32\": 6e13}},\n\"benchmarks\": [%s]}\n",
             device, entries);
    write_text(path, text);
}

static void become(const char *const *words, const char *error_path) {
    setenv("TILEGYM_PLUGINS", beside_program("../lib/libbench_probes.so"), 1);
    setenv("TILEGYM_DEVICE", "cpu", 1);
    unsetenv("TILEGYM_LOG");
    dup2(open("stdout.txt", O_WRONLY | O_CREAT | O_TRUNC, 0600), STDOUT_FILENO);
    dup2(open(error_path, O_WRONLY | O_CREAT | O_TRUNC | O_NOCTTY, 0600), STDERR_FILENO);
    execv(beside_program(words[0]), (char *const *)words);
    _exit(127);
}

outcome run_words(const char *const *words, bool on_terminal) {
    int terminal = on_terminal ? posix_openpt(O_RDWR | O_NOCTTY) : -1, status = 0;
    cr_assert(!on_terminal || (terminal >= 0 && grantpt(terminal) == 0 && unlockpt(terminal) == 0));
    const char *error_path = on_terminal ? ptsname(terminal) : "stderr.txt";
    pid_t child = fork();
    if (child == 0)
        become(words, error_path);
    cr_assert_eq(waitpid(child, &status, 0), child);
    return (outcome){WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), text_of("stdout.txt"),
                     drain(on_terminal ? fdopen(terminal, "r") : fopen(error_path, "r"))};
}
