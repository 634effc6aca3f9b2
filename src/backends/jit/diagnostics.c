#include "backends/jit/diagnostics.h"

#include "base/log.h"

#include <stdlib.h>
#include <string.h>

/* An error is a line "FILE(LINE): error: WHAT", and then the lines up to an empty one. Among those are the
 * templates that led to it, innermost first. Each ends in "at line LINE of FILE", or with no FILE if that is
 * the error's own. */
typedef struct place {
    const char *file;
    int file_length;
    long line;
} place;

static bool starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static bool is_in_language(place at) {
    return starts_with(at.file, "tilegym/") || starts_with(at.file, "cuda_tile.h");
}

static place in_kernel(const char *error) {
    int length = (int)strcspn(error, "(");
    place at = {error, length, strtol(error + length + 1, NULL, 10)};
    for (const char *next = error; is_in_language(at) && (next = strstr(next, " at line "));) {
        char *rest = NULL;
        long line = strtol(next + strlen(" at line "), &rest, 10);
        if (starts_with(rest, " of "))
            at = (place){rest + strlen(" of "), (int)strcspn(rest + strlen(" of "), "\n"), line};
        next = rest;
    }
    return at;
}

/* What CUDA Tile's own errors mean. Each is known by two of its phrases. */
static const struct {
    const char *phrases[2], *meaning;
} LACKS[] = {
    {{"template constraint not satisfied", "tile_shape<"},
     "CUDA Tile has no tiles whose sides are not powers of two"},
    {{"failed deduction\n  template <int ", "Tile<"},
     "CUDA Tile has no way to deduce a tile's sizes as int: write template <auto ROWS, auto COLS>"},
    {{"a return statement inside a loop", "tile function"},
     "CUDA Tile has no return from a loop in this release: use break"},
    {{"case statement is unsupported", "tile code"}, "CUDA Tile has no switch in this release: use if"},
};

static tg_status explain(const char *label, const char *error) {
    static const char ASSERTION[] = "static assertion failed with \"";
    place at = in_kernel(error);
    const char *rule = strstr(error, ASSERTION);
    rule = rule && starts_with(error, "tilegym/") ? rule + strlen(ASSERTION) : NULL;
    for (size_t i = 0; !rule && i < sizeof LACKS / sizeof *LACKS; i++)
        if (strstr(error, LACKS[i].phrases[0]) && strstr(error, LACKS[i].phrases[1]))
            rule = LACKS[i].meaning;
    if (!rule)
        return TG_OK;
    return tg_fail(starts_with(rule, "CUDA Tile has no ") ? TG_ERR_UNSUPPORTED : TG_ERR_COMPILE,
                   "%.*s:%ld: %.*s (in %s)", at.file_length, at.file, at.line, (int)strcspn(rule, "\"\n"),
                   rule, label);
}

tg_status tgi_explain_broken_rule(const char *label, const char *log) {
    const char *start = strstr(log, "): error");
    if (!start)
        return TG_OK;
    while (start > log && start[-1] != '\n')
        start--;
    const char *end = strstr(start, "\n\n");
    char *error = strndup(start, end ? (size_t)(end - start) : strlen(start));
    if (error && tgi_log_enabled())
        tgi_log("NVRTC refuses %s:\n%s", label, log);
    tg_status status = error ? explain(label, error) : TG_OK;
    free(error);
    return status;
}
