/* Writes the files that users name: results, reports and lock files. */
#ifndef TILEGYM_HARNESS_RESULTS_OUTPUT_FILE_H
#define TILEGYM_HARNESS_RESULTS_OUTPUT_FILE_H

#include <tilegym/tilegym.h>

/* Replaces a file at once, so that no reader and no interruption finds half of it, and a failure leaves the
 * old one. Its permissions, and links to it, stay. A stream just gets the text. */
tg_status tgh_replace_file(const char *path, const char *text);

/* Whether it is a pipe, a device, or this process's stdout or stderr, wherever those were redirected. */
bool tgh_is_stream(const char *path);

#endif
