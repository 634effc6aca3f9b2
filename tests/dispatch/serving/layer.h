/* The calls that a server makes for a prompt of some rows: the products and attention of one layer of
 * Llama-3-8B, and the experts of one layer of Qwen3-30B-A3B. */
#ifndef TILEGYM_TESTS_SERVING_LAYER_H
#define TILEGYM_TESTS_SERVING_LAYER_H

#include <tilegym/tilegym.h>

enum { MOST_ROWS = 2048 };
enum { QKV, ATTENTION, OUT, GATE_UP, DOWN, ROUTER, EXPERTS, CALLS };

/* It points into itself. */
typedef struct layer_call {
    const char *name, *op;
    const char *ranges; /* for tg_warm_up */
    tg_call call;
    tg_tensor tensors[6];
} layer_call;

/* Ends the program if `status` is a failure. */
void must(tg_status status);
void allocate_layer(tg_device device);
void describe_call(int index, int64_t rows, tg_stream stream, layer_call *made);

#endif
