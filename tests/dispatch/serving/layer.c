#include "layer.h"

#include <stdio.h>
#include <stdlib.h>

enum { WIDTH = 4096, HIDDEN = 14336, HEADS = 32, KV_HEADS = 8, HEAD = 128 };
enum { QKV_WIDTH = (HEADS + 2 * KV_HEADS) * HEAD };
enum { EXPERT_COUNT = 128, CHOSEN = 8, EXPERT_WIDTH = 2048, EXPERT_HIDDEN = 768 };

/* Only the router's choices change what the work costs, so the calls share their other memory, unset. */
static tg_tensor input, output, weights, logits, chosen_weights, chosen_ids;

#define SHAPE(...) (int)(sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)), ((int64_t[]){__VA_ARGS__})

void must(tg_status status) {
    if (status == TG_OK)
        return;
    printf("tilegym_serving: %s\n", tg_last_error());
    exit(EXIT_FAILURE);
}

static tg_tensor allocated(tg_dtype dtype, tg_device device, int rank, const int64_t *shape) {
    tg_tensor tensor = tg_view(NULL, dtype, device, rank, shape);
    must(tg_alloc(&tensor));
    return tensor;
}

void allocate_layer(tg_device device) {
    input = allocated(TG_BF16, device, SHAPE(MOST_ROWS, HIDDEN));
    output = allocated(TG_BF16, device, SHAPE(MOST_ROWS, 2, HIDDEN));
    weights = allocated(TG_BF16, device, SHAPE(EXPERT_COUNT, 2, EXPERT_HIDDEN, EXPERT_WIDTH));
    logits = allocated(TG_BF16, device, SHAPE(MOST_ROWS, EXPERT_COUNT));
    chosen_weights = allocated(TG_F32, device, SHAPE(MOST_ROWS, CHOSEN));
    chosen_ids = allocated(TG_I32, device, SHAPE(MOST_ROWS, CHOSEN));
    tg_tensor drawn = allocated(TG_BF16, TG_HOST, logits.rank, logits.shape);
    for (int64_t i = 0; i < tg_element_count(&drawn); i++)
        tg_set(&drawn, i, drand48());
    must(tg_copy(&logits, &drawn, NULL));
    tg_free(&drawn);
}

static tg_tensor part_of(const tg_tensor *memory, int rank, const int64_t *shape) {
    return tg_view(memory->data, memory->dtype, memory->device, rank, shape);
}

static void product(const char *name, int64_t rows, int64_t n, int64_t k, layer_call *made) {
    tg_tensor *t = made->tensors;
    *made = (layer_call){
        name,
        "matmul",
        "M=1..2048",
        {.in = {t, t + 1}, .out = {t + 2}, .attrs = {tg_bool("trans_b", true)}},
        {part_of(&input, SHAPE(rows, k)), part_of(&weights, SHAPE(n, k)), part_of(&output, SHAPE(rows, n))}};
}

static void attention(int64_t rows, layer_call *made) {
    tg_tensor *t = made->tensors;
    *made = (layer_call){"attention",
                         "fmha",
                         "Sq=1..2048 Sk=Sq",
                         {.in = {t, t + 1, t + 1}, .out = {t + 2}, .attrs = {tg_bool("causal", true)}},
                         {part_of(&input, SHAPE(1, HEADS, rows, HEAD)),
                          part_of(&weights, SHAPE(1, KV_HEADS, rows, HEAD)),
                          part_of(&output, SHAPE(1, HEADS, rows, HEAD))}};
}

static void router(int64_t rows, layer_call *made) {
    tg_tensor *t = made->tensors;
    *made = (layer_call){"router",
                         "moe_router",
                         "batch=1..2048",
                         {.in = {t}, .out = {t + 1, t + 2}, .attrs = {tg_int("k", CHOSEN)}},
                         {part_of(&logits, SHAPE(rows, EXPERT_COUNT)),
                          part_of(&chosen_weights, SHAPE(rows, CHOSEN)),
                          part_of(&chosen_ids, SHAPE(rows, CHOSEN))}};
}

static void experts(int64_t rows, layer_call *made) {
    tg_tensor *t = made->tensors;
    *made = (layer_call){"experts",
                         "moe",
                         "T=1..2048",
                         {.in = {t, t + 1, t + 2, t + 3, t + 4}, .out = {t + 5}},
                         {part_of(&input, SHAPE(rows, EXPERT_WIDTH)),
                          part_of(&weights, SHAPE(EXPERT_COUNT, 2L * EXPERT_HIDDEN, EXPERT_WIDTH)),
                          part_of(&weights, SHAPE(EXPERT_COUNT, EXPERT_WIDTH, EXPERT_HIDDEN)),
                          part_of(&chosen_weights, SHAPE(rows, CHOSEN)),
                          part_of(&chosen_ids, SHAPE(rows, CHOSEN)),
                          part_of(&output, SHAPE(rows, EXPERT_WIDTH))}};
}

void describe_call(int index, int64_t rows, tg_stream stream, layer_call *made) {
    if (index == QKV)
        product("qkv", rows, QKV_WIDTH, WIDTH, made);
    else if (index == ATTENTION)
        attention(rows, made);
    else if (index == OUT)
        product("out", rows, WIDTH, WIDTH, made);
    else if (index == GATE_UP)
        product("gate_up", rows, 2L * HIDDEN, WIDTH, made);
    else if (index == DOWN)
        product("down", rows, WIDTH, HIDDEN, made);
    else if (index == ROUTER)
        router(rows, made);
    else
        experts(rows, made);
    made->call.stream = stream;
}
