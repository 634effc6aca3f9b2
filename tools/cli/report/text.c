#include "report.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

void report_text(const report_page *page, const char *format, ...) {
    char *text = NULL;
    va_list values;
    va_start(values, format);
    int length = vasprintf(&text, format, values);
    va_end(values);
    bool is_markdown = page->format == REPORT_MARKDOWN;
    for (int i = 0; i < length; i++) {
        bool is_inside_word =
            i > 0 && isalnum((unsigned char)text[i - 1]) && isalnum((unsigned char)text[i + 1]);
        if (strchr(is_markdown ? "<>&" : "<>&\"'", text[i]))
            fprintf(page->out, "&#%d;", text[i]);
        else if (is_markdown && (strchr("\\`*[]|~#$", text[i]) || (text[i] == '_' && !is_inside_word)))
            fprintf(page->out, "\\%c", text[i]);
        else
            fputc(text[i], page->out);
    }
    if (length >= 0)
        free(text);
}

int report_place_of(report_names *names, const char *name, size_t length) {
    for (int place = 0; place < names->count; place++)
        if (names->at[place].length == length && !memcmp(names->at[place].text, name, length))
            return place;
    if (names->count == REPORT_MAX_NAMES)
        return -1;
    names->at[names->count] = (report_name){name, length};
    return names->count++;
}

const tgh_result *report_op_end(const tgh_results *results, const tgh_result *first) {
    const tgh_result *end = first;
    while (end < results->at + results->count && !strcmp(end->op, first->op))
        end++;
    return end;
}

double report_speedup(const tgh_results *results, const tgh_result *result) {
    const tgh_result *baseline = tgh_results_find(results, result, result->baseline);
    bool has_one = baseline && baseline != result && baseline->kind == TGH_RESULT_TIMED;
    return has_one && result->kind == TGH_RESULT_TIMED ? baseline->seconds / result->seconds : 0;
}

const char *report_problem(const tgh_result *result) {
    size_t length = strlen(result->op);
    bool has_prefix = !strncmp(result->problem, result->op, length) && result->problem[length] == ' ';
    return result->problem + (has_prefix ? length + 1 : 0);
}
