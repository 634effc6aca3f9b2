/* How tokens are chosen, and when to stop. */
#ifndef LLM_GENERATION_H
#define LLM_GENERATION_H

#include "common/json.h"

enum { MAX_STOP_TOKENS = 64 };

typedef struct sampling {
    double temperature; /* 0 is greedy */
    int64_t top_k;      /* 0 for no limit */
    double top_p, repetition_penalty;
} sampling;

typedef struct generation {
    sampling sampling;
    int64_t max_new_tokens, max_length; /* negative if not given */
    int64_t stop_tokens[MAX_STOP_TOKENS];
    int stop_count;
} generation;

/* What transformers takes for keys that are absent. */
extern const generation DEFAULT_GENERATION;

/* For check_keys. The first line is read. The rules with a value admit a feature that is turned off. The keys
 * after those change nothing in one sequence without beams or an assistant model. */
#define GENERATION_KEYS                                                                                      \
    "do_sample temperature top_k top_p repetition_penalty max_new_tokens max_length eos_token_id "           \
    "num_beams=1 num_beam_groups=1 num_return_sequences=1 min_length=0 min_new_tokens=0 min_p=0 "            \
    "typical_p=1 "                                                                                           \
    "epsilon_cutoff=0 eta_cutoff=0 penalty_alpha=0 guidance_scale=1 no_repeat_ngram_size=0 "                 \
    "encoder_no_repeat_ngram_size=0 encoder_repetition_penalty=1 suppress_tokens=[] "                        \
    "begin_suppress_tokens=[] "                                                                              \
    "remove_invalid_values=false token_healing=false use_mtp=false is_assistant=false "                      \
    "cache_implementation=\"dynamic\" cache_implementation=\"static\" cache_implementation=\"hybrid\" "      \
    "bos_token_id pad_token_id decoder_start_token_id use_cache max_cache_len prefill_chunk_size "           \
    "disable_compile low_memory renormalize_logits early_stopping length_penalty diversity_penalty "         \
    "num_assistant_tokens num_assistant_tokens_schedule assistant_confidence_threshold "                     \
    "assistant_lookbehind "                                                                                  \
    "target_lookbehind output_attentions output_hidden_states output_scores output_logits "                  \
    "return_dict_in_generate transformers_version _from_model_config _commit_hash"

bool generation_read(const cJSON *json, generation *g);

#endif
