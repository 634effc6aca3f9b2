/* tilegym for tools: measure the configurations that a backend offers, and keep the fastest. See
 * docs/tuning.md. */
#ifndef TILEGYM_TUNE_H
#define TILEGYM_TUNE_H

#include <tilegym/tilegym.h>

#ifdef __cplusplus
extern "C" {
#endif

/* What became of one configuration. The strings last for the visit. */
typedef struct tg_tuning_trial {
    const char *backend;
    int32_t choice; /* which of the plan's calls to tg_choose_config offered it, from 0 */
    const char *config;
    const char *fault; /* why it was not timed, or NULL */
    double seconds;    /* per run of the whole plan */
    bool is_default, is_kept;
    uint64_t reserved[4];
} tg_tuning_trial;

/* Zero means default throughout. */
typedef struct tg_tuning_options {
    double seconds TG_ZERO; /* after this long nothing new is begun; by default 10 */
    void (*visit)(const tg_tuning_trial *trial, void *context) TG_ZERO;
    void *context TG_ZERO;
    uint64_t reserved[4] TG_ZERO; /* must be zero */
} tg_tuning_options;

/* Tunes the backend that would take the call, for plans made from now on. It works in memory of its own: of
 * each `data`, only the alignment matters. It waits for call->stream, and refuses one that is being captured.
 * A backend with nothing to choose gives TG_OK and no visit. TG_ERR_IO means that the result holds in this
 * process, but was not saved. `options` may be NULL. */
TG_API tg_status tg_tune(const char *op, const tg_call *call, const tg_tuning_options *options);

/* Reads the tuning file, and gives its path, as snprintf would; "" if TILEGYM_TUNING_FILE is "none".
 * TG_ERR_IO says why it cannot be used. One that is not there yet is fine. */
TG_API tg_status tg_tuning_file_check(char *path, size_t size);

#ifdef __cplusplus
}
#endif
#endif
