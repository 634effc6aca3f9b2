/* Passing failures on. tg_fail itself is public: see <tilegym/op.h>. */
#ifndef TILEGYM_BASE_ERROR_H
#define TILEGYM_BASE_ERROR_H

#include <stdarg.h>
#include <tilegym/op.h>

/* tg_fail, in a form that shows compilers and analysers which status comes back. */
#define TGI_FAIL(status, ...) (tg_fail(status, __VA_ARGS__), (tg_status)(status))
#define TGI_OUT_OF_MEMORY() TGI_FAIL(TG_ERR_OUT_OF_MEMORY, "the host is out of memory")

void tgi_set_error(const char *format, va_list arguments) TG_PRINTF(1, 0);

/* Puts "subject: " before this thread's message, unless it starts so already. */
void tgi_prefix_error(const char *subject);

static inline tg_status tgi_blame(const char *subject, tg_status status) {
    if (__builtin_expect(status != TG_OK, 0))
        tgi_prefix_error(subject);
    return status;
}

/* Whether a struct's `reserved` array is all zero. */
#define TGI_RESERVED_IS_ZERO(object) tgi_all_zero((object)->reserved, TGI_COUNT((object)->reserved))
#define TGI_COUNT(array) (sizeof(array) / sizeof((array)[0]))

static inline bool tgi_all_zero(const uint64_t *words, size_t count) {
    uint64_t bits = 0;
    for (size_t i = 0; i < count; i++)
        bits |= words[i];
    return bits == 0;
}

#endif
