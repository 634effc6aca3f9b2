#include "base/error.h"

#include "base/thread.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* On the heap, because a compiler's log has no bound. */
static _Thread_local char *message;
static _Thread_local bool message_was_lost;

static void drop_message(void) {
    free(message);
    message = NULL;
}

void tgi_set_error(const char *format, va_list arguments) {
    static _Thread_local tgi_cleanup cleanup = {.run = drop_message};
    char *text = NULL;
    message_was_lost = vasprintf(&text, format, arguments) < 0;
    drop_message(); /* only now: the arguments may point into it */
    message = message_was_lost ? NULL : text;
    tgi_at_thread_exit(&cleanup);
}

tg_status tg_fail(tg_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    tgi_set_error(format, arguments);
    va_end(arguments);
    return status;
}

void tgi_prefix_error(const char *subject) {
    const char *text = tg_last_error();
    size_t length = strlen(subject);
    if (strncmp(text, subject, length) != 0 || text[length] != ':')
        tg_fail(TG_OK, "%s: %s", subject, text);
}

const char *tg_last_error(void) {
    if (message)
        return message;
    return message_was_lost ? "the host is out of memory" : "";
}

const char *tg_status_name(tg_status status) {
#define NAME(status) [status] = #status
    static const char *const names[] = {
        NAME(TG_OK),          NAME(TG_ERR_NOT_FOUND),     NAME(TG_ERR_ARGUMENT), NAME(TG_ERR_SHAPE),
        NAME(TG_ERR_DTYPE),   NAME(TG_ERR_DEVICE),        NAME(TG_ERR_OVERLAP),  NAME(TG_ERR_UNSUPPORTED),
        NAME(TG_ERR_COMPILE), NAME(TG_ERR_OUT_OF_MEMORY), NAME(TG_ERR_RUNTIME),  NAME(TG_ERR_PLUGIN),
        NAME(TG_ERR_IO),
    };
#undef NAME
    return (size_t)status < TGI_COUNT(names) ? names[status] : "unknown";
}

#define QUOTE(text) #text
#define DOTTED(major, minor, patch) QUOTE(major) "." QUOTE(minor) "." QUOTE(patch)

const char *tg_version(void) { return DOTTED(TG_VERSION_MAJOR, TG_VERSION_MINOR, TG_VERSION_PATCH); }
