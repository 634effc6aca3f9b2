/* Failures, memory and lists. A function here that returns false or NULL has left its reason in failure(). */
#ifndef LLM_SUPPORT_H
#define LLM_SUPPORT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Returns false. The arguments may include failure(). */
bool fail(const char *format, ...) __attribute__((format(printf, 1, 2)));
const char *failure(void);
/* Puts a file's or a key's name before the reason, and returns false. */
bool fail_in(const char *name);
/* Whether a call into tilegym succeeded. */
#define TG(call) ((call) == TG_OK || fail("%s", tg_last_error()))

/* These three end the program if the host has no room. */
void *or_exit(void *memory);
/* Zeroed. */
void *allocate(size_t count, size_t size);
/* Makes room for one more in a list of `count`, which only this function has allocated. */
void *grow(void *list, size_t count, size_t size);
#define APPEND(list, count, ...)                                                                             \
    ((list) = grow(list, count, sizeof *(list)), (list)[count] = (__VA_ARGS__), (void)(count)++)

static inline int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t greatest(int64_t a, int64_t b) { return a > b ? a : b; }
static inline int64_t divide_up(int64_t a, int64_t b) { return (a + b - 1) / b; }

enum { MAX_VOCABULARY = 1 << 22 };

typedef struct token_list {
    int64_t *at;
    size_t count;
} token_list;

/* Borrowed bytes, with no zero after them. */
typedef struct span {
    const char *at;
    size_t size;
} span;

static inline span span_from(span whole, size_t first) {
    return (span){whole.at + first, whole.size - first};
}

#endif
