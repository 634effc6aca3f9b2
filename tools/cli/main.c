#include "cli.h"

#include "base/system/machine.h"
#include "harness/pool/pool.h"

#include <stdio.h>
#include <string.h>
#include <tilegym/inspect.h>

static const cli_command *const commands[] = {
    &cli_ops,        &cli_check, &cli_explain, &cli_compare, &cli_report,
    &cli_precompile, &cli_cache, &cli_doctor,  &cli_tune,    NULL,
};

static void print_commands(FILE *to) {
    fputs("usage: tilegym COMMAND [ARGUMENTS]\n\n", to);
    for (const cli_command *const *command = commands; *command; command++)
        fprintf(to, "  %-11s %s\n", (*command)->name, (*command)->summary);
    fputs("\n`tilegym COMMAND --help` says more. Exit status: 0 fine, 1 something failed, 2 bad usage.\n",
          to);
}

static void print_usage(FILE *to, const cli_command *command) {
    fprintf(to, "usage: tilegym %s %s\n", command->name, command->arguments);
}

static bool asks_for_help(const char *word) { return !strcmp(word, "--help") || !strcmp(word, "-h"); }

static int run_command(const cli_command *command, int argc, char **argv) {
    for (int i = 1; i < argc; i++) {
        if (asks_for_help(argv[i])) {
            print_usage(stdout, command);
            printf("\n%s\n", command->summary);
            if (command->options)
                printf("\n%s", command->options);
            return CLI_OK;
        }
    }
    if (tg_registry_status() != TG_OK)
        return cli_fail(CLI_FAILED, "%s", tg_last_error());
    static char title[64];
    snprintf(title, sizeof title, "tilegym %s", command->name);
    argv[0] = title;
    int status = command->run(argc, argv);
    if (status == CLI_BAD_USAGE)
        print_usage(stderr, command);
    return status;
}

static int run(int argc, char **argv) {
    if (argc < 2) {
        print_commands(stderr);
        return CLI_BAD_USAGE;
    }
    if (asks_for_help(argv[1])) {
        print_commands(stdout);
        return CLI_OK;
    }
    if (!strcmp(argv[1], "--version")) {
        printf("tilegym %s\n", tg_version());
        return CLI_OK;
    }
    for (const cli_command *const *command = commands; *command; command++)
        if (!strcmp(argv[1], (*command)->name))
            return run_command(*command, argc - 1, argv + 1);
    cli_fail(CLI_BAD_USAGE, "there is no command \"%s\"", argv[1]);
    print_commands(stderr);
    return CLI_BAD_USAGE;
}

int main(int argc, char **argv) {
    tgi_set_up_console();
    tgh_pool_serve(argc, argv);
    int status = run(argc, argv);
    if (fflush(stdout) != 0 || ferror(stdout))
        return cli_fail(CLI_FAILED, "could not write to standard output");
    return status;
}
