#include "backends/jit/notice.h"

#include "base/log.h"
#include "base/system/machine.h"
#include "base/thread.h"

#include <errno.h>
#include <time.h>
#include <unistd.h>

static atomic_bool was_given;

static void *watch(void *argument) {
    tgi_notice *notice = argument;
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec++;
    if (TEMP_FAILURE_RETRY(sem_timedwait(&notice->ended, &deadline)) != 0 &&
        !atomic_exchange(&was_given, true))
        tgi_warn_once("compiling %s for this GPU. Each kernel is compiled once, and kept for later runs",
                      notice->label);
    return NULL;
}

void tgi_notice_begin(tgi_notice *notice, const char *label) {
    if (was_given || !tgi_is_terminal(STDERR_FILENO))
        return;
    notice->label = label;
    sem_init(&notice->ended, 0, 0);
    if (tgi_start_thread(&notice->watcher, watch, notice) != 0)
        notice->label = NULL;
}

void tgi_notice_end(tgi_notice *notice) {
    if (!notice->label)
        return;
    sem_post(&notice->ended);
    pthread_join(notice->watcher, NULL);
    sem_destroy(&notice->ended);
}
