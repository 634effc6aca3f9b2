/* The arguments of one dispatch(), sorted by the op's schema. */
#ifndef TILEGYM_PYTHON_REQUEST_H
#define TILEGYM_PYTHON_REQUEST_H

#include "operand.h"

#include <tilegym/inspect.h>

typedef struct request {
    const tg_op *op;
    tg_call call;     /* parsing fills in the attributes, the backend and the stream */
    bool is_operator; /* tilegym_c.torch has checked its tensors, and wants outputs in the inputs' layout */
    bool names_stream;
    bool must_wait; /* for the result, because an operand's library has no stream to order its own work on */
    torch_state torch;
    int input_count, output_count; /* the schema's; operands past these are not initialised */
    bool is_wanted[TG_MAX_OUTPUTS], is_allocated[TG_MAX_OUTPUTS];
    operand in[TG_MAX_INPUTS], out[TG_MAX_OUTPUTS], workspace;
} request;

/* Takes vectorcall's arguments, which must outlive the request. Release it even if this fails. */
bool request_parse(request *self, PyObject *const *args, Py_ssize_t count, PyObject *keywords);
void request_release(request *self);

#endif
