/* Builds a string in a fixed buffer; what does not fit is dropped. */
#ifndef TILEGYM_HARNESS_TEXT_H
#define TILEGYM_HARNESS_TEXT_H

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

typedef struct tgh_text {
    char *start; /* always terminated */
    size_t size;
} tgh_text;

#define TGH_TEXT(array) ((tgh_text){(array), sizeof(array)})

__attribute__((format(printf, 2, 3))) static inline void tgh_append(tgh_text text, const char *format, ...) {
    size_t length = strlen(text.start);
    va_list values;
    va_start(values, format);
    vsnprintf(text.start + length, text.size - length, format, values);
    va_end(values);
}

#endif
