#include "library.h"

#include "tuple.h"

static const array_library *known_libraries; /* guarded by the GIL */

static PyObject *call_helper(const char *function, PyObject *argument) {
    static PyObject *module;
    if (!module)
        module = PyImport_ImportModule("tilegym_c._libraries");
    return module ? PyObject_CallMethod(module, function, "(O)", argument) : NULL;
}

static const dlpack_exchange *usable_exchange(PyObject *capsule) {
    static const char name[] = "dlpack_exchange_api";
    if (!PyCapsule_IsValid(capsule, name))
        return NULL;
    const dlpack_exchange *exchange = PyCapsule_GetPointer(capsule, name);
    return exchange->major == DLPACK_MAJOR_VERSION && exchange->describe ? exchange : NULL;
}

static const array_library *add_library(PyObject *type) {
    array_library library = {.type = type};
    PyObject *exchange = NULL, *hooks = NULL, *parts = call_helper("adapter_parts", type);
    int has_streams = 0, lends_workspace = 0, may_copy = 0;
    array_library *kept = NULL;
    if (parts &&
        PyArg_ParseTuple(parts, "OOOOOOppp", &exchange, &library.export, &library.current_stream,
                         &library.empty, &library.check, &hooks, &has_streams, &lends_workspace, &may_copy) &&
        (hooks == Py_None || torch_hooks_read(&library.torch, hooks))) {
        kept = PyMem_Malloc(sizeof *kept);
        if (!kept)
            PyErr_NoMemory();
    }
    if (!kept) {
        Py_XDECREF(parts);
        return NULL;
    }
    Py_INCREF(type); /* `parts` is kept too: it owns the methods */
    library.exchange = usable_exchange(exchange);
    library.is_torch = hooks != Py_None;
    library.may_copy = may_copy;
    library.has_streams = has_streams;
    library.lends_workspace = lends_workspace;
    library.next = known_libraries;
    *kept = library;
    return known_libraries = kept;
}

const array_library *library_of(PyObject *array) {
    PyObject *type = (PyObject *)Py_TYPE(array);
    for (const array_library *library = known_libraries; library; library = library->next)
        if (library->type == type)
            return library;
    return add_library(type);
}

/* Consumes `handle`, which is NULL if getting it failed. */
static bool take_handle(PyObject *handle, tg_stream *stream) {
    if (!handle)
        return false;
    *stream = PyLong_AsVoidPtr(handle);
    Py_DECREF(handle);
    return !PyErr_Occurred();
}

bool stream_from_object(PyObject *object, tg_stream *stream) {
    return take_handle(call_helper("stream_handle", object), stream);
}

PyObject *number_from_array(PyObject *array) { return call_helper("number_of", array); }

bool library_current_stream(const array_library *library, PyObject *array, tg_device device,
                            tg_stream *stream) {
    if (library->exchange)
        return library->exchange->current_stream(kDLCUDA, TG_CUDA_ORDINAL(device), stream) == 0;
    return take_handle(PyObject_CallFunctionObjArgs(library->current_stream, array, NULL), stream);
}

PyObject *library_empty(const array_library *library, PyObject *like, const tg_tensor *tensor,
                        const tg_stream *stream) {
    return PyObject_CallFunction(library->empty, "ONsN", like, tuple_of(tensor->shape, tensor->rank),
                                 tg_dtype_name(tensor->dtype),
                                 stream ? PyLong_FromVoidPtr(*stream) : Py_NewRef(Py_None));
}
