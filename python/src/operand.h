/* A Python array, seen as a tg_tensor for the length of one call. */
#ifndef TILEGYM_PYTHON_OPERAND_H
#define TILEGYM_PYTHON_OPERAND_H

#include "library.h"

typedef struct operand {
    PyObject *array;   /* owned; NULL if the operand is left out */
    PyObject *capsule; /* owned; NULL if the array was read without one */
    const array_library *library;
    tg_tensor tensor;
} operand;

/* For messages, and to refuse writing to an array that forbids it. */
typedef struct operand_role {
    const char *op, *name;
    bool is_written;
} operand_role;

/* Fills in `library` and `tensor` from `array`, whose contents will be used on `stream`. `torch` is NULL for
 * an array that this call has allocated, which needs none of the checks on a caller's. */
bool operand_read(operand *self, operand_role role, tg_stream stream, torch_state *torch);

static inline void operand_release(operand *self) {
    Py_CLEAR(self->capsule);
    Py_CLEAR(self->array);
}

#endif
