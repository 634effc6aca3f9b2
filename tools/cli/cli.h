/* A subcommand is a file that defines a cli_command, a declaration below, and an entry in main.c's list. */
#ifndef TILEGYM_CLI_H
#define TILEGYM_CLI_H

#include <tilegym/plan.h>

enum { CLI_OK = 0, CLI_FAILED = 1, CLI_BAD_USAGE = 2 };

typedef struct cli_command {
    const char *name;
    const char *arguments; /* "[OP [KEY=VALUE...]] [--backend LIST]" */
    const char *summary;   /* one line */
    const char *options;   /* lines for `tilegym NAME --help`, which main answers; may be NULL */
    /* argv[0] is "tilegym NAME", so getopt_long works as usual. Returns the exit status. After CLI_BAD_USAGE,
     * main prints the usage line. */
    int (*run)(int argc, char **argv);
} cli_command;

/* Prints "tilegym: MESSAGE" on stderr, and returns `status`. */
int cli_fail(int status, const char *format, ...) TG_PRINTF(2, 3);

/* Appends the cases of a problem line that the shell has split into words. Returns an exit status. */
struct tgh_cases;
int cli_parse_problem(int count, char **words, struct tgh_cases *cases);

extern const cli_command cli_ops;
extern const cli_command cli_check;
extern const cli_command cli_explain;
extern const cli_command cli_precompile;
extern const cli_command cli_cache;
extern const cli_command cli_tune;
extern const cli_command cli_compare;
extern const cli_command cli_report;
extern const cli_command cli_doctor;

static inline bool cli_has_tcgen05(const tg_target *target) {
    return target->arch >= 100 && target->arch < 120;
}

#endif
