/* A quick look at PyTorch's state and at a tensor, which runs no Python code.
 *
 * It only tells the usual call from the rest. TorchAdapter.check judges the rest. */
#ifndef TILEGYM_PYTHON_TORCH_H
#define TILEGYM_PYTHON_TORCH_H

#include "errors.h"

/* TorchAdapter.hooks, in its order. */
typedef struct torch_hooks {
    PyObject *mode_queries; /* a tuple of functions; each is falsy unless a tracer or a mode is on */
    PyObject *forward_ad;   /* the module */
    PyObject *is_grad_enabled, *is_neg, *storage_offset, *increment_version;
    PyObject *is_autocasting, *empty_like, *new_empty_strided;
    PyObject *dtype_keywords; /* a dict from a type's name to {"dtype": PyTorch's} */
} torch_hooks;

/* What one call has learnt of PyTorch's state, so that it asks once. */
typedef enum torch_state { TORCH_UNKNOWN, TORCH_PLAIN, TORCH_IN_A_MODE } torch_state;

/* Borrows from `hooks`, a tuple. */
bool torch_hooks_read(torch_hooks *self, PyObject *hooks);

/* 1 if the adapter must check the tensor, 0 if it need not, and -1 with an exception set. */
int torch_needs_check(const torch_hooks *self, PyObject *tensor, torch_state *state);

/* How tilegym_c.torch must make a call. The greatest of its tensors' routes counts. */
enum { TORCH_DIRECT, TORCH_AUTOGRAD, TORCH_DISPATCHER };

/* One of those, or -1 with an exception set. The first tensor answers for PyTorch's state too. */
int torch_route(const torch_hooks *self, PyObject *tensor, bool is_first);

/* A new tensor of that type, shape and strides, on the device of `like`. */
PyObject *torch_empty(const torch_hooks *self, PyObject *like, const tg_tensor *layout);

/* Refuses a view of storage that has no memory, which PyTorch exports as NULL plus the view's offset. */
bool torch_check_storage(const torch_hooks *self, PyObject *tensor, const tg_tensor *view);

/* Raises the version counter, by which autograd learns that a tensor it saved has changed. */
bool torch_note_write(const torch_hooks *self, PyObject *tensor);

#endif
