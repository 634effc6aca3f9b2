/* Statuses become exceptions. Throughout the binding, false or NULL means that one is set. */
#ifndef TILEGYM_PYTHON_ERRORS_H
#define TILEGYM_PYTHON_ERRORS_H

#include <Python.h>
#include <tilegym/tilegym.h>

/* Sets the exception of this status, with a message formatted as by PyUnicode_FromFormat. One that is already
 * set becomes its cause, and ends its message. Returns false. */
bool raise_error(tg_status status, const char *format, ...);

/* Passes on the result of a library call. */
static inline bool succeeded(tg_status status) {
    return status == TG_OK || raise_error(status, "%s", tg_last_error());
}

#endif
