#include "base/programs/ending.h"

#include "base/files.h"

#include <unistd.h>

enum { LONGEST_LOG = 1 << 20, LARGEST_RESULT = 1 << 28 };

static char *read_start(int file, size_t most, size_t *size) {
    if ((size_t)lseek(file, 0, SEEK_END) > most && ftruncate(file, (off_t)most) != 0)
        return NULL;
    return lseek(file, 0, SEEK_SET) == 0 ? tgi_read_all(file, most, size) : NULL;
}

tg_status tgi_process_conclude(tgi_process *process, int log, int result, tgi_ending ending) {
    const char *name = process->arguments[0];
    size_t log_size = 0;
    process->log = read_start(log, LONGEST_LOG, &log_size);
    if (process->log && lseek(result, 0, SEEK_SET) == 0)
        process->result = tgi_read_all(result, LARGEST_RESULT, &process->result_size);
    if (!process->result)
        return tg_fail(TG_ERR_IO, "cannot read what %s wrote: %m", name);
    if (ending.was_late)
        return tg_fail(TG_ERR_COMPILE, "%s was stopped at its time limit of %g s\n%s", name,
                       process->time_limit, process->log);
    if (*ending.crash)
        return tg_fail(TG_ERR_COMPILE, "%s died of %s\n%s", name, ending.crash, process->log);
    process->exit_status = ending.exit_status;
    if (process->exit_status != 0)
        return tg_fail(TG_ERR_COMPILE, "%s exited with status %d\n%s", name, process->exit_status,
                       process->log);
    return TG_OK;
}
