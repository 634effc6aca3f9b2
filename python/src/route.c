/* route(): how tilegym_c.torch must make a call on these inputs. */
#include "library.h"
#include "module.h"

PyObject *native_route(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count) {
    if (count != 2 || !PyTuple_Check(args[0]) || !PyTuple_Check(args[1]))
        return PyErr_Format(PyExc_TypeError, "expected a tuple of inputs, and one of types");
    int route = TORCH_DIRECT;
    bool is_first = true;
    for (Py_ssize_t index = 0; route != TORCH_DISPATCHER && index < PyTuple_Size(args[0]); index++) {
        PyObject *input = PyTuple_GetItem(args[0], index);
        if (input == Py_None)
            continue;
        if (PySequence_Contains(args[1], (PyObject *)Py_TYPE(input)) != 1)
            return PyErr_Occurred() ? NULL : PyLong_FromLong(TORCH_DISPATCHER);
        const array_library *library = library_of(input);
        int own = library && library->is_torch ? torch_route(&library->torch, input, is_first) : -1;
        if (own < 0)
            return NULL;
        route = own > route ? own : route;
        is_first = false;
    }
    return PyLong_FromLong(route);
}
