#include "pattern.h"

#include <oniguruma.h>
#include <string.h>

enum { MAX_RETRIES = 10000000 };

static bool fail_in_oniguruma(const char *what, int error, OnigErrorInfo *details) {
    OnigUChar message[ONIG_MAX_ERROR_MESSAGE_LEN];
    onig_error_code_to_str(message, error, details);
    return fail("%s: %s", what, message);
}

pattern *pattern_compile(const char *source) {
    onig_initialize((OnigEncoding[]){ONIG_ENCODING_UTF8}, 1);
    onig_set_retry_limit_in_search(MAX_RETRIES);
    pattern *p = NULL;
    OnigErrorInfo details = {0};
    const OnigUChar *begin = (const OnigUChar *)source;
    int error = onig_new(&p, begin, begin + strlen(source), ONIG_OPTION_NONE, ONIG_ENCODING_UTF8,
                         ONIG_SYNTAX_DEFAULT, &details);
    if (error)
        fail_in_oniguruma("a pattern of its pre_tokenizer does not compile", error, &details);
    return p;
}

bool pattern_find(pattern *p, span text, size_t from, span *found) {
    const OnigUChar *begin = (const OnigUChar *)text.at, *end = begin + text.size;
    OnigRegion region = {0};
    int result = onig_search(p, begin, end, begin + from, end, &region, ONIG_OPTION_NONE);
    *found =
        result < 0 ? (span){0} : (span){text.at + region.beg[0], (size_t)(region.end[0] - region.beg[0])};
    onig_region_free(&region, false);
    return result >= ONIG_MISMATCH ||
           fail_in_oniguruma("the tokenizer's pattern failed on this text", result, &(OnigErrorInfo){0});
}

void pattern_destroy(pattern *p) { onig_free(p); }
