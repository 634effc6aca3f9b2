/* The functions of tilegym_c._native. _native.pyi has their Python signatures. */
#ifndef TILEGYM_PYTHON_MODULE_H
#define TILEGYM_PYTHON_MODULE_H

#include <Python.h>

PyObject *native_dispatch(PyObject *module, PyObject *const *args, Py_ssize_t count, PyObject *keywords);
PyObject *native_warm_up(PyObject *module, PyObject *const *args, Py_ssize_t count, PyObject *keywords);
PyObject *native_run_operator(PyObject *module, PyObject *const *args, Py_ssize_t count, PyObject *keywords);
PyObject *native_route(PyObject *module, PyObject *const *args, Py_ssize_t count);
PyObject *native_describe_ops(PyObject *module, PyObject *unused);
PyObject *native_describe_rules(PyObject *module, PyObject *name);
PyObject *native_load_plugin(PyObject *module, PyObject *path);

#endif
