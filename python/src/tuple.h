/* A shape or strides, for Python. */
#ifndef TILEGYM_PYTHON_TUPLE_H
#define TILEGYM_PYTHON_TUPLE_H

#include <Python.h>

static inline PyObject *tuple_of(const int64_t *numbers, int count) {
    PyObject *tuple = PyTuple_New(count);
    for (int index = 0; tuple && index < count; index++) {
        PyObject *number = PyLong_FromLongLong(numbers[index]);
        if (!number || PyTuple_SetItem(tuple, index, number) < 0)
            Py_CLEAR(tuple);
    }
    return tuple;
}

#endif
