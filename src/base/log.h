/* Lines on stderr, each prefixed "tilegym: ". */
#ifndef TILEGYM_BASE_LOG_H
#define TILEGYM_BASE_LOG_H

#include <tilegym/plan.h>

/* Whether TILEGYM_LOG is set to anything but "" or "0". */
bool tgi_log_enabled(void);
/* Compiles and backend choices: only under TILEGYM_LOG. */
void tgi_log(const char *format, ...) TG_PRINTF(1, 2);
/* Something the user should know though the call goes on. Each distinct line is printed once a process. */
void tgi_warn_once(const char *format, ...) TG_PRINTF(1, 2);

#endif
