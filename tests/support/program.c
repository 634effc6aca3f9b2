#include "support/program.h"

#include <libgen.h>
#include <limits.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_WORDS = 64 };

const char *beside_program(const char *path) {
    static char found[2 * PATH_MAX];
    char self[PATH_MAX] = "";
    cr_assert_gt(readlink("/proc/self/exe", self, sizeof self - 1), 0);
    snprintf(found, sizeof found, "%s/%s", dirname(self), path);
    return found;
}

static int run_into(FILE *output, char **words) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, fileno(output), STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, fileno(output), STDERR_FILENO);
    pid_t pid;
    int error = posix_spawn(&pid, beside_program(words[0]), &actions, NULL, words, environ), status;
    posix_spawn_file_actions_destroy(&actions);
    cr_assert_eq(error, 0, "cannot run %s: %s", beside_program(words[0]), strerror(error));
    cr_assert_eq(waitpid(pid, &status, 0), pid);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

const program_result *run_program(const char *format, ...) {
    char command[4096], *words[MAX_WORDS + 1] = {0}, *rest = command;
    va_list values;
    va_start(values, format);
    vsnprintf(command, sizeof command, format, values);
    va_end(values);
    for (int count = 0; count < MAX_WORDS && rest; count++)
        words[count] = strsep(&rest, " ");

    static program_result result;
    FILE *output = tmpfile();
    cr_assert_not_null(output);
    result.status = run_into(output, words);
    rewind(output);
    result.output[fread(result.output, 1, sizeof result.output - 1, output)] = '\0';
    fclose(output);
    return &result;
}
