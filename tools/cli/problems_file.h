/* A text file of problem lines. `#` starts a comment, and any system's line ends and byte-order mark will
 * do. */
#ifndef TILEGYM_CLI_PROBLEMS_FILE_H
#define TILEGYM_CLI_PROBLEMS_FILE_H

#include "harness/cases/case.h"

/* Appends the file's cases; "-" is standard input. Prints every fault with its line, and returns an exit
 * status. */
int cli_read_problems(const char *path, tgh_cases *cases);

#endif
