/* Tells someone at a terminal why a call is slow, once it has waited a second for a compile. That happens at
 * most once in a process. */
#ifndef TILEGYM_BACKENDS_JIT_NOTICE_H
#define TILEGYM_BACKENDS_JIT_NOTICE_H

#include <pthread.h>
#include <semaphore.h>

typedef struct tgi_notice {
    const char *label; /* NULL if no thread is watching */
    pthread_t watcher;
    sem_t ended;
} tgi_notice;

void tgi_notice_begin(tgi_notice *notice, const char *label);
/* Also takes a notice that is all zero. */
void tgi_notice_end(tgi_notice *notice);

#endif
