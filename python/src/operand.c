#include "operand.h"

#include <tilegym/dlpack.h>

static const char exports_a_copy[] = "the array exports a copy of itself, so it would stay unwritten";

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
    else if (is_written && (versioned->flags & DLPACK_READ_ONLY))
        PyErr_SetString(PyExc_BufferError, "the array is read-only");
    else if (is_written && (versioned->flags & DLPACK_COPIED))
        PyErr_SetString(PyExc_BufferError, exports_a_copy);
    else {
        *tensor = versioned->tensor;
        return true;
    }
    return false;
}

/* DLPack cannot say that a tensor is negated, has a gradient or is being traced. PyTorch exports it anyway.
 */
static bool check_meaning(const operand *self, torch_state *torch) {
    const array_library *library = self->library;
    int needs_check = torch && library->is_torch ? torch_needs_check(&library->torch, self->array, torch) : 0;
    if (needs_check != 1)
        return needs_check == 0;
    PyObject *none = PyObject_CallFunctionObjArgs(library->check, self->array, NULL);
    Py_XDECREF(none);
    return none != NULL;
}

/* *capsule is owned, and must outlive `tensor`. */
static bool describe(const operand *self, bool is_written, tg_stream stream, PyObject **capsule,
                     DLTensor *tensor) {
    if (self->library->exchange)
        return self->library->exchange->describe(self->array, tensor) == 0;
    *capsule = PyObject_CallFunction(self->library->export, "OON", self->array,
                                     is_written ? Py_True : Py_False, PyLong_FromVoidPtr(stream));
    return *capsule && read_capsule(*capsule, is_written, tensor);
}

/* A producer may copy and not say so. Two copies that are alive at once have different addresses. */
static bool check_not_a_copy(const operand *self, tg_stream stream) {
    if (!self->library->may_copy || tg_element_count(&self->tensor) == 0)
        return true;
    PyObject *capsule = NULL;
    DLTensor again;
    bool ok = describe(self, true, stream, &capsule, &again);
    bool has_moved = ok && (uintptr_t)again.data + again.byte_offset != (uintptr_t)self->tensor.data;
    Py_XDECREF(capsule);
    if (has_moved)
        PyErr_SetString(PyExc_BufferError, exports_a_copy);
    return ok && !has_moved;
}

bool operand_read(operand *self, operand_role role, tg_stream stream, torch_state *torch) {
    DLTensor tensor;
    self->library = library_of(self->array);
    if (!self->library || !check_meaning(self, torch) ||
        !describe(self, role.is_written, stream, &self->capsule, &tensor))
        return raise_error(TG_ERR_ARGUMENT, "%s: %s", role.op, role.name);
    tg_status status = tg_from_dlpack(&tensor, &self->tensor);
    if (status != TG_OK)
        return raise_error(status, "%s: %s: %s", role.op, role.name, tg_last_error());
    bool ok = self->library->is_torch ? torch_check_storage(&self->library->torch, self->array, &self->tensor)
                                      : !role.is_written || check_not_a_copy(self, stream);
    return ok || raise_error(TG_ERR_ARGUMENT, "%s: %s", role.op, role.name);
}
