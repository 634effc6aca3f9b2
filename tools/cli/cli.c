#include "cli.h"

#include "base/text.h"
#include "harness/cases/parse.h"

#include <stdarg.h>
#include <stdio.h>

int cli_fail(int status, const char *format, ...) {
    va_list values;
    va_start(values, format);
    fputs("tilegym: ", stderr);
    vfprintf(stderr, format, values);
    fputc('\n', stderr);
    va_end(values);
    return status;
}

int cli_parse_problem(int count, char **words, tgh_cases *cases) {
    char line[2 * TGH_LINE_SIZE] = ""; /* so that the parser sees a line that is too long */
    for (int i = 0; i < count; i++)
        tgi_write(TGI_END_OF(line), " %s", words[i]);
    return tgh_parse(line, cases) == TG_OK ? CLI_OK : cli_fail(CLI_BAD_USAGE, "%s", tg_last_error());
}
