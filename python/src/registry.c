/* The registry as plain tuples, which tilegym_c._registry turns into records; and plugins. */
#include "errors.h"
#include "layout.h"
#include "module.h"

#include <tilegym/inspect.h>

/* Consumes `item`. Clears *list if `item` is NULL or cannot be added. */
static void append(PyObject **list, PyObject *item) {
    if (!item || PyList_Append(*list, item) < 0)
        Py_CLEAR(*list);
    Py_XDECREF(item);
}

static PyObject *describe_types(uint32_t types) {
    PyObject *list = PyList_New(0);
    for (int dtype = TG_F32; list && types >> dtype; dtype++)
        if (types & TG_TYPE(dtype))
            append(&list, PyUnicode_FromString(tg_dtype_name((tg_dtype)dtype)));
    return list;
}

static PyObject *describe_operands(const tg_operand_spec *specs, int capacity) {
    PyObject *list = PyList_New(0);
    for (const tg_operand_spec *spec = specs; list && spec < specs + capacity && spec->name; spec++)
        append(&list, Py_BuildValue("ssNzN", spec->name, spec->shape, describe_types(spec->types), spec->like,
                                    PyBool_FromLong(spec->optional)));
    return list;
}

static PyObject *describe_fallback(const tg_attr_spec *spec) {
    switch (spec->type) {
    case TG_ATTR_BOOL:
        return PyBool_FromLong(spec->fallback.i != 0);
    case TG_ATTR_INT:
        return PyLong_FromLongLong(spec->fallback.i);
    case TG_ATTR_FLOAT:
        return PyFloat_FromDouble(spec->fallback.f);
    default:
        return PyUnicode_FromStringAndSize(spec->choices, (Py_ssize_t)strcspn(spec->choices, " "));
    }
}

static PyObject *describe_attrs(const tg_attr_spec *specs) {
    PyObject *list = PyList_New(0);
    for (const tg_attr_spec *spec = specs; list && spec < specs + TG_MAX_ATTRS && spec->name; spec++)
        append(&list,
               Py_BuildValue("sNNNzz", spec->name, describe_fallback(spec), PyBool_FromLong(spec->required),
                             PyBool_FromLong(spec->optional), spec->choices, spec->doc));
    return list;
}

static PyObject *describe_backends(const tg_op *op) {
    PyObject *list = PyList_New(0);
    for (size_t index = 0; list && tg_impl_at(op, index); index++)
        append(&list, PyUnicode_FromString(tg_impl_at(op, index)->backend));
    return list;
}

PyObject *native_describe_ops(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused)) {
    PyObject *list = succeeded(tg_registry_status()) ? PyList_New(0) : NULL;
    for (size_t index = 0; list && tg_op_at(index); index++) {
        const tg_op *op = tg_op_at(index);
        append(&list, Py_BuildValue("szNNNN", op->name, op->doc, describe_operands(op->inputs, TG_MAX_INPUTS),
                                    describe_operands(op->outputs, TG_MAX_OUTPUTS), describe_attrs(op->attrs),
                                    describe_backends(op)));
    }
    return list;
}

PyObject *native_describe_rules(PyObject *Py_UNUSED(module), PyObject *name) {
    const char *text = PyUnicode_AsUTF8AndSize(name, NULL);
    const tg_op *op = NULL;
    if (!text || !succeeded(tg_op_find(text, &op)))
        return NULL;
    PyObject *list = PyList_New(0);
    for (int slot = 0; list && slot < TG_MAX_INPUTS + TG_MAX_OUTPUTS; slot++) {
        int output = slot - TG_MAX_INPUTS;
        const tg_operand_spec *spec = output < 0 ? &op->inputs[slot] : &op->outputs[output];
        if (!spec->name)
            continue;
        layout_model model = output < 0 ? (layout_model){-1, 0} : layout_model_of(op, output);
        append(&list, Py_BuildValue("Nzzzziiz", PyBool_FromLong(spec->broadcast), spec->transposed_by,
                                    spec->when_given.input, spec->when_given.shape,
                                    spec->in_place_only ? spec->in_place : NULL, model.input,
                                    model.fixed_axes, spec->in_place));
    }
    return Py_BuildValue("NzzN", list, op->backward, op->splits, PyBool_FromLong(op->flops != NULL));
}

PyObject *native_load_plugin(PyObject *Py_UNUSED(module), PyObject *path) {
    PyObject *bytes = NULL;
    if (!PyUnicode_FSConverter(path, &bytes)) {
        raise_error(TG_ERR_ARGUMENT, "expected the path of a plugin, got %.60R", path);
        return NULL;
    }
    bool ok = succeeded(tg_load_plugin(PyBytes_AsString(bytes)));
    Py_DECREF(bytes);
    return ok ? Py_NewRef(Py_None) : NULL;
}
