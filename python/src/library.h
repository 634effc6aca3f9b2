/* The library that an array belongs to: the C face of tilegym_c._libraries. */
#ifndef TILEGYM_PYTHON_LIBRARY_H
#define TILEGYM_PYTHON_LIBRARY_H

#include "dlpack_abi.h"
#include "torch.h"

/* Made once for each array type, and kept for good. */
typedef struct array_library {
    PyObject *type;
    const dlpack_exchange *exchange; /* if there is one, a call that allocates nothing runs no Python code */
    PyObject *export, *current_stream, *empty; /* the adapter's methods */
    PyObject *check;                           /* called only for PyTorch's unusual tensors */
    torch_hooks torch;                         /* set if is_torch */
    bool is_torch, has_streams, lends_workspace, may_copy;
    const struct array_library *next;
} array_library;

const array_library *library_of(PyObject *array);

bool library_current_stream(const array_library *library, PyObject *array, tg_device device,
                            tg_stream *stream);
/* A new array of the tensor's type and shape, on the device of `like`. `stream` is NULL for the current
 * one. */
PyObject *library_empty(const array_library *library, PyObject *like, const tg_tensor *tensor,
                        const tg_stream *stream);

/* Reads a stream object or a handle. */
bool stream_from_object(PyObject *object, tg_stream *stream);
/* The Python number that an array of one element holds. */
PyObject *number_from_array(PyObject *array);

#endif
