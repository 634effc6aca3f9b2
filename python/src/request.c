#include "request.h"

#include <string.h>

/* NULL, with no exception set, for anything but a str that C can hold. */
static const char *c_string(PyObject *object) {
    Py_ssize_t size = 0;
    const char *text = PyUnicode_AsUTF8AndSize(object, &size);
    if (!text)
        PyErr_Clear();
    return text && strlen(text) == (size_t)size ? text : NULL;
}

static bool is_sequence(PyObject *object) { return PyTuple_Check(object) || PyList_Check(object); }

static int find_operand(const tg_operand_spec *specs, int count, const char *name) {
    for (int index = 0; index < count; index++)
        if (strcmp(specs[index].name, name) == 0)
            return index;
    return -1;
}

static bool set_op(request *self, PyObject *name) {
    const char *text = c_string(name);
    if (!text)
        return raise_error(TG_ERR_ARGUMENT, "expected the name of an op, got %.60R", name);
    if (!succeeded(tg_op_find(text, &self->op)))
        return false;
    while (self->input_count < TG_MAX_INPUTS && self->op->inputs[self->input_count].name) {
        operand *input = &self->in[self->input_count++];
        input->array = input->capsule = NULL;
    }
    while (self->output_count < TG_MAX_OUTPUTS && self->op->outputs[self->output_count].name) {
        self->is_wanted[self->output_count] = !self->op->outputs[self->output_count].optional;
        self->is_allocated[self->output_count] = false;
        operand *output = &self->out[self->output_count++];
        output->array = output->capsule = NULL;
    }
    return true;
}

static bool set_input(request *self, int index, PyObject *array) {
    if (self->in[index].array)
        return raise_error(TG_ERR_ARGUMENT, "%s: %s is given both by position and by name", self->op->name,
                           self->op->inputs[index].name);
    self->in[index].array = array == Py_None ? NULL : Py_NewRef(array);
    return true;
}

static bool set_outputs(request *self, PyObject *out) {
    if (!is_sequence(out)) {
        self->out[0].array = Py_NewRef(out);
        return true;
    }
    Py_ssize_t count = PySequence_Size(out);
    if (count > self->output_count)
        return raise_error(TG_ERR_ARGUMENT, "%s: out: expected at most %d arrays, got %zd", self->op->name,
                           self->output_count, count);
    for (Py_ssize_t index = 0; index < count; index++) {
        self->out[index].array = PySequence_GetItem(out, index);
        if (!self->out[index].array)
            return false;
        if (self->out[index].array == Py_None)
            Py_CLEAR(self->out[index].array);
    }
    return count >= 0;
}

/* Appends " name" for each operand. NULL goes in and comes out if there was no memory. */
static PyObject *append_names(PyObject *text, const tg_operand_spec *specs, int count) {
    for (int index = 0; text && index < count; index++)
        PyUnicode_AppendAndDel(&text, PyUnicode_FromFormat(" %s", specs[index].name));
    return text;
}

/* Consumes `known`. */
static bool refuse_name(const request *self, const char *kind, PyObject *name, PyObject *known) {
    if (known)
        raise_error(TG_ERR_NOT_FOUND, "%s: there is no %s %.60R; the op has:%U", self->op->name, kind, name,
                    known);
    Py_XDECREF(known);
    return false;
}

static bool want_output(request *self, PyObject *name) {
    const char *text = c_string(name);
    int index = text ? find_operand(self->op->outputs, self->output_count, text) : -1;
    if (index < 0)
        return refuse_name(self, "output", name,
                           append_names(PyUnicode_FromString(""), self->op->outputs, self->output_count));
    self->is_wanted[index] = true;
    return true;
}

static bool set_wanted(request *self, PyObject *want) {
    if (PyUnicode_Check(want))
        return want_output(self, want);
    PyObject *names = PySequence_Tuple(want);
    if (!names)
        return raise_error(TG_ERR_ARGUMENT, "%s: want: expected names of outputs", self->op->name);
    bool ok = true;
    for (Py_ssize_t index = 0; ok && index < PyTuple_Size(names); index++)
        ok = want_output(self, PyTuple_GetItem(names, index));
    Py_DECREF(names);
    return ok;
}

static bool set_backend(request *self, PyObject *backend) {
    self->call.backend = c_string(backend);
    return self->call.backend ||
           raise_error(TG_ERR_ARGUMENT, "%s: backend: expected a comma list such as 'hopper,cuda', got %.60R",
                       self->op->name, backend);
}

static bool set_stream(request *self, PyObject *stream) {
    self->names_stream = true;
    return stream_from_object(stream, &self->call.stream) ||
           raise_error(TG_ERR_ARGUMENT, "%s: stream", self->op->name);
}

/* False, with no exception set, for anything but a bool, a float, or an int of 64 bits. */
static bool read_number(const char *name, PyObject *value, tg_attr *attr) {
    int overflow = 0;
    if (PyBool_Check(value))
        *attr = tg_bool(name, value == Py_True);
    else if (PyFloat_Check(value))
        *attr = tg_float(name, PyFloat_AsDouble(value));
    else if (PyLong_Check(value))
        *attr = tg_int(name, PyLong_AsLongLongAndOverflow(value, &overflow));
    else
        return false;
    return !overflow;
}

/* Only converts: the library checks the type and the range. */
static bool set_attr(request *self, int index, PyObject *value) {
    const char *name = self->op->attrs[index].name;
    tg_attr *attr = &self->call.attrs[index];
    if (value == Py_None || read_number(name, value, attr))
        return true;
    const char *text = c_string(value);
    if (text) {
        *attr = tg_str(name, text);
        return true;
    }
    PyObject *item = number_from_array(value); /* NumPy's scalars and their like */
    bool ok = item && read_number(name, item, attr);
    Py_XDECREF(item);
    return ok || raise_error(TG_ERR_ARGUMENT,
                             "%s: %s: expected a bool, a signed 64-bit int, a float or a str, got %.60R",
                             self->op->name, name, value);
}

static bool refuse_keyword(const request *self, PyObject *keyword) {
    const tg_op *op = self->op;
    PyObject *known = append_names(PyUnicode_FromString(""), op->inputs, self->input_count);
    for (int index = 0; known && index < TG_MAX_ATTRS && op->attrs[index].name; index++)
        PyUnicode_AppendAndDel(&known, PyUnicode_FromFormat(" %s", op->attrs[index].name));
    return refuse_name(self, "input or attribute", keyword, known);
}

/* An underscore may follow, for an attribute that is a keyword of Python's, such as lambda. */
static bool is_with_underscore(const char *name, const tg_attr_spec *attr) {
    size_t length = strlen(attr->name);
    return strncmp(name, attr->name, length) == 0 && strcmp(name + length, "_") == 0;
}

static bool set_keyword(request *self, PyObject *keyword, PyObject *value) {
    const char *name = c_string(keyword);
    if (!name)
        return refuse_keyword(self, keyword);
    if (strcmp(name, "out") == 0)
        return value == Py_None || set_outputs(self, value);
    if (strcmp(name, "want") == 0)
        return value == Py_None || set_wanted(self, value);
    if (strcmp(name, "backend") == 0)
        return value == Py_None || set_backend(self, value);
    if (strcmp(name, "stream") == 0)
        return value == Py_None || set_stream(self, value);
    for (int index = 0; index < TG_MAX_ATTRS && self->op->attrs[index].name; index++)
        if (strcmp(self->op->attrs[index].name, name) == 0)
            return set_attr(self, index, value);
    int input = find_operand(self->op->inputs, self->input_count, name);
    if (input >= 0)
        return set_input(self, input, value);
    for (int index = 0; index < TG_MAX_ATTRS && self->op->attrs[index].name; index++)
        if (is_with_underscore(name, &self->op->attrs[index]))
            return set_attr(self, index, value);
    return refuse_keyword(self, keyword);
}

/* An output that can only be in place, as a KV cache, is its input unless the caller names another. */
static void default_to_in_place(request *self) {
    for (int index = 0; index < self->output_count; index++) {
        const tg_operand_spec *spec = &self->op->outputs[index];
        if (!spec->in_place_only || !self->is_wanted[index] || self->out[index].array)
            continue;
        int input = find_operand(self->op->inputs, self->input_count, spec->in_place);
        if (input >= 0)
            self->out[index].array = Py_XNewRef(self->in[input].array);
    }
}

bool request_parse(request *self, PyObject *const *args, Py_ssize_t count, PyObject *keywords) {
    /* Field by field, because clearing every operand would show in the cost of a call. */
    self->call = (tg_call){0};
    self->names_stream = self->must_wait = false;
    self->torch = TORCH_UNKNOWN;
    self->input_count = self->output_count = 0;
    self->workspace.array = self->workspace.capsule = NULL;

    if (count == 0)
        return raise_error(TG_ERR_ARGUMENT, "expected the name of an op, as the first positional argument");
    if (!set_op(self, args[0]))
        return false;
    if (count - 1 > self->input_count)
        return raise_error(TG_ERR_ARGUMENT, "%s: expected at most %d inputs, got %zd; attributes go by name",
                           self->op->name, self->input_count, count - 1);
    bool ok = true;
    for (int index = 0; ok && index < count - 1; index++)
        ok = set_input(self, index, args[1 + index]);
    Py_ssize_t keyword_count = keywords ? PyTuple_Size(keywords) : 0;
    for (Py_ssize_t index = 0; ok && index < keyword_count; index++)
        ok = set_keyword(self, PyTuple_GetItem(keywords, index), args[count + index]);
    default_to_in_place(self);
    return ok;
}

void request_release(request *self) {
    for (int index = 0; index < self->input_count; index++)
        operand_release(&self->in[index]);
    for (int index = 0; index < self->output_count; index++)
        operand_release(&self->out[index]);
    operand_release(&self->workspace);
}
