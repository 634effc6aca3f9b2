#include "errors.h"

static PyObject *take_exception(void) {
    PyObject *type = NULL, *exception = NULL, *traceback = NULL;
    PyErr_Fetch(&type, &exception, &traceback);
    PyErr_NormalizeException(&type, &exception, &traceback);
    if (traceback)
        PyException_SetTraceback(exception, traceback);
    Py_XDECREF(type);
    Py_XDECREF(traceback);
    return exception;
}

bool raise_error(tg_status status, const char *format, ...) {
    if (PyErr_Occurred() && !PyErr_ExceptionMatches(PyExc_Exception))
        return false; /* KeyboardInterrupt and its like go through as they are */
    PyObject *cause = take_exception();

    va_list values;
    va_start(values, format);
    PyObject *message = PyUnicode_FromFormatV(format, values);
    va_end(values);

    PyObject *errors = message ? PyImport_ImportModule("tilegym_c._errors") : NULL;
    PyObject *error =
        errors ? PyObject_CallMethod(errors, "make_error", "iOO", status, message, cause ? cause : Py_None)
               : NULL;
    if (error)
        PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    Py_XDECREF(error);
    Py_XDECREF(errors);
    Py_XDECREF(message);
    Py_XDECREF(cause);
    return false;
}
