/* The time, and a line on stderr that says what takes it. The line shows only on a terminal. */
#ifndef LLM_PROGRESS_H
#define LLM_PROGRESS_H

/* In seconds. */
double now(void);
/* Replaces the line, at most 20 times a second. */
void progress_show(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Call it before anything else is printed. */
void progress_clear(void);

#endif
