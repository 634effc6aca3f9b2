/* Many sequences over one model. They start in order, each once there is a place and enough pages for it. */
#ifndef LLM_BATCH_H
#define LLM_BATCH_H

#include "model/model.h"
#include "sequence.h"

typedef struct batch_limits {
    int64_t places, prefill_tokens;
    int64_t cache_tokens; /* 0 for as many as the places can use */
} batch_limits;

typedef struct figures {
    double load_seconds, prefill_seconds, decode_seconds;
    int64_t prefill_tokens, prefill_passes, decode_tokens, decode_steps;
} figures;

/* Hears of each new token, which is the last of `s`, and is row `index` of the model's logits. */
typedef bool token_listener(void *context, const model *m, sequence *s, int64_t index);

typedef struct batch {
    model *m; /* NULL if no sequence has anything to make */
    sequence *waiting, *end;
    sequence *running[MAX_PLACES];
    int64_t running_count;
    token_list free_pages;
    figures figures;
} batch;

/* `settings` needs only the device, the type, the sampling and the seed. Free the batch even on failure. */
bool batch_start(batch *b, sequence_list sequences, const config *c, const checkpoint *files,
                 model_settings settings, batch_limits limits);
/* One pass: over prompts while any is unread, else a step of every running sequence. `listen` may be NULL. */
bool batch_step(batch *b, token_listener *listen, void *context);
static inline bool batch_is_done(const batch *b) { return b->running_count == 0; }
void batch_free(batch *b);

#endif
