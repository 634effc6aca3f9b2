/* UTF-8, and the normal form NFC, in which a letter and its accents are one character if they can be. */
#ifndef LLM_UNICODE_H
#define LLM_UNICODE_H

#include "common/support.h"

bool check_utf8(span text);
/* The first character of valid UTF-8. Returns its size. */
size_t first_character(span text, int32_t *character);
/* The NFC of valid UTF-8, with a zero after it. The caller frees it. */
span compose(span text);

#endif
