/* Regular expressions over UTF-8. They are Oniguruma's, as in the tokenizers library. */
#ifndef LLM_PATTERN_H
#define LLM_PATTERN_H

#include "common/support.h"

typedef struct re_pattern_buffer pattern;

pattern *pattern_compile(const char *source);
/* The first match from byte `from` on. If there is none, found->at is NULL. */
bool pattern_find(pattern *p, span text, size_t from, span *found);
void pattern_destroy(pattern *p);

#endif
