#include "problems_file.h"
#include "harness/cases/parse.h"

#include "cli.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

static bool parse_line(const char *path, size_t number, char *line, tgh_cases *cases) {
    /* Files that were joined have a mark in the middle too. */
    if (strncmp(line, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        line += strlen(BYTE_ORDER_MARK);
    line[strcspn(line, "#")] = '\0';
    if (line[strspn(line, " \t")] == '\0' || tgh_parse(line, cases) == TG_OK)
        return true;
    cli_fail(CLI_BAD_USAGE, "%s:%zu: %s", path, number, tg_last_error());
    return false;
}

static int parse_text(const char *path, char *text, tgh_cases *cases) {
    bool sound = true;
    for (size_t number = 1; *text; number++) {
        char *end = text + strcspn(text, "\r\n");
        char *next = end + (strncmp(end, "\r\n", 2) == 0 ? 2 : *end != '\0');
        *end = '\0';
        sound &= parse_line(path, number, text, cases);
        text = next;
    }
    if (sound && cases->count == 0)
        return cli_fail(CLI_BAD_USAGE, "%s holds no problem; expected lines such as `matmul M=64 N=64 K=64`",
                        path);
    return sound ? CLI_OK : CLI_BAD_USAGE;
}

int cli_read_problems(const char *path, tgh_cases *cases) {
    FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "r");
    if (!file)
        return cli_fail(CLI_BAD_USAGE, "cannot open %s: %s", path, strerror(errno));
    char *text = NULL, empty[] = "";
    size_t capacity = 0;
    ssize_t length = getdelim(&text, &capacity, '\0', file);
    int status;
    if (length < 0 && !feof(file))
        status = cli_fail(CLI_BAD_USAGE, "cannot read %s: %s", path, strerror(errno));
    else if (length > 0 && text[length - 1] == '\0')
        status = cli_fail(CLI_BAD_USAGE, "%s holds a zero byte, as UTF-16 does; save it as UTF-8 text", path);
    else
        status = parse_text(path, length > 0 ? text : empty, cases);
    free(text);
    if (file != stdin)
        fclose(file);
    return status;
}
