#include "module.h"

#include <tilegym/tilegym.h>

PyDoc_STRVAR(dispatch_doc,
             "dispatch(op, /, *inputs, backend=None, out=None, want=(), stream=None, **named)\n--\n\n"
             "Runs an op on DLPack arrays, and returns its output, or a tuple of several.\n\n"
             "inputs: arrays in the op's order; None leaves an optional one out.\n"
             "named: inputs by name, and attributes. ops() lists both.\n"
             "backend: a comma list: only these backends, in this order.\n"
             "out: the array to write, or a tuple of them in the op's order. The rest are allocated.\n"
             "want: the names of the optional outputs to compute.\n"
             "stream: a CUDA stream or its handle; by default the array library's current stream.");

PyDoc_STRVAR(warm_up_doc,
             "warm_up(ranges, op, /, *inputs, backend=None, out=None, want=(), stream=None, **named)\n--\n\n"
             "Compiles and loads every kernel that this call can need at other sizes. It runs nothing.\n\n"
             "ranges: the extents that vary, as in \"M=1..2048\" or \"Sq=1..2048 Sk=Sq\".\n"
             "The rest is one example of the call, as dispatch() takes it.");

static PyMethodDef functions[] = {
    {"dispatch", (PyCFunction)(void (*)(void))native_dispatch, METH_FASTCALL | METH_KEYWORDS, dispatch_doc},
    {"warm_up", (PyCFunction)(void (*)(void))native_warm_up, METH_FASTCALL | METH_KEYWORDS, warm_up_doc},
    {"run_operator", (PyCFunction)(void (*)(void))native_run_operator, METH_FASTCALL | METH_KEYWORDS, NULL},
    {"route", (PyCFunction)(void (*)(void))native_route, METH_FASTCALL, NULL},
    {"load_plugin", native_load_plugin, METH_O, NULL},
    {"describe_rules", native_describe_rules, METH_O, NULL},
    {"describe_ops", native_describe_ops, METH_NOARGS, NULL},
    {0},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "tilegym_c._native", .m_size = -1,
                                 .m_methods = functions};

PyMODINIT_FUNC PyInit__native(void) {
    PyObject *module = PyModule_Create(&definition);
    if (module && PyModule_AddStringConstant(module, "version", tg_version()) < 0)
        Py_CLEAR(module);
    return module;
}
