#include "torch.h"

#include "tuple.h"

static PyObject *requires_grad_name, *dual_level_name, *is_meta_name;

bool torch_hooks_read(torch_hooks *self, PyObject *hooks) {
    requires_grad_name = PyUnicode_InternFromString("requires_grad");
    dual_level_name = PyUnicode_InternFromString("_current_level");
    is_meta_name = PyUnicode_InternFromString("is_meta");
    return requires_grad_name && dual_level_name && is_meta_name &&
           PyArg_ParseTuple(hooks, "OOOOOOOOOO", &self->mode_queries, &self->forward_ad,
                            &self->is_grad_enabled, &self->is_neg, &self->storage_offset,
                            &self->increment_version, &self->is_autocasting, &self->empty_like,
                            &self->new_empty_strided, &self->dtype_keywords);
}

/* These two consume `answer`, and give -1 if it is NULL. */
static int take_truth(PyObject *answer) {
    int truth = answer ? PyObject_IsTrue(answer) : -1;
    Py_XDECREF(answer);
    return truth;
}

static int64_t take_int(PyObject *answer) {
    int64_t number = answer ? PyLong_AsLongLong(answer) : -1;
    Py_XDECREF(answer);
    return number;
}

static int is_in_a_mode(const torch_hooks *self) {
    int answer = 0;
    for (Py_ssize_t index = 0; answer == 0 && index < PyTuple_Size(self->mode_queries); index++)
        answer = take_truth(PyObject_CallNoArgs(PyTuple_GetItem(self->mode_queries, index)));
    if (answer != 0)
        return answer;
    int64_t dual_level = take_int(PyObject_GetAttr(self->forward_ad, dual_level_name));
    return PyErr_Occurred() ? -1 : dual_level >= 0;
}

static int records_gradient(const torch_hooks *self, PyObject *tensor) {
    int answer = take_truth(PyObject_GetAttr(tensor, requires_grad_name));
    return answer == 1 ? take_truth(PyObject_CallNoArgs(self->is_grad_enabled)) : answer;
}

int torch_needs_check(const torch_hooks *self, PyObject *tensor, torch_state *state) {
    int answer = *state == TORCH_UNKNOWN ? is_in_a_mode(self) : *state == TORCH_IN_A_MODE;
    *state = answer == 0 ? TORCH_PLAIN : TORCH_IN_A_MODE;
    if (answer != 0)
        return answer;
    answer = records_gradient(self, tensor);
    return answer != 0 ? answer : take_truth(PyObject_CallFunctionObjArgs(self->is_neg, tensor, NULL));
}

int torch_route(const torch_hooks *self, PyObject *tensor, bool is_first) {
    int is_unusual = is_first ? is_in_a_mode(self) : 0;
    if (is_first && is_unusual == 0)
        is_unusual = take_truth(PyObject_CallNoArgs(self->is_autocasting));
    if (is_first && is_unusual == 0)
        is_unusual = take_truth(PyObject_GetAttr(tensor, is_meta_name));
    if (is_unusual == 0)
        is_unusual = take_truth(PyObject_CallFunctionObjArgs(self->is_neg, tensor, NULL));
    if (is_unusual != 0)
        return is_unusual < 0 ? -1 : TORCH_DISPATCHER;
    int records = records_gradient(self, tensor);
    return records < 0 ? -1 : records ? TORCH_AUTOGRAD : TORCH_DIRECT;
}

PyObject *torch_empty(const torch_hooks *self, PyObject *like, const tg_tensor *layout) {
    const char *name = tg_dtype_name(layout->dtype);
    PyObject *keywords = PyDict_GetItemString(self->dtype_keywords, name);
    if (!keywords) {
        raise_error(TG_ERR_DTYPE, "an output is %s, which torch does not have", name);
        return NULL;
    }
    PyObject *arguments = Py_BuildValue("ONN", like, tuple_of(layout->shape, layout->rank),
                                        tuple_of(layout->stride, layout->rank));
    PyObject *tensor = arguments ? PyObject_Call(self->new_empty_strided, arguments, keywords) : NULL;
    Py_XDECREF(arguments);
    return tensor;
}

bool torch_check_storage(const torch_hooks *self, PyObject *tensor, const tg_tensor *view) {
    const uint64_t past_any_offset = UINT64_C(1) << 44; /* most real addresses are, so most calls end here */
    uint64_t address = (uintptr_t)view->data;
    if (address >= past_any_offset || tg_element_count(view) == 0)
        return true;
    int64_t offset = take_int(PyObject_CallFunctionObjArgs(self->storage_offset, tensor, NULL));
    if (offset >= 0 && address == (uint64_t)offset * tg_dtype_size(view->dtype))
        PyErr_SetString(PyExc_BufferError, "the tensor has no memory: its storage is NULL");
    return !PyErr_Occurred();
}

bool torch_note_write(const torch_hooks *self, PyObject *tensor) {
    PyObject *tensors = PyTuple_Pack(1, tensor);
    PyObject *none = tensors ? PyObject_CallFunctionObjArgs(self->increment_version, tensors, NULL) : NULL;
    Py_XDECREF(tensors);
    return take_truth(none) == 0;
}
