#include "operand.h"

#include <tilegym/dlpack.h>

/* The capsule is only looked into, never consumed, so its own destructor releases the tensor. */
static bool read_capsule(PyObject *capsule, bool is_written, DLTensor *tensor) {
    if (PyCapsule_IsValid(capsule, "dltensor")) {
        *tensor = *(const DLTensor *)PyCapsule_GetPointer(capsule, "dltensor");
        return true;
    }
    const dlpack_versioned *versioned = PyCapsule_GetPointer(capsule, "dltensor_versioned");
    if (!versioned)
        PyErr_Format(PyExc_BufferError, "__dlpack__ returned %R, which is no DLPack capsule", capsule);
    else if (versioned->major != DLPACK_MAJOR_VERSION)
        PyErr_Format(PyExc_BufferError, "expected DLPack 1, got DLPack %u", versioned->major);
    else if (is_written && (versioned->flags & (DLPACK_READ_ONLY | DLPACK_COPIED)))
        PyErr_SetString(PyExc_BufferError, "the array is read-only");
    else {
        *tensor = versioned->tensor;
        return true;
    }
    return false;
}

/* DLPack cannot say that an array holds the negatives of its values, and PyTorch exports one regardless. */
static bool check_sign(const operand *self) {
    if (self->library->is_negated == Py_None)
        return true;
    PyObject *answer = PyObject_CallFunctionObjArgs(self->library->is_negated, self->array, NULL);
    bool ok = answer == Py_False;
    if (answer && !ok)
        PyErr_SetString(PyExc_BufferError, "the tensor is a lazily negated view; call resolve_neg() on it");
    Py_XDECREF(answer);
    return ok;
}

static bool describe(operand *self, bool is_written, tg_stream stream, DLTensor *tensor) {
    self->library = library_of(self->array);
    if (!self->library || !check_sign(self))
        return false;
    if (self->library->exchange)
        return self->library->exchange->describe(self->array, tensor) == 0;
    self->capsule = PyObject_CallFunction(self->library->export, "OON", self->array,
                                          is_written ? Py_True : Py_False, PyLong_FromVoidPtr(stream));
    return self->capsule && read_capsule(self->capsule, is_written, tensor);
}

bool operand_read(operand *self, operand_role role, tg_stream stream) {
    DLTensor tensor;
    if (!describe(self, role.is_written, stream, &tensor))
        return raise_error(TG_ERR_ARGUMENT, "%s: %s", role.op, role.name);
    tg_status status = tg_from_dlpack(&tensor, &self->tensor);
    return status == TG_OK || raise_error(status, "%s: %s: %s", role.op, role.name, tg_last_error());
}
