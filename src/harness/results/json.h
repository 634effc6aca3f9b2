/* From the bytes of a file that anyone may have written to a JSON object, or to a plain reason why not. */
#ifndef TILEGYM_HARNESS_RESULTS_JSON_H
#define TILEGYM_HARNESS_RESULTS_JSON_H

#include <cJSON.h>
#include <tilegym/tilegym.h>

enum { TGH_RESULTS_MAX_BYTES = 256 << 20, TGH_RESULTS_MAX_DEPTH = 32 };

/* The caller frees *text. Failures do not name the file. */
tg_status tgh_json_load(const char *path, char **text, size_t *size);
tg_status tgh_json_parse(const char *text, size_t size, cJSON **object);

/* A member's string, made safe to print: valid UTF-8 with no control character. NULL if it has none. */
const char *tgh_json_text(const cJSON *object, const char *key);

#endif
