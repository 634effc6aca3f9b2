#include "problems_file.h"
#include "harness/cases/parse.h"

#include "base/files.h"
#include "cli.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

enum { LARGEST_FILE = 16 << 20, MOST_PROBLEMS = 100000 };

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
        if (cases->count > MOST_PROBLEMS)
            return cli_fail(CLI_BAD_USAGE, "%s:%zu: this is past the limit of %d problems", path, number,
                            MOST_PROBLEMS);
        text = next;
    }
    if (sound && cases->count == 0)
        return cli_fail(CLI_BAD_USAGE, "%s holds no problem; expected lines such as `matmul M=64 N=64 K=64`",
                        path);
    return sound ? CLI_OK : CLI_BAD_USAGE;
}

int cli_read_problems(const char *path, tgh_cases *cases) {
    int file = strcmp(path, "-") == 0 ? dup(STDIN_FILENO) : open(path, O_RDONLY);
    if (file < 0)
        return cli_fail(CLI_BAD_USAGE, "cannot open %s: %s", path, strerror(errno));
    size_t size = 0;
    char *text = tgi_read_all(file, LARGEST_FILE, &size);
    int status;
    if (!text && errno == EFBIG)
        status = cli_fail(CLI_BAD_USAGE, "%s is over the limit of %d MB", path, LARGEST_FILE >> 20);
    else if (!text)
        status = cli_fail(CLI_BAD_USAGE, "cannot read %s: %s", path, strerror(errno));
    else if (strlen(text) < size)
        status = cli_fail(CLI_BAD_USAGE, "%s holds a zero byte, as UTF-16 does; save it as UTF-8 text", path);
    else
        status = parse_text(path, text, cases);
    free(text);
    close(file);
    return status;
}
