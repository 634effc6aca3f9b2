#include "runner.h"

#include <stdio.h>
#include <string.h>
#include <tilegym/op.h>

void runner_note(runner *r, tg_status status) {
    if (r->status == TG_OK && status != TG_OK) {
        r->status = status;
        snprintf(r->error, sizeof r->error, "%s", tg_last_error());
    }
}

tg_status runner_verdict(const runner *r) {
    return r->status == TG_OK ? TG_OK : tg_fail(r->status, "%s", r->error);
}

void runner_release(runner *r) {
    while (r->count > 0)
        tg_free(&r->owned[--r->count]);
}

tg_tensor runner_tensor(runner *r, tg_device device, tg_dtype dtype, int64_t rows, int64_t cols) {
    tg_tensor tensor = tg_view(NULL, dtype, device, cols ? 2 : 1, (int64_t[]){rows, cols});
    if (r->status == TG_OK)
        runner_note(r, r->count < MAX_TENSORS
                           ? tg_alloc(&tensor)
                           : tg_fail(TG_ERR_OUT_OF_MEMORY, "more than %d tensors", MAX_TENSORS));
    if (r->status == TG_OK)
        r->owned[r->count++] = tensor;
    return tensor;
}

void runner_copy(runner *r, const tg_tensor *to, const tg_tensor *from) {
    if (r->status == TG_OK)
        runner_note(r, tg_copy(to, from, NULL));
}

void runner_dispatch(runner *r, const char *op, const tg_call *call) {
    if (r->status == TG_OK)
        runner_note(r, tg_dispatch(op, call));
}

/* Both start as zeros. */
mirrored runner_mirrored(runner *r, tg_dtype dtype, int64_t rows, int64_t cols) {
    mirrored m = {.host = runner_tensor(r, TG_HOST, dtype, rows, cols)};
    m.device = runner_tensor(r, r->device, dtype, rows, cols);
    if (r->status == TG_OK)
        memset(m.host.data, 0, (size_t)tg_element_count(&m.host) * tg_dtype_size(dtype));
    upload(r, &m);
    return m;
}
